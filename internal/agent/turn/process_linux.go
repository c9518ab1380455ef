package turn

import (
	"os/exec"
	"syscall"
)

// endWithChildren makes an interrupt reach all that a shell has started.
func endWithChildren(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
}
