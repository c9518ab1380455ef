package step

import (
	"fmt"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// The steps in this file take over, in place, a member that another tool runs. That one is called the old member.

// TakeOver stops the old member, and starts ours on its data. If ours does not serve, the old one is started again.
type TakeOver struct {
	Process
	// Unit is the old member's systemd unit.
	Unit string
}

func (s TakeOver) String() string {
	return fmt.Sprintf("take over %s in place from %s, where it is member %s", s.who(), s.Unit, s.Member)
}

// Disrupts implements Step.
func (s TakeOver) Disrupts() Disruption {
	return Disruption{Effect: StopsMember, Whom: s.On(), Brief: true}
}

func (s TakeOver) predict(p *Prediction) { p.takeOver(s.Process) }

// FinishTakeOver goes on with a take-over that was cut short after the old member stopped.
// It restarts the member only if that does not serve, and so takes no voter away.
type FinishTakeOver struct {
	disruptsNobody
	Process
}

func (s FinishTakeOver) String() string { return "finish taking over " + s.who() }

func (s FinishTakeOver) predict(p *Prediction) { p.takeOver(s.Process) }

func (p *Prediction) takeOver(t Process) {
	status := p.StatusOf(t.Host)
	status.OtherToolsData, status.Handover, status.Predecessor, status.Obstacle = false, false, nil, ""
	if len(p.Members) == 0 { // none was running to give the list
		p.Members = lists.Map(p.Roster.Adoption.Old, func(old cluster.OldMember) cluster.Member {
			return cluster.Member{ID: old.ID, Name: old.Name, ClientURL: old.ClientURL, Problem: "it does not answer"}
		})
	}
	p.start(t)
	if m := p.Member(t.Member); m != nil {
		m.PeerURL = status.Host.PeerURL()
	}
}

// HandBack undoes a take-over that was cut short.
type HandBack struct{ Target }

func (s HandBack) String() string { return "hand " + s.who() + " back to its old unit" }

// Disrupts implements Step.
func (s HandBack) Disrupts() Disruption { return Disruption{Effect: StopsWhateverRuns, Whom: s.On()} }

func (s HandBack) predict(p *Prediction) {
	status := p.StatusOf(s.Host)
	status.OtherToolsData, status.Handover, status.Data, status.Process = true, false, cluster.NoData, nil
}

// SnapshotOld saves a snapshot of the old member on its host.
type SnapshotOld struct {
	disruptsNobody
	Process
	Why string
}

func (s SnapshotOld) String() string { return because("take a snapshot", s.Why) }

func (SnapshotOld) predict(p *Prediction) { p.ThisRun.SnapshotTaken = true }
