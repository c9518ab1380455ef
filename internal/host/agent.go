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
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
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
		Broken: !hasProgram || !found.has("agent-on") || digest(found["agent-units"]) != setup.UnitsSHA256,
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
	if p.host.IsLocal() {
		return errNoAgent
	}
	setup := record.Setup{
		Schedule: *backup, Since: time.Now().UTC().Truncate(time.Second),
		MetricsFile: path.Join(cmp.Or(backup.MetricsDir, p.path(record.Folder)), p.agentName()+".prom"),
	}
	var err error
	if setup.Program, setup.ProgramSize, err = p.installAgentAs(ctx, p.agentName()); err != nil {
		return err
	}
	timer, scheduled, safety := p.agentTimer(*backup), p.agentService(setup, "scheduled"), p.agentService(setup, "safety")
	setup.UnitsSHA256 = digest(scheduled + safety + timer)
	files := []string{timer, scheduled, safety, string(record.Encode(setup))}
	var args []string
	for _, content := range files {
		args = append(args, strconv.Itoa(len(content)))
	}
	_, err = p.run(ctx, p.agentScript("stop", "start"), strings.NewReader(strings.Join(files, "")), append(args, setup.MetricsFile)...)
	return err
}

const sumIfRunnable = `[ ! -x "$1" ] || sha256sum <"$1"`

// installAgentAs uploads the build for the machine under a name, unless it is there.
func (p *Place) installAgentAs(ctx context.Context, name string) (installed string, size int64, err error) {
	output, err := p.run(ctx, script("closed")+script("prepare"), nil, append([]string{""}, p.service.programRoots()...)...)
	if err != nil {
		return "", 0, err
	}
	lines := strings.SplitN(strings.TrimSuffix(output, "\n"), "\n", 3)
	if len(lines) != 3 {
		return "", 0, fmt.Errorf("unexpected output from uname: %q", output)
	}
	platform, err := release.PlatformOf(lines[0], lines[1])
	if err != nil {
		return "", 0, err
	}
	program, err := embedded.For(platform.Arch)
	if err != nil {
		return "", 0, err
	}
	installed = path.Join(lines[2], name)
	sum, err := p.run(ctx, sumIfRunnable, nil, installed)
	if err == nil && !strings.HasPrefix(sum, program.SHA256) {
		_, err = p.run(ctx, script("upload"), bytes.NewReader(program.Gzipped), installed, program.SHA256)
	}
	return installed, program.Size, err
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
	output, err := p.run(ctx, p.agentScript("snapshot"), nil)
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
