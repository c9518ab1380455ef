package pki

import (
	"crypto/x509"
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestMemberFiles(t *testing.T) {
	authority, _ := update(t, must(New(Spec{}, testNow)), Spec{Generation: 2})
	public := authority.Public()
	files := must(authority.IssueMember(t.Context(), MemberRequest{
		ServerNames: []string{"Etcd.Example.com.", "*.example.com", "[FD00:0::1]", "10.0.0.1", "::ffff:10.0.0.1"},
		PeerNames:   []string{" fe80::1%eth0 "},
		Validity:    day, Now: testNow, Serials: []string{"0A", "0B", "0C"},
	}))
	for _, test := range []struct {
		file []byte
		want Leaf
	}{
		{files.Server, Leaf{Serial: "0C", CommonName: "etcd-server", Names: []string{"*.example.com", "10.0.0.1", "etcd.example.com", "fd00::1"}}},
		{files.Peer, Leaf{Serial: "0B", CommonName: "etcd-peer", Names: []string{"fe80::1"}}},
		{files.Admin, Leaf{Serial: "0A", CommonName: "root"}},
	} {
		test.want.Issuer, test.want.NotBefore, test.want.NotAfter = public.Signer.Fingerprint, testNow.Add(-time.Hour), testNow.Add(day)
		test.want.Chain = public.Chain
		for _, issuer := range authority.issuers {
			test.want.IssuerNames = append(test.want.IssuerNames, nameDigest(issuer.cert.RawSubject))
		}
		if got := must(ReadLeaf(test.file, public.Trusted)); !reflect.DeepEqual(got, test.want) {
			t.Errorf("got %+v, want %+v", got, test.want)
		}
	}
	admin := party{string(files.Admin), public.TrustedPEM()}
	if err := handshake(memberOf(authority), admin); err != nil {
		t.Errorf("the admin certificate as a client: %v", err)
	}
	if !slices.Equal(must(ParseCAs([]byte(public.TrustedPEM()+public.Signer.PEM))), public.Trusted) {
		t.Error("the bundle does not parse back to the trusted set")
	}

	others := slices.DeleteFunc(slices.Clone(public.Trusted), func(ca CA) bool { return ca == public.Signer })
	if issuer := must(ReadLeaf(files.Server, others)).Issuer; issuer != "" {
		t.Errorf("the cross-signer %s was taken for the issuer", issuer)
	}
	client := must(authority.IssueClient(t.Context(), ClientRequest{CommonName: "app", Validity: day, Now: testNow}))
	_, err := ReadLeaf([]byte(client.CertPEM+must(encodeKey(must(generateKey())))), nil)
	wantError(t, err, "does not match")
}

func TestRefusedRequests(t *testing.T) {
	constrained := newTestCA("corp", nil, nil, func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"example.com"} })
	authority := must(New(Spec{Own: constrained.own()}, testNow))
	for name, want := range map[string]string{
		"https://example.com": "neither an IP address", "example.com:2379": "neither an IP address",
		"10.0.0.256": "neither an IP address", "": "neither an IP address", "a.*.example.com": "neither an IP address",
		"example.org": "not permitted",
	} {
		_, err := authority.IssueMember(t.Context(), MemberRequest{ServerNames: []string{name}, PeerNames: []string{"example.com"}, Validity: day, Now: testNow})
		wantError(t, err, want)
	}
	for want, request := range map[string]ClientRequest{
		"reserved": {CommonName: PeerCommonName, Validity: day},
		"empty":    {CommonName: " ", Validity: day},
		"positive": {CommonName: "app"},
	} {
		_, err := authority.IssueClient(t.Context(), request)
		wantError(t, err, want)
	}
}

func TestRenewalEndsWithTheCA(t *testing.T) {
	authority := must(New(Spec{Own: newTestCA("corp", nil, nil).own()}, testNow))
	signer := authority.Public().Signer
	issue := func(validity time.Duration) Leaf {
		client := must(authority.IssueClient(t.Context(), ClientRequest{CommonName: "app", Validity: validity, Now: testNow}))
		return must(ReadLeaf([]byte(client.CertPEM), nil))
	}
	short, capped := issue(30*day), issue(365*day)
	if !capped.NotAfter.Equal(signer.NotAfter) || capped.RenewalDue(signer, 10*day, testNow.Add(99*day)) {
		t.Errorf("a certificate until %s should end with its CA and never be due", capped.NotAfter)
	}
	for days, want := range map[time.Duration]bool{19: false, 20: true, 50: true, 100: false} {
		if short.RenewalDue(signer, 10*day, testNow.Add(days*day)) != want {
			t.Errorf("after %d days, due should be %t", days, want)
		}
	}
}
