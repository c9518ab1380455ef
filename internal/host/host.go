// Package host owns a member on a machine: its folder, marker, certificates, programs, service and lock.
package host

import (
	"context"
	"io"
	"path"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/lock"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/release"
)

// DefaultRoot holds the folders of members whose host sets no data_dir, one for each client port.
const DefaultRoot = scripts.DefaultRoot

// Node is one member's folder on a machine that can be reached.
type Node struct {
	folder
	service service
	// agents is nil for a caller that installs no agent.
	agents AgentSource
}

// service is what differs between a systemd unit and a plain process.
type service interface {
	// user owns the data and keys. It is empty for the user who runs the scripts.
	user() string
	// programRoots are the folders that may hold releases, in order of preference.
	programRoots() []string
	install(ctx context.Context, program release.Binary, to string) error
	// inspectScript continues the folder's inspection, so that both take one round trip.
	inspectScript() string
	state(ctx context.Context, found sections) (serviceState, error)
	// definition is the text that keeps the service running as argv, or empty if there is none.
	definition(process cluster.ProcessConfig, argv []string) string
	start(ctx context.Context, definition string, argv, bootstrap []string) error
	stop(ctx context.Context, after afterStop) error
	drain(ctx context.Context) error
	kill(ctx context.Context) error
	log(ctx context.Context) (string, error)
}

type serviceState struct {
	machine          string
	running, enabled bool
	// commandLine is the running process's arguments, joined by spaces.
	commandLine string
	definition  string
	// overrides has a line for each setting by which a drop-in changes how etcd is configured.
	overrides string
}

// afterStop is what becomes of a service once it has stopped.
type afterStop string

const (
	keep    afterStop = "keep"
	disable afterStop = "disable"
	remove  afterStop = "remove"
)

// At returns the host's node on its machine.
func At(h cluster.Host, m machine.Machine) *Node {
	f := folder{host: h, machine: m}
	if h.IsLocal() {
		return &Node{folder: f, service: process{f}}
	}
	return &Node{folder: f, service: unit{f}}
}

// Lock takes the host's lock, or returns a *cluster.LockedError that names its holder.
func (n *Node) Lock(ctx context.Context, holder string) (cluster.Lock, error) {
	if n.host.IsLocal() {
		return lock.Here(n.host, holder)
	}
	return lock.Remote(ctx, n.machine, n.host, holder)
}

// folder runs scripts on a member's folder.
type folder struct {
	host    cluster.Host
	machine machine.Machine
}

func (f folder) path(elements ...string) string {
	return path.Join(append([]string{f.host.DataDir}, elements...)...)
}

func script(name string) string { return scripts.Text(name) }

func (f folder) command(text string, args ...string) machine.Command {
	return scripts.Command(f.host, text, args...)
}

// run runs a script. If the connection fails instead of the script, the error is transient.
func (f folder) run(ctx context.Context, text string, input io.Reader, args ...string) (string, error) {
	return scripts.Run(ctx, f.machine, f.host, text, input, args...)
}

// do is run for a script that has nothing to say.
func (f folder) do(ctx context.Context, text string, input io.Reader, args ...string) error {
	_, err := f.run(ctx, text, input, args...)
	return err
}
