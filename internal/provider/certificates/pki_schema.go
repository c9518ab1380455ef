package certificates

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type pkiModel struct {
	Generation        types.Int64  `tfsdk:"generation"`
	TrustPrevious     types.Bool   `tfsdk:"trust_previous"`
	CACertPEM         types.String `tfsdk:"ca_cert_pem"`
	CAKeyPEM          types.String `tfsdk:"ca_key_pem"`
	CAKeyPEMWriteOnly types.String `tfsdk:"ca_key_pem_wo"`

	PeerCACertPEM         types.String `tfsdk:"peer_ca_cert_pem"`
	PeerCAKeyPEM          types.String `tfsdk:"peer_ca_key_pem"`
	PeerCAKeyPEMWriteOnly types.String `tfsdk:"peer_ca_key_pem_wo"`
	ClientCACertsPEM      types.String `tfsdk:"client_ca_certs_pem"`
	RevokedSerials        types.Set    `tfsdk:"revoked_serials"`
	Signer                types.Object `tfsdk:"signer"`

	ID        types.String `tfsdk:"id"`
	Authority types.Object `tfsdk:"authority"`
	CAPEM     types.String `tfsdk:"ca_pem"`
	ExpiresAt types.String `tfsdk:"expires_at"`
}

const pkiDescription = "Holds the certificate authority (CA) that signs the certificates of a cluster's members and " +
	"clients. By default the provider generates an ECDSA P-256 CA that lasts 10 years. To use your own CA, set " +
	"`ca_cert_pem`. To leave the CA's key in Vault or AWS KMS, add a `signer`. " +
	"Plans warn from a year before the CA expires.\n\n" +
	"Changing the CA takes two applies:\n\n" +
	"1. Rotate, by raising `generation` or changing `ca_cert_pem` or `signer`. " +
	"The new CA signs from then on, and members still " +
	"trust the old one. The old CA also cross-signs the new one, so clients keep working with their old files.\n" +
	"2. Once every client has its new files, retire the old CA with `trust_previous = false`.\n\n" +
	"Every change is made in place, and `-replace` is refused.\n\n" +
	"The provider's `state_key` encrypts the CA's private key in state and plan files. Without a state key, a plan " +
	"that would store a new CA key is refused, unless the provider has `allow_readable_keys`. Setting or changing " +
	"the state key encrypts the CA's key again, and reissues no certificate. Older copies of the state still hold " +
	"the key as it was stored then. To make those copies useless, rotate the CA and retire the old one."

