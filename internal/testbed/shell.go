package testbed

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Run runs a script with `sh -e` as root, without SSH, and returns its standard output
// less the final line endings. The args become $1, $2 and so on.
func (h *Host) Run(t testing.TB, script string, args ...string) string {
	t.Helper()
	out, err := h.Exec(script, args...)
	must(t, err)
	return out
}

// Exec is Run for scripts that may fail. The error quotes their standard error.
func (h *Host) Exec(script string, args ...string) (string, error) {
	return h.exec("", script, args...)
}

// WriteFile writes a file owned by root, and the folders that lead to it.
func (h *Host) WriteFile(t testing.TB, path, content string, mode fs.FileMode) {
	t.Helper()
	_, err := h.exec(content, `mkdir -p "$(dirname "$1")"; cat >"$1"; chmod "$2" "$1"`, path, fmt.Sprintf("%o", mode.Perm()))
	must(t, err)
}

// ConfigureSSHD sets lines of sshd_config, in place of those of an earlier call, and
// restarts sshd. Open connections stay.
func (h *Host) ConfigureSSHD(t testing.TB, lines ...string) {
	t.Helper()
	h.WriteFile(t, "/etc/ssh/sshd_config.d/00-test.conf", strings.Join(lines, "\n")+"\n", 0o644)
	h.Run(t, "/usr/sbin/sshd -t; systemctl restart ssh")
}

// Journal returns the end of the host's log, or why it cannot be read.
func (h *Host) Journal() string {
	out, err := h.Exec("journalctl --no-pager --quiet | grep -vE ' (sudo|sshd)\\[.*(pam_unix|COMMAND=)' | tail -n 30 | cut -c 1-400")
	if err != nil {
		return err.Error()
	}
	return out
}

func (h *Host) exec(stdin, script string, args ...string) (string, error) {
	b := h.running.Load()
	if b == nil {
		return "", fmt.Errorf("host %s is off", h.Address)
	}
	pid, err := b.init()
	if err != nil {
		return "", fmt.Errorf("host %s: %w", h.Address, err)
	}
	return run(stdin, "nsenter", append([]string{
		"--all", "--target", strconv.Itoa(pid),
		"/usr/bin/env", "-i", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root",
		"sh", "-ec", script, "sh",
	}, args...)...)
}

// run runs a program beside the test process.
func run(stdin, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	cmd.WaitDelay = 10 * time.Second
	err := cmd.Start()
	if err == nil {
		if program == "nsenter" {
			go keepAwake(ctx, cmd.Process)
		}
		err = cmd.Wait()
	}
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimRight(stdout.String(), "\n"), err
}
