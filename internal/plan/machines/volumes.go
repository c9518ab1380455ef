package machines

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

const forItsNewHost = "for its new host"

// MountVolumes comes before all that reads a marker. A volume whose member serves elsewhere waits for MoveVolume.
func MountVolumes(v *view.View) rule.Decision {
	idle := v.First(func(n *view.Node) bool { return volumeMovesNow(v, n) })
	if idle != nil && (v.PendingRestore() != nil || safety.FindDispute(v) == nil) {
		return rule.Decision{Step: step.Unmount{Target: idle.Target(), Why: forItsNewHost}, OnlyIfItLasts: idle.Running}
	}
	candidates := v.Where(func(n *view.Node) bool { return n.Owned && !v.FailedOn(n.Host) })
	unmounted := candidates.Where(func(n *view.Node) bool { return needsMount(v, n) })
	enlarged := candidates.Where(func(n *view.Node) bool {
		diskIsLarger := n.Volume.Growable || n.Volume.GiB < n.Host.Volume.GiB
		return n.Wanted && n.Reachable() && diskIsLarger
	})
	return rule.TakeIfAny(step.Mount{Targets: unmounted.Targets()}).
		Or(rule.TakeIfAny(step.Grow{Targets: enlarged.Targets()})).
		WithAnyLocks()
}

// volumeMovesNow reports a volume that is wanted on another machine, and whose member does not serve anyway.
func volumeMovesNow(v *view.View, n *view.Node) bool {
	if n.VolumeGoesTo == nil || !n.Reachable() || v.FailedOn(n.VolumeGoesTo.Host) {
		return false
	}
	// Without a quorum, a member that runs may be serving where the provider cannot see it.
	mayBeServing := n.Serving() || n.Running && !v.HasQuorum()
	// Members that all moved at once would not find each other, so without a quorum they start where they are.
	hasPeers := v.Any(func(other *view.Node) bool { return other != n && other.RecordedVoter() })
	regainsQuorum := !v.HasQuorum() && v.PendingRestore() == nil && hasPeers
	startsFirst := regainsQuorum && process.ShouldStart(v, n)
	return !mayBeServing && !startsFirst
}

func needsMount(v *view.View, n *view.Node) bool {
	switch {
	case !n.Volume.Unmounted:
		return n.Wanted && n.Volume.Volatile
	case n.Obstacle != "":
		return false
	case n.Wanted:
		return !v.Any(func(other *view.Node) bool { return other.VolumeGoesTo == n })
	}
	// A member on its way out may be the voter that is missing.
	anotherHasIt := v.Any(func(other *view.Node) bool {
		return other != n && view.SameVolume(n.HostStatus, other.HostStatus)
	})
	return !v.HasQuorum() && n.RecordedVoter() && !anotherHasIt
}

// MoveVolume takes one serving member from its old machine.
// Earlier rules then mount its volume on the new one, and start it.
func MoveVolume(v *view.View) rule.Decision {
	n := rule.LeaderLast(v, v.Where(func(n *view.Node) bool { return n.VolumeGoesTo != nil }))
	if n == nil {
		return rule.Decision{}
	}
	unmount := step.Unmount{Target: n.Target(), Why: forItsNewHost}
	if refusal := safety.CheckVolumeCanMove(n, unmount); refusal != nil || n.Member == nil {
		return rule.Refused(refusal).Or(rule.Take(unmount))
	}
	return members.AfterClientsMove(v, n, view.Nodes{n}, unmount)
}
