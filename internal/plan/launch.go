package plan

import (
	"maps"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// running is how the place's member runs now. The process, not the file on disk, gives the version.
func (p *place) running() (cluster.ProcessConfig, bool) {
	if p.Process == nil {
		return cluster.ProcessConfig{}, false
	}
	process := *p.Process
	if p.member != nil && p.member.Version.Minor != 0 {
		process.Version = p.member.Version
	}
	return process, true
}

// oldestLaunch is the launch of the voter with the lowest version, which the cluster's version follows.
func (v *view) oldestLaunch() (oldest cluster.ProcessConfig, exists bool) {
	for _, p := range v.places {
		if process, ok := p.running(); ok && p.voter() && p.serving() && (!exists || process.Version.Compare(oldest.Version) < 0) {
			oldest, exists = process, true
		}
	}
	return oldest, exists
}

// wantedLaunch is how the place's member should run in the end.
func (v *view) wantedLaunch(p *place) cluster.ProcessConfig {
	if !v.ownsSettings() {
		if process, ok := p.running(); ok && p.holds {
			return process.On(p.name, p.Host)
		}
		return v.firstLaunch(p)
	}
	return v.settledLaunch(p).On(p.name, p.Host)
}

// settledLaunch is what the settings ask of the place's member.
func (v *view) settledLaunch(p *place) cluster.ProcessConfig {
	settings := v.settings()
	return cluster.ProcessConfig{Version: settings.Version, Flags: settings.ProcessFlags(), Trust: v.trusted(), PeerTrust: v.trustedByPeers(), OtherPeerNames: v.guests(p)}
}

// firstLaunch is how a newcomer starts. It cannot join below the cluster's version, and an etcd_member never leads a change.
func (v *view) firstLaunch(p *place) cluster.ProcessConfig {
	process := v.settledLaunch(p)
	oldest, exists := v.oldestLaunch()
	switch {
	case exists && !v.ownsSettings():
		process = oldest
	case exists && oldest.Version.Minor > process.Version.Minor:
		process.Version, process.Flags = oldest.Version, oldest.Flags
	}
	return process.On(p.name, p.Host)
}

// revivalLaunch is how a member that is down comes back: as it last ran, so that a repair is not also a change.
func (v *view) revivalLaunch(p *place) cluster.ProcessConfig {
	process := v.firstLaunch(p)
	if p.Process != nil && (p.Host.BinaryDir == "" || slices.Contains(p.Staged, p.Process.Version)) {
		process.Version, process.Flags = p.Process.Version, p.Process.Flags
	}
	if p.Process != nil && !v.ownsSettings() {
		if len(process.PeerTrust)+len(p.Process.PeerTrust) > 0 {
			process.PeerTrust = union(process.PeerCAs(), p.Process.PeerCAs())
		}
		process.Trust = union(process.Trust, p.Process.Trust)
	}
	return process
}

// revive fills in a target that brings a member back. The fallback undoes a change that was cut short:
// it is what the voters that serve run, or without any, what is wanted.
func (v *view) revive(p *place, t *Target) {
	t.Member, t.Launch = v.dataOwner(p), v.revivalLaunch(p)
	fallback := v.firstLaunch(p)
	proven, anyServes := v.oldestLaunch()
	if anyServes {
		fallback.Version, fallback.Flags = proven.Version, proven.Flags
	}
	if (anyServes || fallback.Version.Minor <= t.Launch.Version.Minor) && len(t.Launch.Changes(fallback)) > 0 && slices.Contains(p.Staged, fallback.Version) {
		t.Fallback = &fallback
	}
	t.Rebuildable = v.HasQuorum() || v.othersRun(p, t.Launch) || t.Fallback != nil && v.othersRun(p, fallback)
}

func (v *view) othersRun(p *place, process cluster.ProcessConfig) bool {
	return v.first(func(other *place) bool {
		return other != p && other.marked && other.Process != nil && other.Process.Version == process.Version && maps.Equal(other.Process.Flags, process.Flags)
	}) != nil
}

// stage puts every release that this run will start on its host, before any member is disturbed.
func stage(v *view) Decision {
	var missing []Target
	for _, p := range v.places {
		for _, process := range v.comingLaunches(p) {
			if !slices.Contains(p.Staged, process.Version) && (len(missing) == 0 || missing[0].Launch.Version == process.Version) {
				target := p.target()
				target.Launch = process
				missing = append(missing, target)
				break
			}
		}
	}
	if len(missing) == 0 {
		return Decision{}
	}
	return take(Step{Kind: Stage, Targets: missing})
}

func (v *view) comingLaunches(p *place) []cluster.ProcessConfig {
	switch {
	case v.revivable(p):
		return []cluster.ProcessConfig{v.revivalLaunch(p)}
	case !v.tends(p) || !p.kept() || p.Host.Maintenance || !v.founding() && !v.HasQuorum():
		return nil
	case p.holds && v.outdated(p) == "" && p.serving():
		return nil
	case p.holds && !p.serving():
		return []cluster.ProcessConfig{v.revivalLaunch(p)}
	case p.holds:
		return []cluster.ProcessConfig{v.wantedLaunch(p)}
	case p.mine:
		return []cluster.ProcessConfig{v.firstLaunch(p)}
	}
	return nil
}
