// Package backups has the rules that set up the backup agent, prove that it works,
// and save its files from machines that leave.
package backups

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// HostsWithAgents lists the members on whose hosts this run keeps agents in order.
func HostsWithAgents(v *view.View) view.Nodes {
	return v.Where(v.Manages).Where(func(n *view.Node) bool { return n.Wanted && n.HoldsMember() && !n.Host.IsLocal() })
}

// Schedule sets up or ends the backups. It comes last, so that trouble with it holds up no repair.
func Schedule(v *view.View) rule.Decision {
	wanted := v.Settings().Backup
	differing := HostsWithAgents(v).Where(func(n *view.Node) bool {
		if n.Backup == nil {
			return wanted != nil
		}
		return n.Backup.Broken || !wanted.Equal(&n.Backup.Schedule)
	})
	return rule.TakeIfAny(step.ScheduleBackups{Targets: differing.Targets(), Backup: wanted})
}
