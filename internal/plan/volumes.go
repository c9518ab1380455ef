package plan

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// sameVolume reports two sites that name one disk. A device's name means something only on one machine.
func sameVolume(a, b cluster.HostStatus) bool {
	if a.Host.Volume.CloudID != "" {
		return a.Host.Volume.CloudID == b.Host.Volume.CloudID
	}
	return a.Host.Volume.Device != "" && a.Host.Volume.Device == b.Host.Volume.Device && a.Machine == b.Machine
}

// formerHome is where a volume goes back to when its new machine cannot mount it.
func (v *view) formerHome(h cluster.Host) cluster.Host {
	status := v.StatusOf(h)
	if status == nil || !status.Volume.Unmounted || !v.setBack(h) {
		return h
	}
	i := slices.IndexFunc(v.Hosts, func(other cluster.HostStatus) bool {
		return !other.Is(h) && other.Answers() && sameVolume(*status, other) && !v.setBack(other.Host)
	})
	if i < 0 {
		return h
	}
	return v.Hosts[i].Host
}

func (v *view) findHeirs() {
	for _, heir := range v.where(func(p *place) bool { return p.mine && p.wanted && p.Volume.Unmounted }) {
		for _, p := range v.places {
			if p != heir && p.mine && !p.wanted && sameVolume(heir.HostStatus, p.HostStatus) && (p.Reachable() || !p.Answers() && p.serving()) {
				p.heir = heir
			}
		}
	}
}

// allMoved reports that every member that runs has come to a new address, where only a quorum could have listed it.
func (v *view) allMoved() bool {
	running := v.where(func(p *place) bool { return p.Running && v.survives(p) })
	return len(running) > 1 && !slices.ContainsFunc(running, func(p *place) bool { return p.entry != nil && p.entry.MemberID == v.dataOwner(p) })
}

// mountVolumes comes before all that reads a marker. A volume whose member serves elsewhere waits for moveVolumes.
func mountVolumes(v *view) Decision {
	if p := v.first(func(p *place) bool {
		// Members that all moved at once would not find each other, so without a quorum they start where they are.
		startsFirst := !v.HasQuorum() && v.pendingRestore() == nil && v.revivable(p) && v.first(func(other *place) bool { return other != p && other.entry != nil && other.entry.Voter }) != nil
		return p.heir != nil && !startsFirst && p.Reachable() && !p.serving() && (!p.Running || v.HasQuorum()) && !v.setBack(p.heir.Host)
	}); p != nil && (v.pendingRestore() != nil || v.dispute() == nil) {
		return take(Step{Kind: Unmount, Why: "for its new host", Hesitant: p.Running, Targets: []Target{p.target()}})
	}
	due := func(match func(*place) bool) []*place {
		return v.where(func(p *place) bool { return p.mine && !v.setBack(p.Host) && match(p) })
	}
	if unmounted := due(v.needsMount); len(unmounted) > 0 {
		return take(Step{Kind: Mount, Deferrable: true, Unilateral: true, Targets: targets(unmounted, nil)})
	}
	if cramped := due(func(p *place) bool {
		return p.wanted && p.Reachable() && (p.Volume.Growable || p.Volume.GiB < p.Host.Volume.GiB)
	}); len(cramped) > 0 {
		return take(Step{Kind: Grow, Deferrable: true, Unilateral: true, Targets: targets(cramped, nil)})
	}
	return Decision{}
}

func (v *view) needsMount(p *place) bool {
	switch {
	case !p.Volume.Unmounted:
		return p.wanted && p.Volume.Volatile
	case p.Obstacle != "":
		return false
	case p.wanted:
		return v.first(func(other *place) bool { return other.heir == p }) == nil
	}
	// A member on its way out may be the voter that is missing.
	return !v.HasQuorum() && p.entry != nil && p.entry.Voter && v.first(func(other *place) bool { return other != p && sameVolume(p.HostStatus, other.HostStatus) }) == nil
}

// moveVolumes takes one serving member from its old machine. The earlier phases then mount its volume on the new one, and start it.
func moveVolumes(v *view) Decision {
	p := v.leaderLast(v.where(func(p *place) bool { return p.heir != nil }))
	if p == nil {
		return Decision{}
	}
	step := Step{Kind: Unmount, Why: "for its new host", Targets: []Target{p.target()}}
	if !p.Reachable() {
		return refuse(cluster.Unreachable, "cannot %s: it is serving, but its host cannot be reached (%s), and a volume is never taken from a machine that may still write. "+
			"Restore access to %s, or stop that machine.", step, p.Unreachable, p.Host.Machine())
	}
	if p.member == nil {
		return take(step)
	}
	return v.afterClientsMove(p, []*place{p}, step)
}
