package remote

import (
	"crypto/tls"
	"crypto/x509"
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
type keyring struct {
	// authority is nil when the operation has no CA key.
	authority *pki.Authority
	// revoked also knows of the certificates that were revoked after the keyring read them.
	revoked func(certs.Serial) bool
	mu      sync.Mutex
	cas     map[certs.Fingerprint]pki.CA
	issued  *tls.Certificate
	admins  map[cluster.Location]*tls.Certificate
	logins  map[cluster.Location]cluster.Login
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
	k.addCAs(append(k.issuers(), authority.Public().ClientCAs...))
	// An expired CA issues nothing, and says why when a member needs a certificate.
	client, err := authority.IssueClient(pki.ClientRequest{CommonName: pki.AdminCommonName, Validity: operatorValidity})
	if err == nil {
		k.issued = keyPair([]byte(client.CertPEM + client.KeyPEM))
	}
	return k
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
	candidates := slices.AppendSeq([]*tls.Certificate{k.admins[at.Via.Location()], k.issued}, maps.Values(k.admins))
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12,
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			for _, candidate := range candidates {
				if candidate != nil && k.valid(candidate.Leaf) && request.SupportsCertificate(candidate) == nil {
					return candidate, nil
				}
			}
			return nil, fmt.Errorf("the provider has no valid certificate from a CA that %s trusts", at.Address)
		}}
}
