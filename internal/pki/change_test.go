package pki

import (
	"crypto/x509"
	"slices"
	"strings"
	"testing"
)

func TestRotateAndRetire(t *testing.T) {
	first := must(New(Spec{}, testNow))
	second, change := update(t, first, Spec{Generation: 2})
	third, _ := update(t, second, Spec{Generation: 3})
	if len(change.Warnings) > 0 || len(third.Public().Trusted) != 3 {
		t.Errorf("warnings %q, %d trusted CAs", change.Warnings, len(third.Public().Trusted))
	}
	wantAllConnect(t, first, second, third)

	retired, change := update(t, third, Spec{Generation: 3, RetirePrevious: true})
	if len(change.Warnings) > 0 || retired.Public().Signer != third.Public().Signer {
		t.Errorf("retiring changed the signer, or warned: %q", change.Warnings)
	}
	wantAllConnect(t, third, retired)
	for _, old := range []*Authority{first, second} {
		wantError(t, handshake(memberOf(retired), clientOf(old).trusting(retired.Public().ClientBundle)), "unknown authority")
	}
	if keys := strings.Count(must(retired.Seal(Keys{})), "BEGIN PRIVATE KEY"); keys != 1 {
		t.Errorf("%d keys are kept after retiring", keys)
	}
	if _, change := update(t, retired, Spec{Generation: 3}); change.Certificates {
		t.Error("trusting previous CAs again brought one back")
	}
}

func TestRevert(t *testing.T) {
	first := must(New(Spec{}, testNow))
	second, _ := update(t, first, Spec{Generation: 2})
	reverted, _ := update(t, second, Spec{Generation: 1})
	if reverted.Public().Signer != first.Public().Signer {
		t.Error("the first CA does not sign again")
	}
	wantAllConnect(t, first, second, reverted)
	if err := handshake(memberOf(reverted), clientOf(second).trusting(second.Public().Signer.PEM)); err != nil {
		t.Errorf("a client that trusts only the abandoned CA: %v", err)
	}

	// The first CA vouched for the abandoned one, so retiring has to revoke that cross-certificate.
	retired, change := update(t, reverted, Spec{Generation: 1, RetirePrevious: true})
	cross := must(ReadLeaf([]byte(clientOf(second).file), nil)).Chain
	if revoked := retired.Public().Revoked; len(cross) != 1 || !slices.Equal(revoked, cross) || len(change.Warnings) > 0 {
		t.Errorf("revoked %q with the warnings %q, want %q and none", revoked, change.Warnings, cross)
	}
	if next, _ := update(t, retired, Spec{Generation: 2}); !slices.Equal(next.Public().Revoked, cross) {
		t.Errorf("the next rotation revokes %q, want %q", next.Public().Revoked, cross)
	}
	older := *reverted
	older.issuers = slices.Clone(reverted.issuers)
	older.issuers[0].vouched = crossSignatures{unrecorded: true}
	if _, change := update(t, &older, Spec{Generation: 1, RetirePrevious: true}); len(change.Warnings) != 1 {
		t.Errorf("a cross-certificate with no serial on record gives the warnings %q, want one", change.Warnings)
	}
	again, _ := update(t, reverted, Spec{Generation: 2})
	wantAllConnect(t, first, second, reverted, again)
	retired, change = update(t, again, Spec{Generation: 2, RetirePrevious: true})
	if len(change.Warnings) > 0 {
		t.Errorf("warnings: %q", change.Warnings)
	}
	for _, old := range []*Authority{first, second, reverted} {
		wantError(t, handshake(memberOf(retired), clientOf(old).trusting(retired.Public().ClientBundle)), "unknown authority")
	}
}

func TestMoveToAndFromOwnCA(t *testing.T) {
	generated := must(New(Spec{}, testNow))
	own, _ := update(t, generated, Spec{Own: newTestCA("corp", nil, nil).own()})
	rekeyed, _ := update(t, own, Spec{Own: newTestCA("corp", nil, nil).own()})
	back, _ := update(t, rekeyed, Spec{})
	onward, _ := update(t, rekeyed, Spec{Generation: 2})
	if back.Public().Signer != generated.Public().Signer || len(onward.Public().Trusted) != 4 {
		t.Error("leaving an own CA should revert at the same generation, and rotate at the next")
	}
	wantAllConnect(t, generated, own, rekeyed, back)
	wantAllConnect(t, generated, own, rekeyed, onward)
}

