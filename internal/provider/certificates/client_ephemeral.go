package certificates

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	resourceschema "github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type clientCertificateEphemeral struct{ provider *configured.Provider }

var _ ephemeral.EphemeralResourceWithValidateConfig = (*clientCertificateEphemeral)(nil)

// NewClientCertificateEphemeral returns the ephemeral resource etcd_client_certificate.
func NewClientCertificateEphemeral(p *configured.Provider) ephemeral.EphemeralResource {
	return &clientCertificateEphemeral{p}
}

func (e *clientCertificateEphemeral) Metadata(
	_ context.Context, req ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse,
) {
	resp.TypeName = req.ProviderTypeName + "_client_certificate"
}

func (e *clientCertificateEphemeral) Schema(
	_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse,
) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Issues a certificate and private key for a client of the cluster, and stores them in " +
			"neither state nor plan. Use them to configure another provider, or pass them to a write-only " +
			"argument.\n\n" +
			"Every plan and every apply issues a new certificate, so there is no `renew_before`. Each one stays " +
			"valid for all of `validity`. Keep `validity` short, unless you store the certificate somewhere.",
		Attributes: tfkit.EphemeralAttributes(withClientAttributes(map[string]resourceschema.Attribute{
			"validity": schema.StringAttribute{MarkdownDescription: clientValidityDescription, Optional: true},
		})),
	}
}

func (e *clientCertificateEphemeral) ValidateConfig(
	ctx context.Context, req ephemeral.ValidateConfigRequest, resp *ephemeral.ValidateConfigResponse,
) {
	config := tfkit.Decode[clientCertificateModel](ctx, req.Config, &resp.Diagnostics)
	if !resp.Diagnostics.HasError() {
		config.validate(&resp.Diagnostics)
	}
}

func (e *clientCertificateEphemeral) Open(
	ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse,
) {
	model := tfkit.Decode[clientCertificateModel](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	material := handles.AuthorityFrom(ctx, model.PKI, &resp.Diagnostics).Material
	public, _ := pki.ReadPublic(material.ValueString()) // issue reports a failure
	keyUnknown := e.provider.StateKeysUnknown && pki.IsSealed(material.ValueString())
	if keyUnknown || public.SignerAddress != "" && e.provider.CannotAskYet(public.SignerAddress) {
		// This is a plan. Terraform opens the resource again during apply, when the key is known.
		model.markCertificateUnknown()
		model.CAPEM = types.StringUnknown()
		resp.Diagnostics.AddWarning("The client certificate is unknown until apply",
			"state_key, previous_state_keys or the way to the signer is not known yet, "+
				"so the CA cannot sign during this plan. "+
				"Terraform carries on, "+
				"but OpenTofu refuses an unknown ephemeral value: "+
				"there, first apply the change that those settings depend on.")
	} else {
		model.issue(ctx, e.provider.StateKeys, e.provider.Now(), &resp.Diagnostics)
	}
	if !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(resp.Result.Set(ctx, model)...)
	}
}
