//go:build !windows

package machine

import (
	"os/exec"
	"syscall"
)

// shellCommand gives the shell a session of its own: Ctrl-C must reach only
// Terraform, which then needs its locks and tunnels to stop in good order.
func shellCommand(source string) *exec.Cmd {
	shell := exec.Command("/bin/sh", "-c", source) // Running scripts is the job; callers end them by closing their streams.
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return shell
}

// killShell ends a shellCommand that has not been waited for, with its children.
func killShell(shell *exec.Cmd) { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
