package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/release"
)

const (
	// stopPatience covers the 8 s for which etcd waits on open watches.
	stopPatience = 30 * time.Second
	logTailBytes = 256 << 10
)

// process runs a member on this machine, detached from Terraform. It is found again by its command
// line, which cannot go stale as a process ID does, and which survives the loss of the folder.
type process struct{ folder }

func (process) user() string { return "" }

func (p process) programRoots() []string {
	return []string{filepath.Join(p.host.LocalDirectory, "bin")}
}

// install links where it can. Copying goes through cp, because a file that this process has open
// for writing cannot be executed while any child that it forks meanwhile still shares it.
func (p process) install(ctx context.Context, program release.Binary, to string) error {
	err := p.do(ctx, `mkdir -p "${2%/*}"
trap 'rm -f "$2.$$"' EXIT
ln "$1" "$2.$$" 2>/dev/null || cp "$1" "$2.$$"
[ "$2.$$" -ef "$2" ] || mv -f "$2.$$" "$2"`, nil, program.Path, to)
	return err
}

func (process) inspectScript() string { return `[ ! -e "$dir/enabled" ] || section enabled` }

func (p process) state(ctx context.Context, found sections) (serviceState, error) {
	pid, commandLine, err := findProcess(ctx, p.path("data"))
	return serviceState{machine: "local", running: pid != 0, enabled: found.has("enabled"), commandLine: commandLine}, err
}

func (process) definition(cluster.ProcessConfig, []string) string { return "" }

func (p process) start(ctx context.Context, _ string, argv, bootstrap []string) error {
	if err := p.stop(ctx, keep); err != nil {
		return err
	}
	if err := os.WriteFile(p.path("enabled"), nil, 0o644); err != nil {
		return err
	}
	_ = os.Rename(p.path("etcd.log"), p.path("etcd.log.1")) // there is none before the first start
	log, err := os.OpenFile(p.path("etcd.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	// It inherits no environment: Terraform's holds secrets, and a stray ETCD_ variable is fatal.
	command := &exec.Cmd{
		Path: argv[0], Args: argv, Env: bootstrap, Dir: "/", Stdout: log, Stderr: log, SysProcAttr: detached(),
	}
	if err := command.Start(); err != nil {
		return err
	}
	go func() { _ = command.Wait() }()
	return nil
}

func (p process) stop(ctx context.Context, after afterStop) error {
	if after != keep {
		if err := os.Remove(p.path("enabled")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	signalled, begun := 0, time.Now()
	return wait.Poll{Every: 50 * time.Millisecond, Patience: 2 * stopPatience}.Until(ctx, func() error {
		pid, _, err := findProcess(ctx, p.path("data"))
		if err != nil || pid == 0 {
			return err
		}
		if force := time.Since(begun) > stopPatience; pid != signalled || force {
			if err := terminate(pid, force); err != nil {
				return fmt.Errorf("cannot signal process %d: %w", pid, err)
			}
			signalled = pid
		}
		return wait.NotYet(fmt.Errorf("process %d does not end, even when killed", pid))
	})
}

func (p process) drain(ctx context.Context) error { return p.signal(ctx, false) }

func (p process) kill(ctx context.Context) error { return p.signal(ctx, true) }

func (p process) signal(ctx context.Context, force bool) error {
	pid, _, err := findProcess(ctx, p.path("data"))
	if err != nil || pid == 0 {
		return err
	}
	return terminate(pid, force)
}

func (p process) log(context.Context) (string, error) {
	log, err := os.Open(p.path("etcd.log"))
	if err != nil {
		return "", err
	}
	defer func() { _ = log.Close() }()
	_, _ = log.Seek(-logTailBytes, io.SeekEnd) // fails, and stays at the start, if the log is shorter
	tail, err := io.ReadAll(log)
	return string(tail), err
}
