package upkeep

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/backups"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// InstallAgent keeps this release's agent running on every host that can have one.
func InstallAgent(v *view.View) rule.Decision {
	if !v.Wanted.InstallsAgent {
		return rule.Decision{}
	}
	lacking := backups.HostsWithAgents(v).Where(func(n *view.Node) bool {
		canDoWithout := n.CannotRunAgent && !v.Settings().NeedsAgent()
		isAsWanted := n.Agent.Works() && n.Agent.MetricsAt == v.Settings().AgentMetricsAt(n.Host)
		return !isAsWanted && !canDoWithout
	})
	install := step.InstallAgent{Targets: lacking.Targets(), Settings: v.Settings()}
	if lacking.Any(func(n *view.Node) bool { return n.Agent != nil && n.Agent.Outdated }) {
		install.Why = "in the place of another release's"
	} else if lacking.Any(func(n *view.Node) bool { return n.Agent.Works() }) {
		install.Why = "for the change of agent_metrics_port"
	}
	return rule.TakeIfAny(install)
}
