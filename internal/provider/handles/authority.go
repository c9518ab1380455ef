package handles

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// Authority is the object that etcd_pki computes and other resources take as pki.
type Authority struct {
	ID       types.String `tfsdk:"id"`
	Revision types.Int64  `tfsdk:"revision"`
	Material types.String `tfsdk:"material"`
}

var authorityAttrTypes = map[string]attr.Type{
	"id":       types.StringType,
	"revision": types.Int64Type,
	"material": types.StringType,
}

const (
	AuthorityIDDescription       = "The ID of the `etcd_pki`. It stays the same through every rotation."
	AuthorityRevisionDescription = "A number that rises when the signing CA, the set of trusted CAs or " +
		"`revoked_serials` changes. A change of `state_key` alone does not raise it."
	AuthorityMaterialDescription = "The CA certificates and their private keys, in the provider's own format. The " +
		"keys are encrypted if the provider has a `state_key`. For a CA with a `signer`, it says where the key is."
)

// AuthorityInputAttribute declares the argument pki.
func AuthorityInputAttribute(description string) schema.SingleNestedAttribute {
	return schema.SingleNestedAttribute{
		MarkdownDescription: description,
		Required:            true,
		Attributes: map[string]schema.Attribute{
			"id":       schema.StringAttribute{MarkdownDescription: AuthorityIDDescription, Required: true},
			"revision": schema.Int64Attribute{MarkdownDescription: AuthorityRevisionDescription, Required: true},
			"material": schema.StringAttribute{
				MarkdownDescription: AuthorityMaterialDescription, Required: true, Sensitive: true,
			},
		},
	}
}

// AuthorityFrom converts an authority. If the whole object is unknown, so is each field.
func AuthorityFrom(ctx context.Context, object types.Object, diags *diag.Diagnostics) Authority {
	return tfkit.ObjectOrUnknowns[Authority](ctx, object, diags)
}

// Object gives the attribute's value.
func (m Authority) Object() types.Object {
	return types.ObjectValueMust(authorityAttrTypes, map[string]attr.Value{
		"id": m.ID, "revision": m.Revision, "material": m.Material,
	})
}

// Open returns nil after reporting why the authority cannot be opened.
func (m Authority) Open(keys pki.Keys, diags *diag.Diagnostics) *pki.Authority {
	authority, err := pki.Open(m.Material.ValueString(), keys)
	if _, locked := errors.AsType[*pki.KeyError](err); locked {
		diags.AddError("Cannot unseal the CA", fmt.Sprintf(
			"The etcd_pki %s cannot be used: "+
				"%s.\n\nIf the key is lost, a destroy with -refresh=false skips this check.", m.ID, err))
	} else if err != nil && pki.IsKeyless(m.Material.ValueString()) {
		diags.AddError("The CA's key is not at hand",
			"This comes from a cluster that was imported, and hosts do not hold the key. "+
				"Apply that etcd_cluster first, which gives it its pki.")
	} else if err != nil {
		AddUnreadableAuthorityError(err, diags)
	}
	return authority
}

// Public needs no key. It returns false after reporting material that cannot be read.
func (m Authority) Public(diags *diag.Diagnostics) (pki.Public, bool) {
	public, err := pki.ReadPublic(m.Material.ValueString())
	if err != nil {
		AddUnreadableAuthorityError(err, diags)
	}
	return public, err == nil
}

// AddUnreadableAuthorityError reports material that is damaged, or in a newer format.
func AddUnreadableAuthorityError(err error, diags *diag.Diagnostics) {
	diags.AddError("Cannot read the CA", err.Error()+".")
}

// Trust gives the planner's view of the CAs. It needs no key.
func (m Authority) Trust(diags *diag.Diagnostics) certs.Trust {
	public, _ := m.Public(diags)
	trust := ops.TrustOf(public)
	trust.Revision = m.Revision.ValueInt64()
	return trust
}
