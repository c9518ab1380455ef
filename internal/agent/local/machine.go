package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	systemd "github.com/coreos/go-systemd/v22/unit"

	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/unitfile"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// unitFolder matches where a member's or an agent's unit names the member's folder.
var unitFolder = regexp.MustCompile(`(?m)^(?:RequiresMountsFor=|ExecStart=.* job service )"(.*)"$`)

// Dirs lists the folders of the members that are set up on this machine, of whichever cluster.
func Dirs() []string {
	var dirs []string
	for _, pattern := range []string{"etcd-member-*.service", "etcd-agent-*.service"} {
		units, _ := filepath.Glob("/etc/systemd/system/" + pattern) // the pattern is well formed
		for _, unit := range units {
			text, _ := os.ReadFile(unit) // an apply may just have removed it
			match := unitFolder.FindSubmatch(text)
			if match == nil || !bytes.HasPrefix(text, []byte(scripts.UnitHeading)) {
				continue
			}
			// The unit of a backup timer names its destination in the same way, but is not called after that.
			if dir := unitfile.UnescapePath(string(match[1])); strings.HasSuffix(unit, "-"+scripts.Suffix(dir)+".service") {
				dirs = append(dirs, dir)
			}
		}
	}
	return lists.Union(dirs)
}

// Systemctl runs that command, and returns its output. A failure has its message.
func Systemctl(ctx context.Context, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, "systemctl", args...).Output()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return strings.TrimSpace(string(output)), err
}

// Unit is the name of the member's service.
func (m *Member) Unit() string { return scripts.MemberUnit(m.Dir) + ".service" }

// Running reports whether the member has a process. In doubt it says yes, which only ever makes the agent more careful.
func (m *Member) Running(ctx context.Context) bool {
	said, _ := Systemctl(ctx, "show", "--property", "MainPID", m.Unit())
	return said != "MainPID=0"
}

// Enabled reports a member that starts at boot. One that does not was stopped on purpose.
func (m *Member) Enabled() bool {
	_, err := os.Lstat("/etc/systemd/system/multi-user.target.wants/" + m.Unit())
	return err == nil
}

// Shutdown is what systemd is doing to the machine.
type Shutdown int

// The kinds.
const (
	NoShutdown Shutdown = iota
	Rebooting
	PoweringOff
)

var (
	rebootJob   = regexp.MustCompile(`\s(reboot|kexec|soft-reboot)\.target\s+start`)
	powerOffJob = regexp.MustCompile(`\s(poweroff|halt|exit)\.target\s+start`)
)

// PresentShutdown asks systemd for the jobs that it has queued.
func PresentShutdown(ctx context.Context) Shutdown {
	switch jobs, _ := Systemctl(ctx, "list-jobs", "--no-legend", "--full"); {
	case rebootJob.MatchString(jobs):
		return Rebooting
	case powerOffJob.MatchString(jobs):
		return PoweringOff
	}
	return NoShutdown
}

// BootID differs after each boot.
func BootID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id)), err
}

// rebootRequiredFlag is where the agent notes what needs-restarting has said.
const rebootRequiredFlag = scripts.RuntimeDir + "/reboot-required"

// RebootPending reports that the operating system asks for a reboot: Debian's, SUSE's or Red Hat's.
func RebootPending() bool {
	return slices.ContainsFunc([]string{"/run/reboot-required", "/run/reboot-needed", rebootRequiredFlag}, Exists)
}

// AskWhetherToReboot is for Red Hat's family, which has a program to ask in the place of a file. It takes a second.
func AskWhetherToReboot(ctx context.Context) error {
	if RebootPending() {
		return nil
	}
	ask := exec.CommandContext(ctx, "needs-restarting", "-r")
	ask.Env = append(os.Environ(), "LC_ALL=C")
	// It also exits with 1 when it fails, so its words count.
	if said, _ := ask.Output(); !bytes.Contains(said, []byte("Reboot is required")) {
		return nil
	}
	return Touch(rebootRequiredFlag)
}

// MountsFor has systemd mount the file systems that are declared at or above a folder.
// Files meant for a network mount must not land on the disk beneath it.
func MountsFor(ctx context.Context, folder string) error {
	args := []string{"show", "--property", "Id,LoadState,ActiveState", "--"}
	for dir := filepath.Clean(folder); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		args = append(args, systemd.UnitNamePathEscape(dir)+".mount")
	}
	said, err := Systemctl(ctx, args...)
	if err != nil {
		return fmt.Errorf("cannot tell whether the file system of %s is mounted: %w", folder, err)
	}
	for unit := range strings.SplitSeq(said, "\n\n") {
		if properties := strings.Fields(unit); slices.Contains(properties, "LoadState=loaded") &&
			!slices.Contains(properties, "ActiveState=active") {
			_, rest, _ := strings.Cut(unit, "Id=")
			name, _, _ := strings.Cut(rest, "\n")
			if _, err := Systemctl(ctx, "start", "--", name); err != nil {
				return fmt.Errorf("%s belongs on %s, which cannot be mounted: %w", folder, name, err)
			}
		}
	}
	return nil
}