func (*pkiResource) Schema(context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: pkiDescription,
		Blocks:              map[string]schema.Block{"signer": signerBlock()},
		Attributes: map[string]schema.Attribute{
			"generation": schema.Int64Attribute{
				MarkdownDescription: "The number of the generated CA. Add one to rotate to a new CA. Subtract one to " +
					"go back to the previous CA, which is possible until that CA is retired. Defaults to `1`. A " +
					"change by more than one is refused. With a `signer`, add one to rotate to the CA that the signer " +
					"has now.",
				Optional:   true,
				Computed:   true,
				Default:    int64default.StaticInt64(1),
				Validators: []validator.Int64{int64validator.AtLeast(1)},
			},
			"trust_previous": schema.BoolAttribute{
				MarkdownDescription: "Whether members still trust the CAs from before the last rotation. Defaults to " +
					"`true`. Set it to `false` in a later apply than the rotation, once every client has a new " +
					"certificate. That apply discards the earlier CAs and their keys for good, and members then " +
					"refuse their certificates. Set it back to `true` with the next rotation.",
				Optional: true,
				Computed: true,
				Default:  booldefault.StaticBool(true),
			},
			"ca_cert_pem": schema.StringAttribute{
				MarkdownDescription: "Your own CA certificate, in PEM. By default the provider generates a CA. " +
					"Members accept every client certificate that this CA signs, so use the CA for this cluster " +
					"alone.\n\n" +
					"  For an intermediate CA, add its parents in any order. Members trust only the intermediate. " +
					"The parents go into `ca_pem`, because OpenSSL-based clients need them.\n\n" +
					"  Setting, changing or removing this argument rotates the CA, so leave `generation` as it is. " +
					"The old CA cross-signs the new one, if the old CA's constraints allow that. A renewed " +
					"certificate with the same subject and key is no rotation: it just replaces the old certificate.",
				Optional: true,
			},
			"ca_key_pem": schema.StringAttribute{
				MarkdownDescription: "The unencrypted private key of `ca_cert_pem`. It may be RSA, ECDSA or Ed25519, " +
					"in PKCS#1, SEC 1, PKCS#8 or OpenSSH form. Prefer `ca_key_pem_wo`: Terraform stores `ca_key_pem` " +
					"readable in state, so a new value needs `allow_readable_keys` on the provider.",
				Optional:  true,
				Sensitive: true,
			},
			"ca_key_pem_wo": schema.StringAttribute{
				MarkdownDescription: "The private key of `ca_cert_pem`, as a write-only argument. It takes the same " +
					"forms as `ca_key_pem`. State holds the key only inside `authority`, encrypted with the " +
					"provider's `state_key`. Pass an ephemeral value to keep the key out of saved plans too.",
				Optional:  true,
				Sensitive: true,
				WriteOnly: true,
			},
			"peer_ca_cert_pem": schema.StringAttribute{
				MarkdownDescription: "A separate CA certificate for the peer port, in the same form as " +
					"`ca_cert_pem`. The peer port then trusts no other CA. By default one CA serves both ports. " +
					"Setting, changing or removing this argument takes one apply, which restarts each member twice. " +
					"Clients need no new files.",
				Optional: true,
			},
			"peer_ca_key_pem": schema.StringAttribute{
				MarkdownDescription: "The private key of `peer_ca_cert_pem`. Like `ca_key_pem`, it is readable in " +
					"state, so prefer `peer_ca_key_pem_wo`.", Optional: true, Sensitive: true,
			},
			"peer_ca_key_pem_wo": schema.StringAttribute{
				MarkdownDescription: "The private key of `peer_ca_cert_pem`, as a write-only argument. It works like " +
					"`ca_key_pem_wo`.", Optional: true, Sensitive: true, WriteOnly: true,
			},
			"client_ca_certs_pem": schema.StringAttribute{
				MarkdownDescription: "More CA certificates, in PEM, whose client certificates the members accept. " +
					"The provider needs no private key for these CAs. The peer port does not trust them.",
				Optional: true,
			},
			"revoked_serials": schema.SetAttribute{
				MarkdownDescription: "The serial numbers of certificates that members must refuse on new " +
					"connections. Give a client certificate's `serial`, or what `openssl x509 -noout -serial` " +
					"prints. Serials are hexadecimal, and case, colons, `0x` and `serial=` are ignored. An " +
					"`etcd_client_certificate` or a member whose serial is listed gets a new certificate. A " +
					"revocation is final: removing the serial from this list does not undo it.",
				ElementType: types.StringType,
				Optional:    true,
				Validators: []validator.Set{
					setvalidator.NoNullValues(), setvalidator.SizeAtMost(pki.MaxRevokedSerials),
				},
			},
			"id": tfkit.ComputedString(handles.AuthorityIDDescription),
			"authority": schema.SingleNestedAttribute{
				MarkdownDescription: "The CA, for other resources to use. Pass the whole object as the `pki` of an " +
					"`etcd_cluster` or an `etcd_client_certificate`.",
				Computed: true,
				Attributes: map[string]schema.Attribute{
					"id":       tfkit.ComputedString(handles.AuthorityIDDescription),
					"revision": tfkit.ComputedInt64(handles.AuthorityRevisionDescription),
					"material": schema.StringAttribute{
						MarkdownDescription: handles.AuthorityMaterialDescription, Computed: true, Sensitive: true,
					},
				},
			},
			"ca_pem": schema.StringAttribute{
				MarkdownDescription: "The CA certificates that clients should trust, in PEM. The bundle holds every " +
					"trusted CA, and the parents of an intermediate CA.",
				Computed: true,
			},
			"expires_at": schema.StringAttribute{
				MarkdownDescription: "When the signing CA expires, in RFC 3339 form. No certificate lasts longer " +
					"than that.",
				Computed: true,
			},
		},
	}
}
