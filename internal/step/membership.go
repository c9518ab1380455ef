package step

import (
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// The steps in this file change etcd's member list, or who leads.

// AddLearner lists a new learner. Its host has to accept the configuration first.
type AddLearner struct {
	Process
	// OnNewHost asks for a look at the machine's clock and disk. A host that the cluster has already is spared that,
	// so that a slow disk never stands in the way of a repair.
	OnNewHost bool
}

func (s AddLearner) String() string { return "add " + s.who() + " as a learner" }

// Disrupts counts the learner as a voter already, so that no learner is added that could not be promoted.
func (s AddLearner) Disrupts() Disruption { return Disruption{Effect: AddsVoter} }

func (s AddLearner) predict(p *Prediction) { p.addMember(s.Host, true) }

// Join starts a listed learner for the first time, and waits until it has caught up.
type Join struct {
	Process
	Bootstrap cluster.Bootstrap
	// BlankMarker is left on the host if the learner cannot join, and is removed again.
	BlankMarker cluster.Marker
}

func (s Join) String() string {
	return "start the learner " + s.who() + " and wait until it has caught up"
}

// Disrupts implements Step.
func (s Join) Disrupts() Disruption { return Disruption{Effect: StopsWhateverRuns, Whom: s.On()} }

func (s Join) epoch() uint64 { return s.BlankMarker.Roster.Epoch }

func (s Join) predict(p *Prediction) { p.start(s.Process) }

// Promote makes a learner a voter.
type Promote struct {
	Target
	// BlankMarker is left on the host if the others cannot reach the learner, and it is removed again.
	BlankMarker cluster.Marker
}

func (s Promote) String() string { return "promote " + s.who() + " to voter" }

// Disrupts implements Step.
func (s Promote) Disrupts() Disruption { return Disruption{Effect: AddsVoter} }

func (s Promote) epoch() uint64 { return s.BlankMarker.Roster.Epoch }

func (s Promote) predict(p *Prediction) { p.Member(s.Member).Learner = false }

// Remove takes a member off the list. A member of another tool has no host.
type Remove struct {
	Target
	Why string
	// Drains has the member send its clients away and finish their requests first. It votes until it is removed.
	Drains bool
}

func (s Remove) String() string { return because("remove "+s.who(), s.Why) }

// Disrupts implements Step.
func (s Remove) Disrupts() Disruption { return Disruption{Effect: RemovesMember, Whom: s.On()} }

func (s Remove) predict(p *Prediction) {
	if status := p.StatusOf(s.Host); status != nil {
		if m := p.Member(s.Member); m != nil && m.Serving {
			p.ThisRun.Removed = append(slices.Clone(p.ThisRun.Removed), s.Member)
		}
		// A removed member exits, but a reboot would still start its service.
		enabled := status.Enabled
		p.stop(status, s.Member)
		status.Enabled = enabled
	}
	p.Members = slices.DeleteFunc(p.Members, func(m cluster.Member) bool { return m.ID == s.Member })
}

// MoveLeader makes its target the leader.
type MoveLeader struct {
	disruptsNobody
	Target
}

func (s MoveLeader) String() string { return "move leadership to " + s.who() }

func (s MoveLeader) predict(p *Prediction) { p.Leader = s.Member }

// UpdatePeerURL lists the URL at which a member now listens.
type UpdatePeerURL struct {
	disruptsNobody
	Target
}

func (s UpdatePeerURL) String() string { return "update the peer URL of " + s.who() }

func (s UpdatePeerURL) predict(p *Prediction) { p.Member(s.Member).PeerURL = s.Host.PeerURL() }

// AwaitEndpoint waits until the stable endpoint reaches enough of the targets, which are the voters that stay.
type AwaitEndpoint struct {
	disruptsNobody
	Targets[Target]
	// Delay is the time that clients get after that, for their cached DNS answers to expire.
	Delay time.Duration
	// Required is set if the endpoint may know none of the targets. The step then fails unless it is seen to.
	Required bool
}

func (s AwaitEndpoint) String() string {
	text := "wait until stable_endpoint reaches " + s.who()
	if len(s.Targets) > 2 {
		text = "wait until stable_endpoint reaches most of " + s.who()
	}
	if s.Delay > 0 {
		text += ", and " + words.Duration(s.Delay) + " more for clients to follow"
	}
	return text
}

func (s AwaitEndpoint) predict(p *Prediction) { p.ThisRun.EndpointAwaitedFor = len(s.Targets) }
