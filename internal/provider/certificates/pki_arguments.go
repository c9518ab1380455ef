package certificates

import (
	"cmp"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// caArguments are a CA's certificate and its key in either form. Their names begin with prefix.
type caArguments struct {
	prefix                  string
	cert, key, keyWriteOnly types.String
	// hasSigner is set where the key is not for these arguments to give.
	hasSigner bool
}

func (m pkiModel) signingCA() caArguments {
	return caArguments{"ca", m.CACertPEM, m.CAKeyPEM, m.CAKeyPEMWriteOnly, !m.Signer.IsNull()}
}

func (m pkiModel) peerCA() caArguments {
	return caArguments{"peer_ca", m.PeerCACertPEM, m.PeerCAKeyPEM, m.PeerCAKeyPEMWriteOnly, false}
}

func (a caArguments) names() (cert, key, keyWriteOnly string) {
	return a.prefix + "_cert_pem", a.prefix + "_key_pem", a.prefix + "_key_pem_wo"
}

// certificate returns nil if the certificate is absent, unknown or refused.
func (a caArguments) certificate(diags *diag.Diagnostics) *pki.OwnCA {
	if !tfkit.IsSet(a.cert) {
		return nil
	}
	name, _, _ := a.names()
	own, err := pki.ParseOwnCA(a.cert.ValueString())
	refuseArgument(diags, name, err)
	return own
}

// withKey checks as much of the CA as is known, and returns it once all of it is.
func (a caArguments) withKey(diags *diag.Diagnostics) *pki.OwnCA {
	own := a.certificate(diags)
	if a.hasSigner || a.key.IsUnknown() || a.keyWriteOnly.IsUnknown() {
		return nil
	}
	certName, keyName, writeOnlyName := a.names()
	name, key := keyName, a.key
	if key.IsNull() {
		name, key = writeOnlyName, a.keyWriteOnly
	}
	switch {
	case !a.key.IsNull() && !a.keyWriteOnly.IsNull():
		diags.AddAttributeError(path.Root(name), "Two CA keys", "Keep "+writeOnlyName+", and take "+keyName+" out.")
	case a.cert.IsNull() && !key.IsNull():
		diags.AddAttributeError(path.Root(name), "Missing "+certName,
			name+" needs the CA's certificate in "+certName+".")
	case own != nil && key.IsNull():
		diags.AddAttributeError(path.Root(certName), "Missing CA key",
			certName+" needs its private key in "+writeOnlyName+".")
	case own != nil:
		keyed, err := own.WithKey(key.ValueString())
		refuseArgument(diags, name, err)
		return keyed
	}
	return nil
}

// checkStorage looks at the argument that Terraform stores as given, whatever the state key.
func (a caArguments) checkStorage(before caArguments, newKey, sealing bool, diags *diag.Diagnostics) {
	_, key, writeOnly := a.names()
	alreadyStored := !before.key.IsNull() && (!newKey || a.key.Equal(before.key))
	switch {
	case a.key.IsNull():
	case !alreadyStored:
		diags.AddAttributeError(path.Root(key), key+" would be readable in state",
			"Terraform stores this argument as given, even with a state key. Pass the key as "+writeOnly+" instead. "+
				configured.ReadableKeysAdvice)
	case sealing:
		diags.AddAttributeWarning(path.Root(key), key+" is readable in state",
			"The state key does not cover this argument, which Terraform stores as given. Rename it to "+writeOnly+
				", which reissues nothing.")
	}
}

// revokedSerials leaves out those that are unknown or refused.
func (m pkiModel) revokedSerials(diags *diag.Diagnostics) (serials []string) {
	for _, element := range m.RevokedSerials.Elements() {
		for _, text := range tfkit.StringsOf([]attr.Value{element}) {
			serial, err := pki.ParseSerial(text)
			if tfkit.AddInvalid(diags, path.Root("revoked_serials").AtSetValue(element), err); err == nil {
				serials = append(serials, serial)
			}
		}
	}
	return serials
}

// spec converts what is known, reading each CA with its key or without. The signer's CA may be nil.
func (m pkiModel) spec(
	read func(caArguments, *diag.Diagnostics) *pki.OwnCA, signersCA *pki.OwnCA, diags *diag.Diagnostics,
) pki.Spec {
	return pki.Spec{
		Generation: m.Generation.ValueInt64(), RetirePrevious: !m.TrustPrevious.ValueBool(),
		Own: cmp.Or(signersCA, read(m.signingCA(), diags)), Peer: read(m.peerCA(), diags),
		Revoked:   m.revokedSerials(diags),
		ClientCAs: tfkit.ParseAt(diags, path.Root("client_ca_certs_pem"), m.ClientCACertsPEM, pki.ParseClientCAs),
	}
}

// caArguments are those in state that decide the CAs.
func (m pkiModel) caArguments() []attr.Value {
	return []attr.Value{
		m.Generation, m.TrustPrevious, m.CACertPEM, m.CAKeyPEM, m.PeerCACertPEM, m.PeerCAKeyPEM, m.ClientCACertsPEM,
		m.Signer,
	}
}

func (m pkiModel) sameCAs(other pkiModel) bool {
	return slices.EqualFunc(m.caArguments(), other.caArguments(), attr.Value.Equal)
}

// refuseArgument keeps the error's own spelling, since it may begin with an attribute's name or a PEM label.
func refuseArgument(diags *diag.Diagnostics, name string, err error) {
	if err != nil {
		diags.AddAttributeError(path.Root(name), "Invalid "+name, err.Error()+".")
	}
}
