package pki

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Spec declares what an authority should be. The zero value asks for the first
// generation of a generated CA.
type Spec struct {
	// Generation rises by one to rotate a generated CA, and falls by one to revert.
	Generation int64
	// RetirePrevious drops every CA but the signer, with its key.
	RetirePrevious bool
	// Own signs instead of a generated CA.
	Own *OwnCA
	// Peer signs the certificates of the peer port, where no other CA is then trusted.
	Peer      *OwnCA
	ClientCAs ClientCAs
	// Revoked holds serials as ParseSerial returns them.
	Revoked []string
}

func (s Spec) generation() int64 { return max(s.Generation, 1) }

// Change forecasts what Update does.
type Change struct {
	// Certificates is true when the signer or the trusted set changes.
	Certificates bool
	// Extras is true when the peer CA, the further client CAs or the names that a signer declines change.
	Extras bool
	// Revoked is true when the serials that the user names change.
	Revoked bool
	// NewKey is true when a private key is to be stored that is not yet.
	NewKey bool
	// Warnings name the guarantees that this change cannot give.
	Warnings []string
}

// New creates an authority with a new identity.
func New(spec Spec, now time.Time) (*Authority, error) {
	return Reclaim(strings.ToLower(rand.Text()), spec, now)
}

// PlanChange says what Update would do to material, or why it would refuse. Empty
// material stands for New. It needs no key, and now decides only refusals and warnings.
func PlanChange(material string, spec Spec, now time.Time) (Change, error) {
	current := &Authority{}
	if material != "" {
		var err error
		if current, _, err = decode(material); err != nil {
			return Change{}, err
		}
	}
	issuers, err := current.arrange(spec, now)
	if err != nil {
		return Change{}, err
	}
	extras, err := current.extras.arrange(spec, now)
	if err != nil {
		return Change{}, err
	}
	change := Change{Certificates: !sameCertificates(current.issuers, issuers), Extras: !extras.equal(current.extras)}
	next := &Authority{issuers: issuers, extras: extras}
	if !change.Certificates {
		next.chain = current.chain
		change.Extras = change.Extras || !slices.Equal(current.signer().declinedNames(), next.signer().declinedNames())
	}
	if err := checkRevocable(spec.Revoked, next.inUse()); err != nil {
		return Change{}, err
	}
	change.Revoked, change.NewKey = !slices.Equal(sortedSet(spec.Revoked), current.revoked), next.hasKeyBeyond(current)
	if change.Certificates {
		_, change.Warnings = planLinks(issuers, now)
	}
	if len(issuers) < len(current.issuers) && issuers[0].vouched.unrecorded {
		change.Warnings = append(change.Warnings, fmt.Sprintf(
			"%q once cross-signed a CA that is now being retired, "+
				"under a release of the provider that kept no record by which to revoke that. "+
				"Certificates that carry the cross-certificate are still accepted. "+
				"To shut them out, rotate to a new CA and then retire this one too.",
			issuers[0].cert.Subject))
	}
	return change, nil
}

// inUse lists the CA certificates that members or their clients may send.
func (a *Authority) inUse() []*x509.Certificate {
	certs := slices.Clone(a.chain)
	for _, issuer := range a.signing() {
		certs = append(certs, issuer.lineage()...)
	}
	return certs
}

func (a *Authority) hasKeyBeyond(other *Authority) bool {
	return slices.ContainsFunc(a.keyed(), func(ours *issuer) bool {
		return !slices.ContainsFunc(other.keyed(), func(theirs *issuer) bool {
			return bytes.Equal(ours.cert.RawSubjectPublicKeyInfo, theirs.cert.RawSubjectPublicKeyInfo)
		})
	})
}

