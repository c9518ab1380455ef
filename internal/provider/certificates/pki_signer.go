package certificates

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type signerModel struct {
	KMSKeyID types.String `tfsdk:"aws_kms_key_id"`
	Vault    types.Object `tfsdk:"vault"`
}

type vaultRoleModel struct {
	Mount  types.String `tfsdk:"mount"`
	Role   types.String `tfsdk:"role"`
	Issuer types.String `tfsdk:"issuer"`
}

func signerBlock() schema.SingleNestedBlock {
	return schema.SingleNestedBlock{
		MarkdownDescription: "A service that keeps the CA's key and signs with it. The key never reaches Terraform, " +
			"so no state key is needed. Give either `aws_kms_key_id` or `vault`. Only a change that needs a new " +
			"certificate needs the signer, and its plan has the signer sign on trial. Adding, changing or removing " +
			"this block rotates the CA, unless the CA stays the same. See " +
			"[Certificates](../guides/certificates.md#a-key-that-stays-in-vault-or-kms).",
		Attributes: map[string]schema.Attribute{
			"aws_kms_key_id": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(ops.CheckKMSKeyID),
				MarkdownDescription: "The ARN, ID or alias of an ECC or RSA key in AWS KMS whose usage is " +
					"`SIGN_VERIFY`. Put the key's CA certificate in `ca_cert_pem`. Without one, the provider has the " +
					"key sign its own. The provider's `aws` block says how to reach KMS.",
			},
		},
		Blocks: map[string]schema.Block{"vault": schema.SingleNestedBlock{
			MarkdownDescription: "A role of Vault's PKI secrets engine. The CA's certificate comes from Vault. The " +
				"provider's `vault` block, or the `VAULT_*` variables, say how to reach Vault.",
			Attributes: map[string]schema.Attribute{
				"mount": schema.StringAttribute{
					Optional: true, Validators: tfkit.CheckedBy(ops.CheckVaultMount),
					MarkdownDescription: "The path of the secrets engine, such as `pki`. Required.",
				},
				"role": schema.StringAttribute{
					Optional: true, Validators: tfkit.CheckedBy(ops.CheckVaultName),
					MarkdownDescription: "The role that signs the certificates of members and clients. Required.",
				},
				"issuer": schema.StringAttribute{
					Optional: true, Validators: tfkit.CheckedBy(ops.CheckVaultName),
					MarkdownDescription: "The name or ID of the issuer to sign with. Defaults to the role's issuer.",
				},
			},
		}},
	}
}

// validateSigner leaves what is unknown for later.
func (m pkiModel) validateSigner(ctx context.Context, diags *diag.Diagnostics) {
	if !tfkit.IsSet(m.Signer) {
		return
	}
	refuse := func(detail string) { diags.AddAttributeError(path.Root("signer"), "Invalid signer", detail) }
	signer := tfkit.ObjectAs[signerModel](ctx, m.Signer, diags)
	role := tfkit.ObjectAs[vaultRoleModel](ctx, signer.Vault, diags)
	switch {
	case signer.KMSKeyID.IsNull() && signer.Vault.IsNull():
		refuse("The block is empty. Give aws_kms_key_id or a vault block.")
	case tfkit.IsSet(signer.KMSKeyID) && tfkit.IsSet(signer.Vault):
		refuse("A CA has one key. Give either aws_kms_key_id or the vault block.")
	case tfkit.IsSet(signer.Vault) && (role.Mount.IsNull() || role.Role.IsNull()):
		refuse("The vault block needs both mount and role.")
	case tfkit.IsSet(m.CAKeyPEM) || tfkit.IsSet(m.CAKeyPEMWriteOnly):
		refuse("The signer has the CA's key. Take ca_key_pem_wo or ca_key_pem out.")
	}
}

func (m pkiModel) signerAddress(ctx context.Context, diags *diag.Diagnostics) pki.SignerAddress {
	signer := tfkit.ObjectAs[signerModel](ctx, m.Signer, diags)
	role := tfkit.ObjectAs[vaultRoleModel](ctx, signer.Vault, diags)
	return ops.SignerLocation{
		KMSKeyID: signer.KMSKeyID.ValueString(),
		Vault: ops.VaultRole{
			Mount: role.Mount.ValueString(), Name: role.Role.ValueString(), Issuer: role.Issuer.ValueString(),
		},
	}.Address()
}

// signerObject is the block that a configuration has for this signer.
func signerObject(ctx context.Context, location ops.SignerLocation, diags *diag.Diagnostics) types.Object {
	vaultType := signerBlock().Blocks["vault"].Type()
	signer := signerModel{
		KMSKeyID: tfkit.StringOrNull(location.KMSKeyID), Vault: types.ObjectNull(tfkit.AttributeTypes(vaultType)),
	}
	if role := location.Vault; role != (ops.VaultRole{}) {
		signer.Vault = tfkit.ObjectFrom(ctx, vaultType, vaultRoleModel{
			Mount: types.StringValue(role.Mount), Role: types.StringValue(role.Name), Issuer: tfkit.StringOrNull(role.Issuer),
		}, diags)
	}
	return tfkit.ObjectFrom(ctx, signerBlock().Type(), signer, diags)
}

// signersCA gives the CA of the planned signer. It is nil without one, and not known while that cannot be asked.
//
// The signer is asked only if an argument that chooses the CA has changed. So it may be down at any other time,
// and a CA that changes on its side is never taken up unasked.
func (r *pkiResource) signersCA(
	ctx context.Context, plan, state pkiModel, material string, diags *diag.Diagnostics,
) (_ *pki.OwnCA, known bool) {
	if plan.Signer.IsNull() {
		return nil, true
	}
	if !tfkit.Known(ctx, plan.Signer, plan.Generation, plan.CACertPEM) {
		return nil, false
	}
	unchanged := plan.Signer.Equal(state.Signer) && plan.Generation.Equal(state.Generation) &&
		plan.CACertPEM.Equal(state.CACertPEM)
	if present := pki.SignersCA(material, r.provider.Ops.Signer); unchanged && present != nil {
		return present, true
	}
	address := plan.signerAddress(ctx, diags)
	if r.provider.CannotAskYet(address) {
		return nil, false
	}
	ca, err := pki.AskSigner(ctx, pki.SignerRequest{
		Address: address, Signer: r.provider.Ops.Signer(address), Certificate: plan.signingCA().certificate(diags),
		Generation: plan.Generation.ValueInt64(), OptionalNames: cluster.LoopbackNames(),
		Material: material, Now: r.provider.Now(),
	})
	if err != nil {
		diags.AddAttributeError(path.Root("signer"), "Cannot use this signer", tfkit.Sentence(err))
		return nil, false
	}
	return ca, true
}
