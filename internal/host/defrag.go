package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/embedded"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// defragName names the units that defragment, and their own copy of the agent, which outlives the end of backups.
func (f folder) defragName() string {
	return "etcd-defrag-" + scripts.Suffix(f.host.DataDir)
}

func (p *Place) defragScript(names ...string) string {
	text := "defrag=" + p.defragName() + "\ndefrag_roots='" + strings.Join(p.service.programRoots(), " ") + "'\n"
	for _, name := range names {
		text += script("defrag-" + name)
	}
	return text
}

// defragInspectScript continues the inspection, for readDefrag.
func (p *Place) defragInspectScript() string {
	if p.host.IsLocal() {
		return ""
	}
	return p.defragScript("inspect")
}

// readDefrag returns nil where no timer is set up.
func (p *Place) readDefrag(found sections) *cluster.DefragState {
	if !found.has("defrag-units") || p.readVolume(found).Unmounted {
		return nil
	}
	setup, err := record.Decode[record.DefragSetup]([]byte(found["defrag-setup"]))
	if err != nil {
		return &cluster.DefragState{Broken: true}
	}
	hasProgram := slices.Contains(strings.Split(found["defrag-programs"], "\n"), fmt.Sprintf("%s %d", setup.Program, setup.ProgramSize))
	status, _ := record.Decode[cluster.DefragStatus]([]byte(found["defrag-status"])) // there is none until there is something to report
	return &cluster.DefragState{
		Schedule: setup.Schedule, DefragStatus: status,
		Broken:   !hasProgram || !found.has("defrag-on") || digest(found["defrag-units"]) != setup.UnitsSHA256,
		Outdated: embedded.Replaces(setup.ProgramSHA256) || digest(p.defragService(setup.Program)+defragTimer(setup.Schedule)) != setup.UnitsSHA256,
	}
}

// ScheduleDefrag sets the agent up to defragment the member. Nil removes that.
func (p *Place) ScheduleDefrag(ctx context.Context, schedule *cluster.Defrag) error {
	if schedule == nil {
		return p.removeDefrag(ctx)
	}
	if p.host.IsLocal() {
		return errors.New("scheduled defragmentation needs systemd, which a local host does not use")
	}
	installed, program, err := p.installAgentAs(ctx, p.defragName())
	if err != nil {
		return err
	}
	setup := record.DefragSetup{Schedule: *schedule, Program: installed, ProgramSize: program.Size, ProgramSHA256: program.SHA256}
	timer, service := defragTimer(*schedule), p.defragService(setup.Program)
	setup.UnitsSHA256 = digest(service + timer)
	stored := string(record.Encode(setup))
	_, err = p.run(ctx, p.defragScript("stop", "start"), strings.NewReader(timer+service+stored), strconv.Itoa(len(timer)), strconv.Itoa(len(service)), strconv.Itoa(len(stored)))
	return err
}

func (p *Place) removeDefrag(ctx context.Context) error {
	if p.host.IsLocal() {
		return nil
	}
	_, err := p.run(ctx, p.defragScript("stop", "remove"), nil)
	return err
}

// CheckDefragRoom fails unless the disk can hold a second database of this size.
func (p *Place) CheckDefragRoom(ctx context.Context, size int64) error {
	_, err := p.run(ctx, restoreScript(`work=$dir/data; need_room "$1"`), nil, kibibytes(size+logRoom))
	return err
}

func (f folder) defragService(program string) string {
	argument := func(word string) string { return `"` + argumentEscaper.Replace(word) + `"` }
	service := []string{
		"Type=oneshot",
		// The folder of the lock does not outlive a reboot. This runs outside the sandbox.
		"ExecStartPre=+/bin/mkdir -p -m 755 " + scripts.RuntimeDir,
		"ExecStart=" + argument(program) + " defrag " + argument(f.host.DataDir),
		// The member's key belongs to another user.
		"CapabilityBoundingSet=CAP_DAC_OVERRIDE",
		"ProtectHome=read-only",
		"ReadWritePaths=-" + scripts.RuntimeDir,
		`ReadWritePaths="` + pathEscaper.Replace(f.path(record.DefragFolder)) + `"`,
	}
	return agentUnit(
		unitSection("Unit", "Description=etcd defragmentation", "After=network-online.target", "StartLimitIntervalSec=0"),
		unitSection("Service", append(service, sandbox...)...))
}

// defragTimer waits a tick at first too, which lets the apply that set it up finish, or the member start after a boot.
func defragTimer(schedule cluster.Defrag) string {
	tick := record.Tick(schedule.Every).Milliseconds()
	return agentUnit(
		unitSection("Unit", "Description=Scheduled etcd defragmentation"),
		unitSection("Timer", fmt.Sprintf("OnActiveSec=%dms", tick), fmt.Sprintf("OnUnitInactiveSec=%dms", tick), fmt.Sprintf("AccuracySec=%dms", tick/10)),
		unitSection("Install", "WantedBy=timers.target"))
}
