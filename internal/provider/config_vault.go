package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type vaultModel struct {
	Address   types.String `tfsdk:"address"`
	Token     types.String `tfsdk:"token"`
	Namespace types.String `tfsdk:"namespace"`
	CACertPEM types.String `tfsdk:"ca_cert_pem"`
}

func vaultBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Sets how the provider reaches Vault, for an `etcd_pki` whose `signer` is there. None " +
			"of it is stored in state. The provider does not read the `vault` provider's configuration. It also " +
			"honours `VAULT_CLIENT_CERT`, `VAULT_CLIENT_KEY` and `VAULT_TLS_SERVER_NAME`, but not `VAULT_SKIP_VERIFY`.",
		Attributes: map[string]schema.Attribute{
			"address": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(ops.CheckVaultAddress),
				MarkdownDescription: "The URL of Vault. Defaults to `VAULT_AGENT_ADDR`, and then to `VAULT_ADDR`.",
			},
			"token": schema.StringAttribute{
				Optional: true, Sensitive: true,
				MarkdownDescription: "The token to sign with. Defaults to `VAULT_TOKEN`, and then to the content of " +
					"`~/.vault-token`. The provider does not renew it.",
			},
			"namespace": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The namespace of the secrets engine. Defaults to `VAULT_NAMESPACE`.",
			},
			"ca_cert_pem": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(pki.ReadRoots),
				MarkdownDescription: "The CA of Vault's own TLS certificate, in PEM. Defaults to " +
					"`VAULT_CACERT_BYTES`, `VAULT_CACERT` or `VAULT_CAPATH`, and then to the system's CAs.",
			},
		},
	}
}

func (m providerModel) vaultSettings(ctx context.Context, diags *diag.Diagnostics) ops.VaultConfig {
	vault := tfkit.ObjectAs[vaultModel](ctx, m.Vault, diags)
	return ops.VaultConfig{
		Address: vault.Address.ValueString(), Token: vault.Token.ValueString(),
		Namespace: vault.Namespace.ValueString(), CAPEM: vault.CACertPEM.ValueString(),
		NotYetKnown: !tfkit.Known(ctx, m.Vault),
	}
}
