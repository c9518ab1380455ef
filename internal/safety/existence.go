package safety

import (
	"cmp"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// CheckClusterExists refuses to go on unless the cluster exists, or this run may found or restore it.
// Blank hosts must never become a second, empty cluster in the place of one that held data.
func CheckClusterExists(v *view.View) *cluster.Refusal {
	switch {
	case v.Roster.Phase == cluster.Running:
		return checkMarkersAreReadable(v)
	case v.Roster.Phase == cluster.Destroyed:
		return cluster.Refuse(cluster.Missing,
			"cluster %q has been destroyed, wholly or in part. "+
				"Run terraform destroy to finish; its data stays set aside on the hosts.", v.Wanted.Name)
	case v.Wanted.MayFound, v.PendingRestore() != nil, v.InstalledSeed() != nil:
		return nil
	}
	return cmp.Or(
		checkMarkersAreReadable(v),
		checkAllWasSeen(v),
		checkNoDataIsUnaccounted(v),
		cluster.Refuse(cluster.Missing,
			"no host holds cluster %q any more, and the provider never founds an empty cluster in the "+
				"place of one that held data. Bring its disks back, or add a restore block with a new id. "+
				"To start again with no data, remove the etcd_cluster from state.", v.Wanted.Name),
	)
}

// checkMarkersAreReadable keeps a member whose marker cannot be read from passing for one that is gone.
// That marker may also hold the newest roster.
func checkMarkersAreReadable(v *view.View) *cluster.Refusal {
	n := v.First(func(n *view.Node) bool { return n.MarkerUnreadable() && (n.Entry != nil || !v.Roster.Exists()) })
	if n == nil {
		return nil
	}
	return cluster.Refuse(cluster.Occupied,
		"cannot tell what data_dir %s on %s holds: %s.", n.Host.DataDir, n.Host.Address, n.Obstacle)
}

// checkAllWasSeen keeps a cluster that is only out of sight from being reported as lost, which would invite a restore.
func checkAllWasSeen(v *view.View) *cluster.Refusal {
	switch unreachable, group := v.Where((*view.Node).OutOfReach), v.UnseenGroup(); {
	case len(unreachable) > 0:
		return cluster.Refuse(cluster.Unreachable,
			"no host that knows cluster %q can be reached:\n%s", v.Wanted.Name, v.Describe(unreachable))
	case group != nil:
		return cluster.Refuse(cluster.Unreachable,
			"the instances of cluster %q cannot be looked up: %s", v.Wanted.Name, group.Trouble)
	case v.Any(func(n *view.Node) bool { return !n.Reachable() && n.Host.HasCloudVolume() }):
		return cluster.Refuse(cluster.Unreachable,
			"the data of cluster %q is on volumes that no running instance has mounted. "+
				"An apply with new instances mounts them.", v.Wanted.Name)
	}
	return nil
}

// checkNoDataIsUnaccounted is for when no marker is left from which the others could be written again.
func checkNoDataIsUnaccounted(v *view.View) *cluster.Refusal {
	n := v.First((*view.Node).Unaccounted)
	if n == nil {
		return nil
	}
	return cluster.Refuse(cluster.Occupied,
		"data_dir %s on %s holds etcd data, but its marker.json is missing or damaged, and no other host has one of "+
			"cluster %q. Put that file back from a copy. Without one, keep that data, which may be the only copy: "+
			"start the members by hand if they are stopped, and save a snapshot with etcdctl. "+
			"Only once you have it, stop them, rename their data folders, and add a restore block.",
		n.Host.DataDir, n.Host.Address, v.Wanted.Name)
}
