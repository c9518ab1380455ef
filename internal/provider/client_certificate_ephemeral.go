package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

type clientCertificateEphemeral struct {
	provider *providerData
}

var (
	_ ephemeral.EphemeralResourceWithConfigure      = (*clientCertificateEphemeral)(nil)
	_ ephemeral.EphemeralResourceWithValidateConfig = (*clientCertificateEphemeral)(nil)
)

func newClientCertificateEphemeral() ephemeral.EphemeralResource {
	return &clientCertificateEphemeral{}
}

func (e *clientCertificateEphemeral) Metadata(_ context.Context, req ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_client_certificate"
}

func (e *clientCertificateEphemeral) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "A certificate and key for a client of the cluster that are stored in neither state nor plan. " +
			"Use it to configure another provider, or pass it to a write-only argument.\n\n" +
			"Every plan and every apply issues a new one, so there is no `renew_before`. Each stays valid for all of `validity`: keep that " +
			"short unless the certificate is stored somewhere.",
		Attributes: map[string]schema.Attribute{
			"pki": schema.SingleNestedAttribute{
				MarkdownDescription: clientPKIDescription,
				Required:            true,
				Attributes: map[string]schema.Attribute{
					"id":       schema.StringAttribute{MarkdownDescription: authorityIDDescription, Required: true},
					"revision": schema.Int64Attribute{MarkdownDescription: authorityRevisionDescription, Required: true},
					"material": schema.StringAttribute{MarkdownDescription: authorityMaterialDescription, Required: true, Sensitive: true},
				},
			},
			"common_name": schema.StringAttribute{MarkdownDescription: clientCommonNameDescription, Required: true},
			"organizations": schema.ListAttribute{
				MarkdownDescription: clientOrganizationsDescription,
				ElementType:         types.StringType,
				Optional:            true,
				Validators:          clientOrganizationsValidators,
			},
			"validity":   schema.StringAttribute{MarkdownDescription: clientValidityDescription, Optional: true},
			"csr_pem":    schema.StringAttribute{MarkdownDescription: clientCSRDescription, Optional: true},
			"serial":     schema.StringAttribute{MarkdownDescription: clientSerialDescription, Computed: true},
			"cert_pem":   schema.StringAttribute{MarkdownDescription: clientCertDescription, Computed: true},
			"key_pem":    schema.StringAttribute{MarkdownDescription: clientKeyDescription, Computed: true, Sensitive: true},
			"ca_pem":     schema.StringAttribute{MarkdownDescription: clientCADescription, Computed: true},
			"expires_at": schema.StringAttribute{MarkdownDescription: clientExpiresAtDescription, Computed: true},
		},
	}
}

func (e *clientCertificateEphemeral) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	e.provider, _ = req.ProviderData.(*providerData)
}

func (e *clientCertificateEphemeral) ValidateConfig(ctx context.Context, req ephemeral.ValidateConfigRequest, resp *ephemeral.ValidateConfigResponse) {
	var config clientCertificateModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); !resp.Diagnostics.HasError() {
		config.validate(&resp.Diagnostics)
	}
}

func (e *clientCertificateEphemeral) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	var model clientCertificateModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &model)...); resp.Diagnostics.HasError() {
		return
	}
	material := authorityFromObject(ctx, model.PKI, &resp.Diagnostics).Material
	if e.provider.stateKeysUnknown && pki.IsSealed(material.ValueString()) {
		// This is a plan. Terraform opens the resource again during apply, when the key is known.
		model.markCertificateUnknown()
		model.CAPEM = types.StringUnknown()
		resp.Diagnostics.AddWarning("The client certificate is unknown until apply",
			"state_key or previous_state_keys is not known yet, so the CA cannot sign during this plan. Terraform carries on, "+
				"but OpenTofu refuses an unknown ephemeral value: there, first apply the change that those keys depend on.")
	} else {
		model.issue(ctx, e.provider.stateKeys, time.Now(), &resp.Diagnostics)
	}
	if !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(resp.Result.Set(ctx, model)...)
	}
}
