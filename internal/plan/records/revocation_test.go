package records_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// settle predicts an apply, and holds that it leaves no member with revoked certificates or an old list.
func settle(t *testing.T, s *scenario.Scenario) certs.Ledger {
	t.Helper()
	p, wanted := step.Predict(s.Observed), s.Wanted
	for _, spec := range wanted.Members {
		if p.StatusOf(spec.Host) == nil {
			p.AddBlankHost(spec.Host, "")
		}
	}
	if outlook := forecast.From(p, wanted); outlook.Refusal != nil {
		t.Fatal(outlook.Refusal)
	}
	s.Observed = p.Observed
	for _, member := range safety.Examine(wanted,
		p.Observed).Where(func(n *view.Node) bool { return n.Wanted && n.Reachable() }) {
		if p.Roster.Ledger.Revokes(member.Certificates.Serials...) || !member.Marker.Roster.Equal(p.Roster) {
			t.Fatalf("%q has revoked certificates, or an old roster", member.Name)
		}
	}
	return p.Roster.Ledger
}

func serialsOf(s *scenario.Scenario, name string) []certs.Serial {
	return s.HostNamed(name).Certificates.Serials
}

func requireRevoked(t *testing.T, ledger certs.Ledger, want []certs.Serial) {
	t.Helper()
	if got := ledger.RevokedSerials(); !slices.Equal(got, want) {
		t.Fatalf("revoked %q, want %q", got, want)
	}
}

func TestExactlyTheCertificatesThatLeftAreRevoked(t *testing.T) {
	for _, c := range []struct{ mishap, want string }{
		{"", "a b"}, {"", "a b c'"}, {"dead", "a b"}, {"dead", "a b c'"}, {"blank", "a b c"}, {"expiring", "a b c"},
		{"", "a b c data_dir=c"}, {"dead gone", "a b c' restore=snapshot.db"},
	} {
		t.Run(c.mishap+", "+c.want, func(t *testing.T) {
			s := scenario.Parse(t, "have a b c\n")
			left := serialsOf(s, "c")
			s.Suffer(t, "c", strings.Fields(c.mishap))
			if s.Want(t, strings.Fields(c.want)); s.Wanted.Restore != nil {
				// It is cleared, and joins afresh.
				left = slices.Sorted(slices.Values(slices.Concat(left, serialsOf(s, "b"))))
			}
			if requireRevoked(t, settle(t, s), left); len(left) == 0 {
				t.Fatal("the member had no serials")
			}
		})
	}
}

func TestAHostThatIsDeletedWithNoUpdateOfTheCluster(t *testing.T) {
	for _, mishaps := range []string{"unpromoted", "unpromoted dead"} {
		s := scenario.Parse(t, "have a b c x:voter\n")
		left, p := serialsOf(s, "x"), step.Predict(cluster.Observed{})
		s.Suffer(t, "x", strings.Fields(mishaps))
		for p.Observed = s.Observed; plan.ReleaseHost(scenario.HostOf("x"), p.Observed).Step != nil; {
			p.Apply(plan.ReleaseHost(scenario.HostOf("x"), p.Observed).Step, s.Wanted.Trust)
		}
		requireRevoked(t, p.Roster.Ledger, left)
		if outlook := forecast.Of(s.Wanted, p.Observed); outlook.Work {
			t.Errorf("%s: the cluster's next plan is not empty", mishaps)
		}
	}
}

func TestAMemberThatIsOutOfSightKeepsItsCertificates(t *testing.T) {
	s := scenario.Parse(t, "have a b c\nbut c no-ssh\n")
	requireRevoked(t, settle(t, s), nil)
}

func TestAHostThatDiesJustAfterItsCertificatesAreWritten(t *testing.T) {
	s := scenario.Parse(t, "have a b c\nbut c expiring\n")
	old, p := serialsOf(s, "c"), step.Predict(s.Observed)
	for slices.Equal(p.StatusOf(scenario.HostOf("c")).Certificates.Serials, old) {
		p.Apply(s.Next(p.Observed).Step, s.Wanted.Trust)
	}
	s.Observed = p.Observed
	both := slices.Sorted(slices.Values(slices.Concat(old, serialsOf(s, "c"))))
	s.Suffer(t, "c", []string{"dead"})
	s.Want(t, []string{"a", "b"})
	requireRevoked(t, settle(t, s), both)
}

