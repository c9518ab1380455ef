package plan

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Act decides the next step of an action. It takes the cluster as it stands, and changes no setting and no membership.
func Act(action cluster.Action, wanted cluster.Wanted, observed cluster.Observed) Decision {
	return decide(safety.Examine(cluster.Wanted{UID: wanted.UID, Name: wanted.Name, Owner: view.Bystander}, observed),
		rule.Check(safety.CheckClusterExists, safety.CheckOneHistory),
		upkeep.FinishRestart,
		rule.Check(safety.CheckQuorum, safety.CheckFitForUpkeep),
		upkeep.Act(action),
	)
}

// DefragmentOwn decides the next step of an agent whose member is due for defragmentation.
// A refusal is a reason to try again later.
func DefragmentOwn(request upkeep.OwnDefrag, observed cluster.Observed) Decision {
	return decide(safety.ExamineAsItStands(observed), request.Next)
}

// TakeTurn decides the next step of an agent that wants to stop its machine's members.
// A refusal is a reason to wait, and no step at all means that they may stop with no further ado.
func TakeTurn(request upkeep.Turn, observed cluster.Observed) Decision {
	return decide(safety.ExamineAsItStands(observed), request.Next)
}

// DisarmIfRoom gives the step that disarms a NOSPACE alarm, if every member has room again.
func DisarmIfRoom(observed cluster.Observed) Decision {
	return decide(safety.ExamineAsItStands(observed), upkeep.DisarmNoSpace)
}

// DisarmUnattended is DisarmIfRoom for an agent, which waits until it has heard from every member.
func DisarmUnattended(observed cluster.Observed) Decision {
	v := safety.ExamineAsItStands(observed)
	return rule.Refused(safety.CheckAllServing(v, "disarm the alarm")).Or(decide(v, upkeep.DisarmNoSpace))
}

// DisarmOnRequest is DisarmUnattended for a person, who is told why an alarm has to stay.
func DisarmOnRequest(observed cluster.Observed) Decision {
	v := safety.ExamineAsItStands(observed)
	decision := decide(v, rule.Check(checkHasQuorum, safety.CheckFitForUpkeep))
	if decision.Refusal != nil || !v.Alarmed(cluster.NoSpaceAlarm) {
		return decision
	}
	return DisarmUnattended(observed).Or(rule.Refuse(cluster.Unsupported,
		"the alarm would come back at once, because these members have no room:\n%s\n"+
			"Delete keys, and run etcd-agent defrag --compact on each host. Or raise %s in flags, and apply.",
		v.DescribeSpace(v.ShortOfSpace()), cluster.QuotaFlag))
}

// CompactOnRequest discards all history, for a person on a host.
func CompactOnRequest(observed cluster.Observed) Decision {
	return decide(safety.ExamineAsItStands(observed), rule.Check(checkHasQuorum, safety.CheckFitForUpkeep),
		func(v *view.View) Decision {
			return rule.TakeIfAny(step.Compact{Targets: v.Where((*view.Node).ServingVoter).Targets()})
		})
}

// checkHasQuorum is for a person on a host, to whom the advice about Terraform's arguments is of no use.
func checkHasQuorum(v *view.View) *cluster.Refusal {
	if v.HasQuorum() {
		return nil
	}
	return cluster.Refuse(cluster.NoQuorum, "the cluster has no quorum. etcd-agent status says what to do.")
}
