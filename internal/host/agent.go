package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/release"
)

// AgentBuild is etcd-agent for one architecture.
type AgentBuild struct {
	Gzipped []byte
	// SHA256 and Size describe the unpacked program.
	SHA256 string
	Size   int64
}

// AgentSource has the builds of etcd-agent to install.
type AgentSource interface {
	// For returns the build for Linux on an architecture.
	For(arch string) (AgentBuild, error)
	// Replaces reports whether there is a build to install instead of the one with this SHA-256.
	Replaces(sha256 string) bool
}

// WithAgents lets the node install the agent, and tell whether the one that it has is outdated.
func (n *Node) WithAgents(source AgentSource) *Node {
	n.agents = source
	return n
}

// agentScript tells a script which agent it acts on. Each member on a machine has its own, of its own release.
func (n *Node) agentScript(names ...string) string {
	return fmt.Sprintf("suffix=%s roots=%s\n", scripts.Suffix(n.host.DataDir),
		shellescape.Quote(strings.Join(n.service.programRoots(), "\n"))) +
		scripts.Text(append([]string{"agent-prelude"}, names...)...)
}

const sumIfRunnable = `[ ! -x "$1" ] || sha256sum <"$1"`

// uploadAgent puts the build for the machine in place, unless it is there.
func (n *Node) uploadAgent(ctx context.Context) (record.Installation, error) {
	if n.host.IsLocal() {
		return record.Installation{}, errors.New("the agent needs systemd, which a local host does not use")
	}
	platform, root, err := n.prepare(ctx, "")
	if err != nil {
		return record.Installation{}, err
	}
	build, err := n.agents.For(platform.Arch)
	if err != nil {
		return record.Installation{}, err
	}
	program := path.Join(root, "agent-"+scripts.Suffix(n.host.DataDir), "etcd-agent")
	sum, err := n.run(ctx, sumIfRunnable, nil, program)
	if err == nil && !strings.HasPrefix(sum, build.SHA256) {
		err = n.do(ctx, script("upload"), bytes.NewReader(build.Gzipped), program, strconv.FormatInt(build.Size, 10))
	}
	return record.Installation{Program: program, ProgramSize: build.Size, ProgramSHA256: build.SHA256}, err
}

// InstallAgent installs, repairs or upgrades the agent's service, and returns once it runs. The member is not touched.
func (n *Node) InstallAgent(ctx context.Context, metricsAt string) error {
	installed, err := n.uploadAgent(ctx)
	if err != nil {
		return err
	}
	unit := n.agentUnit(installed.Program)
	installed.UnitSHA256, installed.MetricsAt = digest(unit), metricsAt
	stored, err := record.AgentInstallation.Encode(installed)
	if err != nil {
		return err
	}
	input, sizes := concatenated(unit, string(stored))
	return n.do(ctx, n.agentScript("agent-install"), input, sizes...)
}

// removeAgent takes its schedules along, and leaves the backups.
func (n *Node) removeAgent(ctx context.Context) error {
	if n.host.IsLocal() {
		return nil
	}
	return n.do(ctx, n.agentScript("agent-remove"), nil)
}

// schedule replaces the setup in one of the agent's folders. Without a setup, it removes the folder.
func (n *Node) schedule(ctx context.Context, folder string, setup []byte, metricsFile string) error {
	if n.host.IsLocal() && setup == nil {
		return nil
	}
	return n.do(ctx, n.agentScript("agent-schedule"), bytes.NewReader(setup),
		folder, strconv.Itoa(len(setup)), metricsFile)
}

// concatenated makes one input of several files, and gives the sizes by which a script parts them again.
func concatenated(files ...string) (input io.Reader, sizes []string) {
	for _, content := range files {
		sizes = append(sizes, strconv.Itoa(len(content)))
	}
	return strings.NewReader(strings.Join(files, "")), sizes
}

// agentInspectScript continues the inspection, for readAgent and its neighbours.
func (n *Node) agentInspectScript() string {
	if n.host.IsLocal() {
		return ""
	}
	return n.agentScript("agent-inspect")
}

// readAgent returns nil where there is no trace of an agent.
func (n *Node) readAgent(found sections) *cluster.AgentState {
	if !found.has("agent-unit") && !found.has("agent-installed") || n.readVolume(found).Unmounted {
		return nil
	}
	installed, err := record.AgentInstallation.Decode([]byte(found["agent-installed"]))
	if err != nil {
		return &cluster.AgentState{Outdated: true} // an agent that ran on timers left no such record
	}
	programs := strings.Split(found["agent-programs"], "\n")
	hasProgram := slices.Contains(programs, fmt.Sprintf("%s %d", installed.Program, installed.ProgramSize))
	// An agent that cannot serve its gauges says so in its unit's status, and goes on with the rest.
	isOn := found.has("agent-on") && strings.TrimSpace(found["agent-on"]) == ""
	otherProgram := n.agents != nil && n.agents.Replaces(installed.ProgramSHA256)
	return &cluster.AgentState{
		Broken:    !hasProgram || !isOn || digest(found["agent-unit"]) != installed.UnitSHA256,
		Outdated:  otherProgram || digest(n.agentUnit(installed.Program)) != installed.UnitSHA256,
		MetricsAt: installed.MetricsAt,
	}
}

// cannotRunAgent goes by the machine's architecture, which is looked up only where no agent is installed.
func (n *Node) cannotRunAgent(found sections) bool {
	if !found.has("architecture") || n.agents == nil {
		return false
	}
	platform, err := release.PlatformOf("Linux", strings.TrimSpace(found["architecture"]))
	if err == nil {
		_, err = n.agents.For(platform.Arch)
	}
	return err != nil
}
