package upkeep

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/backups"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// AwaitHostUpdate comes before everything else. An update holds its host's lock, and has stopped the member on purpose.
// Between two of this run's updates, a machine that has gone silent may be rebooting for another cluster.
func AwaitHostUpdate(v *view.View) rule.Decision {
	busy := v.Where(func(n *view.Node) bool {
		isSilent := n.Wanted && n.HasJoined() && !n.Answers() && !n.Gone
		return n.Updating && n.InUse() || isSilent && v.ThisRun.UpdatedAHost
	})
	if len(busy) == 0 {
		return rule.Decision{}
	}
	return rule.Decision{Step: step.AwaitHostUpdate{Targets: busy.Targets()}, WithoutLocks: true}
}

// UpdateHosts takes the machines that have not had the host update one at a time, the leader's last.
func UpdateHosts(v *view.View) rule.Decision {
	update := v.Settings().HostUpdate
	if update == nil {
		return rule.Decision{}
	}
	isDue := func(n *view.Node) bool { return n.Updates.Of(*update, v.Roster.UID).Stage != cluster.UpdateDone }
	due := backups.HostsWithAgents(v).Where(isDue)
	n := rule.LeaderLast(v, due)
	if n == nil {
		return rule.Decision{}
	}
	onItsMachine := v.Where(func(other *view.Node) bool {
		return other != n && other.HoldsMember() && other.Reachable() && other.Machine == n.Machine
	})
	s := step.UpdateHost{Targets: append(view.Nodes{n}, onItsMachine...).Targets(), Update: *update}
	// Where only new hosts are due, the apply may be a repair, which must not be refused for the update's sake.
	wasAskedFor := due.Any(func(n *view.Node) bool { return slices.Contains(v.Wanted.Applied, n.Host.ID) })
	switch refusal := cmp.Or(safety.CheckTurn(v, s), checkAllInReach("update the host of", v.Where(isWanted))); {
	case refusal == nil:
		return rule.AfterLeaderMoves(v, n, s)
	case wasAskedFor:
		return rule.Refused(refusal)
	}
	return rule.Decision{}
}

func isWanted(n *view.Node) bool { return n.Wanted }
