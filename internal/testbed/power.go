package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// boot is one run of a host, from power on to power off.
type boot struct {
	supervisor *os.Process
	exited     chan struct{}
}

// init returns the ID of the host's systemd, which is the supervisor's child that has its own process namespace.
func (b *boot) init() (int, error) {
	children, err := os.ReadFile(fmt.Sprintf("/proc/%[1]d/task/%[1]d/children", b.supervisor.Pid))
	if err != nil {
		return 0, err
	}
	for child := range strings.FieldsSeq(string(children)) {
		if name, _ := os.ReadFile("/proc/" + child + "/comm"); string(name) == "systemd\n" {
			return strconv.Atoi(child)
		}
	}
	return 0, errors.New("systemd is not running")
}

func (b *boot) over() bool {
	select {
	case <-b.exited:
		return true
	default:
		return false
	}
}

// Boot starts a host that is off, and waits for its sshd.
func (h *Host) Boot(t testing.TB) {
	t.Helper()
	must(t, h.powerOn())
}

// PowerOff pulls the plug: nothing shuts down, and peers get silence. The disks stay.
func (h *Host) PowerOff(t testing.TB) {
	t.Helper()
	must(t, h.SwitchOff())
}

// SwitchOn is Boot for callers outside a test's goroutine.
func (h *Host) SwitchOn() error { return h.powerOn() }

// SwitchOff is PowerOff for callers outside a test's goroutine.
func (h *Host) SwitchOff() error {
	h.power.Lock()
	defer h.power.Unlock()
	return h.cutPower()
}

// Reboot pulls the plug and boots again.
func (h *Host) Reboot(t testing.TB) {
	t.Helper()
	h.PowerOff(t)
	h.Boot(t)
}

func (h *Host) powerOn() error {
	h.power.Lock()
	defer h.power.Unlock()
	if h.terminated {
		return fmt.Errorf("host %s was terminated", h.Address)
	}
	if b := h.running.Load(); b != nil && !b.over() {
		return fmt.Errorf("host %s is already running", h.Address)
	}
	if err := h.setCable("up"); err != nil {
		return err
	}
	b, err := h.spawn()
	if err != nil {
		return err
	}
	h.running.Store(b)
	err = poll(func() error {
		if b.over() {
			return nil
		}
		// These two are what a login needs. Units that a test installed may take longer, or never start.
		_, err := h.Exec("test -S /run/systemd/private && systemctl start ssh systemd-user-sessions")
		return err
	})
	if err == nil && b.over() {
		err = errors.New("systemd-nspawn exited")
	}
	if err != nil {
		console, _ := os.ReadFile(h.path("console"))
		return fmt.Errorf("host %s did not boot: %w\n%s", h.Address, err, console)
	}
	// A lookup that began while the host was off could still fail the test's first connection.
	_, err = run(fmt.Sprintf("neighbour flush to %s\nneighbour flush to %s\n", h.Address, h.IPv6), "ip", "-batch", "-")
	return err
}

func (h *Host) spawn() (*boot, error) {
	script := ""
	for _, dir := range hostCgroups(h.id) {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, err
		}
		script += "echo $$ >" + filepath.Join(dir, "cgroup.procs") + "\n"
	}
	args := []string{
		"-ec", script + `exec "$@"`, "sh",
		"systemd-nspawn", "--quiet", "--boot", "--directory=" + h.path("root"), "--machine=" + h.id,
		"--register=no", "--keep-unit", "--resolv-conf=off", "--timezone=off", "--link-journal=no", "--console=passive",
		"--network-namespace-path=/run/netns/" + h.id,
	}
	for mountPoint, disk := range h.disks {
		args = append(args, "--bind="+disk.Dir+":"+mountPoint)
	}
	console, err := os.Create(h.path("console"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = console.Close() }()
	cmd := exec.Command("sh", args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.Stdout, cmd.Stderr = console, console
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	b := &boot{supervisor: cmd.Process, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Pulling the plug makes it fail.
		close(b.exited)
		// With this status, systemd-nspawn asks to be started again for a host that has rebooted itself.
		const rebooted = 133
		if cmd.ProcessState.ExitCode() == rebooted && h.running.Load() == b {
			_ = h.powerOn() // a test that waits for the host reports that it is not back
		}
	}()
	return b, nil
}

func (h *Host) cutPower() error {
	b := h.running.Swap(nil)
	if b == nil {
		return nil
	}
	// The cable goes first, so that peers get silence rather than a TCP reset.
	err := h.setCable("down")
	victim := b.supervisor
	if pid, err := b.init(); err == nil {
		if process, err := os.FindProcess(pid); err == nil {
			victim = process
		}
	}
	// The kernel ends the other processes only after systemd, and they must not see it die and write that down.
	freezeHost(h.id, true)
	_ = victim.Kill() // The host may have shut itself down.
	<-b.exited
	freezeHost(h.id, false)
	for _, dir := range hostCgroups(h.id) {
		removeCgroup(dir)
	}
	return err
}
