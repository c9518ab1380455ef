package machine

import (
	"os/exec"
	"syscall"
)

// shellCommand gives the shell a process group of its own, out of reach of Ctrl-C.
func shellCommand(source string) *exec.Cmd {
	shell := exec.Command("cmd.exe") // Callers end it with killShell.
	shell.SysProcAttr = &syscall.SysProcAttr{
		CmdLine:       `cmd.exe /D /S /C "` + source + `"`,
		CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP,
	}
	return shell
}

// killShell ends the shell; its children end when their streams close.
func killShell(shell *exec.Cmd) { _ = shell.Process.Kill() }
