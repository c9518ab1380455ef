package remote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// keyring holds the certificates with which one operation reaches members: from the CA if it is at hand,
// and from the hosts, which is all that deleting a host has, and all that works halfway through a change of CA.
// A signer is asked only when no host has a certificate that will do, so that it may be down.
type keyring struct {
	// authority is nil when the operation has no CA key.
	authority *pki.Authority
	hasSigner bool
	// revoked also knows of the certificates that were revoked after the keyring read them.
	revoked func(certs.Serial) bool
	mu      sync.Mutex
	cas     map[certs.Fingerprint]pki.CA
	admins  map[cluster.Location]*tls.Certificate
	logins  map[cluster.Location]cluster.Login
	// requested are members' certificates that a signer has signed ahead of their being written.
	requested []pki.MemberFiles

	// issuing guards issued, and is held while a signer is asked.
	issuing sync.Mutex
	issued  *tls.Certificate
}

// operatorValidity outlasts any apply.
const operatorValidity = 48 * time.Hour

func newKeyring(authority *pki.Authority, revoked func(certs.Serial) bool) *keyring {
	k := &keyring{
		authority: authority,
		revoked:   revoked,
		cas:       map[certs.Fingerprint]pki.CA{},
		admins:    map[cluster.Location]*tls.Certificate{},
		logins:    map[cluster.Location]cluster.Login{},
	}
	if authority == nil {
		return k
	}
	k.hasSigner = authority.HasSigner()
	k.addCAs(append(k.issuers(), authority.Public().ClientCAs...))
	return k
}

// own gives the operation's own certificate for root.
func (k *keyring) own(ctx context.Context) (*tls.Certificate, error) {
	k.issuing.Lock()
	defer k.issuing.Unlock()
	if k.authority == nil || k.issued != nil && k.valid(k.issued.Leaf) {
		return k.issued, nil
	}
	// A signer may need longer than this handshake has. The next one then gains from it.
	client, err := k.authority.IssueClient(context.WithoutCancel(ctx),
		pki.ClientRequest{CommonName: pki.AdminCommonName, Validity: operatorValidity, MayBeShorter: true})
	if err != nil {
		return nil, err
	}
	k.issued = keyPair([]byte(client.CertPEM + client.KeyPEM))
	return k.issued, nil
}

func keyPair(pem []byte) *tls.Certificate {
	pair, err := tls.X509KeyPair(pem, pem)
	if err != nil {
		return nil
	}
	return &pair
}

func (k *keyring) addCAs(cas []pki.CA) {
	for _, ca := range cas {
		k.cas[certs.Fingerprint(ca.Fingerprint)] = ca
	}
}

func (k *keyring) learn(h cluster.Host, found host.Findings) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.addCAs(found.CAs)
	k.admins[h.Location()] = keyPair(found.Admin)
	k.logins[h.Location()] = found.Login
}

// issuers are the CAs to try first for a member's certificates.
// The signer leads, since a renewed CA shares its key with the old one.
func (k *keyring) issuers() []pki.CA {
	if k.authority == nil {
		return nil
	}
	public := k.authority.Public()
	issuers := append([]pki.CA{public.Signer}, public.Trusted...)
	if public.PeerSigner != (pki.CA{}) {
		issuers = append(issuers, public.PeerSigner)
	}
	return issuers
}

func (k *keyring) LookUpCAs(trust []certs.Fingerprint) ([]pki.CA, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	cas := make([]pki.CA, len(trust))
	for i, fingerprint := range trust {
		var known bool
		if cas[i], known = k.cas[fingerprint]; !known {
			return nil, fmt.Errorf("the CA certificate %.16s is neither in pki nor on any host", fingerprint)
		}
	}
	return cas, nil
}

// valid matters because a member refuses a revoked certificate only after the handshake,
// when it is too late to offer another.
func (k *keyring) valid(leaf *x509.Certificate) bool {
	return time.Now().Before(leaf.NotAfter) && !k.revoked(certs.Serial(pki.SerialOf(leaf)))
}

// TLS offers the first valid certificate that the member says it accepts.
func (k *keyring) TLS(at cluster.Endpoint) *tls.Config {
	k.mu.Lock()
	defer k.mu.Unlock()
	roots := x509.NewCertPool()
	for _, ca := range k.cas {
		roots.AppendCertsFromPEM([]byte(ca.PEM))
	}
	fromHosts := slices.AppendSeq([]*tls.Certificate{k.admins[at.Via.Location()]}, maps.Values(k.admins))
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12,
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return k.choose(request, at, fromHosts)
		}}
}

// choose takes the certificate of the member's own host first in fromHosts.
func (k *keyring) choose(
	request *tls.CertificateRequestInfo, at cluster.Endpoint, fromHosts []*tls.Certificate,
) (*tls.Certificate, error) {
	fits := func(candidate *tls.Certificate) bool {
		return candidate != nil && k.valid(candidate.Leaf) && request.SupportsCertificate(candidate) == nil
	}
	fitting := slices.IndexFunc(fromHosts, fits)
	if fitting == 0 || fitting > 0 && k.hasSigner {
		return fromHosts[fitting], nil
	}
	own, err := k.own(request.Context())
	_, signerFailed := errors.AsType[*pki.SignerError](err)
	switch {
	case fits(own):
		return own, nil
	case fitting > 0:
		return fromHosts[fitting], nil
	case signerFailed:
		return nil, fmt.Errorf("no host has a valid certificate from a CA that %s trusts, and %w", at.Address, err)
	}
	// An expired CA issues nothing, and says why when a member needs a certificate.
	return nil, fmt.Errorf("the provider has no valid certificate from a CA that %s trusts", at.Address)
}
