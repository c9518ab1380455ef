package safety_test

import (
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
	if outlook := forecast.Of(s.Wanted, s.Observed); len(outlook.Steps) > 0 || outlook.Refusal == nil || !strings.Contains(outlook.Refusal.Message, "use its current ref") {
		t.Errorf("got %q and %v, want no certificate from the retired CA", outlook.Steps, outlook.Refusal)
	}
}
