package plan

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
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

// DisarmIfRoom gives the step that disarms a NOSPACE alarm, if every member has room again.
func DisarmIfRoom(observed cluster.Observed) Decision {
	return decide(safety.ExamineAsItStands(observed), upkeep.DisarmNoSpace)
}

// DisarmUnattended is DisarmIfRoom for an agent, which waits until it has heard from every member.
func DisarmUnattended(observed cluster.Observed) Decision {
	v := safety.ExamineAsItStands(observed)
	return rule.Refused(safety.CheckAllServing(v, "disarm the alarm")).Or(decide(v, upkeep.DisarmNoSpace))
}
