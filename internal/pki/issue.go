package pki

import (
	"cmp"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
)

const (
	// PeerCommonName is the only name that members accept on the peer port, through
	// --peer-cert-allowed-cn. No client certificate may carry it.
	PeerCommonName = "etcd-peer"
	// ServerCommonName names the certificate on the client port.
	ServerCommonName = "etcd-server"
	// AdminCommonName is etcd's superuser.
	AdminCommonName = "root"
)

// beyondAnyCA is a validity that signing cuts to the CA's own.
const beyondAnyCA = 200 * 365 * 24 * time.Hour

// MemberRequest asks for a member's certificates. Names are IP addresses or DNS
// names, wildcards included. A zero Now means the present.
type MemberRequest struct {
	ServerNames, PeerNames []string
	// PeerCommonName stands in for the usual one, for as long as another tool's members demand theirs.
	PeerCommonName string
	// Validity is zero for certificates that last as long as their CA.
	Validity time.Duration
	// Serials are for the admin, peer and server certificate, in that order. Without them, each is random.
	Serials []string
	Now     time.Time
}

// MemberFiles holds three PEM files, each a leaf, its chain and then its private key.
type MemberFiles struct{ Server, Peer, Admin []byte }

// ClientRequest asks for a client certificate. A zero Now means the present.
type ClientRequest struct {
	// CommonName is empty for a client that logs in with a password.
	CommonName    string
	Organizations []string
	// PublicKey is that of a client which keeps its own private key. Without it, a key is generated.
	PublicKey crypto.PublicKey
	Validity  time.Duration
	Now       time.Time
}

// Client is a client certificate, followed by its chain, and its key if one was generated.
type Client struct {
	CertPEM, KeyPEM string
	Serial          string
	NotAfter        time.Time
}

// IssueMember issues a member's certificates, each with a new key.
func (a *Authority) IssueMember(request MemberRequest) (MemberFiles, error) {
	server, err := memberTemplate(ServerCommonName, request.ServerNames)
	if err != nil {
		return MemberFiles{}, err
	}
	peer, err := memberTemplate(cmp.Or(request.PeerCommonName, PeerCommonName), request.PeerNames)
	if err != nil {
		return MemberFiles{}, err
	}
	var files [3][]byte
	for i, template := range []*x509.Certificate{clientTemplate(AdminCommonName, nil), peer, server} {
		signing := a
		if template == peer {
			signing = a.forPeers()
		}
		if i < len(request.Serials) {
			template.SerialNumber = serialNumber(request.Serials[i])
		}
		issued, err := signing.issue(template, nil, cmp.Or(request.Validity, beyondAnyCA), request.Now)
		if err != nil {
			return MemberFiles{}, err
		}
		files[i] = []byte(issued.CertPEM + issued.KeyPEM)
	}
	return MemberFiles{Admin: files[0], Peer: files[1], Server: files[2]}, nil
}

// IssueClient issues a certificate for the client port.
func (a *Authority) IssueClient(request ClientRequest) (Client, error) {
	template := clientTemplate(request.CommonName, request.Organizations)
	if request.CommonName == "" {
		// RFC 5280 forbids an empty subject in a certificate with no other name, and Java refuses to load one.
		template.Subject.OrganizationalUnit = []string{"etcd client"}
	} else if err := CheckClientName(request.CommonName); err != nil {
		return Client{}, err
	}
	return a.issue(template, request.PublicKey, request.Validity, request.Now)
}

// CheckClientName reports why a client cannot have this common name.
func CheckClientName(commonName string) error {
	switch strings.TrimSpace(commonName) {
	case "":
		return errors.New("the common name is empty. Name the client: etcd takes this as its user name. " +
			"For a client that logs in with a password, leave common_name out")
	case PeerCommonName:
		return fmt.Errorf("the common name %q is reserved for members, and would open the peer port to a client. "+
			"Choose another", PeerCommonName)
	default:
		return nil
	}
}

func clientTemplate(commonName string, organizations []string) *x509.Certificate {
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: commonName, Organization: organizations},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
}

// memberTemplate allows client use too: peers dial each other, and etcd's gateway dials its own server.
func memberTemplate(commonName string, names []string) (*x509.Certificate, error) {
	canonical, err := CanonicalNames(names)
	if err != nil {
		return nil, err
	}
	if len(canonical) == 0 {
		return nil, fmt.Errorf("the %s certificate needs at least one address or DNS name", commonName)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: commonName},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, name := range canonical {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return template, nil
}

// issue generates a key unless it is given a public one.
func (a *Authority) issue(
	template *x509.Certificate, public crypto.PublicKey, validity time.Duration, now time.Time,
) (Client, error) {
	if now.IsZero() {
		now = time.Now()
	}
	if validity <= 0 {
		return Client{}, fmt.Errorf("a certificate's validity must be positive, not %s", validity)
	}
	signer := a.signer()
	if !now.Before(signer.cert.NotAfter) {
		wayOut := "Give the etcd_pki a renewed or new CA in its place"
		if signer.generated() {
			wayOut = fmt.Sprintf("Rotate it by setting generation = %d on the etcd_pki", a.generation+1)
		}
		return Client{}, fmt.Errorf("the CA %q expired at %s and cannot issue certificates. %s",
			signer.cert.Subject, formatTime(signer.cert.NotAfter), wayOut)
	}
	var keyPEM string
	if public == nil {
		key, err := generateKey()
		if err != nil {
			return Client{}, err
		}
		if keyPEM, err = encodeKey(key); err != nil {
			return Client{}, err
		}
		public = key.Public()
	}
	template.NotBefore = now.Add(-backdating)
	template.NotAfter = now.Add(validity)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.BasicConstraintsValid = true
	cert, err := signer.sign(template, public)
	if err != nil {
		return Client{}, err
	}
	if err := checkAccepted(cert, signer.cert, now); err != nil {
		return Client{}, err
	}
	return Client{
		CertPEM: encodeCertificates(cert) + encodeCertificates(a.chain...), KeyPEM: keyPEM,
		Serial: formatSerial(cert.SerialNumber), NotAfter: cert.NotAfter,
	}, nil
}

// checkAccepted catches the constraints of a user's CA before a member is given a
// certificate that its peers would refuse.
func checkAccepted(leaf, ca *x509.Certificate, now time.Time) error {
	roots := x509.NewCertPool()
	roots.AddCert(ca)
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: leaf.ExtKeyUsage})
	// Verification allows nothing for clocks that differ, so it does not judge time here.
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); err == nil || ok && invalid.Reason == x509.Expired {
		return nil
	}
	return fmt.Errorf("the CA %q cannot vouch for the %s certificate: %w. "+
		"Use names that its constraints permit, or another CA",
		ca.Subject, leaf.Subject.CommonName, err)
}
