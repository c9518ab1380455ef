package snapshot

import (
	"cmp"
	"slices"
	"time"
)

// Lineage says which of a cluster's histories a snapshot belongs to. Each restore begins a new one.
type Lineage struct {
	// Restores holds the id of every restore that the cluster had been through.
	Restores []string `json:"restores,omitempty"`
	// HighestRevision is the highest that an earlier history is known to have reached.
	HighestRevision int64 `json:"highest_revision,omitempty"`
}

// history is one cluster between two restores, as far as its snapshots show it.
type history struct {
	clusterUID, clusterID string
	// lineage is nil if none of its manifests records one.
	lineage         *Lineage
	lowest, highest int64
	// begun is the earliest time that one of its snapshots has.
	begun time.Time
}

// replaces reports whether a restore led from the other history to this one, directly or not.
// Where neither of two replaces the other, they have forked, and only the user knows which counts.
func (h *history) replaces(other *history) bool {
	switch {
	case h == other || h.clusterUID != other.clusterUID:
		return false
	case h.lineage == nil:
		return h.outruns(other)
	case other.lineage == nil:
		return len(h.lineage.Restores) > 0 && !other.outruns(h)
	}
	unknown := func(id string) bool { return !slices.Contains(h.lineage.Restores, id) }
	return len(h.lineage.Restores) > len(other.lineage.Restores) && !slices.ContainsFunc(other.lineage.Restores, unknown)
}

// outruns is the evidence that is left without a lineage. A restore need not raise the revision,
// and a clock may be wrong, so the two have to agree.
func (h *history) outruns(other *history) bool {
	return h.lowest > other.highest && h.begun.After(other.begun)
}

// histories are those that some snapshots belong to.
type histories []*history

func historiesOf(snapshots []Snapshot) histories {
	var manifests []*Manifest
	for _, s := range snapshots {
		if s.Manifest != nil {
			manifests = append(manifests, s.Manifest)
		}
	}
	// The longest lineages come first, so that a manifest without one joins the last history that had its cluster ID.
	slices.SortStableFunc(manifests, func(a, b *Manifest) int {
		return cmp.Compare(b.Lineage.length(), a.Lineage.length())
	})
	var all histories
	for _, m := range manifests {
		h, revision := all.of(m), m.Plain.Revision
		if h == nil {
			h = &history{
				clusterUID: m.ClusterUID, clusterID: m.ClusterID, lineage: m.Lineage, lowest: revision, begun: m.Time,
			}
			all = append(all, h)
		}
		h.lowest, h.highest = min(h.lowest, revision), max(h.highest, revision)
		if m.Time.Before(h.begun) {
			h.begun = m.Time
		}
	}
	return all
}

// length counts the restores, and is negative where no lineage is recorded.
func (l *Lineage) length() int {
	if l == nil {
		return -1
	}
	return len(l.Restores)
}

// of compares the lineage too, because etcd's cluster ID can recur after a restore by hand.
func (all histories) of(m *Manifest) *history {
	for _, h := range all {
		sameIDs := h.clusterUID == m.ClusterUID && h.clusterID == m.ClusterID
		if sameIDs && (m.Lineage == nil || m.Lineage.length() == h.lineage.length()) {
			return h
		}
	}
	return nil
}

func (all histories) replacedBy(h *history) histories {
	return slices.DeleteFunc(slices.Clone(all), func(other *history) bool { return !h.replaces(other) })
}

// newestFirst orders one cluster's snapshots, which must have manifests. The clock only settles equal revisions.
func (all histories) newestFirst(a, b Snapshot) int {
	depth := func(s Snapshot) int { return len(all.replacedBy(all.of(s.Manifest))) }
	return cmp.Or(cmp.Compare(depth(b), depth(a)), cmp.Compare(b.Contents().Revision, a.Contents().Revision),
		latestTimeFirst(a, b))
}

func latestTimeFirst(a, b Snapshot) int {
	return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Name, a.Name))
}

// sortNewestFirst puts each cluster's snapshots in the order of their data. Between clusters, and
// for files without a manifest, there is only the clock.
func sortNewestFirst(snapshots []Snapshot) {
	slices.SortFunc(snapshots, latestTimeFirst)
	all, byCluster := historiesOf(snapshots), map[string][]Snapshot{}
	for _, s := range snapshots {
		if s.Manifest != nil {
			byCluster[s.Manifest.ClusterUID] = append(byCluster[s.Manifest.ClusterUID], s)
		}
	}
	for _, own := range byCluster {
		slices.SortFunc(own, all.newestFirst)
	}
	for i, s := range snapshots {
		if s.Manifest != nil {
			uid := s.Manifest.ClusterUID
			snapshots[i], byCluster[uid] = byCluster[uid][0], byCluster[uid][1:]
		}
	}
}

// Present is where a running member stands: what the manifest would say of a snapshot taken now.
type Present struct {
	Origin
	Revision int64
}

// among places the member among the histories that the snapshots show.
func (p Present) among(snapshots []Snapshot) (own *history, all histories) {
	m := &Manifest{Origin: p.Origin, Plain: Contents{Revision: p.Revision}}
	all = historiesOf(append(slices.Clone(snapshots), Snapshot{Manifest: m}))
	return all.of(m), all
}

// SupersededBy finds a snapshot which shows that a restore has replaced the member's history.
func (p Present) SupersededBy(snapshots []Snapshot) (proof Snapshot, found bool) {
	own, all := p.among(snapshots)
	for _, s := range snapshots {
		// Under one cluster ID, a longer lineage may only mean that this host missed the last apply.
		if m := s.Manifest; m != nil && m.ClusterID != p.ClusterID && all.of(m).replaces(own) {
			return s, true
		}
	}
	return Snapshot{}, false
}

// SharesHistoryWith reports two snapshots of one cluster with no restore between them.
func (s Snapshot) SharesHistoryWith(other Snapshot) bool {
	a, b := s.Manifest, other.Manifest
	if a == nil || b == nil {
		return false
	}
	noRestoreBetween := a.ClusterID == b.ClusterID && a.Lineage.length() == b.Lineage.length()
	return a.ClusterUID == b.ClusterUID && noRestoreBetween
}