// Update returns the authority that spec asks for.
func (a *Authority) Update(ctx context.Context, spec Spec, now time.Time) (*Authority, error) {
	issuers, err := a.arrange(spec, now)
	if err != nil {
		return nil, err
	}
	extras, err := a.extras.arrange(spec, now)
	if err != nil {
		return nil, err
	}
	if issuers[0].key == nil && issuers[0].kept == nil || extras.peer != nil && extras.peer.key == nil {
		return nil, errors.New("the CA certificate came without its private key. Pass both")
	}
	next := &Authority{
		id: a.id, generation: spec.generation(), issuers: issuers, chain: a.chain, extras: extras, sealedWith: a.sealedWith,
	}
	next.revoked = sortedSet(spec.Revoked)
	if !sameCertificates(a.issuers, issuers) {
		if err := next.buildChain(ctx, now); err != nil {
			return nil, err
		}
	}
	if err := checkRevocable(next.revoked, next.inUse()); err != nil {
		return nil, err
	}
	return next, nil
}

// arrange returns the issuers that spec asks for, the signer first.
func (a *Authority) arrange(spec Spec, now time.Time) ([]issuer, error) {
	signer, err := a.chooseSigner(spec, now)
	if err != nil {
		return nil, err
	}
	if len(a.issuers) == 0 {
		return []issuer{signer}, checkCurrent(signer, now)
	}
	// An expired CA that stays as it is must not block plans.
	if !sameLineage(signer, a.signer()) {
		if err := checkCurrent(signer, now); err != nil {
			return nil, err
		}
	}
	if spec.RetirePrevious && !sameCA(signer.cert, a.signer().cert) {
		return nil, errors.New("the CA cannot be rotated while trust_previous is false, " +
			"because members and clients still hold " +
			"certificates from the current one. Rotate with trust_previous = true, and set it to false in a later apply")
	}
	issuers := []issuer{signer}
	for _, held := range a.issuers {
		if sameCA(held.cert, signer.cert) {
			issuers[0].vouched = held.vouched
		} else if !spec.RetirePrevious {
			issuers = append(issuers, held)
		}
	}
	if vouched := &issuers[0].vouched; spec.RetirePrevious {
		// After a return to an earlier CA, the signer itself has vouched for one that is now retired.
		vouched.standing, vouched.withdrawn = nil, slices.Concat(vouched.withdrawn, vouched.standing)
	}
	return issuers, nil
}

func (a *Authority) chooseSigner(spec Spec, now time.Time) (issuer, error) {
	wanted, step := spec.generation(), spec.generation()-a.generation
	if len(a.issuers) == 0 {
		step = 0
	}
	if step > 1 || step < -1 {
		return issuer{}, fmt.Errorf("generation cannot go from %d to %d. Change it by one: %d rotates the CA",
			a.generation, wanted, a.generation+1)
	}
	if spec.Own != nil {
		rotatesNothing := step != 0 && spec.Own.issuer.cert.Equal(a.signer().cert)
		if rotatesNothing && spec.Own.issuer.kept != nil {
			return issuer{}, fmt.Errorf("generation rotates nothing, because the signer's CA is still %q. "+
				"Leave it at %d until the signer has a new CA", a.signer().cert.Subject, a.generation)
		} else if rotatesNothing {
			return issuer{}, fmt.Errorf("generation rotates only a generated CA. "+
				"Leave it at %d, and change ca_cert_pem to rotate your own", a.generation)
		}
		return spec.Own.issuer, nil
	}
	// Going forward never reuses a CA: one that was reverted has cross-signed its
	// predecessor, which could then never be retired.
	if step == 1 {
		return generateCA(a.id, wanted, now)
	}
	if held := slices.IndexFunc(a.issuers, func(i issuer) bool { return i.generation == wanted }); held >= 0 {
		return a.issuers[held], nil
	}
	if step == -1 && a.signer().generated() {
		return issuer{}, a.errGenerationIsGone(wanted)
	}
	return generateCA(a.id, wanted, now)
}

func (a *Authority) errGenerationIsGone(wanted int64) error {
	return fmt.Errorf("generation cannot go back to %d: that CA was retired or never existed. "+
		"Leave it at %d, or set %d for a new CA", wanted, a.generation, a.generation+1)
}

func sameLineage(a, b issuer) bool {
	return slices.EqualFunc(a.lineage(), b.lineage(), (*x509.Certificate).Equal)
}

func sameCertificates(a, b []issuer) bool { return slices.EqualFunc(a, b, sameLineage) }
