package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"slices"
	"testing"
)

func permitting(domains ...string) func(*x509.Certificate) {
	return func(c *x509.Certificate) { c.PermittedDNSDomains = domains }
}

func network(cidr string) []*net.IPNet {
	_, parsed, _ := net.ParseCIDR(cidr)
	return []*net.IPNet{parsed}
}

// The limits are on a parent, which issuing does not consult, so a client's verifier can be the judge of every name.
func TestConstraintsAgreeWithAClient(t *testing.T) {
	names := []string{
		"corp.test", "db.corp.test", "DB.Corp.test.", "*.corp.test", "a.db.corp.test", "notcorp.test", "localhost",
		"10.1.2.3", "11.0.0.1", "::ffff:10.1.2.3", "127.0.0.1", "::1", "[fd00::1]",
	}
	for rule, limit := range map[string]func(*x509.Certificate){
		`permit only the domains ["Corp.test"]`:  permitting("Corp.test"),
		`permit only the domains [".corp.test"]`: permitting(".corp.test"),
		`exclude the domain "db.corp.test"`:      func(c *x509.Certificate) { c.ExcludedDNSDomains = []string{"db.corp.test"} },
		`exclude the domain ""`:                  func(c *x509.Certificate) { c.ExcludedDNSDomains = []string{""} },
		"permit only the addresses [10.0.0.0/8]": func(c *x509.Certificate) { c.PermittedIPRanges = network("10.0.0.0/8") },
		"exclude the addresses 0.0.0.0/0":        func(c *x509.Certificate) { c.ExcludedIPRanges = network("0.0.0.0/0") },
		"exclude the addresses ::/0":             func(c *x509.Certificate) { c.ExcludedIPRanges = network("::/0") },
	} {
		root := newTestCA("root", nil, nil, limit)
		issuing := newTestCA("issuing", root, nil)
		authority := must(New(Spec{Own: issuing.own(root)}, testNow))
		client := x509.VerifyOptions{
			Roots: must(ReadRoots(root.certPEM())), Intermediates: must(ReadRoots(issuing.certPEM())), CurrentTime: testNow,
		}
		constraints := authority.Public().Constraints
		for _, name := range names {
			files := must(authority.IssueMember(t.Context(), MemberRequest{ServerNames: []string{name}, PeerNames: names, Now: testNow}))
			certs, _, _ := readCertificates(string(files.Server))
			if _, refusal := certs[0].Verify(client); refusal != nil {
				wantError(t, constraints.Check(name), `"CN=root" may not sign for `+name+": its name constraints "+rule)
			} else if err := constraints.Check(name); err != nil {
				t.Errorf("a client accepts %s, but: %v", name, err)
			}
		}
		if len(constraints.Forbidden(names)) == 0 {
			t.Errorf("%s: nothing is forbidden", rule)
		}
	}
}

func TestConstraintsOfAPreviousCALastUntilItIsRetired(t *testing.T) {
	first := must(New(Spec{Own: newTestCA("corp", nil, nil, permitting("corp.test")).own()}, testNow))
	rotated, _ := update(t, first, Spec{})
	wantError(t, rotated.Public().Constraints.Check("etcd.example.com"), "trust_previous = false")
	wantError(t, handshake(memberOf(rotated), clientOf(first)), "not permitted")

	retired, _ := update(t, rotated, Spec{RetirePrevious: true})
	// One that cannot cross-sign is in no chain, so its limits bind nobody.
	alone := must(New(Spec{Own: newTestCA("corp", nil, nil, permitting("corp.test"), pathLength(0)).own()}, testNow))
	unlinked, _ := update(t, alone, Spec{})
	for _, authority := range []*Authority{retired, unlinked} {
		if err := authority.Public().Constraints.Check("etcd.example.com"); err != nil {
			t.Error(err)
		}
	}
}

func TestEachPortHasItsOwnConstraints(t *testing.T) {
	public := must(New(Spec{Peer: newTestCA("peers", nil, nil, permitting("corp.test")).own()}, testNow)).Public()
	names := []string{"localhost", "db.corp.test"}
	clients, peers := public.Constraints.Forbidden(names), public.PeerConstraints.Forbidden(names)
	if len(clients) > 0 || !slices.Equal(peers, names[:1]) {
		t.Errorf("forbidden for clients: %q, for peers: %q", clients, peers)
	}
}

func TestRenewalMayNotForbidANameInUse(t *testing.T) {
	constraintsOf := func(ca *testCA) Constraints { return must(New(Spec{Own: ca.own()}, testNow)).Public().Constraints }
	free := newTestCA("corp", nil, nil)
	before, narrowed := constraintsOf(free), constraintsOf(newTestCA("corp", nil, free.key, permitting("corp.test")))
	rekeyed := constraintsOf(newTestCA("corp", nil, nil, permitting("corp.test")))
	held := []string{"db.corp.test", "localhost"}
	wantError(t, narrowed.CheckRenewal(before, held), "localhost")
	for _, err := range []error{
		narrowed.CheckRenewal(before, held[:1]), narrowed.CheckRenewal(narrowed, held),
		before.CheckRenewal(narrowed, held), rekeyed.CheckRenewal(before, held),
	} {
		if err != nil {
			t.Error(err)
		}
	}
}

func TestLimitsThatNoCertificateCouldMeet(t *testing.T) {
	root := newTestCA("root", nil, nil, func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} })
	_, err := ParseOwnCA(newTestCA("issuing", root, nil).certPEM() + root.certPEM())
	wantError(t, err, `"CN=root" has an extended key usage without both`)

	// permittedSubtrees, with one empty directoryName
	directoryNames := pkix.Extension{Id: []int{2, 5, 29, 30}, Critical: true, Value: []byte("\x30\x08\xa0\x06\x30\x04\xa4\x02\x30\x00")}
	_, err = ParseOwnCA(newTestCA("corp", nil, nil, func(c *x509.Certificate) {
		c.ExtraExtensions = []pkix.Extension{directoryNames}
	}).certPEM())
	wantError(t, err, "critical extension 2.5.29.30")
}
