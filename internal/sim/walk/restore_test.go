package walk

import (
	"errors"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// prepareSeed chooses among survivors as the loop does, and holds that choice against the promise of data.
func (c *change) prepareSeed(w *world, s step.PrepareSeed) error {
	if survivors := s.Survivors; len(survivors) > 0 {
		keepsEveryWrite := func(t step.Survivor) bool {
			d := w.diskOf(c.nodeOf(t.Host))
			return d.past == nil && d.cluster == w.cluster && !t.PassedOver
		}
		if w.newest() >= 0 && !slices.ContainsFunc(survivors, keepsEveryWrite) {
			return errors.New("it rebuilds the cluster from data that lacks acknowledged writes")
		}
		for _, t := range survivors {
			w.halt(c.nodeOf(t.Host))
		}
	}
	w.seeds++
	w.seedAt = s.Host.Location()
	return nil
}

// keepPresent holds that the way back from a restore outlives the apply.
func (c *change) keepPresent(w *world, s step.SafetySnapshot, wanted cluster.Wanted) error {
	for _, keeper := range s.Keepers {
		if !slices.ContainsFunc(wanted.Members, func(spec cluster.MemberSpec) bool { return spec.Host.ID == keeper.ID }) {
			return errors.New("it stores the safety snapshot on a machine that leaves")
		}
	}
	w.snapshotTaken = true
	return nil
}

// seed is the one that this run has prepared, or zero. No two have the same IDs.
func (w *world) seed() (seed cluster.Seed) {
	if w.seedAt != "" {
		seed.ClusterID, seed.MemberID = firstCluster+cluster.ID(w.seeds), 0x10+cluster.ID(w.seeds)
	}
	return seed
}

// installSeed is the point from which the restored cluster is the one that the promises are about.
func (w *world) installSeed(d *disk, t step.Target, version cluster.Minor) error {
	if w.quorate() {
		return errors.New("the old cluster still serves")
	}
	seed := w.seed()
	w.cluster, w.version, w.downgrade = seed.ClusterID, version, 0
	w.members, w.listed = [maxNodes]member{{id: seed.MemberID, peerURL: t.Host.PeerURL()}}, 1
	*d = disk{data: seed.MemberID, cluster: seed.ClusterID, seeded: true, certificates: d.certificates, marker: d.marker, staged: d.staged}
	return nil
}

// accept makes the past that a disk holds the present.
func (w *world) accept(d *disk) error {
	then := d.past
	if then == nil {
		return nil
	}
	if w.newest() >= 0 {
		return errors.New("it accepts older data, though newer data is there")
	}
	w.cluster, w.members, w.listed, w.version, w.downgrade = then.cluster, then.members, then.listed, then.version, then.downgrade
	for i := range w.disks {
		if w.disks[i].past == then {
			w.disks[i].past, w.disks[i].forked = nil, false
		}
	}
	return nil
}
