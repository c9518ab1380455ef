package safety_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestCheckPKI(t *testing.T) {
	cases{
		{"every client would be locked out", "want a b c pki=other cas=9", "unsupported|allow_pki_change"},
		{"the user allows that", "want a b c pki=other cas=9; cluster: allow-pki-change", allowed},
		{"a rotation", "want a b c cas=12", allowed},
		{"another etcd_pki with the same CA", "want a b c pki=other", allowed},
		{"a founding has no clients", "want a b c pki=other cas=9; cluster: founding", allowed},
	}.refusals(t, ofCluster(safety.CheckPKI))
}

// In retiredSince, the state knows only the CA 1, and the members trust only the CA 2.
const retiredSince = "have a b x:voter cas=2; want a b cas=1; cluster: state-cas=1 "

func TestCheckStateIsCurrent(t *testing.T) {
	cases{
		{"a retired CA would be trusted again", retiredSince, "old-state|has been retired|locked out"},
		{"the state has no CAs to compare", retiredSince + "state-pki=", allowed},
		{"the cluster is not in service", retiredSince + "founding", allowed},
		{"an etcd_member changes no CAs", retiredSince + "; want x:voter", allowed},
		{"it is the hosts that are older", retiredSince + "state-epoch=1", allowed},
		{"their record is older too", retiredSince + "state-revision=2; a: applied=2", allowed},
		{"revisions of two etcd_pkis do not compare",
			"have a b cas=2 pki=other; want a b cas=1 pki=pki; cluster: state-cas=1 state-revision=2; a: applied=2",
			"old-state"},
		{"another etcd_pki has kept the state's CA, and added one",
			"have a b cas=19 pki=other; want a b cas=1 pki=pki; cluster: state-cas=1; a: applied=19",
			"old-state|locked out"},
	}.refusals(t, ofCluster(safety.CheckStateIsCurrent))
}

func TestRetiredCAsInRef(t *testing.T) {
	cases{
		{"an old ref would bring a CA back", "have a b x:voter cas=2; want x:voter cas=12", "[1]"},
		{"the cluster may add one", "want a b c cas=12", "[]"},
		{"no member says what it trusts", asMember + "but a,b,x wiped", "[]"},
	}.outcomes(t, func(g given) string { return fmt.Sprint(safety.RetiredCAsInRef(g.View)) })
}

func TestCheckRefIsCurrent(t *testing.T) {
	cases{
		{"a current ref", asMember, allowed},
		{"the members would refuse the peer certificate",
			asMember + "want x:voter peer_ca=2", "unsupported|current ref"},
		{"stopped members would refuse it once they start",
			asMember + "but a,b,x stopped; want x:voter cas=2", "current ref"},
		{"the cluster makes its members trust the CA", "want a b c cas=12", allowed},
	}.refusals(t, ofCluster(safety.CheckRefIsCurrent))
}

func TestMayReplaceCertificates(t *testing.T) {
	cases{
		{"a renewal while a member is out of sight", "but c no-ssh", yes},
		{"all trust the new CA", "have a b c cas=21; want a b c cas=12", yes},
		{"a member would refuse the new CA", "want a b c cas=12", no},
		{"one out of sight might", "have a b c cas=21; but c no-ssh; want a b c cas=12", no},
	}.answers(t, func(g given) bool { return safety.MayReplaceCertificates(g.View, g.node.Certificates) })
}

func TestCheckMembersCouldRejoin(t *testing.T) {
	cases{
		{"a stopped member would not be let back in",
			"but b,c peer-ca-expired; want a b c cas=12", "unsupported|could not rejoin"},
		{"a majority would let it in", "but c peer-ca-expired; want a b c cas=12", allowed},
		{"a learner has no say", "have a b c x:learner; but c,x peer-ca-expired; want a b c cas=12", allowed},
		{"the CA has not expired", "want a b c cas=12", allowed},
		{"no restart is due", "but b,c peer-ca-expired", allowed},
		{"a sole voter has no peers", "have a; but a peer-ca-expired; want a cas=12", allowed},
		{"no service is left to protect", "but a,b,c peer-ca-expired hung; want a b c cas=12", allowed},
		{"an etcd_member rolls nothing", asMember + "but a,b peer-ca-expired; want x:voter cas=12", allowed},
	}.refusals(t, ofCluster(safety.CheckMembersCouldRejoin))
}

func TestCheckRotationIsComplete(t *testing.T) {
	cases{
		{"the apply would succeed with the old certificates",
			"but c no-ssh; want a b c cas=12", `unreachable: cannot give "a"`},
		{"no member is out of sight", "want a b c cas=12", allowed},
		{"no certificate waits", "but c no-ssh", allowed},
		{"those that wait are leaving", "but c no-ssh; want c cas=12", allowed},
		{"there are none to replace", "but c no-ssh; want a b c cas=12; a,b: no-certificates", allowed},
		{"an etcd_member rotates nothing", asMember + "but a no-ssh; want x:voter cas=12", allowed},
	}.refusals(t, ofCluster(safety.CheckRotationIsComplete))
}

func TestCheckRevocationsAreRead(t *testing.T) {
	cases{
		{"the members would read another list", "want a b c revoked=0A flag=client-crl-file", "unsupported"},
		{"they read the provider's", "want a b c revoked=0A", allowed},
		{"nothing is revoked", "want a b c flag=client-crl-file", allowed},
		{"an etcd_member sets no flags", "have a b x:voter flag=client-crl-file; want x:voter revoked=0A", allowed},
	}.refusals(t, ofCluster(safety.CheckRevocationsAreRead))
}

