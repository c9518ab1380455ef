package certificates

import (
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

const (
	defaultClientValidity = "8760h"

	clientPKIDescription        = "The CA that signs the certificate. Pass the `authority` of an `etcd_pki`."
	clientCommonNameDescription = "The certificate's common name. When auth is enabled, etcd takes it as the " +
		"user's name. The name `" + pki.PeerCommonName + "` is reserved for members. Leave it out for a client " +
		"that logs in with a password through etcd's JSON gateway, such as Patroni."
	clientOrganizationsDescription = "The organizations in the certificate's subject. With Vault as the signer, " +
		"its role decides them."
	clientValidityDescription = "How long the certificate lasts, such as `90d` or `30min`. Defaults to " +
		"`" + defaultClientValidity + "`, which is a year. A certificate never lasts longer than its CA."
	clientCertDescription = "The certificate in PEM, followed by any cross-certificates and intermediates. " +
		"Give the client the whole text."
	clientKeyDescription = "The certificate's ECDSA P-256 private key, in PKCS#8 PEM. It is null if " +
		"`csr_pem` is set."
	clientSerialDescription = "The certificate's serial number, in hexadecimal. To revoke the certificate, " +
		"paste this value into `revoked_serials` of the `etcd_pki`."
	clientCSRDescription = "A certificate signing request in PEM, for a client that keeps its own private " +
		"key. By default the provider generates a key. The provider checks the request's signature, and takes only " +
		"the public key from it. The subject comes from `common_name` and `organizations`, and extensions in the " +
		"request are ignored."
	clientCADescription        = "The CA certificates with which the client verifies the members, in PEM."
	clientExpiresAtDescription = "When the certificate expires, in RFC 3339 form."
)

var clientOrganizationsValidators = []validator.List{
	listvalidator.NoNullValues(),
	listvalidator.ValueStringsAre(stringvalidator.LengthAtLeast(1)),
}

// clientCertificateModel holds what the resource and the ephemeral resource share.
type clientCertificateModel struct {
	PKI           types.Object `tfsdk:"pki"`
	CommonName    types.String `tfsdk:"common_name"`
	Organizations types.List   `tfsdk:"organizations"`
	Validity      types.String `tfsdk:"validity"`
	CSRPEM        types.String `tfsdk:"csr_pem"`

	Serial    types.String `tfsdk:"serial"`
	CertPEM   types.String `tfsdk:"cert_pem"`
	KeyPEM    types.String `tfsdk:"key_pem"`
	CAPEM     types.String `tfsdk:"ca_pem"`
	ExpiresAt types.String `tfsdk:"expires_at"`
}

func (m *clientCertificateModel) validate(diags *diag.Diagnostics) {
	if tfkit.IsSet(m.CommonName) {
		refuseArgument(diags, "common_name", pki.CheckClientName(m.CommonName.ValueString()))
	}
	m.validity(diags)
	m.signingRequest(diags)
}

// signingRequest is nil if there is no request, or it is unknown or invalid.
func (m *clientCertificateModel) signingRequest(diags *diag.Diagnostics) *x509.CertificateRequest {
	return tfkit.ParseAt(diags, path.Root("csr_pem"), m.CSRPEM, pki.ReadSigningRequest)
}

// validity is zero if it is unknown or invalid.
func (m *clientCertificateModel) validity(diags *diag.Diagnostics) time.Duration {
	value := m.Validity
	if value.IsNull() {
		value = types.StringValue(defaultClientValidity)
	}
	return certificateDuration("validity", value, diags)
}

// certificateDuration is zero if value is unknown or invalid.
func certificateDuration(name string, value types.String, diags *diag.Diagnostics) time.Duration {
	if value.IsUnknown() {
		return 0
	}
	duration, err := tfkit.ParseDuration(value.ValueString())
	if err != nil || duration < time.Second {
		diags.AddAttributeError(path.Root(name), "Invalid "+name, fmt.Sprintf(
			"%s is not a duration of a second or more. Use the units s, m (minutes), h, d and w: a year is \"365d\".",
			value))
		return 0
	}
	return duration
}

func (m *clientCertificateModel) sameSubject(other *clientCertificateModel) bool {
	sameNameAndKey := m.CommonName.Equal(other.CommonName) && m.CSRPEM.Equal(other.CSRPEM)
	return sameNameAndKey && !m.Organizations.IsUnknown() &&
		slices.EqualFunc(m.Organizations.Elements(), other.Organizations.Elements(), attr.Value.Equal)
}

func (m *clientCertificateModel) markCertificateUnknown() {
	m.CertPEM, m.KeyPEM, m.Serial, m.ExpiresAt = types.StringUnknown(), types.StringUnknown(), types.StringUnknown(),
		types.StringUnknown()
	if tfkit.IsSet(m.CSRPEM) {
		m.KeyPEM = types.StringNull()
	}
}

// request leaves out what is unknown.
func (m *clientCertificateModel) request(now time.Time, diags *diag.Diagnostics) pki.ClientRequest {
	return pki.ClientRequest{
		CommonName: m.CommonName.ValueString(), Organizations: tfkit.StringsOf(m.Organizations.Elements()),
		SigningRequest: m.signingRequest(diags), Validity: m.validity(diags), Now: now,
	}
}

// issue fills in the computed attributes with a new certificate.
func (m *clientCertificateModel) issue(ctx context.Context, keys pki.Keys, now time.Time, diags *diag.Diagnostics) {
	request := m.request(now, diags)
	authority := handles.AuthorityFrom(ctx, m.PKI, diags).Open(keys, diags)
	if diags.HasError() {
		return
	}
	client, err := authority.IssueClient(ctx, request)
	if err != nil {
		diags.AddError("Cannot issue the client certificate", tfkit.Sentence(err))
		return
	}
	m.CertPEM, m.KeyPEM, m.Serial = types.StringValue(client.CertPEM), tfkit.StringOrNull(client.KeyPEM),
		types.StringValue(client.Serial)
	m.CAPEM, m.ExpiresAt = types.StringValue(authority.Public().ClientBundle), tfkit.TimeValue(client.NotAfter)
}

// withClientAttributes adds the attributes that the resource and the ephemeral resource share.
func withClientAttributes(own map[string]schema.Attribute) map[string]schema.Attribute {
	maps.Copy(own, map[string]schema.Attribute{
		"pki":         handles.AuthorityInputAttribute(clientPKIDescription),
		"common_name": schema.StringAttribute{MarkdownDescription: clientCommonNameDescription, Optional: true},
		"organizations": schema.ListAttribute{
			MarkdownDescription: clientOrganizationsDescription,
			ElementType:         types.StringType,
			Optional:            true,
			Validators:          clientOrganizationsValidators,
		},
		"csr_pem":  schema.StringAttribute{MarkdownDescription: clientCSRDescription, Optional: true},
		"serial":   tfkit.ComputedString(clientSerialDescription),
		"cert_pem": tfkit.ComputedString(clientCertDescription),
		"key_pem": schema.StringAttribute{
			MarkdownDescription: clientKeyDescription, Computed: true, Sensitive: true,
		},
		"ca_pem":     tfkit.ComputedString(clientCADescription),
		"expires_at": tfkit.ComputedString(clientExpiresAtDescription),
	})
	return own
}
