package certificates

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type clientCertificateResource struct {
	tfkit.Defaults[renewedCertificateModel]
	provider *configured.Provider
}

type renewedCertificateModel struct {
	clientCertificateModel
	RenewBefore types.String `tfsdk:"renew_before"`
	RenewalDue  types.Bool   `tfsdk:"renewal_due"`
}

// NewClientCertificateResource returns etcd_client_certificate.
func NewClientCertificateResource(p *configured.Provider) resource.Resource {
	return tfkit.Serve("client_certificate", &clientCertificateResource{provider: p})
}

func (*clientCertificateResource) Schema(context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Issues a certificate and private key for a client of the cluster. The certificate does " +
			"not work on the peer port.\n\n" +
			"An apply issues a new certificate and key, in place, when:\n\n" +
			"- an argument changes,\n" +
			"- the signing CA changes,\n" +
			"- the certificate's `serial` is revoked, or\n" +
			"- less than `renew_before` is left until the certificate expires.\n\n" +
			"Retiring an old CA changes only `ca_pem`. During a CA rotation, Terraform may issue the new certificate " +
			"before the members trust the new CA. They accept it anyway, because `cert_pem` includes a " +
			"cross-certificate from the old CA.\n\n" +
			"Reissuing or destroying a certificate does not revoke it. The old certificate works until it expires, " +
			"until its CA is retired, or until you list its `serial` in `revoked_serials` of the `etcd_pki`.\n\n" +
			"~> `key_pem` is readable in state, even with a `state_key`. To keep the key out of state, set " +
			"`csr_pem`, or use the ephemeral resource of the same name.",
		Attributes: withClientAttributes(map[string]schema.Attribute{
			"validity": schema.StringAttribute{
				MarkdownDescription: clientValidityDescription,
				Optional:            true,
				Computed:            true,
				Default:             stringdefault.StaticString(defaultClientValidity),
				Validators:          tfkit.CheckedBy(tfkit.CheckNotMonths),
			},
			"renew_before": schema.StringAttribute{
				MarkdownDescription: "How long before expiry a plan starts to show a renewal, such as `30d`. " +
					"Defaults to a third of `validity`. It must be shorter than `validity`.",
				Optional: true, Validators: tfkit.CheckedBy(tfkit.CheckNotMonths),
			},
			"renewal_due": schema.BoolAttribute{
				MarkdownDescription: "Whether less than `renew_before` was left at the last refresh. A certificate " +
					"that expires together with its CA is never due, because a new one would last no longer.",
				Computed: true,
				Default:  booldefault.StaticBool(false),
			},
		}),
	}
}

func (r *clientCertificateResource) Validate(
	ctx context.Context, config renewedCertificateModel, diags *diag.Diagnostics,
) {
	config.validate(diags)
	validity, renewBefore := config.validity(diags), config.renewBefore(diags)
	if validity > 0 && renewBefore >= validity {
		diags.AddAttributeError(path.Root("renew_before"), "Invalid renew_before", fmt.Sprintf(
			"With renew_before of %s and validity of %s, every apply would renew the certificate. "+
				"Make renew_before the shorter.",
			renewBefore, validity))
	}
}

func (r *clientCertificateResource) Plan(
	ctx context.Context, plan *renewedCertificateModel, state renewedCertificateModel,
	call *tfkit.Call[renewedCertificateModel], diags *diag.Diagnostics,
) {
	plan.markCertificateUnknown()
	plan.CAPEM = types.StringUnknown()
	onlyRenews := false
	if !call.Creating {
		var stillVouches bool
		stillVouches, plan.CAPEM = r.compareAuthority(ctx, &state, plan, diags)
		onlyRenews = stillVouches && plan.sameRequest(&state, diags)
		if onlyRenews && !state.RenewalDue.ValueBool() {
			plan.CertPEM, plan.KeyPEM, plan.Serial, plan.ExpiresAt = state.CertPEM, state.KeyPEM, state.Serial,
				state.ExpiresAt
		}
	}
	// A key that cannot sign should stop the plan, not the apply.
	authority := handles.AuthorityFrom(ctx, plan.PKI, diags)
	if plan.CertPEM.IsUnknown() && !authority.Material.IsUnknown() && !r.provider.StateKeysUnknown {
		authority.Open(r.provider.StateKeys, diags)
	}
	if plan.CertPEM.IsUnknown() && tfkit.Known(ctx, plan.CommonName, plan.Organizations, plan.Validity) {
		r.trySigner(ctx, authority, plan.request(r.provider.Now(), diags), onlyRenews, diags)
	}
}

