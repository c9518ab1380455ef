// Package mount owns a member's volume on a machine: finding, formatting, mounting and growing it,
// and reviving what it holds.
package mount

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
)

// devicePatience is how long a disk may take to appear, or to show a new size.
const devicePatience = 2 * time.Minute

// Point is a host's volume and data_dir on a machine.
type Point struct {
	Host    cluster.Host
	Machine machine.Machine
}

func (p Point) run(ctx context.Context, text string, input io.Reader, args ...string) (string, error) {
	if !p.Host.Volume.Exists() || p.Host.IsLocal() {
		return "", errors.New("the host has no volume")
	}
	return scripts.Run(ctx, p.Machine, p.Host, text, input, args...)
}

// pending is a failure that waiting may mend.
type pending struct{ error }

// await repeats a try while it is pending. If the context ends, the error still says what was awaited.
func await(ctx context.Context, try func() error) error {
	poll := wait.Poll{
		Every: 100 * time.Millisecond, Growth: 2, Longest: 2 * time.Second, Patience: devicePatience,
		Interrupted: func(awaited error) error { return fmt.Errorf("%w: %w", awaited, context.Cause(ctx)) },
	}
	var awaited error
	return poll.Until(ctx, func() error {
		err := try()
		if err != nil && awaited != nil && ctx.Err() != nil {
			return poll.Interrupted(awaited)
		}
		if waiting, mendable := errors.AsType[pending](err); mendable {
			awaited = waiting.error
			return wait.NotYet(awaited)
		}
		return err
	})
}

// Mount waits for the disk, formats it if it is blank, and mounts it, now and at every boot.
func (p Point) Mount(ctx context.Context, attachedAs string) error {
	return p.mount(ctx,
		fmt.Sprintf("blank_is_noise=%t\n", p.Host.Volume.BlankIsNoise)+scripts.Text("volume-format"), attachedAs)
}

// ErrBlank is returned for a disk without a file system, by a caller that may not format it.
var ErrBlank = errors.New("the volume holds no file system")

// MountExisting is Mount, but never formats.
func (p Point) MountExisting(ctx context.Context, attachedAs string) error {
	return p.mount(ctx, "prepare_disk() { :; }\n", attachedAs)
}

// CheckDir refuses a data_dir from which the programs on a volume could not run.
func CheckDir(dir string) error {
	if strings.ContainsAny(dir, `"'\$`) {
		return fmt.Errorf("%s holds a quote, a backslash or a dollar sign, "+
			"so systemd could not run etcd from a volume there. Choose another data_dir", dir)
	}
	return nil
}

func (p Point) mount(ctx context.Context, prepare, attachedAs string) error {
	if err := CheckDir(p.Host.DataDir); err != nil {
		return err
	}
	text := scripts.Text("volume-find", "volume-mount") + prepare + "lock_volumes\nread_pin\n" +
		scripts.Text("volume-install")
	script, unit := p.bootScript(), p.bootUnit()
	return await(ctx, func() error {
		output, err := p.run(ctx, text, strings.NewReader(script+unit), attachedAs, strconv.Itoa(len(script)),
			strconv.Itoa(len(unit)))
		switch word, reason, _ := strings.Cut(strings.TrimSpace(output), " "); {
		case err != nil || word == "mounted":
			return err
		case word == "absent":
			return pending{fmt.Errorf("the volume %s does not show on the machine: %s", p.Host.Volume.Name(), reason)}
		case word == "blank":
			return ErrBlank
		}
		return fmt.Errorf("unexpected output while mounting: %q", output)
	})
}

// Unmount stops the member and its agents, and leaves nothing on the machine that would mount the volume or start them.
func (p Point) Unmount(ctx context.Context) error {
	_, err := p.run(ctx, scripts.Text("volume-find", "volume-unmount"), nil)
	return err
}

// DefaultDir is where a volume is mounted unless the user says otherwise.
func DefaultDir(v cloud.Volume) string {
	parent, name := path.Split(path.Clean(v.Name()))
	if parent != "" && parent != "/dev/" {
		// Two volume groups may each have a volume of this name.
		name = fmt.Sprintf("%s-%.4x", name, sha256.Sum256([]byte(parent)))
	}
	return path.Join(scripts.DefaultRoot, name)
}
