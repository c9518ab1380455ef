package sim

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// healthy reports that the last apply's members all serve, and that nothing else is there.
func (u *user) healthy() bool {
	g := u.established
	return g != nil && !u.unreachable() && !u.holdsThePast() && len(g.members) == len(u.applied.seats) && !slices.ContainsFunc(u.applied.seats, func(s seat) bool {
		f := u.folderOf(s.Host)
		return !u.follows(f.process) || f.marker == nil || f.data == nil || f.certificates.NotAfter.Before(time.Now())
	})
}

// hostInStep is where a plan says "new host", and an apply gives the address.
var hostInStep = regexp.MustCompile(` \((new hosts?|[\w.-]+\.test[:\d]*)\)`)

// checkCandour compares what a run without faults did with what its plan said.
func (s *session) checkCandour(outlook forecast.Outlook, err error) {
	// Whether etcd has moved its version by the time the provider looks is a matter of timing.
	shown := func(step string) bool {
		return !strings.HasPrefix(step, "record") && !strings.HasPrefix(step, "wait until the cluster is at")
	}
	var forecast []string
	for _, line := range filter(outlook.Steps, shown) {
		step, _, _ := strings.Cut(line, " [")
		forecast = append(forecast, hostInStep.ReplaceAllString(step, ""))
	}
	var taken []string
	for _, step := range filter(s.announced, shown) {
		taken = append(taken, hostInStep.ReplaceAllString(step, ""))
	}
	if s.editsSinceSuccess > 1 || outlook.Pauses {
		// Nobody can say who leads after a pause, which a mix of changes may also bring. That changes the order of steps.
		moves := func(step string) bool { return strings.HasPrefix(step, "move leadership") }
		forecast, taken = slices.Sorted(slices.Values(slices.DeleteFunc(forecast, moves))), slices.Sorted(slices.Values(slices.DeleteFunc(taken, moves)))
	} else if s.leaderMoves > 1 && s.established.voters() > 2 {
		s.violate("leadership moved %d times for one change", s.leaderMoves)
	}
	if len(s.tried) > len(s.config.seats) {
		return
	}
	if !slices.Equal(forecast, taken) || (err == nil) != (outlook.Refusal == nil) {
		s.violate("the plan said\n  %s\n  (%v)\nbut the apply did\n  %s\n  (%v)", strings.Join(forecast, "\n  "), outlook.Refusal, strings.Join(taken, "\n  "), err)
	}
}

// checkConverged holds the world against the configuration after a successful apply, and the next plan against nothing.
// The members of the lagging resources must serve too, but their settings may be left for the cluster's next apply.
func (s *session) checkConverged(ctx context.Context, lagging []cluster.Owner) {
	armed := s.armed
	s.armed = nil
	defer func() { s.armed = armed }()
	if s.unreachable() && s.excuse() != "" {
		return
	}
	g, seated := s.established, 0
	for _, st := range s.config.seats {
		f := s.folderOf(st.Host)
		if slices.ContainsFunc(g.members, func(m cluster.Member) bool {
			waitsInMaintenance := st.Host.Maintenance && m.Name == st.Name
			return waitsInMaintenance || m.PeerURL == st.Host.PeerURL() || f.marker != nil && f.marker.MemberID == m.ID
		}) {
			seated++
		}
		switch p := f.process; {
		case st.Host.Maintenance && (p != nil || f.enabled):
			s.violate("%q is in maintenance, but not stopped for good", st.Name)
		case st.Host.Maintenance:
		case !s.follows(p) || p.group != g || !f.enabled:
			s.violate("%q does not serve after a successful apply", st.Name)
		case g.votes(p.id) == st.Learner || g.member(p.id).PeerURL != st.Host.PeerURL():
			s.violate("%q is listed as %+v", st.Name, *g.member(p.id))
		case !sameLaunch(p.launch, s.config.launch(st)) && !slices.Contains(lagging, st.owner):
			s.violate("%q runs as %+v", st.Name, p.launch)
		}
	}
	if stray := len(g.members) - len(g.strangers()) - seated; stray > 0 {
		s.violate("%d stray members are listed: %+v", stray, g.members)
	}
	for _, owner := range s.owners() {
		outlook := forecast.Of(s.want(owner), s.engine().Observe(ctx, s.uid, s.known(owner)))
		mayHaveWork := len(lagging) > 0 && owner == cluster.ClusterOwner
		if outlook.Work && !mayHaveWork || outlook.Refusal != nil {
			s.violate("the next plan of %q is not empty: %+v", owner, outlook)
		}
	}
}
