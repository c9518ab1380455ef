package step

import (
	"cmp"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The steps in this file act on members' own volumes.

// Mount attaches volumes where they are not attached, and mounts them.
type Mount struct {
	disruptsNobody
	Targets[Target]
}

func (s Mount) String() string { return "mount the volume of " + s.who() }

// Only implements Deferrable.
func (Mount) Only(t Target) Step { return Mount{Targets: t.On()} }

func (s Mount) predict(p *Prediction) {
	for _, t := range s.Targets {
		status := p.StatusOf(t.Host)
		if !status.Volume.Unmounted {
			status.Volume.Volatile = false
			continue
		}
		content := p.contentOfVolume(status, t.Host)
		content.Machine, content.Folder, content.Neighbours = status.Machine, t.Host.DataDir, status.Neighbours
		content.Volume = cloud.VolumeState{GiB: t.Host.Volume.GiB}
		status.Unreachable, status.Inspection = "", content
	}
}

// contentOfVolume supposes that a volume holds what it held, or else the member that the roster places on it.
func (p *Prediction) contentOfVolume(status *cluster.HostStatus, h cluster.Host) cluster.Inspection {
	content, known := p.unmountedVolumes[volumeKey(status)]
	for _, entry := range p.Roster.Entries {
		// A device's name means something only on one machine.
		sameMachine := status.Is(entry.Host) && entry.Host.MachineID == h.MachineID
		sameDisk := entry.Host.Volume.Name() == h.Volume.Name() && (h.HasCloudVolume() || sameMachine)
		if !known && sameDisk && entry.MemberID != 0 {
			content.Data = cluster.WholeData
			content.Marker = &cluster.Marker{
				HostID: entry.Host.ID, ClusterID: p.ClusterID, MemberID: entry.MemberID, Roster: p.Roster,
			}
		}
	}
	return content
}

// Unmount stops one member and frees its volume, for another machine to mount.
type Unmount struct {
	Target
	Why string
}

func (s Unmount) String() string { return because("stop "+s.who()+" and unmount its volume", s.Why) }

// Disrupts implements Step.
func (s Unmount) Disrupts() Disruption {
	return Disruption{Effect: StopsWhateverRuns, Whom: s.On(), Brief: true, Takes: ItsVolume}
}

func (s Unmount) predict(p *Prediction) {
	status := p.StatusOf(s.Host)
	p.stop(status, s.Member)
	p.rememberVolume(status)
	ShowUnmounted(status)
}

// Grow gives a file system all of its disk.
type Grow struct {
	disruptsNobody
	Targets[Target]
}

func (s Grow) String() string { return "grow the file system of " + s.who() }

// Only implements Deferrable.
func (Grow) Only(t Target) Step { return Grow{Targets: t.On()} }

func (s Grow) predict(p *Prediction) {
	for _, t := range s.Targets {
		status := p.StatusOf(t.Host)
		status.Volume = cloud.VolumeState{GiB: max(status.Volume.GiB, t.Host.Volume.GiB)}
	}
}

// volumeKey names a volume across machines.
func volumeKey(status *cluster.HostStatus) string {
	return cmp.Or(status.Host.Volume.CloudID, status.Machine+status.Host.Volume.Device)
}

// rememberVolume keeps what a volume holds for when it is mounted again. What the machine ran does not go with it.
func (p *Prediction) rememberVolume(status *cluster.HostStatus) {
	if status.Host.Volume.Exists() && status.Reachable() {
		content := status.Inspection
		content.Running, content.Enabled, content.BusyPorts, content.Backup, content.Defrag = false, false, nil, nil,
			nil
		p.unmountedVolumes[volumeKey(status)] = content
	}
}

// ShowUnmounted makes a host look as it does when its volume is not mounted.
func ShowUnmounted(status *cluster.HostStatus) {
	status.Unreachable, status.Inspection = "its volume is not mounted", cluster.Inspection{
		Machine: status.Machine, Neighbours: status.Neighbours, Volume: cloud.VolumeState{Unmounted: true},
	}
}
