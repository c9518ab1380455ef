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

	ID        types.String `tfsdk:"id"`
	Authority types.Object `tfsdk:"authority"`
	CAPEM     types.String `tfsdk:"ca_pem"`
	ExpiresAt types.String `tfsdk:"expires_at"`
}

const pkiDescription = "The certificate authority of a cluster. By default it generates an ECDSA P-256 CA that lasts 10 years; " +
	"`ca_cert_pem` brings your own. Plans warn from a year before the CA expires.\n\n" +
	"Changing the CA takes two applies. The first rotates: a new CA signs, the old one stays trusted, and the old one cross-signs the new, " +
	"so a client that holds only the old bundle and an old certificate keeps working. The second, `trust_previous = false`, retires the old CA.\n\n" +
	"This resource is only ever updated in place, and `-replace` is refused.\n\n" +
	"The provider's `state_key` encrypts the CA's private key in state and plan files. Without one, a plan that would store a new key is refused, " +
	"unless the provider has `allow_readable_keys`. Setting or changing the state key encrypts the CA afresh and reissues nothing. " +
	"Earlier copies of the state still hold the key as it was then: rotate and retire the CA to make them worthless."

func (*pkiResource) Schema(context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: pkiDescription,
		Attributes: map[string]schema.Attribute{
			"generation": schema.Int64Attribute{
				MarkdownDescription: "Add one to rotate to a newly generated CA. Take one off to go back to the previous CA, " +
					"which is possible until it is retired. Larger steps are refused. Defaults to `1`.",
				Optional:   true,
				Computed:   true,
				Default:    int64default.StaticInt64(1),
				Validators: []validator.Int64{int64validator.AtLeast(1)},
			},
			"trust_previous": schema.BoolAttribute{
				MarkdownDescription: "Whether earlier CAs are still trusted. Set it to `false` in an apply after a rotation, once every client has a " +
					"new certificate: the earlier CAs and their keys are dropped for good, and their certificates are refused. " +
					"Set it back to `true` with the next rotation. Defaults to `true`.",
				Optional: true,
				Computed: true,
				Default:  booldefault.StaticBool(true),
			},
			"ca_cert_pem": schema.StringAttribute{
				MarkdownDescription: "Your own CA certificate, in PEM. For an intermediate, add its parents in any order: members trust the " +
					"intermediate alone, and the parents go only into `ca_pem`, where OpenSSL-based clients need them. " +
					"Members accept every client certificate that this CA signs, so dedicate it to the cluster.\n\n" +
					"  Setting, changing or removing it is a rotation, with no need to change `generation`; as in any rotation, the outgoing CA " +
					"cross-signs its successor if its constraints allow. A renewed certificate with the same subject and key just takes the old one's place.",
				Optional: true,
			},
			"ca_key_pem": schema.StringAttribute{
				MarkdownDescription: "The unencrypted private key of `ca_cert_pem`: RSA, ECDSA or Ed25519, as PKCS#1, SEC 1, PKCS#8 or OpenSSH. " +
					"Terraform stores it in state as given, so a new one needs `allow_readable_keys` on the provider. Prefer `ca_key_pem_wo`.",
				Optional:  true,
				Sensitive: true,
			},
			"ca_key_pem_wo": schema.StringAttribute{
				MarkdownDescription: "Like `ca_key_pem`, but write-only: state holds the key only inside `authority`, sealed by the `state_key`. " +
					"Pass an ephemeral value to keep it out of saved plans too.",
				Optional:  true,
				Sensitive: true,
				WriteOnly: true,
			},
			"peer_ca_cert_pem": schema.StringAttribute{
				MarkdownDescription: "A CA for the peer port alone, which then trusts no other, given like `ca_cert_pem`. " +
					"Setting, changing or removing it takes one apply, which restarts each member twice and concerns no client.",
				Optional: true,
			},
			"peer_ca_key_pem": schema.StringAttribute{
				MarkdownDescription: "The key of `peer_ca_cert_pem`, given like `ca_key_pem`.", Optional: true, Sensitive: true,
			},
			"peer_ca_key_pem_wo": schema.StringAttribute{
				MarkdownDescription: "The same, given like `ca_key_pem_wo`.", Optional: true, Sensitive: true, WriteOnly: true,
			},
			"client_ca_certs_pem": schema.StringAttribute{
				MarkdownDescription: "Further CA certificates, in PEM, whose client certificates members accept. They need no key, and are not trusted on the peer port.",
				Optional:            true,
			},
			"revoked_serials": schema.SetAttribute{
				MarkdownDescription: "Serial numbers of certificates that members refuse on new connections, in hexadecimal: a client certificate's `serial`, " +
					"or what `openssl x509 -noout -serial` prints. Case, colons, `0x` and `serial=` make no difference. " +
					"An `etcd_client_certificate` or a member whose serial is listed gets a new certificate. " +
					"A revocation is final: a cluster keeps it when the serial is taken out again.",
				ElementType: types.StringType,
				Optional:    true,
				Validators: []validator.Set{
					setvalidator.NoNullValues(), setvalidator.SizeAtMost(pki.MaxRevokedSerials),
				},
			},
			"id": tfkit.ComputedString(handles.AuthorityIDDescription),
			"authority": schema.SingleNestedAttribute{
				MarkdownDescription: "Pass this, whole, as the `pki` of an `etcd_cluster` or an `etcd_client_certificate`.",
				Computed:            true,
				Attributes: map[string]schema.Attribute{
					"id":       tfkit.ComputedString(handles.AuthorityIDDescription),
					"revision": tfkit.ComputedInt64(handles.AuthorityRevisionDescription),
					"material": schema.StringAttribute{
						MarkdownDescription: handles.AuthorityMaterialDescription, Computed: true, Sensitive: true,
					},
				},
			},
			"ca_pem": schema.StringAttribute{
				MarkdownDescription: "The bundle that clients should trust, in PEM: every trusted CA, and the parents of an intermediate.",
				Computed:            true,
			},
			"expires_at": schema.StringAttribute{
				MarkdownDescription: "When the signing CA expires, in RFC 3339. No certificate outlives it.",
				Computed:            true,
			},
		},
	}
}
