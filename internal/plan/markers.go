package plan

import "github.com/quorumkeep/terraform-provider-etcd/internal/cluster"

// unreadable reports data whose marker this release cannot read. That marker may hold the newest roster.
func (p *place) unreadable() bool {
	return p.Reachable() && p.Marker == nil && p.Obstacle != "" && !p.OtherToolsData && p.Data != cluster.NoData
}

// unaccounted reports data or a process beside a marker that is missing or damaged.
func (p *place) unaccounted() bool {
	return p.Reachable() && p.Marker == nil && p.Obstacle == "" && (p.Running || p.Data != cluster.NoData)
}

// refuseUnreadable keeps a member whose marker cannot be read from passing for one that is gone.
func (v *view) refuseUnreadable() Decision {
	if p := v.first(func(p *place) bool { return p.unreadable() && (p.entry != nil || !v.Roster.Exists()) }); p != nil {
		return refuse(cluster.Occupied, "cannot tell what data_dir %s on %s holds: %s.", p.Host.DataDir, p.Host.Address, p.Obstacle)
	}
	return Decision{}
}

// refuseUnaccounted is for when no marker is left from which the others could be written again.
func (v *view) refuseUnaccounted() Decision {
	if p := v.first((*place).unaccounted); p != nil {
		return refuse(cluster.Occupied, "data_dir %s on %s holds etcd data, but its marker.json is missing or damaged, and no other host has one of cluster %q. Put that file back from a copy. "+
			"Without one, keep that data, which may be the only copy: start the members by hand if they are stopped, and save a snapshot with etcdctl. "+
			"Only once you have it, stop them, rename their data folders, and add a restore block.", p.Host.DataDir, p.Host.Address, v.wanted.Name)
	}
	return Decision{}
}
