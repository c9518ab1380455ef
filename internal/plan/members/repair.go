package members

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// StartStopped starts all stopped members together, since a quorum may need several.
func StartStopped(v *view.View) rule.Decision {
	stopped := v.Where(func(n *view.Node) bool { return process.ShouldStart(v, n) })
	late := safety.MustStartLate(v, stopped)
	return rule.TakeIfAny(step.Start{Targets: lists.Map(stopped, func(n *view.Node) step.Revival {
		revival := process.Revival(v, n)
		revival.StartsLate = late.Has(n)
		return revival
	})})
}

// runningMembers lists the wanted members that this run manages, and whose processes run on their data.
func runningMembers(v *view.View) view.Nodes {
	return v.Where(v.Manages).Where(func(n *view.Node) bool { return n.Wanted && n.HoldsMember() && n.Running })
}

// RestartSilent restarts a member whose process runs but does not serve, while the others do.
// One that is listed under another peer URL needs UpdatePeerURL instead.
func RestartSilent(v *view.View) rule.Decision {
	n := runningMembers(v).First(func(n *view.Node) bool {
		return !n.Serving() && !n.Host.Maintenance && n.Member.PeerURL == n.Host.PeerURL()
	})
	if n == nil {
		return rule.Decision{}
	}
	restart := step.Restart{Revival: process.Revival(v, n), Why: "because it is not serving"}
	return rule.Decision{Step: restart, OnlyIfItLasts: true}
}

// UpdatePeerURL follows a member that now listens elsewhere.
// It comes after the restart, which can be undone more easily.
func UpdatePeerURL(v *view.View) rule.Decision {
	candidates := runningMembers(v)
	// A sole voter counts even if it is to leave, since its successor can join through nobody else.
	if sole := v.First((*view.Node).ServingVoter); v.Tally().Voters == 1 && sole != nil && sole.Leaving() {
		candidates = append(candidates, sole)
	}
	n := candidates.First(func(n *view.Node) bool {
		isSetUpThere := n.Process != nil && n.Process.Address == n.Host.Address && n.Process.PeerPort == n.Host.PeerPort
		// A process that differs from its service may still listen where it did. It is restarted first.
		listensThere := isSetUpThere && !n.Edited
		return n.Member.PeerURL != n.Host.PeerURL() && (listensThere || !n.Serving())
	})
	if n == nil {
		return rule.Decision{}
	}
	if !v.MayUpdatePeerURL(*n.Member) {
		return rule.Take(step.Remove{Target: n.Target(), Why: "(it is to rejoin, since this etcd would promote a learner that moves)"})
	}
	return rule.Take(step.UpdatePeerURL{Target: n.Target()})
}
