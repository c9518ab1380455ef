package plan

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The kinds of step that deal with alarms, space and chores.
const (
	// Defragment rewrites one member's database, during which it does not serve.
	Defragment Kind = "defragment"
	// Compact discards history, and waits until each target has done so.
	Compact Kind = "compact"
	// RestartOnce is a Restart that the run remembers, since nothing that can be observed shows that it is done.
	RestartOnce Kind = "restart-once"
	// DisarmNoSpace and DisarmCorrupt disarm an alarm, whichever members it names.
	DisarmNoSpace Kind = "disarm-nospace"
	DisarmCorrupt Kind = "disarm-corrupt"
	// ScheduleDefrag sets up or removes the defragmentation timer.
	ScheduleDefrag Kind = "schedule-defrag"
)

// scheduleDefrag sets up, repairs or removes the timers.
func scheduleDefrag(v *view) Decision {
	wanted := v.settings().Defrag
	differing := v.where(func(p *place) bool {
		if !v.tends(p) || !p.wanted || !p.holds || p.Host.IsLocal() {
			return false
		}
		if p.Defrag == nil {
			return wanted != nil
		}
		return wanted == nil || p.Defrag.Broken || p.Defrag.Outdated || *wanted != p.Defrag.Schedule
	})
	if len(differing) == 0 {
		return Decision{}
	}
	step := Step{Kind: ScheduleDefrag, Defrag: wanted, Targets: targets(differing, nil)}
	if wanted != nil && slices.ContainsFunc(differing, func(p *place) bool { return p.Defrag != nil && p.Defrag.Outdated }) {
		step.Why = withThisAgent
	}
	return take(step)
}

// upkeepAction describes the steps of this file, and is empty for any other.
func (s Step) upkeepAction(who string) string {
	switch s.Kind {
	case Compact:
		return "compact the history"
	case RestartOnce:
		return "restart " + who
	case DisarmNoSpace:
		return "disarm the NOSPACE alarm"
	case DisarmCorrupt:
		return "disarm the CORRUPT alarm"
	case ScheduleDefrag:
		if s.Defrag == nil {
			return "end the scheduled defragmentation on " + who
		}
		return "schedule defragmentation on " + who
	default:
		return ""
	}
}

// applyUpkeep predicts the steps of this file, and reports whether the step was one.
func (p *prediction) applyUpkeep(step Step, _ cluster.Wanted) bool {
	done := &p.ThisRun.Action
	switch step.Kind {
	case Defragment:
		m := p.Member(step.Target().Member)
		m.Space.Size, done.Defragmented = m.Space.InUse, append(slices.Clone(done.Defragmented), m.ID)
	case Compact:
		done.Compacted = true
	case RestartOnce:
		p.start(p.StatusOf(step.Target().Host), step.Target())
		done.Restarted, done.Restarting = append(slices.Clone(done.Restarted), step.Target().Member), 0
	case DisarmNoSpace:
		p.disarm(cluster.NoSpaceAlarm)
	case DisarmCorrupt:
		p.disarm(cluster.CorruptAlarm)
	case ScheduleDefrag:
		for _, target := range step.Targets {
			if p.StatusOf(target.Host).Defrag = nil; step.Defrag != nil {
				p.StatusOf(target.Host).Defrag = &cluster.DefragState{Schedule: *step.Defrag}
			}
		}
	default:
		return false
	}
	return true
}

func (p *prediction) disarm(alarm string) {
	for i, m := range p.Members {
		p.Members[i].Alarms = slices.DeleteFunc(slices.Clone(m.Alarms), func(raised string) bool { return raised == alarm })
	}
}
