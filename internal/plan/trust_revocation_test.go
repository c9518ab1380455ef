package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// settle predicts an apply, and holds that it leaves no member with revoked certificates or an old list.
func (s *scenario) settle(t *testing.T) certs.Ledger {
	t.Helper()
	p, wanted := step.Predict(s.observed), s.wanted
	for _, spec := range wanted.Members {
		if p.StatusOf(spec.Host) == nil {
			p.AddBlankHost(spec.Host, "")
		}
	}
	if outlook := forecast.From(p, wanted); outlook.Refusal != nil {
		t.Fatal(outlook.Refusal)
	}
	s.observed = p.Observed
	for _, member := range safety.Examine(wanted, p.Observed).Where(func(n *view.Node) bool { return n.Wanted && n.Reachable() }) {
		if p.Roster.Ledger.Revokes(member.Certificates.Serials...) || !member.Marker.Roster.Equal(p.Roster) {
			t.Fatalf("%q has revoked certificates, or an old roster", member.Name)
		}
	}
	return p.Roster.Ledger
}

func (s *scenario) serialsOf(name string) []certs.Serial {
	return s.hostNamed(name).Certificates.Serials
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
			s := parseScenario(t, "have a b c\n")
			left := s.serialsOf("c")
			s.suffer(t, "c", strings.Fields(c.mishap))
			if s.want(t, strings.Fields(c.want)); s.wanted.Restore != nil {
				left = slices.Sorted(slices.Values(slices.Concat(left, s.serialsOf("b")))) // it is cleared, and joins afresh
			}
			if requireRevoked(t, s.settle(t), left); len(left) == 0 {
				t.Fatal("the member had no serials")
			}
		})
	}
}

func TestAHostThatIsDeletedWithNoUpdateOfTheCluster(t *testing.T) {
	for _, mishaps := range []string{"unpromoted", "unpromoted dead"} {
		s := parseScenario(t, "have a b c x:voter\n")
		left, p := s.serialsOf("x"), step.Predict(cluster.Observed{})
		s.suffer(t, "x", strings.Fields(mishaps))
		for p.Observed = s.observed; plan.ReleaseHost(hostOf("x"), p.Observed).Step != nil; {
			p.Apply(plan.ReleaseHost(hostOf("x"), p.Observed).Step, s.wanted.Trust)
		}
		requireRevoked(t, p.Roster.Ledger, left)
		if outlook := forecast.Of(s.wanted, p.Observed); outlook.Work {
			t.Errorf("%s: the cluster's next plan is not empty", mishaps)
		}
	}
}

func TestAMemberThatIsOutOfSightKeepsItsCertificates(t *testing.T) {
	s := parseScenario(t, "have a b c\nbut c no-ssh\n")
	requireRevoked(t, s.settle(t), nil)
}

func TestAHostThatDiesJustAfterItsCertificatesAreWritten(t *testing.T) {
	s := parseScenario(t, "have a b c\nbut c expiring\n")
	old, p := s.serialsOf("c"), step.Predict(s.observed)
	for slices.Equal(p.StatusOf(hostOf("c")).Certificates.Serials, old) {
		p.Apply(s.next(p.Observed).Step, s.wanted.Trust)
	}
	s.observed = p.Observed
	both := slices.Sorted(slices.Values(slices.Concat(old, s.serialsOf("c"))))
	s.suffer(t, "c", []string{"dead"})
	s.want(t, []string{"a", "b"})
	requireRevoked(t, s.settle(t), both)
}

func TestStateRemembersWhatTheHostsDoNot(t *testing.T) {
	s := parseScenario(t, "have a b c\nbut c unrecorded\nstate\n")
	left := s.serialsOf("c")
	s.suffer(t, "c", []string{"dead"})
	s.want(t, []string{"a", "b"})
	requireRevoked(t, s.settle(t), left)

	lost := slices.Sorted(slices.Values(slices.Concat(left, s.serialsOf("a"), s.serialsOf("b"))))
	s.suffer(t, "a,b", []string{"dead", "gone"})
	s.observed.Hosts = nil
	s.want(t, []string{"a'", "restore=snapshot.db"})
	requireRevoked(t, s.settle(t), lost)
}

func TestAMemberWhoseSerialIsListedGetsAnotherFirst(t *testing.T) {
	s := parseScenario(t, "have a b c\n")
	old := s.serialsOf("b")
	s.wanted.Trust.Revoked = old[1:2]
	_ = s.walk(s.next, func(next step.Step, before cluster.Observed) {
		if is[step.Certify](next) && before.Roster.Ledger.Revokes(old...) {
			t.Error("the member was shut out before it had new certificates")
		}
	})
	requireRevoked(t, s.settle(t), old)
}

func TestACrossCertificateIsRevokedOnceNoMemberSendsIt(t *testing.T) {
	s := parseScenario(t, "have a b c cas=12 chain=C1\nwant a b c cas=1 chain= revoked=C1\n")
	_ = s.walk(s.next, func(next step.Step, before cluster.Observed) {
		if is[step.Certify](next) && before.Roster.Ledger.Revokes("C1") {
			t.Error("the members were shut out before they had new certificates")
		}
	})
	if !s.settle(t).Revokes("C1") {
		t.Error("the cross-certificate is not revoked")
	}
}

func TestRevocationsEndOnlyWithTheCertificateOrItsCA(t *testing.T) {
	s := parseScenario(t, "have a b c cas=12 revoked=0A\n")
	revoke := func(issued certs.Issued) {
		s.observed.Roster.Ledger = s.observed.Roster.Ledger.Revoking(certs.Revocation{Cause: certs.HolderLeft, Issued: issued})
	}
	revoke(certs.Issued{Serials: []certs.Serial{"01"}, Issuers: []certs.IssuerName{"one"}})
	revoke(certs.Issued{Serials: []certs.Serial{"02"}, Issuers: []certs.IssuerName{"one", "two"}})
	revoke(certs.Issued{Serials: []certs.Serial{"03"}, Expires: s.observed.At.Add(-2 * day)})
	s.wanted.Trust.Names, s.wanted.Trust.Revoked = []certs.IssuerName{"one", "two"}, nil
	requireRevoked(t, s.settle(t), []certs.Serial{"01", "02", "0A"})

	s.want(t, []string{"a", "b", "c", "cas=2"})
	s.wanted.Trust.Names = []certs.IssuerName{"two"}
	_ = s.walk(s.next, func(next step.Step, before cluster.Observed) {
		if is[step.Restart](next) && !before.Roster.Ledger.Revokes("01") {
			t.Error("a revocation was dropped while a member still trusted its CA")
		}
	})
	requireRevoked(t, s.settle(t), []certs.Serial{"02", "0A"})
}

func TestANewDefaultLifetimeNeedsNoApply(t *testing.T) {
	s := parseScenario(t, "have a b c validity_days=365\nbut a,b,c no-list-flags unrecorded\nwant a b c validity_days=0\n")
	if outlook := forecast.Of(s.wanted, s.observed); outlook.Work || len(outlook.Steps) != 1 {
		t.Errorf("got %+v, want new certificates in any apply, but no apply for them", outlook)
	}
	s.observed.At = s.observed.At.Add(250 * day)
	if outlook := forecast.Of(s.wanted, s.observed); !outlook.Work || len(outlook.Steps) != 1 {
		t.Errorf("got %+v, want a renewal and no restart", outlook)
	}
}
