package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/embedded"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/release"
)

var errNoAgent = errors.New("scheduled backups need systemd, which a local host does not use")

// agentName names the agent's program and units. Each member on a machine has its own.
func (f folder) agentName() string {
	return strings.Replace(unit{f}.name(), "etcd-member", "etcd-agent", 1)
}

func (p *Place) agentScript(names ...string) string {
	text := "agent=" + p.agentName() + "\nagent_roots='" + strings.Join(p.service.programRoots(), " ") + "'\n"
	for _, name := range names {
		text += script("agent-" + name)
	}
	return text
}

// agentInspectScript continues the inspection, for readAgent.
func (p *Place) agentInspectScript() string {
	if p.host.IsLocal() {
		return ""
	}
	return p.agentScript("inspect")
}

// readAgent returns nil where no agent is set up.
func (p *Place) readAgent(found sections) *cluster.BackupState {
	if !found.has("agent-units") || p.readVolume(found).Unmounted {
		return nil
	}
	setup, err := record.Decode[record.Setup]([]byte(found["agent-setup"]))
	if err != nil {
		return &cluster.BackupState{Broken: true}
	}
	hasProgram := slices.Contains(strings.Split(found["agent-programs"], "\n"), fmt.Sprintf("%s %d", setup.Program, setup.ProgramSize))
	status, _ := record.Decode[record.Status]([]byte(found["agent-status"])) // there is none before the first run
	state := &cluster.BackupState{
		Schedule: setup.Schedule, Since: setup.Since, LastSuccess: status.LastSuccess,
		Broken:   !hasProgram || !found.has("agent-on") || digest(found["agent-units"]) != setup.UnitsSHA256,
		Outdated: embedded.Replaces(setup.ProgramSHA256) || digest(strings.Join(p.agentUnits(setup), "")) != setup.UnitsSHA256,
		Moved:    p.host.Volume.Exists() && strings.TrimSpace(found["agent-units"]) == "",
	}
	if status.Failure != "" {
		state.Failure, state.FailedAt = status.Failure, status.FailedAt
	}
	return state
}

// Schedule sets the agent up to take backups. Nil removes it, and leaves the backups.
func (p *Place) Schedule(ctx context.Context, backup *cluster.Backup) error {
	if backup == nil {
		return p.removeAgent(ctx)
	}
	setup, err := p.installAgent(ctx, *backup)
	if err != nil {
		return err
	}
	units := p.agentUnits(setup)
	setup.UnitsSHA256 = digest(strings.Join(units, ""))
	scheduled, safety, timer := units[0], units[1], units[2]
	files := []string{timer, scheduled, safety, string(record.Encode(setup))}
	var args []string
	for _, content := range files {
		args = append(args, strconv.Itoa(len(content)))
	}
	_, err = p.run(ctx, p.agentScript("stop", "start"), strings.NewReader(strings.Join(files, "")), append(args, setup.MetricsFile)...)
	return err
}

// agentUnits are in the order in which an inspection prints them.
func (p *Place) agentUnits(setup record.Setup) []string {
	return []string{p.agentService(setup, "scheduled"), p.agentService(setup, "safety"), p.agentTimer(setup.Schedule)}
}

// installAgent puts the program in place, and describes a set-up with it.
func (p *Place) installAgent(ctx context.Context, backup cluster.Backup) (record.Setup, error) {
	if p.host.IsLocal() {
		return record.Setup{}, errNoAgent
	}
	installed, program, err := p.installAgentAs(ctx, p.agentName())
	if err != nil {
		return record.Setup{}, fmt.Errorf("installing etcd-agent, which every host needs unless the backup block has enabled = false: %w", err)
	}
	return record.Setup{
		Schedule: backup, Since: time.Now().UTC().Truncate(time.Second),
		MetricsFile: path.Join(cmp.Or(backup.MetricsDir, p.path(record.Folder)), p.agentName()+".prom"),
		Program:     installed, ProgramSize: program.Size, ProgramSHA256: program.SHA256,
	}, nil
}

// CheckBackup fails unless the agent could store a backup, with the user, sandbox and credentials that it would have on this schedule.
func (p *Place) CheckBackup(ctx context.Context, backup cluster.Backup) error {
	setup, err := p.installAgent(ctx, backup)
	if err != nil {
		return err
	}
	unit, stored := p.agentService(setup, "check"), string(record.Encode(setup))
	_, err = readOutcome(p.run(ctx, p.agentScript("check"), strings.NewReader(unit+stored), strconv.Itoa(len(unit)), strconv.Itoa(len(stored))))
	return err
}

const sumIfRunnable = `[ ! -x "$1" ] || sha256sum <"$1"`

// installAgentAs uploads the build for the machine under a name, unless it is there.
func (p *Place) installAgentAs(ctx context.Context, name string) (installed string, program embedded.Program, err error) {
	output, err := p.run(ctx, script("closed")+script("prepare"), nil, append([]string{""}, p.service.programRoots()...)...)
	if err != nil {
		return "", program, err
	}
	lines := strings.SplitN(strings.TrimSuffix(output, "\n"), "\n", 3)
	if len(lines) != 3 {
		return "", program, fmt.Errorf("unexpected output from uname: %q", output)
	}
	platform, err := release.PlatformOf(lines[0], lines[1])
	if err != nil {
		return "", program, err
	}
	program, err = embedded.For(platform.Arch)
	if err != nil {
		return "", program, err
	}
	installed = path.Join(lines[2], name)
	sum, err := p.run(ctx, sumIfRunnable, nil, installed)
	if err == nil && !strings.HasPrefix(sum, program.SHA256) {
		_, err = p.run(ctx, script("upload"), bytes.NewReader(program.Gzipped), installed, program.SHA256)
	}
	return installed, program, err
}

func (p *Place) removeAgent(ctx context.Context) error {
	if p.host.IsLocal() {
		return nil
	}
	_, err := p.run(ctx, p.agentScript("stop", "remove"), nil)
	return err
}

// SnapshotToBackup has the agent save one safety snapshot at its destination, and returns where.
func (p *Place) SnapshotToBackup(ctx context.Context) (string, error) {
	if p.host.IsLocal() {
		return "", errNoAgent
	}
	return readOutcome(p.run(ctx, p.agentScript("snapshot"), nil))
}

func readOutcome(output string, err error) (url string, _ error) {
	if err != nil {
		return "", err
	}
	outcome, err := record.Decode[record.Outcome]([]byte(output))
	if err != nil {
		return "", fmt.Errorf("reading the agent's result: %w", err)
	}
	if outcome.Failure != "" {
		return "", errors.New(outcome.Failure)
	}
	return outcome.URL, nil
}
