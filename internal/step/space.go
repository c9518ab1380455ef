package step

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// The steps in this file deal with space and alarms.

// Defragment rewrites one member's database, during which the member does not serve.
type Defragment struct {
	Target
	Why string
}

func (s Defragment) String() string { return because("defragment "+s.who(), s.Why) }

// Disrupts implements Step.
func (s Defragment) Disrupts() Disruption {
	return Disruption{Effect: StopsMember, Whom: s.On(), Brief: true}
}

func (s Defragment) predict(p *Prediction) {
	space := &p.Member(s.Member).Space
	space.Size = space.InUse
	p.ThisRun.Action.NoteDefragmented(s.Member)
}

// Compact discards history, and waits until each target has done so.
type Compact struct {
	disruptsNobody
	Targets[Target]
	// KeepRevisions is how much history is left.
	KeepRevisions int64
}

func (Compact) String() string { return "compact the history" }

func (Compact) predict(p *Prediction) { p.ThisRun.Action.Compacted = true }

// Disarm disarms an alarm, whichever members it names.
type Disarm struct {
	disruptsNobody
	wholeCluster
	Alarm string
	Why   string
}

func (s Disarm) String() string { return because("disarm the "+s.Alarm+" alarm", s.Why) }

func (s Disarm) predict(p *Prediction) {
	for i, m := range p.Members {
		p.Members[i].Alarms = lists.Without(m.Alarms, []string{s.Alarm})
	}
}

// ScheduleDefrag has the agent defragment its member, or no longer.
type ScheduleDefrag struct {
	disruptsNobody
	Targets[Target]
	// Defrag is nil to end scheduled defragmentation.
	Defrag *cluster.Defrag
}

func (s ScheduleDefrag) String() string {
	if s.Defrag == nil {
		return "end the scheduled defragmentation on " + s.who()
	}
	return "schedule defragmentation on " + s.who()
}

func (s ScheduleDefrag) predict(p *Prediction) {
	for _, t := range s.Targets {
		status := p.StatusOf(t.Host)
		if status.Defrag = nil; s.Defrag != nil {
			status.Defrag = &cluster.DefragState{Schedule: *s.Defrag}
		}
	}
}
