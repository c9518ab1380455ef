package pki

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"
)

// SignerRequest asks which CA a signer has.
type SignerRequest struct {
	Address SignerAddress
	Signer  Signer
	// Certificate is the one that the user gave for the CA, or nil.
	Certificate *OwnCA
	Generation  int64
	// OptionalNames are those that members' certificates have if the signer allows it.
	OptionalNames []string
	// Material is the authority as it stands, or empty.
	Material string
	Now      time.Time
}

// AskSigner returns a signer's CA, for Spec.Own, once the signer has been seen to sign with it.
// A key that comes without a certificate gets a self-signed one.
func AskSigner(ctx context.Context, request SignerRequest) (*OwnCA, error) {
	kept := &keptKey{Address: request.Address, signer: request.Signer}
	key, err := request.Signer.Key(ctx)
	if err != nil {
		return nil, kept.failure(err)
	}
	kept.KeyID, kept.OwnRules = key.ID, key.Public == nil
	var ca issuer
	switch {
	case kept.OwnRules:
		ca, err = discoverCA(ctx, kept, request)
	case request.Certificate == nil:
		ca, err = selfSignedCA(ctx, kept, key, request)
	case !sameKey(key.Public, request.Certificate.issuer.cert):
		err = fmt.Errorf("the certificate %q is not for %s. Give ca_cert_pem the one that was issued for that key",
			request.Certificate.issuer.cert.Subject, request.Signer)
	default:
		ca = request.Certificate.issuer
	}
	if err != nil {
		return nil, err
	}
	ca.kept = kept
	if err := checkCurrent(ca, request.Now); err != nil {
		return nil, err
	}
	return &OwnCA{ca}, ca.tryOut(ctx, request.OptionalNames, request.Now)
}

// SignersCA returns the CA that signs now, for Spec.Own. It contacts nothing, and is nil if no signer has that CA.
func SignersCA(material string, signers Signers) *OwnCA {
	authority, _, err := decode(material)
	if err != nil || authority.signer().kept == nil {
		return nil
	}
	authority.connect(signers)
	return &OwnCA{authority.signer()}
}

// ReclaimSelfSigned finds the certificate that was once made here for a signer's key, among those that members trust.
// It returns material from which AskSigner takes it, or nothing for a signer that knows its own certificate.
func ReclaimSelfSigned(
	ctx context.Context, id string, signer Signer, trusted []CA,
) (material string, generation int64, _ error) {
	key, err := signer.Key(ctx)
	if err != nil {
		return "", 0, &SignerError{Signer: signer.String(), Cause: err}
	} else if key.Public == nil {
		return "", 0, nil
	}
	for _, ca := range trusted {
		own, err := ParseOwnCA(ca.PEM)
		if err != nil || !sameKey(key.Public, own.issuer.cert) {
			continue
		}
		if _, err := fmt.Sscanf(own.issuer.cert.Subject.CommonName, generatedName, &generation, new(string)); err != nil {
			return "", 0, fmt.Errorf("the certificate %q of %s is your own. Add ca_cert_pem=FILE to the ID",
				own.issuer.cert.Subject, signer)
		}
		own.issuer.kept = &keptKey{SelfSigned: generation}
		material, err = (&Authority{id: id, generation: generation, issuers: []issuer{own.issuer}}).Seal(Keys{})
		return material, generation, err
	}
	return "", 0, fmt.Errorf("the members trust no CA that has %s", signer)
}

// discoverCA learns the CA from a certificate that it signs. That takes no right but the one to sign,
// and shows the CA that really signs.
func discoverCA(ctx context.Context, kept *keptKey, request SignerRequest) (issuer, error) {
	template := clientTemplate(ServerCommonName, nil)
	template.NotAfter = request.Now.Add(trialValidity)
	order, _, err := orderFor(template, nil)
	if err != nil {
		return issuer{}, err
	}
	certs, err := kept.sign(ctx, order)
	if err != nil {
		return issuer{}, err
	}
	// The list may also hold cross-certificates, which belong to no one line.
	line := lineageAbove(certs[0], certs[1:])[1:]
	lineage, err := readLineage(encodeCertificates(line...))
	if err != nil {
		return issuer{}, describe("the CA of "+kept.signer.String(), err)
	}
	switch given := request.Certificate; {
	case given == nil:
		return issuer{cert: lineage[0], parents: lineage[1:]}, nil
	case !sameCA(given.issuer.cert, lineage[0]):
		return issuer{}, fmt.Errorf("%s signs with the CA %q, and ca_cert_pem has another, %q. "+
			"Take ca_cert_pem out, or give it the signer's CA", kept.signer, lineage[0].Subject, given.issuer.cert.Subject)
	default:
		return given.issuer, nil
	}
}

// selfSignedCA keeps to the generations of a generated CA: each step forward is a new CA, and a step back an old one.
func selfSignedCA(ctx context.Context, kept *keptKey, key SignerKey, request SignerRequest) (issuer, error) {
	kept.SelfSigned = max(request.Generation, 1)
	if current, _, err := decode(request.Material); err == nil && kept.SelfSigned <= current.generation {
		for _, held := range current.issuers {
			if held.kept != nil && held.kept.SelfSigned == kept.SelfSigned && sameKey(key.Public, held.cert) {
				return issuer{cert: held.cert, parents: held.parents}, nil
			}
		}
		if kept.SelfSigned < current.generation && sameKey(key.Public, current.signer().cert) {
			return issuer{}, current.errGenerationIsGone(kept.SelfSigned)
		}
	}
	template := caTemplate(kept.SelfSigned, request.Now)
	template.PublicKey = key.Public
	cert, err := issuer{cert: template, kept: kept}.sign(ctx, Order{Template: template, SubjectKey: key.Public})
	return issuer{cert: cert}, err
}

// trialValidity is for certificates that are made only to see that they can be. Their keys are thrown away.
const trialValidity = 10 * time.Minute

// try has the CA sign a certificate, and throws that away.
func (i issuer) try(ctx context.Context, template *x509.Certificate, now time.Time) error {
	alone := &Authority{issuers: []issuer{i}}
	_, err := alone.issue(ctx, template, nil, term{from: now, validity: trialValidity, mayBeShorter: true})
	return err
}

// tryCommonNames covers a member's certificates besides that of its client port.
func (i issuer) tryCommonNames(ctx context.Context, now time.Time) error {
	if err := i.try(ctx, clientTemplate(AdminCommonName, nil), now); err != nil || !i.hasOwnRules() {
		return err
	}
	peer := clientTemplate(PeerCommonName, nil)
	peer.ExtKeyUsage = append(peer.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	return i.try(ctx, peer, now)
}

// tryOut has the signer sign what every cluster needs, and notes the optional names that it declines.
func (i issuer) tryOut(ctx context.Context, optionalNames []string, now time.Time) error {
	if err := i.tryCommonNames(ctx, now); err != nil || !i.hasOwnRules() {
		return err
	}
	forbidden := Constraints{signing: i.lineage()}.Forbidden(optionalNames)
	for _, name := range optionalNames {
		template, err := memberTemplate(ServerCommonName, []string{name})
		if err == nil && !slices.Contains(forbidden, name) {
			err = i.try(ctx, template, now)
		}
		if errors.Is(err, ErrDeclined) {
			i.kept.Declined = append(i.kept.Declined, name)
		} else if err != nil {
			return err
		}
	}
	return nil
}
