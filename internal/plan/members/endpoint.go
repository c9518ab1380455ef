package members

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// awaitEndpoint keeps a voter that has left the configuration until the stable endpoint has other ways to go.
func awaitEndpoint(v *view.View, leaving *view.Node, going view.Nodes, removes bool) rule.Decision {
	isOldVoter := func(n *view.Node) bool { return n.Voter() && !n.Wanted }
	if !isOldVoter(leaving) {
		return rule.Decision{}
	}
	staying := v.Where(func(n *view.Node) bool { return n.Wanted && n.Voter() && !n.Leaving() })
	// If every voter that stays is newer than one that goes, the endpoint may know none of them yet.
	required := going.Where(isOldVoter).Any(func(old *view.Node) bool {
		return !staying.Any(func(n *view.Node) bool { return n.Entry.Since <= old.Entry.Since })
	})
	// A member that moves with its volume has no successor yet, to which clients could follow.
	clientsNeedTime := removes && v.Settings().EndpointDelay() > 0
	if !required && !clientsNeedTime {
		return rule.Decision{}
	}
	return AwaitEndpoint(v, staying, required)
}

// AwaitEndpoint waits for the stable endpoint, if there is one, before the first member of a run leaves.
// A large cluster loses members before all newcomers have joined, so it waits once more when they have.
func AwaitEndpoint(v *view.View, staying view.Nodes, required bool) rule.Decision {
	awaited := v.ThisRun.EndpointAwaitedFor
	restHaveJoined := len(staying) > awaited && !v.Any((*view.Node).Newcomer)
	if v.Settings().StableEndpoint == "" || awaited > 0 && !restHaveJoined {
		return rule.Decision{}
	}
	return rule.TakeIfAny(step.AwaitEndpoint{
		Targets: staying.Targets(), Delay: v.Settings().EndpointDelay(), Required: required,
	})
}

// mayDrain reports a member that is to finish its clients' requests before it is removed.
// etcd does that only as it shuts down. If the apply dies just then, the member stops while it is still listed,
// so the cluster has to have a quorum without it.
func mayDrain(v *view.View, n *view.Node) bool {
	// A target group has drained the member already.
	takesClients := v.Settings().StableEndpoint != "" && len(v.Settings().TargetGroups) == 0 && n.ServingVoter()
	couldStartAgain := n.Reachable() && n.HoldsMember()
	return takesClients && couldStartAgain && safety.Gate(v, step.Stop{Target: n.Target()}) == nil
}