// trySigner only warns of a renewal, because terraform destroy makes an ordinary plan first.
func (r *clientCertificateResource) trySigner(
	ctx context.Context, authority handles.Authority, request pki.ClientRequest, onlyRenews bool,
	diags *diag.Diagnostics,
) {
	switch err := r.provider.TrySigner(authority, func(a *pki.Authority) error { return a.TryClient(ctx, request) }); {
	case err == nil:
	case onlyRenews:
		diags.AddWarning("Cannot renew the client certificate as things stand", tfkit.Sentence(err))
	default:
		diags.AddError("Cannot issue the client certificate", tfkit.Sentence(err))
	}
}

// compareAuthority reports whether the signer is known to stay and not to revoke the certificate,
// and plans ca_pem.
// Where it cannot tell yet, the second plan that Terraform makes during apply can.
func (r *clientCertificateResource) compareAuthority(
	ctx context.Context, state, plan *renewedCertificateModel, diags *diag.Diagnostics,
) (bool, types.String) {
	before, after := handles.AuthorityFrom(ctx, state.PKI, diags), handles.AuthorityFrom(ctx, plan.PKI, diags)
	if after.Material.IsUnknown() && after.ID.Equal(before.ID) && after.Revision.Equal(before.Revision) {
		return true, state.CAPEM
	}
	old, _ := before.Public(diags)
	wanted, known := r.provider.ForeseenPublic(after, diags)
	leaf, _ := pki.ReadLeaf([]byte(state.CertPEM.ValueString()), nil) // a refresh finds one that cannot be read
	stillVouches := known && wanted.Signer.Fingerprint == old.Signer.Fingerprint &&
		!slices.Contains(wanted.Revoked, leaf.Serial)
	if after.Material.IsUnknown() {
		return stillVouches, types.StringUnknown()
	}
	return stillVouches, types.StringValue(wanted.ClientBundle)
}

func (r *clientCertificateResource) Create(
	ctx context.Context, plan renewedCertificateModel, call *tfkit.Call[renewedCertificateModel],
	diags *diag.Diagnostics,
) {
	r.Update(ctx, plan, renewedCertificateModel{}, call, diags)
}

// Update issues a certificate unless the plan has kept the present one.
func (r *clientCertificateResource) Update(
	ctx context.Context, plan, _ renewedCertificateModel, call *tfkit.Call[renewedCertificateModel],
	diags *diag.Diagnostics,
) {
	if plan.CertPEM.IsUnknown() {
		plan.issue(ctx, r.provider.StateKeys, r.provider.Now(), diags)
	}
	if !diags.HasError() {
		call.Save(ctx, plan)
	}
}

// Read consults the clock so that Plan need not: a saved plan must hold whenever it is applied.
func (r *clientCertificateResource) Read(
	ctx context.Context, state renewedCertificateModel, call *tfkit.Call[renewedCertificateModel],
	diags *diag.Diagnostics,
) {
	public, ok := handles.AuthorityFrom(ctx, state.PKI, diags).Public(diags)
	if !ok {
		return
	}
	// A certificate that cannot be read is repaired the same way as one that is due.
	leaf, err := pki.ReadLeaf([]byte(state.CertPEM.ValueString()+state.KeyPEM.ValueString()), nil)
	due := err != nil || leaf.RenewalDue(public.Signer, state.renewBefore(diags), r.provider.Now())
	diags.Append(call.State.SetAttribute(ctx, path.Root("renewal_due"), due)...)
	// The state of an earlier release has no serial.
	diags.Append(call.State.SetAttribute(ctx, path.Root("serial"), tfkit.StringOrNull(leaf.Serial))...)
}

// renewBefore is zero if it is unknown or invalid.
func (m *renewedCertificateModel) renewBefore(diags *diag.Diagnostics) time.Duration {
	if m.RenewBefore.IsNull() {
		return m.validity(diags) / 3
	}
	return certificateDuration("renew_before", m.RenewBefore, diags)
}

// sameRequest counts renew_before, because a wider window may hold the present, and
// the plan after this apply would then not be empty.
func (m *renewedCertificateModel) sameRequest(state *renewedCertificateModel, diags *diag.Diagnostics) bool {
	return m.sameSubject(&state.clientCertificateModel) &&
		m.validity(diags) == state.validity(diags) && m.renewBefore(diags) == state.renewBefore(diags)
}
