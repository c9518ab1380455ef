package pki

import (
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"strings"
)

// Constraints are the name constraints that a certificate has to meet. The zero value permits every name.
//
// One name that breaks them spoils the whole certificate, whichever name the client asked for.
type Constraints struct {
	// signing is the CA that signs, and its parents. Members trust the CA itself, but OpenSSL goes on to the root.
	signing []*x509.Certificate
	// vouching are earlier CAs that cross-sign it, and their parents. A client that has yet to get the new CA
	// verifies through them.
	vouching []*x509.Certificate
}

func (a *Authority) constraints() Constraints {
	c := Constraints{signing: a.signer().lineage()}
	for _, earlier := range a.issuers[1:] {
		if a.isVouchedBy(earlier) {
			c.vouching = append(c.vouching, earlier.lineage()...)
		}
	}
	return c
}

func (a *Authority) isVouchedBy(earlier issuer) bool {
	return slices.ContainsFunc(a.chain, func(link *x509.Certificate) bool { return signedBy(link, earlier.cert) })
}

// Check says which constraint forbids an address or DNS name, if one does. It leaves a malformed name to others.
func (c Constraints) Check(name string) error {
	canonical, err := CanonicalNames([]string{name})
	if err != nil {
		return nil //nolint:nilerr // CanonicalNames reports it where the name is read, and where it is issued
	}
	for _, ca := range c.signing {
		if rule := brokenRule(ca, canonical[0]); rule != "" {
			return fmt.Errorf("the CA %q may not sign for %s: its name constraints %s. "+
				"Use a name that they allow, or another CA", ca.Subject, name, rule)
		}
	}
	for _, ca := range c.vouching {
		if rule := brokenRule(ca, canonical[0]); rule != "" {
			return fmt.Errorf("clients that still trust only the previous CA %q would refuse a certificate for %s: "+
				"its name constraints %s. Finish the rotation with trust_previous = false, and then add the name",
				ca.Subject, name, rule)
		}
	}
	return nil
}

// CheckRenewal refuses a CA that keeps its key and subject, but now forbids a name that members' certificates hold.
// It takes the place of the earlier one at once, so the first member to restart would refuse all its peers.
func (c Constraints) CheckRenewal(before Constraints, held []string) error {
	if len(c.signing) == 0 || len(before.signing) == 0 || !sameCA(c.signing[0], before.signing[0]) {
		return nil
	}
	canonical, _ := CanonicalNames(held) // they have been issued
	for _, name := range canonical {
		if rule := brokenRule(c.signing[0], name); rule != "" && brokenRule(before.signing[0], name) == "" {
			return fmt.Errorf("the CA %q keeps its key, but its name constraints now %s. "+
				"The members' present certificates name %s, so a member that restarted would refuse its peers. "+
				"Give the CA a new key along with the constraints, which rotates it", c.signing[0].Subject, rule, name)
		}
	}
	return nil
}

// Forbidden picks the names that Check refuses.
func (c Constraints) Forbidden(names []string) (forbidden []string) {
	for _, name := range names {
		if c.Check(name) != nil {
			forbidden = append(forbidden, name)
		}
	}
	return forbidden
}

// brokenRule is empty if the CA allows the name. Addresses and DNS names are limited apart from each other.
func brokenRule(ca *x509.Certificate, name string) string {
	if ip := net.ParseIP(name); ip != nil {
		holds := func(network *net.IPNet) bool { return network.Contains(ip) }
		if i := slices.IndexFunc(ca.ExcludedIPRanges, holds); i >= 0 {
			return "exclude the addresses " + ca.ExcludedIPRanges[i].String()
		}
		if len(ca.PermittedIPRanges) > 0 && !slices.ContainsFunc(ca.PermittedIPRanges, holds) {
			return fmt.Sprintf("permit only the addresses %s", ca.PermittedIPRanges)
		}
		return ""
	}
	for _, domain := range ca.ExcludedDNSDomains {
		if inDomain(name, domain) || wildcardMatches(name, domain) {
			return fmt.Sprintf("exclude the domain %q", domain)
		}
	}
	holds := func(domain string) bool { return inDomain(name, domain) }
	if len(ca.PermittedDNSDomains) > 0 && !slices.ContainsFunc(ca.PermittedDNSDomains, holds) {
		return fmt.Sprintf("permit only the domains %q", ca.PermittedDNSDomains)
	}
	return ""
}

// inDomain follows Go and OpenSSL: an empty domain holds every name, and one with a leading dot only those below it.
func inDomain(name, domain string) bool {
	domain = strings.ToLower(domain)
	if domain == "" || strings.HasPrefix(domain, ".") {
		return strings.HasSuffix(name, domain)
	}
	return name == domain || strings.HasSuffix(name, "."+domain)
}

// wildcardMatches reports a name such as *.corp.test, which could stand for an excluded secret.corp.test.
func wildcardMatches(name, domain string) bool {
	_, parent, _ := strings.Cut(strings.ToLower(domain), ".")
	return name == "*."+parent
}