func TestStateRemembersWhatTheHostsDoNot(t *testing.T) {
	s := scenario.Parse(t, "have a b c\nbut c unrecorded\nstate\n")
	left := serialsOf(s, "c")
	s.Suffer(t, "c", []string{"dead"})
	s.Want(t, []string{"a", "b"})
	requireRevoked(t, settle(t, s), left)

	lost := slices.Sorted(slices.Values(slices.Concat(left, serialsOf(s, "a"), serialsOf(s, "b"))))
	s.Suffer(t, "a,b", []string{"dead", "gone"})
	s.Observed.Hosts = nil
	s.Want(t, []string{"a'", "restore=snapshot.db"})
	requireRevoked(t, settle(t, s), lost)
}

func TestAMemberWhoseSerialIsListedGetsAnotherFirst(t *testing.T) {
	s := scenario.Parse(t, "have a b c\n")
	old := serialsOf(s, "b")
	s.Wanted.Trust.Revoked = old[1:2]
	_ = s.Walk(s.Next, func(next step.Step, before cluster.Observed) {
		if scenario.Is[step.Certify](next) && before.Roster.Ledger.Revokes(old...) {
			t.Error("the member was shut out before it had new certificates")
		}
	})
	requireRevoked(t, settle(t, s), old)
}

func TestACrossCertificateIsRevokedOnceNoMemberSendsIt(t *testing.T) {
	s := scenario.Parse(t, "have a b c cas=12 chain=C1\nwant a b c cas=1 chain= revoked=C1\n")
	_ = s.Walk(s.Next, func(next step.Step, before cluster.Observed) {
		if scenario.Is[step.Certify](next) && before.Roster.Ledger.Revokes("C1") {
			t.Error("the members were shut out before they had new certificates")
		}
	})
	if !settle(t, s).Revokes("C1") {
		t.Error("the cross-certificate is not revoked")
	}
}

func TestRevocationsEndOnlyWithTheCertificateOrItsCA(t *testing.T) {
	s := scenario.Parse(t, "have a b c cas=12 revoked=0A\n")
	revoke := func(issued certs.Issued) {
		s.Observed.Roster.Ledger = s.Observed.Roster.Ledger.Revoking(certs.Revocation{Cause: certs.HolderLeft,
			Issued: issued})
	}
	revoke(certs.Issued{Serials: []certs.Serial{"01"}, Issuers: []certs.IssuerName{"one"}})
	revoke(certs.Issued{Serials: []certs.Serial{"02"}, Issuers: []certs.IssuerName{"one", "two"}})
	revoke(certs.Issued{Serials: []certs.Serial{"03"}, Expires: s.Observed.At.Add(-2 * scenario.Day)})
	s.Wanted.Trust.Names, s.Wanted.Trust.Revoked = []certs.IssuerName{"one", "two"}, nil
	requireRevoked(t, settle(t, s), []certs.Serial{"01", "02", "0A"})

	s.Want(t, []string{"a", "b", "c", "cas=2"})
	s.Wanted.Trust.Names = []certs.IssuerName{"two"}
	_ = s.Walk(s.Next, func(next step.Step, before cluster.Observed) {
		if scenario.Is[step.Restart](next) && !before.Roster.Ledger.Revokes("01") {
			t.Error("a revocation was dropped while a member still trusted its CA")
		}
	})
	requireRevoked(t, settle(t, s), []certs.Serial{"02", "0A"})
}

func TestSerialsThatASignerChoosesAreOnRecordBeforeTheKeysAreWritten(t *testing.T) {
	s := scenario.Parse(t, "have a b c\nwant a b c'\n")
	s.Wanted.Trust.SignerChoosesSerials, s.Wanted.Trust.Revoked = true, serialsOf(s, "b")[:1]
	left, written := slices.Concat(serialsOf(s, "b"), serialsOf(s, "c")), 0
	_ = s.Walk(s.Next, func(next step.Step, before cluster.Observed) {
		certify, _ := next.(step.Certify)
		for _, target := range certify.Targets {
			written++
			holdsThem := func(held certs.Holding) bool { return slices.Equal(held.Serials, target.Serials) }
			signedThem := func(signed certs.Signed) bool { return slices.Equal(signed.Serials, target.Serials) }
			if !slices.ContainsFunc(before.Roster.Ledger.Held, holdsThem) || !slices.ContainsFunc(before.ThisRun.Signed, signedThem) {
				t.Errorf("%q gets the serials %q, which are not signed or not on record", target.Name, target.Serials)
			}
		}
	})
	if written != 2 {
		t.Errorf("%d members got certificates, want b and the new c", written)
	}
	requireRevoked(t, settle(t, s), slices.Sorted(slices.Values(left)))
}
