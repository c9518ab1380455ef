package forecast

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// OutlineNewMember gives the steps of a new etcd_member, for which no cluster has been observed yet.
func OutlineNewMember(name string, learner bool) []string {
	target := step.Target{Name: name, Host: cluster.Host{Address: cluster.Placeholder(name)}}
	process := step.Process{Target: target}
	steps := []step.Step{step.AddLearner{Process: process}, step.Join{Process: process}}
	if !learner {
		steps = append(steps, step.Promote{Target: target})
	}
	return lists.Map(steps, func(s step.Step) string { return step.Explain(s, cluster.Observed{}) })
}
