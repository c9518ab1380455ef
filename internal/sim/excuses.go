package sim

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// This file has the faults under which a run may fail in any way. refusals.go has those that justify only a refusal.

func (u *user) unreachable() bool {
	return slices.ContainsFunc(u.hosts, func(h cluster.Host) bool { m := u.machineOf(h); return m.down || m.noSSH })
}

// findable is false too if every marker that is left has gone back to before the cluster ran.
func (u *user) findable() bool {
	return slices.ContainsFunc(u.applied.owned(cluster.ClusterOwner), func(s seat) bool {
		marker := u.folderOf(s.Host).marker
		return marker != nil && marker.Roster.Phase != cluster.Founding
	})
}

// unclaimed is a cluster whose Create was killed at the very end, so that Terraform has no state for it.
func (u *user) unclaimed() *group {
	f := find(u.folders(), func(f *folder) bool {
		return f.marker != nil && !f.marker.Retired && f.marker.Roster.Phase == cluster.Running
	})
	if f == nil || u.established != nil {
		return nil
	}
	return find(u.groups, func(g *group) bool { return g.id == f.marker.Roster.ClusterID })
}

// excuse names a fault that lasts, and under which a run may fail.
func (u *user) excuse() string {
	switch g := u.established; {
	case slices.ContainsFunc(u.hosts, func(h cluster.Host) bool { return u.isFaulty(u.machineOf(h)) }),
		slices.ContainsFunc(u.folders(), func(f *folder) bool { return f.data != nil && u.isFaulty(f.machine) }):
		return "a machine is faulty"
	case slices.ContainsFunc(u.processes(), func(p *process) bool { return p.hung }):
		return "a member hangs"
	case u.config.badFlags():
		return "a flag is bad"
	case g != nil && !u.recoverable(g):
		return "a majority has lost its data"
	case g != nil && !u.anyVoterHasData(g), g == nil && u.unclaimed() != nil && !u.anyVoterHasData(u.unclaimed()):
		return "no voter has data on disk"
	case g == nil && u.unclaimed() != nil && !u.recoverable(u.unclaimed()):
		return "a majority has lost its data"
	case g == nil && slices.ContainsFunc(u.folders(), func(f *folder) bool { return f.enabled && f.data != nil && f.data.corrupt }):
		return "a founder is corrupt, which only starting it shows"
	case u.wouldRebuildPastADamagedLog():
		return "the user has to name the survivor"
	case g != nil && !u.findable():
		return "every marker that the state leads to is lost"
	}
	return ""
}

func (u *user) isFaulty(m *machine) bool {
	downAndNotGivenUp := m.down && !slices.Contains(u.gone, m.id)
	return downAndNotGivenUp || m.noSSH || m.peerBlocked || m.diskFull
}

func (u *user) wouldRebuildPastADamagedLog() bool {
	asked := u.config.restore
	leavesTheChoice := asked != nil && asked.From == cluster.FromSurvivor && asked.Member == ""
	return leavesTheChoice && !slices.Contains(u.restored, asked.ID) && u.anyDataIsCorrupt()
}

func (w *world) anyDataIsCorrupt() bool {
	return slices.ContainsFunc(w.folders(), func(f *folder) bool { return f.data != nil && f.data.corrupt })
}

// anyVoterHasData leaves out strangers, whose disks the provider cannot see.
func (u *user) anyVoterHasData(g *group) bool {
	return slices.ContainsFunc(u.folders(), func(f *folder) bool {
		hasSoundData := f.data != nil && !f.data.corrupt && f.data.group == g
		return f.path != strangerFolder && hasSoundData && g.votes(f.data.id)
	})
}
