// Package healing has the rules that only the agents of a shared group follow: when a member may be removed with no
// apply, when its successor may join, and when an instance is given up.
package healing

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/backups"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Wanted is what the last apply asked for, as far as the newest roster and the agent's own host show it.
// It is worked out from each observation, so an agent never undoes an apply that has come in between.
func Wanted(agent cluster.Healing, o cluster.Observed) cluster.Wanted {
	roster := o.Roster
	wanted := cluster.Wanted{UID: roster.UID, Name: roster.Name, InstallsAgent: true, Healing: &agent}
	for _, entry := range roster.Entries {
		if entry.Owner != cluster.ClusterOwner || entry.Leaving {
			continue
		}
		if entry.Host.Group.Shared {
			entry.Host = entry.Host.OnInstance(cloud.Instance{})
		}
		wanted.Members, wanted.Applied = append(wanted.Members, entry.MemberSpec), append(wanted.Applied, entry.Host.ID)
	}
	for _, own := range o.Hosts {
		if own.Host.MachineID == agent.Instance && own.Certificates != nil && own.Process != nil {
			wanted.Trust = certs.Trust{
				PKI: roster.PKI, Signer: own.Certificates.Issuer, CAs: own.Process.Trust, Chain: own.Certificates.Chain,
				ForbiddenLoopback: lists.Without(cluster.LoopbackNames(), own.Certificates.ServerNames),
			}
		}
	}
	return wanted
}

// LeadFromAnother moves leadership off an instance that its group may end at any moment.
func LeadFromAnother(v *view.View) rule.Decision {
	leaderIsGoing := v.Any(func(n *view.Node) bool { return rule.Leads(v, n) && v.Departing(n.Host) })
	next := v.First(func(n *view.Node) bool { return n.Wanted && n.ServingVoter() && !v.Departing(n.Host) })
	if !leaderIsGoing || next == nil {
		return rule.Decision{}
	}
	return rule.Take(step.MoveLeader{Target: next.Target()})
}

// RemoveDead removes the members whose instances are terminated, and the learners that cannot finish joining.
func RemoveDead(v *view.View) rule.Decision {
	if n := v.First(func(n *view.Node) bool { return n.Owned && safety.IsProvenDead(n) }); n != nil {
		return rule.Take(step.Remove{Target: n.Target(), Why: members.InstanceIsTerminated})
	}
	n := v.First(func(n *view.Node) bool {
		hasStopped := n.HasData() && !n.Running
		cannotFinish := !n.Wanted || !n.Reachable() || n.LostItsData() || hasStopped
		return n.Learner() && n.Host.Group.Shared && cannotFinish && !n.Serving()
	})
	if n == nil {
		return rule.Decision{}
	}
	return rule.Take(members.Removal(v, n))
}

// Admit adds a successor as a learner, once its member's former instance is known to have ended or to be ending.
func Admit(v *view.View) rule.Decision {
	n := v.First(func(n *view.Node) bool {
		formerMayStay := formerMembers(v, n).Any(func(former *view.Node) bool { return !v.Departing(former.Host) })
		return n.Newcomer() && n.Host.Group.Shared && !v.LeftItsGroup(n.Host) && !formerMayStay
	})
	if n == nil || v.Tally().Voters >= cluster.MaxVoters {
		return rule.Decision{}
	}
	return rule.Refused(safety.CheckPorts(v, n)).Or(members.AddLearner(v, n))
}

// ScheduleBackups gives newcomers the schedule that the others have. The roster's may be that of an apply which
// failed because it did not work, so it counts only where no host has one.
func ScheduleBackups(v *view.View) rule.Decision {
	hosts, schedule := backups.HostsWithAgents(v), v.Settings().Backup
	hasSchedule := func(n *view.Node) bool { return n.Backup != nil && !n.Backup.Broken }
	if model := v.First(func(n *view.Node) bool { return n.HoldsMember() && hasSchedule(n) }); model != nil {
		schedule = &model.Backup.Schedule
	}
	lacking := hosts.Where(func(n *view.Node) bool { return schedule != nil && !hasSchedule(n) })
	return rule.TakeIfAny(step.ScheduleBackups{Targets: lacking.Targets(), Backup: schedule})
}

// HandOver removes the member of an instance that is about to be terminated, once its clients have been drained.
func HandOver(v *view.View) rule.Decision {
	n := v.First(func(n *view.Node) bool {
		isDraining := slices.ContainsFunc(members.Balancers(v), func(g cloud.TargetGroup) bool {
			return n.Host.HealthIn(g) != ""
		})
		return safety.HasHandedOver(v, n) && !isDraining && n != v.Healer()
	})
	if n == nil {
		return rule.Decision{}
	}
	return rule.Take(step.Remove{Target: n.Target(), Why: "(its group is terminating its instance)"})
}

// ReportOverdue gives up on an instance whose member has stayed dead, or has never managed to join.
func ReportOverdue(v *view.View) rule.Decision {
	n := OnTrial(v).First(func(n *view.Node) bool {
		isOverdue := slices.Contains(v.Wanted.Healing.Overdue, n.Host.MachineID)
		// A group does not replace an instance that is in standby.
		instance := v.Instance(n.Host)
		return isOverdue && instance != nil && instance.Counts() && safety.MayReportUnhealthy(v, n)
	})
	if n == nil {
		return rule.Decision{}
	}
	return rule.Take(step.ReportUnhealthy{Terminate: step.Terminate{Target: n.Target()}})
}

// EndHandovers lets the group terminate the instances that have nothing left to hand over.
func EndHandovers(v *view.View) rule.Decision {
	self := v.Healer().Host
	for _, instance := range v.Group(self.Group.ID).Instances {
		target, mayEnd := step.Target{Host: self.OnInstance(instance)}, true
		if n := v.NodeAt(target.Host); n != nil {
			target, mayEnd = n.Target(), safety.MayEndUnattended(v, n) && !n.AwaitsClearing()
		}
		if instance.AwaitsHandover && mayEnd {
			return rule.Take(step.EndHandover{Terminate: step.Terminate{Target: target}})
		}
	}
	return rule.Decision{}
}
