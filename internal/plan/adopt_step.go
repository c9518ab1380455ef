package plan

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The steps of adoption in place.
const (
	// TakeOver stops another tool's member, and starts ours on its data. If that does not serve, the old one is started again.
	TakeOver Kind = "take-over"
	// FinishTakeOver goes on with one that was cut short after the old member stopped, and so takes no voter away.
	FinishTakeOver Kind = "finish-take-over"
	// HandBack undoes one that was cut short.
	HandBack Kind = "hand-back"
	// SnapshotOld saves a snapshot of the old member on the target's host.
	SnapshotOld Kind = "snapshot-old"
)

// adoptionAction describes the steps of this file, and is empty for any other.
func (s Step) adoptionAction(who string) string {
	switch s.Kind {
	case TakeOver:
		return "take over " + who + " in place"
	case FinishTakeOver:
		return "finish taking over " + who
	case HandBack:
		return "hand " + who + " back to its old unit"
	case SnapshotOld:
		return "take a snapshot"
	default:
		return ""
	}
}

// applyAdoption predicts the steps of this file, and the removal of an old member. It reports whether the step was one.
func (p *prediction) applyAdoption(step Step) bool {
	switch step.Kind {
	case TakeOver, FinishTakeOver:
		status := p.StatusOf(step.Target().Host)
		status.OtherToolsData, status.Handover, status.Predecessor, status.Obstacle = false, false, nil, ""
		if len(p.Members) == 0 { // none was running to give the list
			for _, old := range p.Roster.Adoption.Old {
				p.Members = append(p.Members, cluster.Member{ID: old.ID, Name: old.Name, ClientURL: old.ClientURL, Problem: "it does not answer"})
			}
		}
		p.start(status, step.Target())
		if m := p.Member(step.Target().Member); m != nil {
			m.PeerURL = status.Host.PeerURL()
		}
	case HandBack:
		status := p.StatusOf(step.Target().Host)
		status.OtherToolsData, status.Handover, status.Data, status.Process = true, false, cluster.NoData, nil
	case SnapshotOld:
		p.ThisRun.SnapshotTaken = true
	case Remove:
		if p.StatusOf(step.Target().Host) != nil {
			return false
		}
		p.Members = slices.DeleteFunc(p.Members, func(m cluster.Member) bool { return m.ID == step.Target().Member })
	default:
		return false
	}
	return true
}
