// Package machines has the rules that replace a group's instances, move volumes between machines, and protect both.
package machines

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// A group only ever moves forward: an instance is put in standby or terminated, and the group launches
// the next from its template. So a replacement leaves its capacity as it is, and a revert is one more replacement.

// inGroups lists the wanted members of this resource whose group could be described.
func inGroups(v *view.View) view.Nodes {
	return v.Where(func(n *view.Node) bool { return n.OwnedAndWanted() && v.GroupIsKnown(n.Host) })
}

// failedOnAnyInstance reports a wanted host for which a step has failed in this run.
func failedOnAnyInstance(v *view.View, n *view.Node) bool {
	return slices.ContainsFunc(v.ThisRun.DeferredFailures, func(failure cluster.DeferredFailure) bool {
		return failure.Host.ID == n.Host.ID
	})
}

// DiscardUnfitInstance terminates a stale instance that contributes nothing.
// It comes first, since a bad image may fail any other step.
func DiscardUnfitInstance(v *view.View) rule.Decision {
	n := inGroups(v).First(func(n *view.Node) bool {
		isDue := v.Stale(n.Host) && !n.Host.Maintenance && !failedOnAnyInstance(v, n)
		contributes := n.Serving() || neededInPlace(v, n)
		isSafe := safety.CheckGroupLaunchesSuccessor(v, n) == nil && safety.MayDiscardInstance(v, n)
		return isDue && !contributes && isSafe
	})
	// During a dispute, the quorum that seems to spare the instance may be the wrong side's.
	if n == nil || safety.FindDispute(v) != nil {
		return rule.Decision{}
	}
	return rule.Decision{
		Step:          step.Terminate{Target: n.Target()},
		OnlyIfItLasts: !n.Idle() && !n.Cloud.VolumeDetached, WithoutLockMajority: !v.HasQuorum(),
	}
}

// neededInPlace reports a member that should start where it is, because a restore is under way or others are down too.
// A bad image then costs only one member.
func neededInPlace(v *view.View, n *view.Node) bool {
	if v.Roster.Restoring != nil && n.HasData() {
		return true
	}
	othersAreDown := v.Any(func(other *view.Node) bool {
		cannotBeSeen := other.Wanted && other.Volume.Unmounted
		mayBeAVoter := other.Voter() || other.RecordedVoter() || cannotBeSeen
		return other.Host.ID != n.Host.ID && mayBeAVoter && !other.Serving()
	})
	couldStart := process.ShouldStart(v, n) || n.Volume.Unmounted && n.Enabled
	return othersAreDown && couldStart
}

// AwaitInstances waits for the groups that have no instance for their member, or one that nobody has logged in to yet.
func AwaitInstances(v *view.View) rule.Decision {
	waiting := inGroups(v).Where(func(n *view.Node) bool {
		admittedByAnAgent := n.Host.Group.Shared && n.HasJoined() && !safety.AddressHasChangedHands(n)
		isBooting := !n.Answers() && n.Host.Group.InstanceKey == "" && !admittedByAnAgent
		lacksInstance := v.LeftItsGroup(n.Host) || isBooting
		return lacksInstance && !n.Serving() && !failedOnAnyInstance(v, n)
	})
	successors := lists.Map(waiting, func(n *view.Node) step.Target { return successorOf(v, n) })
	return rule.TakeIfAny(step.AwaitInstance{Targets: successors}).WithAnyLocks()
}

func successorOf(v *view.View, n *view.Node) step.Target {
	target := n.Target()
	target.Host = v.Successor(n)
	return target
}

// SpareInstances lists the instances that a member has left, and successors that a newer version has overtaken.
func SpareInstances(v *view.View) (spares []step.Target) {
	for _, member := range inGroups(v) {
		for _, instance := range v.Group(member.Host.Group.ID).Live() {
			h := member.Host.OnInstance(instance)
			inUse := v.Any(func(n *view.Node) bool {
				hasAMember := n.Wanted || n.Member != nil || n.VolumeGoesTo != nil
				return n.Host.MachineID == instance.ID && hasAMember
			})
			overtaken := v.Stale(h) && safety.CheckGroupLaunchesSuccessor(v, member) == nil
			if !inUse && isSpareOf(v, member, h) && (instance.Lifecycle == cloud.Standby || overtaken) {
				spares = append(spares, step.Target{Name: member.Name, Host: h})
			}
		}
	}
	return spares
}

// DiscardSpareInstance leaves an instance that clusters share to the last of them.
func DiscardSpareInstance(v *view.View) rule.Decision {
	for _, spare := range SpareInstances(v) {
		if len(safety.OthersOnMachine(v, spare.Host)) == 0 {
			return rule.Take(step.Terminate{Target: spare})
		}
	}
	return rule.Decision{}
}

// ReplaceInstance begins the replacement of one stale instance, when every member serves. Earlier rules finish it.
func ReplaceInstance(v *view.View) rule.Decision {
	outOfService := inGroups(v).First(func(n *view.Node) bool {
		instance := v.Instance(n.Host)
		return !n.Gone && (instance == nil || instance.Lifecycle == cloud.Standby)
	})
	if outOfService != nil {
		return rule.Take(step.AwaitSuccessor{Target: successorOf(v, outOfService)})
	}
	n := rule.LeaderLast(v, inGroups(v).Where(func(n *view.Node) bool {
		return v.Stale(n.Host) && !n.Host.Maintenance
	}))
	if n == nil || v.Roster.Restoring != nil {
		return rule.Decision{}
	}
	// Only one instance at a time can have a fixed address.
	mustGoFirst := v.Group(n.Host.Group.ID).FixedInterface ||
		v.OnMachineOf(n.Host).Any(func(here *view.Node) bool { return here.Host.Group.FixedAddress })
	action := fmt.Sprintf("replace the instance of %q", n.Name)
	switch refusal := cmp.Or(safety.CheckGroupLaunchesSuccessor(v, n), safety.CheckAllServing(v, action)); {
	case refusal != nil:
		return rule.Refused(refusal)
	case !n.Reachable() && (mustGoFirst || n.Host.Volume.Exists()):
		return rule.Refuse(cluster.Unreachable,
			"cannot %s: its member has to be stopped first, but the host cannot be reached: %s", action, n.Unreachable)
	case mustGoFirst:
		return vacate(v, n)
	}
	return rule.Take(step.Standby{Target: n.Target()})
}

// vacate stops a member whose instance has to go before its successor can come.
func vacate(v *view.View, n *view.Node) rule.Decision {
	const why = "before its instance is terminated"
	var stop step.Step = step.Stop{Target: n.Target(), Why: why}
	if n.Host.HasCloudVolume() && !v.AbandonsVolume(n) {
		stop = step.Unmount{Target: n.Target(), Why: why}
	}
	if refusal := safety.CheckMachineIsItsOwn(v, stop); refusal != nil {
		return rule.Refused(refusal)
	}
	successor := v.Successor(n)
	getsNewVolume := successor.HasCloudVolume() && successor.Volume.CloudID != n.Host.Volume.CloudID
	if refusal := safety.Gate(v, stop); refusal != nil && getsNewVolume {
		return rule.Refuse(refusal.Reason,
			"%s Or apply the new volume first, and the new launch_template_version after that.", refusal.Message)
	}
	return members.AfterClientsMove(v, n, view.Nodes{n}, stop)
}
