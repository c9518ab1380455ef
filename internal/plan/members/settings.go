package members

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Stage puts every release that this run will start on its host, before any member is disturbed.
// One step stages one release.
func Stage(v *view.View) rule.Decision {
	var stage step.Stage
	for _, n := range v.Nodes {
		config, starts := nextStart(v, n)
		sameRelease := len(stage.Targets) == 0 || stage.Targets[0].Config.Version == config.Version
		if starts && sameRelease && !slices.Contains(n.Staged, config.Version) {
			stage.Targets = append(stage.Targets, n.RunningWith(config))
		}
	}
	return rule.TakeIfAny(stage)
}

// nextStart says whether this run is going to start the node's member, and how.
func nextStart(v *view.View, n *view.Node) (config cluster.ProcessConfig, starts bool) {
	isToRun := v.Manages(n) && n.Kept() && !n.Host.Maintenance
	canChangeAnything := v.Founding() || v.HasQuorum()
	switch {
	case process.ShouldStart(v, n):
		return process.AsLastRun(v, n), true
	case !isToRun || !canChangeAnything:
	case n.HoldsMember() && !n.Serving():
		return process.AsLastRun(v, n), true
	case n.HoldsMember():
		return process.Final(v, n), process.Outdated(v, n) != ""
	case n.Owned:
		return process.First(v, n), true
	}
	return config, false
}

// RollSettings restarts outdated members, one at a time.
func RollSettings(v *view.View) rule.Decision {
	outdated := v.Where(func(n *view.Node) bool { return process.Outdated(v, n) != "" })
	// Two members that both listen elsewhere than they are listed could not reach each other, so such a one goes first.
	misplaced := outdated.First(func(n *view.Node) bool {
		return n.Process != nil && n.Process.Host().PeerURL() != n.Member.PeerURL
	})
	n := cmp.Or(misplaced, rule.LeaderLast(v, outdated))
	if n == nil {
		return rule.Decision{}
	}
	restart := Restart(n, process.Final(v, n), process.Outdated(v, n))
	return rule.Refused(safety.CheckNobodyIsLeftBehind(v, restart)).Or(rule.AfterLeaderMoves(v, n, restart))
}

// Restart is the step that gives a running member a configuration, and puts it back as it was if that fails.
func Restart(n *view.Node, config cluster.ProcessConfig, why string) step.Restart {
	return step.Restart{Revival: step.Revival{Process: n.RunningWith(config)}, Undo: n.Process, Why: why}
}

// TrustSigner restarts the members that do not yet trust the CA that signs, so that a newcomer can join.
// Where a restart is not safe it lets membership go first, and the newcomer gets in by the cross-certificate.
func TrustSigner(v *view.View) rule.Decision {
	n := rule.LeaderLast(v, v.Where((*view.Node).HoldsMember).Where(v.DistrustsSigner))
	// With no newcomer, RollSettings gets there with one restart fewer.
	if n == nil || !v.OwnsSettings() || !v.Any((*view.Node).Newcomer) {
		return rule.Decision{}
	}
	restart := Restart(n, process.AsLastRun(v, n), "to trust the new CA")
	// An unrelated CA has no cross-certificate, so the restart comes now, even with a pause or as a refusal.
	crossSigned := slices.ContainsFunc(n.Process.PeerCAs(), func(ca certs.Fingerprint) bool {
		vouches := slices.Contains(v.Wanted.Trust.CAs, ca) && !slices.Contains(v.Wanted.Trust.Unlinked, ca)
		return ca == v.PeerSigner() || v.Wanted.Trust.PeerSigner == "" && vouches
	})
	costsQuorum := safety.Gate(v, restart) != nil || safety.Pauses(restart, v.Observed)
	if crossSigned && costsQuorum || !slices.Contains(n.Staged, restart.Config.Version) {
		return rule.Decision{}
	}
	return rule.AfterLeaderMoves(v, n, restart)
}

// StopForMaintenance stops a member and keeps it stopped, also across reboots.
func StopForMaintenance(v *view.View) rule.Decision {
	n := rule.LeaderLast(v, v.Where((*view.Node).OwnedAndWanted).Where(func(n *view.Node) bool {
		return n.Host.Maintenance && n.Marked && n.MayRun()
	}))
	if n == nil {
		return rule.Decision{}
	}
	return AfterClientsMove(v, n, view.Nodes{n}, step.Stop{Target: n.Target(), Why: "for maintenance"})
}
