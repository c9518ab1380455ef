package cluster

import (
	"maps"
	"slices"
	"strings"
)

// A folder whose mount is missing looks blank, or shows whatever lay there before the mount covered it.
// Only a memory of the mount, or the machine's own list of what it should mount, tells that from lost data.

// Mounts gives the mount point that has a member's data, by its host's DiskKey.
type Mounts map[string]string

// DiskKey stays the same for as long as a host's data should stay on one mount.
// Another etcd_host, data_dir or instance starts afresh.
func (h Host) DiskKey() string {
	if h.InGroup() {
		return h.ID + " " + h.MachineID + " " + h.DataDir
	}
	return h.ID + " " + h.DataDir
}

// Within reports whether a path is the folder, or lies below it.
func Within(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

// Mounts lists those that the roster records. A cluster that is not in service has no data to miss.
func (r Roster) Mounts() Mounts {
	mounts := Mounts{}
	for _, entry := range r.Entries {
		if entry.Mount != "" && r.InService() {
			mounts[entry.Host.DiskKey()] = entry.Mount
		}
	}
	return mounts
}

// KnownMounts joins the state's memory and the roster's.
// A refresh writes only the first, so the roster counts for more only if it is newer.
func (seen LastSeen) KnownMounts(roster Roster) Mounts {
	known := roster.Mounts()
	for key, point := range seen.Mounts {
		if known[key] == "" || roster.Epoch <= seen.Epoch {
			known[key] = point
		}
	}
	return known
}

// mountsAfter takes over the mounts on which an observation found members, and forgets the hosts that have left.
func (seen LastSeen) mountsAfter(o Observed) Mounts {
	if !o.Roster.InService() {
		return seen.Mounts
	}
	mounts := seen.KnownMounts(o.Roster)
	for _, status := range o.Hosts {
		ours := status.Marker != nil && status.Marker.Roster.UID == o.Roster.UID
		if ours && status.Mount != "" && status.MissingMount == "" {
			mounts[status.Host.DiskKey()] = status.Mount
		}
	}
	if o.Roster.Epoch >= seen.Epoch {
		maps.DeleteFunc(mounts, func(key, _ string) bool {
			return !slices.ContainsFunc(o.Roster.Entries, func(e Entry) bool { return e.Host.DiskKey() == key })
		})
	}
	if len(mounts) == 0 {
		return nil
	}
	return mounts
}

// Lacks reports that a mount point which had the member's data is no longer on the way to it.
func (i Inspection) Lacks(mount string) bool {
	switch {
	case mount == "" || i.Mount == "" || Within(i.Mount, mount):
		return false
	case Within(mount, i.Mount):
		return true // whatever is there lies beneath the mount point
	}
	return i.Data != WholeData // otherwise the user has moved the data to another mount
}
