package pki

import (
	"crypto/x509"
	"fmt"
	"slices"
	"time"
)

// LifetimeAllowance is how far a certificate from a CA with its own rules may end from when it was asked to.
// Such a CA goes by its own clock, and is asked to stay a little short of its own end.
const LifetimeAllowance = 10 * time.Minute

// checkAsOrdered refuses a certificate that says something else than was asked. A CA with its own rules may change
// or drop any part without an error. A member with such a certificate would not work, or would get a new one for ever.
func checkAsOrdered(cert *x509.Certificate, order Order, ca *x509.Certificate) error {
	asked := order.Template
	switch {
	case !signedBy(cert, ca):
		return fmt.Errorf("it now signs with the CA %q, which is not the one that the etcd_pki has, %q. "+
			"To rotate to it, add one to generation, or change ca_cert_pem if that is set. "+
			"To stay, name the old issuer in the signer block", cert.Issuer, ca.Subject)
	case !sameKey(order.SubjectKey, cert):
		return fmt.Errorf("its certificate for %q is for another key", asked.Subject.CommonName)
	case cert.IsCA:
		return fmt.Errorf("its certificate for %q has the rights of a CA", asked.Subject.CommonName)
	case cert.Subject.CommonName != asked.Subject.CommonName:
		return fmt.Errorf("it gave the common name %q in place of %q, and etcd takes that as the user's name. "+
			"Set use_csr_common_name = false on its role", cert.Subject.CommonName, asked.Subject.CommonName)
	case !slices.Equal(namesIn(cert), namesIn(asked)):
		return fmt.Errorf("it gave %q the names %q in place of %q. "+
			"Use plain host names, and set use_csr_sans = false on its role",
			asked.Subject.CommonName, namesIn(cert), namesIn(asked))
	case len(asked.Subject.Organization) > 0 &&
		!slices.Equal(sortedSet(cert.Subject.Organization), sortedSet(asked.Subject.Organization)):
		return fmt.Errorf("it gave the organizations %q in place of %q, because its role decides them. "+
			"Leave organizations out", cert.Subject.Organization, asked.Subject.Organization)
	case cert.KeyUsage != 0 && cert.KeyUsage&x509.KeyUsageDigitalSignature == 0:
		return fmt.Errorf("its certificate for %q lacks the key usage DigitalSignature, which TLS needs. "+
			"Add that to key_usage on its role", asked.Subject.CommonName)
	}
	for _, usage := range asked.ExtKeyUsage {
		if !allowsUsage(cert, usage) {
			return fmt.Errorf("its certificate for %q lacks the extended key usage %s. "+
				"Members need both: set server_flag and client_flag on its role", asked.Subject.CommonName, usage)
		}
	}
	return nil
}

// checkLifetime does not let a cap pass in silence: members whose certificates end unforeseen stop serving.
func checkLifetime(cert *x509.Certificate, askedEnd time.Time, wanted term) error {
	given, asked := cert.NotAfter.Sub(wanted.from), askedEnd.Sub(wanted.from)
	// A short validity could be halved within the allowance, and then be due for renewal at once.
	halved := wanted.validity == asked && cert.NotAfter.Sub(cert.NotBefore) < asked/2
	switch {
	case wanted.mayBeShorter:
	case given < asked-LifetimeAllowance || halved:
		return fmt.Errorf("it limits a certificate to %s, and %s was asked for. "+
			"Raise max_ttl on its role and max_lease_ttl on its mount. Or set %s to %[1]s or less, "+
			"and apply often enough to renew in time", roughly(given), roughly(asked), wanted.argument)
	case given > asked+LifetimeAllowance:
		return fmt.Errorf("it made a certificate last %s, and %s was asked for. "+
			"Take not_after off its role, or check this machine's clock", roughly(given), roughly(asked))
	}
	return nil
}

// roughly gives a duration as the provider's arguments take it, rounded down.
func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = d.Round(time.Minute); {
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dmin", d/time.Minute)
	}
}
