package safety

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety/advice"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// The gate lets a step run if a bare majority is left. The rules in this file ask for more, where that is not enough.

// CheckQuorum refuses a cluster that cannot agree on any change.
func CheckQuorum(v *view.View) *cluster.Refusal {
	if v.HasQuorum() && !v.Founding() {
		return nil
	}
	return advice.NoQuorum(v)
}

// CheckAllServing is for a change that is never urgent, and so does not spend the cluster's last tolerated failure.
// The action completes "cannot ...".
func CheckAllServing(v *view.View, action string) *cluster.Refusal {
	if v.AllServing() {
		return nil
	}
	return cluster.Refuse(cluster.QuorumAtRisk,
		"cannot %s: that needs every member serving, but %s. %s", action, advice.MembersDown(v), advice.Repair(v))
}

// CheckAllVotersServing is CheckAllServing for a step that does not concern learners.
func CheckAllVotersServing(v *view.View, s step.Step) *cluster.Refusal {
	if v.Tally().AllServe() {
		return nil
	}
	return cluster.Refuse(cluster.QuorumAtRisk,
		"cannot %s: that needs every voter serving, but %s. %s", s, advice.VotersDown(v), advice.Repair(v))
}

// CheckUnaskedPause is for an action or an agent.
// Neither has a plan that could warn of a pause, so it has to be allowed.
func CheckUnaskedPause(v *view.View, s step.Step, allowed bool) *cluster.Refusal {
	if allowed || !Pauses(s, v.Observed) {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		"cannot %s: a cluster of %s serves nobody meanwhile. Set allow_pause = true to accept that.",
		s, words.Count(v.Tally().Voters, "voter")).
		Because(cluster.WouldPause)
}

// CheckUnattendedStop is for an agent that is about to stop its member for a moment. Nobody watches an agent,
// so it acts only in a cluster that has no trouble of any kind. Its refusals are short reasons for its status.
func CheckUnattendedStop(v *view.View, s step.Step, pauseIsAllowed bool) *cluster.Refusal {
	switch down := lists.Find(v.Members, func(m cluster.Member) bool { return !m.Serving }); {
	case down != nil:
		return cluster.Refuse(cluster.QuorumAtRisk, "%q is not serving: %s", v.NameOf(*down), down.Problem)
	case v.Alarmed(cluster.CorruptAlarm):
		return cluster.Refuse(cluster.Unsupported, "the cluster has a CORRUPT alarm")
	case CheckUnaskedPause(v, s, pauseIsAllowed) != nil:
		return cluster.Refuse(cluster.Unsupported,
			"a cluster of one or two voters would pause, and allow_pause is not set").
			Because(cluster.WouldPause)
	}
	return nil
}

// CheckFitForUpkeep refuses a snapshot, a restart or a defragmentation while the members' data is in doubt.
func CheckFitForUpkeep(v *view.View) *cluster.Refusal {
	switch {
	case v.Roster.Restoring != nil:
		return advice.MidRestore(v)
	case v.Alarmed(cluster.CorruptAlarm):
		return cluster.Refuse(cluster.Unsupported,
			"cluster %q has a CORRUPT alarm, so some member's data cannot be trusted. Apply the cluster first.",
			v.Roster.Name)
	}
	return nil
}

// CheckComesBack refuses to restart a member that runs now, but could not start again.
func CheckComesBack(members view.Nodes) *cluster.Refusal {
	n := members.First(func(n *view.Node) bool { return !n.HoldsMember() || n.Process == nil })
	if n == nil {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		"cannot restart %q: its data or its launch record is missing, so it would not come back. "+
			"Apply the cluster first.", n.Name)
}

// MajorityOfVoters reports whether the roster's voters that match are enough for a quorum.
// It goes by the roster, so it also works while etcd gives no member list.
func MajorityOfVoters(v *view.View, matches func(*view.Node) bool) bool {
	voters := v.Where((*view.Node).RecordedVoter)
	return len(voters.Where(matches)) >= quorum.Majority(len(voters))
}
