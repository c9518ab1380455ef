package step

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The steps in this file start and stop members.

// Found starts the first members of a cluster.
type Found struct {
	Targets[Process]
	Bootstrap cluster.Bootstrap
}

func (s Found) String() string { return "found the cluster with " + s.who() }

// Disrupts implements Step.
func (s Found) Disrupts() Disruption { return Disruption{Effect: FoundsCluster} }

func (s Found) predict(p *Prediction) {
	for _, t := range s.Targets {
		p.ClusterID, p.ClusterVersion = 1, t.Config.Version.Minor
		t.Member = p.addMember(t.Host, false)
		p.start(t)
	}
}

// Revival is a member that is to come back on its data, and what to do if it does not.
type Revival struct {
	Process
	// Fallback is what to try if the member exits on Config.
	Fallback *cluster.ProcessConfig
	// Rebuildable means that the others serve, or run with this configuration, so an exit points at this member's data.
	Rebuildable bool
	// StartsLate keeps the member out of the first election, in which it could help an older log to win.
	StartsLate bool
}

// Start starts stopped members on their data.
type Start struct{ Targets[Revival] }

func (s Start) String() string { return "start " + s.who() + " on the data that is there" }

// Disrupts implements Step.
func (s Start) Disrupts() Disruption { return Disruption{Effect: StopsWhateverRuns, Whom: s.On()} }

func (s Start) predict(p *Prediction) {
	for _, t := range s.Targets {
		p.start(t.Process)
	}
}

// Restart stops one member and starts it again.
type Restart struct {
	Revival
	// Undo puts the member back as it was if a change fails. A repair has none.
	Undo *cluster.ProcessConfig
	Why  string
}

func (s Restart) String() string { return because("restart "+s.who(), s.Why) }

// Disrupts implements Step.
func (s Restart) Disrupts() Disruption {
	return Disruption{Effect: StopsMember, Whom: s.On(), Brief: true}
}

func (s Restart) predict(p *Prediction) { p.start(s.Process) }

// RestartOnRequest is a Restart that an action asked for. The run remembers it, since nothing shows that it is done.
type RestartOnRequest struct {
	Restart
	// Resumed is set if an earlier attempt has stopped the member already.
	Resumed bool
}

// Disrupts implements Step.
func (s RestartOnRequest) Disrupts() Disruption {
	if s.Resumed {
		return Disruption{Effect: StopsWhateverRuns, Whom: s.On(), Brief: true}
	}
	return s.Restart.Disrupts()
}

func (s RestartOnRequest) predict(p *Prediction) {
	p.start(s.Process)
	p.ThisRun.Action.NoteRestarted(s.Member)
}

// Stop stops one member and keeps it stopped, also across reboots.
type Stop struct {
	Target
	Why string
}

func (s Stop) String() string { return because("stop "+s.who(), s.Why) }

// Disrupts implements Step.
func (s Stop) Disrupts() Disruption { return Disruption{Effect: StopsMember, Whom: s.On()} }

func (s Stop) predict(p *Prediction) { p.stop(p.StatusOf(s.Host), s.Member) }