func TestCheckRevocationIsComplete(t *testing.T) {
	cases{
		{"a member would still accept the certificate",
			"but c no-ssh; want a b c revoked=0A", "unreachable: cannot revoke"},
		{"all have the list", "want a b c revoked=0A", allowed},
		{"an earlier apply has revoked it", "but c no-ssh; want a b c revoked=0A; cluster: state-revoked=0A", allowed},
		{"an etcd_member revokes nothing", asMember + "but a no-ssh; want x:voter revoked=0A", allowed},
	}.refusals(t, ofCluster(safety.CheckRevocationIsComplete))
}

// trustIn takes one digit for each CA. The last one signs.
func trustIn(cas string, revision int64) certs.Trust {
	trust := certs.Trust{PKI: "pki", Revision: revision}
	for _, ca := range cas {
		trust.Signer = certs.Fingerprint(ca)
		trust.CAs = lists.Union(trust.CAs, []certs.Fingerprint{trust.Signer})
	}
	return trust
}

func TestAnOldStateCannotUndoAChangeOfCAs(t *testing.T) {
	const revives, locksOut = "has been retired", "would be locked out"
	var unrecorded certs.Trust
	first, rotated, retired := trustIn("1", 1), trustIn("12", 2), trustIn("2", 3)
	withClientCA, moved := first, trustIn("9", 1)
	withClientCA.ClientCAs, moved.PKI = []certs.Fingerprint{"x"}, "other"
	for name, c := range map[string]struct {
		members                 string
		applied, state, planned certs.Trust
		harms                   []string
	}{
		"from before both":                 {"2", retired, first, first, []string{revives, locksOut}},
		"the same, rotating to another CA": {"2", retired, first, trustIn("13", 2), []string{revives, locksOut}},
		"from before the retirement":       {"2", retired, rotated, rotated, []string{revives}},
		"from before the rotation":         {"12", rotated, first, first, []string{locksOut}},
		"from before a client CA left":     {"1", trustIn("1", 3), withClientCA, withClientCA, []string{revives}},
		"from before another etcd_pki":     {"9 pki=other", moved, first, first, []string{revives, locksOut}},
		"from before both, with no record": {"2", unrecorded, first, first, []string{revives, locksOut}},
		"from between, with no record":     {"2", unrecorded, rotated, rotated, []string{revives}},
		"from before two failed applies":   {"2", first, first, first, []string{revives, locksOut}},

		"a rotation":                             {"1", first, first, rotated, nil},
		"a retirement":                           {"12", rotated, rotated, retired, nil},
		"going back a generation":                {"12", rotated, rotated, trustIn("21", 3), nil},
		"an old state that retires the same CA":  {"2", retired, rotated, retired, nil},
		"a killed rotation, begun again":         {"12", first, first, trustIn("13", 2), nil},
		"a killed rotation, reverted":            {"12", first, first, first, nil},
		"a killed retirement, reverted":          {"2", rotated, rotated, rotated, nil},
		"a failed rotation, then its retirement": {"12", first, first, retired, nil},
		"only the cluster's state was not saved": {"12", rotated, first, rotated, nil},
		"hosts from before both":                 {"1", first, retired, retired, nil},
		"older hosts, with no record":            {"1", unrecorded, rotated, rotated, nil},
	} {
		for _, mishap := range []string{"", "but a,b,c stopped\n", "but c dead\n"} {
			s := scenario.Parse(t, "have a b c cas="+c.members+"\n"+mishap)
			for i := range s.Observed.Hosts {
				if applied := c.applied.Applied(); len(applied.CAs) > 0 {
					s.Observed.Hosts[i].AppliedTrust = &applied
				}
			}
			s.Wanted.StateTrust, s.Wanted.Trust = c.state, c.planned
			refusal := plan.Next(s.Wanted, s.Observed).Refusal
			harms := slices.DeleteFunc([]string{revives, locksOut}, func(harm string) bool {
				return refusal == nil || refusal.Reason != cluster.OldState || !strings.Contains(refusal.Message, harm)
			})
			if !slices.Equal(harms, c.harms) {
				t.Errorf("%s %s: got %v, want %q", name, mishap, refusal, c.harms)
			}
			if s.Wanted.MayChangePKI = true; safety.CheckStateIsCurrent(safety.Examine(s.Wanted, s.Observed)) != nil {
				t.Errorf("%s is refused in spite of allow_pki_change", name)
			}
		}
	}
}

func TestAnOldRefBringsNoRetiredCABack(t *testing.T) {
	s := scenario.Parse(t, "have a b x:voter cas=2\nbut a,b,x stopped\nwant x:voter cas=1\n")
	for _, target := range scenario.FirstStep[step.Start](t, s, s.Next).Targets {
		if cas := target.Config.AllCAs(); !slices.Equal(cas, []certs.Fingerprint{"2"}) {
			t.Errorf("%q would trust %q", target.Name, cas)
		}
	}
	s = scenario.Parse(t, "have a b x:voter cas=2\nbut x expired stopped\nbut a,b stopped\nwant x:voter cas=1\n")
	outlook := forecast.Of(s.Wanted, s.Observed)
	if len(outlook.Steps) > 0 || outlook.Refusal == nil ||
		!strings.Contains(outlook.Refusal.Message, "use its current ref") {
		t.Errorf("got %q and %v, want no certificate from the retired CA", outlook.Steps, outlook.Refusal)
	}
}
