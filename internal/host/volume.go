package host

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/mount"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

func (f folder) point() mount.Point { return mount.Point{Host: f.host, Machine: f.machine} }

// volumeInspectScript continues the inspection, for readVolume.
func (f folder) volumeInspectScript() string {
	if !f.host.Volume.Exists() {
		return ""
	}
	return scripts.Text("volume-size", "volume-inspect")
}

func (n *Node) readVolume(found sections) cloud.VolumeState {
	if !n.host.Volume.Exists() {
		return cloud.VolumeState{}
	}
	if !found.has("volume") {
		return cloud.VolumeState{Unmounted: true, Covered: found.has("covered")}
	}
	state := mount.Measured(found["volume"])
	state.Volatile = !found.has("volume-at-boot")
	return state
}

// readLeftBehindMarker gives the marker that the volume held when it left this machine, or nil.
func readLeftBehindMarker(found sections) *cluster.Marker {
	marker, err := record.Marker.Decode([]byte(found["trail"]))
	if err != nil {
		return nil
	}
	return &marker
}

// Mount finds the host's volume, formats it if it is blank, and mounts it at data_dir, now and at every boot.
// attachedAs is the device name under which EC2 attached it. It starts no member.
func (n *Node) Mount(ctx context.Context, attachedAs string) error {
	return n.point().Mount(ctx, attachedAs)
}

// Unmount stops the member, removes its units from the machine and unmounts the volume for good.
// The volume's content stays.
func (n *Node) Unmount(ctx context.Context) error { return n.point().Unmount(ctx) }

// Grow waits until the disk shows the volume's size, and gives all of it to the file system.
func (n *Node) Grow(ctx context.Context) error { return n.point().Grow(ctx) }

// VolumeDir is the data_dir of a host that has a volume and names none. Two volumes on one machine never share it.
func VolumeDir(v cloud.Volume) string { return mount.DefaultDir(v) }
