package plan

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// revivable reports a stopped member that should start on its data.
func (v *view) revivable(p *place) bool {
	if p.rolledBack {
		return false
	}
	id := v.dataOwner(p)
	if v.founding() || p.Running || p.Data != cluster.WholeData || id == 0 || v.damaged(id) || p.wanted && p.Host.Maintenance || p.entry == nil {
		return false
	}
	if !v.HasQuorum() {
		// Any of ours may be the voter that is missing. Of two copies of one member's data, only one may run.
		twin := v.first(func(other *place) bool {
			isSoundCopy := other != p && !other.rolledBack && other.Data == cluster.WholeData && v.dataOwner(other) == id
			return isSoundCopy && (other.Running || v.startsBefore(other, p))
		})
		return twin == nil
	}
	// Another resource's member that is not enabled was stopped on purpose.
	return p.holds && p.kept() && (p.mine || v.ownsSettings() && p.Enabled)
}

// startsBefore chooses between two stopped copies of one member's data, which a move of data_dir leaves if it is cut short.
// Where neither is wanted, one that is enabled is the one that ran last.
func (v *view) startsBefore(p, other *place) bool {
	inOrder := cmp.Compare(slices.Index(v.places, p), slices.Index(v.places, other))
	return cmp.Or(trueFirst(p.wanted, other.wanted), trueFirst(p.Enabled, other.Enabled), trueFirst(p.Process != nil, other.Process != nil), inOrder) < 0
}

// startStopped starts all stopped members together, since a quorum may need several.
func startStopped(v *view) Decision {
	stopped := v.where(v.revivable)
	if len(stopped) == 0 {
		return Decision{}
	}
	late := v.lateStarters(stopped)
	return take(Step{Kind: Start, Why: "on the data that is there", Targets: targets(stopped, func(p *place, t *Target) {
		v.revive(p, t)
		t.StartsLate = slices.Contains(late, p)
	})})
}

// restartSilent restarts a member whose process runs but does not serve, while the others do.
func restartSilent(v *view) Decision {
	p := v.first(func(p *place) bool {
		return v.tends(p) && p.wanted && p.holds && p.Running && !p.serving() && !p.Host.Maintenance && p.member.PeerURL == p.Host.PeerURL()
	})
	if p == nil {
		return Decision{}
	}
	return take(Step{Kind: Restart, Why: "because it is not serving", Hesitant: true, Targets: targets([]*place{p}, v.revive)})
}

// updatePeerURL follows a member that now listens elsewhere. It comes after the restart, which can be undone more easily.
func updatePeerURL(v *view) Decision {
	p := v.first(func(p *place) bool {
		return v.tends(p) && p.wanted && p.holds && p.Running && p.member.PeerURL != p.Host.PeerURL() &&
			(!p.serving() || p.Process != nil && p.Process.Address == p.Host.Address && p.Process.PeerPort == p.Host.PeerPort)
	})
	if p == nil {
		return Decision{}
	}
	return take(Step{Kind: UpdatePeerURL, Targets: []Target{p.target()}})
}
