package plan

import (
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// outdated says why a running member needs a restart, or nothing.
func (v *view) outdated(p *place) string {
	if !v.tends(p) || !p.kept() || !p.holds || !p.Running || p.Host.Maintenance {
		return ""
	}
	process, known := p.running()
	if changes := process.Changes(v.wantedLaunch(p)); known && len(changes) > 0 {
		return "with " + strings.Join(changes, " and ")
	}
	if v.ownsSettings() && (!known || p.Edited || !p.Enabled) {
		return "because its service was changed by hand"
	}
	if v.mustReadRevocations(p) {
		return "so that it refuses revoked certificates"
	}
	return ""
}

// rollSettings restarts outdated members, one at a time.
func rollSettings(v *view) Decision {
	outdated := v.where(func(p *place) bool { return v.outdated(p) != "" })
	p := v.leaderLast(outdated)
	if p == nil {
		return Decision{}
	}
	step := v.restart(p, v.wantedLaunch(p), v.outdated(p))
	if before := step.Target().Undo; before != nil {
		changesMinor := before.Version.Minor != step.Target().Launch.Version.Minor
		if changesMinor && !v.allServing() {
			return refuse(cluster.QuorumAtRisk, "cannot %s: a change of minor version needs every member serving, but %s. %s", step, v.membersDown(), v.repairAdvice())
		}
		changesTrust := !before.TrustsAlike(step.Target().Launch)
		if hidden := v.first(func(p *place) bool { return p.member != nil && !p.Reachable() }); hidden != nil && (changesMinor || changesTrust) {
			return refuse(cluster.Unreachable, "cannot %s: %q would be left behind, because its host cannot be reached (%s). Bring it back or replace it first.", step, hidden.name, hidden.Unreachable)
		}
	}
	return v.afterLeaderMoves(p, step)
}

func (v *view) restart(p *place, process cluster.ProcessConfig, why string) Step {
	target := p.target()
	target.Launch, target.Undo = process, p.Process
	return Step{Kind: Restart, Why: why, Targets: []Target{target}}
}

// stopForMaintenance stops a member and keeps it stopped, also across reboots.
func stopForMaintenance(v *view) Decision {
	p := v.leaderLast(v.where(func(p *place) bool {
		return p.mine && p.wanted && p.Host.Maintenance && p.marked && (p.Running || p.Enabled)
	}))
	if p == nil {
		return Decision{}
	}
	return v.afterClientsMove(p, []*place{p}, Step{Kind: Stop, Why: "for maintenance", Targets: []Target{p.target()}})
}