func TestIntermediateIsTheAnchor(t *testing.T) {
	root := newTestCA("root", nil, nil)
	intermediate := newTestCA("etcd", root, nil)
	authority := must(New(Spec{Own: intermediate.own(root)}, testNow))
	if public := authority.Public(); public.TrustedPEM() != intermediate.certPEM() || public.ClientBundle != intermediate.certPEM()+root.certPEM() {
		t.Errorf("wrong bundles: %+v", public)
	}
	if err := handshake(memberOf(authority), clientOf(authority).trusting(root.certPEM())); err != nil {
		t.Errorf("a client that trusts only the root: %v", err)
	}
	sibling := must(New(Spec{Own: newTestCA("web", root, nil).own(root)}, testNow))
	wantError(t, handshake(memberOf(authority), clientOf(sibling)), "unknown authority")
}

func TestPathLengthForbidsCrossSigning(t *testing.T) {
	root := newTestCA("root", nil, nil, pathLength(1))
	for name, own := range map[string]*OwnCA{
		"its own":      newTestCA("corp", nil, nil, pathLength(0)).own(),
		"its parent's": newTestCA("corp", root, nil).own(root),
	} {
		t.Run(name, func(t *testing.T) {
			before := must(New(Spec{Own: own}, testNow))
			after, change := update(t, before, Spec{})
			if len(after.chain) > 0 || !strings.Contains(strings.Join(change.Warnings, ""), "path length") {
				t.Errorf("chain of %d, warnings %q", len(after.chain), change.Warnings)
			}
			if err := handshake(memberOf(after), clientOf(before).trusting(after.Public().ClientBundle)); err != nil {
				t.Errorf("an old certificate with the new bundle: %v", err)
			}
			// Such a CA can still be the one that is vouched for.
			generated := must(New(Spec{}, testNow))
			adopted, _ := update(t, generated, Spec{Own: own})
			wantAllConnect(t, generated, adopted)
		})
	}
}

func TestRenewedOwnCertificateTakesThePlaceOfTheOld(t *testing.T) {
	old := newTestCA("corp", nil, nil)
	renewed := newTestCA("corp", nil, old.key, func(c *x509.Certificate) { c.NotAfter = testNow.Add(999 * day) })
	before := must(New(Spec{Own: old.own()}, testNow))
	after, _ := update(t, before, Spec{Own: renewed.own(), RetirePrevious: true})
	if after.Public().TrustedPEM() != renewed.certPEM() {
		t.Error("the renewed certificate should be the only one trusted")
	}
	wantAllConnect(t, before, after)
}

func TestRefusedChanges(t *testing.T) {
	corp := newTestCA("corp", nil, nil).own()
	expired := newTestCA("old", nil, nil, func(c *x509.Certificate) { c.NotAfter = testNow }).own()
	early := newTestCA("new", nil, nil, func(c *x509.Certificate) { c.NotBefore = testNow.Add(day) }).own()
	for _, test := range []struct {
		from, to Spec
		want     string
	}{
		{Spec{}, Spec{Generation: 3}, "cannot go from 1 to 3"},
		{Spec{Generation: 3}, Spec{}, "cannot go from 3 to 1"},
		{Spec{Generation: 2}, Spec{}, "retired or never existed"},
		{Spec{}, Spec{Generation: 2, RetirePrevious: true}, "trust_previous"},
		{Spec{}, Spec{Own: corp, RetirePrevious: true}, "trust_previous"},
		{Spec{Own: corp}, Spec{Own: corp, Generation: 2}, "change ca_cert_pem"},
		{Spec{}, Spec{Own: expired}, `"CN=old" expired`},
		{Spec{}, Spec{Own: early}, "not valid until"},
	} {
		authority := must(New(test.from, testNow))
		_, err := PlanChange(must(authority.Seal(Keys{})), test.to, testNow)
		wantError(t, err, test.want)
		_, err = authority.Update(t.Context(), test.to, testNow)
		wantError(t, err, test.want)
	}
	_, err := PlanChange("", Spec{Own: expired}, testNow)
	wantError(t, err, "expired")
}

func TestExpiredCAStillPlansAndRotates(t *testing.T) {
	expired := must(New(Spec{}, testNow.AddDate(-11, 0, 0)))
	_, err := expired.IssueClient(t.Context(), ClientRequest{CommonName: "app", Validity: day, Now: testNow})
	wantError(t, err, "generation = 2")
	if _, change := update(t, expired, Spec{}); change.Certificates {
		t.Error("an unchanged spec changed the certificates")
	}
	rotated, change := update(t, expired, Spec{Generation: 2})
	if !strings.Contains(strings.Join(change.Warnings, ""), "has expired") {
		t.Errorf("warnings: %q", change.Warnings)
	}
	wantAllConnect(t, rotated)
}
