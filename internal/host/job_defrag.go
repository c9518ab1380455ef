package host

import (
	"context"
	"errors"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/unitfile"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

func (n *Node) defragJob() job {
	return job{
		Node: n, name: "etcd-defrag-" + scripts.Suffix(n.host.DataDir),
		folder: record.DefragFolder, services: []string{""},
	}
}

// readDefrag returns nil where no timer is set up.
func (n *Node) readDefrag(inspection sections) *cluster.DefragState {
	found := n.defragJob().findIn(inspection)
	if !found.present {
		return nil
	}
	setup, err := record.DefragSchedule.Decode(found.setup)
	if err != nil {
		return &cluster.DefragState{Broken: true}
	}
	status, _ := record.DefragStatus.Decode(found.status) // there is none until there is something to report
	return &cluster.DefragState{
		Schedule: setup.Schedule, DefragStatus: status,
		Broken:   found.broken(setup.Installation),
		Outdated: n.outdated(setup.Installation, n.defragUnits(setup.Program, setup.Schedule)),
	}
}

// ScheduleDefrag sets the agent up to defragment the member. Nil removes that.
func (n *Node) ScheduleDefrag(ctx context.Context, schedule *cluster.Defrag) error {
	if schedule == nil {
		return n.defragJob().remove(ctx)
	}
	if n.host.IsLocal() {
		return errors.New("scheduled defragmentation needs systemd, which a local host does not use")
	}
	installed, err := n.defragJob().upload(ctx)
	if err != nil {
		return err
	}
	units := n.defragUnits(installed.Program, *schedule)
	installed.UnitsSHA256 = units.sum()
	stored, err := record.DefragSchedule.Encode(record.DefragSetup{Schedule: *schedule, Installation: installed})
	if err != nil {
		return err
	}
	return n.defragJob().start(ctx, units, stored, "")
}

// CheckDefragRoom fails unless the disk can hold a second database of this size.
func (n *Node) CheckDefragRoom(ctx context.Context, size int64) error {
	return n.do(ctx, restoreScript(`work=$dir/data; need_room "$1"`), nil, kibibytes(size+logRoom))
}

// defragUnits wait a tick at first too, which lets the apply that set them up finish, or the member start after a boot.
func (f folder) defragUnits(program string, schedule cluster.Defrag) jobUnits {
	tick := record.Tick(schedule.Every)
	return jobUnits{
		services: []string{f.defragService(program)},
		timer:    unitfile.Timer("Scheduled etcd defragmentation", unitfile.Milliseconds(tick), tick),
	}
}

func (f folder) defragService(program string) string {
	service := []string{
		"Type=oneshot",
		// The folder of the lock does not outlive a reboot. This runs outside the sandbox.
		"ExecStartPre=+/bin/mkdir -p -m 755 " + scripts.RuntimeDir,
		"ExecStart=" + unitfile.QuoteArgument(program) + " defrag " + unitfile.QuoteArgument(f.host.DataDir),
		// The member's key belongs to another user.
		"CapabilityBoundingSet=CAP_DAC_OVERRIDE",
		"ProtectHome=read-only",
		"ReadWritePaths=-" + scripts.RuntimeDir,
		"ReadWritePaths=" + unitfile.QuotePath(f.path(record.DefragFolder)),
	}
	return unitfile.Render(
		unitfile.Section("Unit", "Description=etcd defragmentation", "After=network-online.target",
			"StartLimitIntervalSec=0"),
		unitfile.Section("Service", append(service, unitfile.Sandbox...)...))
}
