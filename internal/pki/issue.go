package pki

import (
	"cmp"
	"context"
	"crypto/rand"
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
	// A signer that chooses serials takes no notice of them.
	Serials []string
	Now     time.Time
}

// MemberFiles holds three PEM files, each a leaf, its chain and then its private key.
type MemberFiles struct {
	Server, Peer, Admin []byte
	// Serials are in the order of a request's.
	Serials []string
}

// ClientRequest asks for a client certificate. A zero Now means the present.
type ClientRequest struct {
	// CommonName is empty for a client that logs in with a password.
	CommonName    string
	Organizations []string
	// SigningRequest comes from a client which keeps its own private key. Without it, a key is generated.
	SigningRequest *x509.CertificateRequest
	Validity       time.Duration
	// MayBeShorter accepts a signer's limit on the validity, which is otherwise an error.
	MayBeShorter bool
	Now          time.Time
}

// Client is a client certificate, followed by its chain, and its key if one was generated.
type Client struct {
	CertPEM, KeyPEM string
	Serial          string
	NotAfter        time.Time
}

// IssueMember issues a member's certificates, each with a new key.
func (a *Authority) IssueMember(ctx context.Context, request MemberRequest) (MemberFiles, error) {
	server, err := memberTemplate(ServerCommonName, request.ServerNames)
	if err != nil {
		return MemberFiles{}, err
	}
	peer, err := memberTemplate(cmp.Or(request.PeerCommonName, PeerCommonName), request.PeerNames)
	if err != nil {
		return MemberFiles{}, err
	}
	var files [3][]byte
	var serials []string
	for i, template := range []*x509.Certificate{clientTemplate(AdminCommonName, nil), peer, server} {
		signing := a
		if template == peer {
			signing = a.forPeers()
		}
		if i < len(request.Serials) {
			template.SerialNumber = serialNumber(request.Serials[i])
		}
		issued, err := signing.issue(ctx, template, nil, memberTerm(request.Validity, request.Now))
		if err != nil {
			return MemberFiles{}, err
		}
		files[i], serials = []byte(issued.CertPEM+issued.KeyPEM), append(serials, issued.Serial)
	}
	return MemberFiles{Admin: files[0], Peer: files[1], Server: files[2], Serials: serials}, nil
}

// TryMember fails where the CA would not sign for a member with these names, which may be none. It keeps nothing.
func (a *Authority) TryMember(ctx context.Context, names []string, validity time.Duration) (err error) {
	template := clientTemplate(ServerCommonName, nil)
	if len(names) > 0 {
		if template, err = memberTemplate(ServerCommonName, names); err != nil {
			return err
		}
	}
	if _, err = a.issue(ctx, template, nil, memberTerm(validity, time.Time{})); err != nil {
		return err
	}
	return a.signer().tryCommonNames(ctx, time.Time{})
}

func memberTerm(validity time.Duration, now time.Time) term {
	return term{from: now, validity: cmp.Or(validity, beyondAnyCA), argument: "the cluster's certificate_validity"}
}

// IssueClient issues a certificate for the client port.
func (a *Authority) IssueClient(ctx context.Context, request ClientRequest) (Client, error) {
	// A CA with its own rules may take names from the client's request, such as root.
	// Refusing that certificate would be too late, since the CA may publish what it has signed.
	if request.SigningRequest != nil && a.signer().hasOwnRules() {
		if err := a.TryClient(ctx, request); err != nil {
			return Client{}, err
		}
	}
	return a.issueClient(ctx, request)
}

func (a *Authority) issueClient(ctx context.Context, request ClientRequest) (Client, error) {
	template := clientTemplate(request.CommonName, request.Organizations)
	if request.CommonName == "" {
		// RFC 5280 forbids an empty subject in a certificate with no other name, and Java refuses to load one.
		template.Subject.OrganizationalUnit = []string{"etcd client"}
	} else if err := CheckClientName(request.CommonName); err != nil {
		return Client{}, err
	}
	return a.issue(ctx, template, request.SigningRequest,
		term{from: request.Now, validity: request.Validity, mayBeShorter: request.MayBeShorter, argument: "validity"})
}

// TryClient fails where IssueClient would, and leaves no certificate whose key anyone has.
func (a *Authority) TryClient(ctx context.Context, request ClientRequest) (err error) {
	if given := request.SigningRequest; given != nil {
		if request.SigningRequest, err = withThrownAwayKey(given); err != nil {
			return err
		}
	}
	_, err = a.issueClient(ctx, request)
	return err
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

// term says for how long a certificate is wanted.
type term struct {
	// from is zero for the present.
	from     time.Time
	validity time.Duration
	// mayBeShorter accepts a signer's limit. Otherwise the error names argument, which sets the validity.
	mayBeShorter bool
	argument     string
}

// issue generates a key unless it is given a signing request.
func (a *Authority) issue(
	ctx context.Context, template *x509.Certificate, request *x509.CertificateRequest, wanted term,
) (Client, error) {
	if wanted.from.IsZero() {
		wanted.from = time.Now()
	}
	if wanted.validity <= 0 {
		return Client{}, fmt.Errorf("a certificate's validity must be positive, not %s", wanted.validity)
	}
	signer, now := a.signer(), wanted.from
	if !now.Before(signer.cert.NotAfter) {
		wayOut := "Give the etcd_pki a renewed or new CA in its place"
		if signer.generated() {
			wayOut = fmt.Sprintf("Rotate it by setting generation = %d on the etcd_pki", a.generation+1)
		}
		return Client{}, fmt.Errorf("the CA %q expired at %s and cannot issue certificates. %s",
			signer.cert.Subject, formatTime(signer.cert.NotAfter), wayOut)
	}
	template.NotBefore = now.Add(-backdating)
	template.NotAfter = now.Add(wanted.validity)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.BasicConstraintsValid = true
	order, keyPEM, err := orderFor(template, request)
	if err != nil {
		return Client{}, err
	}
	cert, err := signer.sign(ctx, order)
	if err != nil {
		return Client{}, err
	}
	if signer.hasOwnRules() {
		err := cmp.Or(checkAsOrdered(cert, order, signer.cert), checkLifetime(cert, template.NotAfter, wanted))
		if err != nil {
			return Client{}, signer.kept.failure(err)
		}
	}
	if err := checkAccepted(cert, signer.cert, now); err != nil {
		return Client{}, err
	}
	return Client{
		CertPEM: encodeCertificates(cert) + encodeCertificates(a.chain...), KeyPEM: keyPEM,
		Serial: formatSerial(cert.SerialNumber), NotAfter: cert.NotAfter,
	}, nil
}

// orderFor generates a key unless it is given a signing request.
func orderFor(template *x509.Certificate, request *x509.CertificateRequest) (_ Order, keyPEM string, _ error) {
	if request != nil {
		return Order{Template: template, SubjectKey: request.PublicKey, Request: request.Raw}, "", nil
	}
	key, err := generateKey()
	if err != nil {
		return Order{}, "", err
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
		Subject: template.Subject, DNSNames: template.DNSNames, IPAddresses: template.IPAddresses,
	}, key)
	if err != nil {
		return Order{}, "", fmt.Errorf("making a signing request: %w", err)
	}
	keyPEM, err = encodeKey(key)
	return Order{Template: template, SubjectKey: key.Public(), Request: der}, keyPEM, err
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
