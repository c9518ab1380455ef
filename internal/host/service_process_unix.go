//go:build unix

package host

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func terminate(pid int, force bool) error {
	signal := syscall.SIGTERM
	if force {
		signal = syscall.SIGKILL
	}
	if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return err
	}
	_ = syscall.Kill(pid, syscall.SIGCONT) // a frozen process handles no signal
	return nil
}

// binding keeps two inspections from taking each other's trial for a listener, as macOS would.
var binding sync.Mutex

// bindFails binds without listening, which on Linux stands in nobody's way even for a moment.
func bindFails(at netip.AddrPort) bool {
	binding.Lock()
	defer binding.Unlock()
	family, address := syscall.AF_INET6,
		syscall.Sockaddr(&syscall.SockaddrInet6{Port: int(at.Port()), Addr: at.Addr().As16()})
	if at.Addr().Is4() {
		family, address = syscall.AF_INET, &syscall.SockaddrInet4{Port: int(at.Port()), Addr: at.Addr().As4()}
	}
	syscall.ForkLock.RLock() // no child may inherit the socket
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(socket) }()
	_ = syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	return errors.Is(syscall.Bind(socket, address), syscall.EADDRINUSE)
}

// lastSeen maps a data folder to the process that last ran on it, which saves listing them all.
var lastSeen sync.Map

func runsOn(commandLine, data string) bool {
	// CheckProcess runs with the same arguments: first as a shell, whose script has several lines,
	// and then as etcd --version.
	isCheck := strings.Contains(commandLine, "\n") || strings.HasSuffix(commandLine, " --version")
	return strings.Contains(commandLine, "/etcd --") && strings.Contains(commandLine, " --data-dir="+data+" --") && !isCheck
}

// readCommandLine gives nothing for a process that has ended, or where there is no /proc.
func readCommandLine(pid int) string {
	cmdline, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return joinArgv(string(cmdline))
}

// findProcess returns the etcd that runs on a data folder, or zero.
func findProcess(ctx context.Context, data string) (pid int, commandLine string, err error) {
	if last, seen := lastSeen.Load(data); seen {
		pid, _ := last.(int)
		if commandLine := readCommandLine(pid); runsOn(commandLine, data) {
			return pid, commandLine, nil
		}
	}
	list := listWithPS
	if runtime.GOOS == "linux" {
		list = listWithProc
	}
	processes, err := list(ctx)
	for pid, commandLine := range processes {
		if runsOn(commandLine, data) {
			lastSeen.Store(data, pid)
			return pid, commandLine, nil
		}
	}
	return 0, "", err
}

func listWithProc(context.Context) (map[int]string, error) {
	entries, err := os.ReadDir("/proc")
	processes := map[int]string{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			processes[pid] = readCommandLine(pid)
		}
	}
	return processes, err
}

func listWithPS(ctx context.Context) (map[int]string, error) {
	output, err := exec.CommandContext(ctx, "ps", "-axww", "-o", "pid=", "-o", "command=").Output()
	processes := map[int]string{}
	for line := range strings.Lines(string(output)) {
		number, commandLine, _ := strings.Cut(strings.TrimSpace(line), " ")
		if pid, err := strconv.Atoi(number); err == nil {
			processes[pid] = strings.TrimSpace(commandLine)
		}
	}
	return processes, err
}
