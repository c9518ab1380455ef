// Package daemon runs another project's server for the length of a test.
package daemon

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// shownLines is how much of its log a failed test shows.
const shownLines = 60

// Daemon is a running server.
type Daemon struct {
	// Stop sends the signal given to Start, and waits for the exit. The test's end calls it too.
	Stop func()

	logFile string
	exited  chan struct{}
}

// Start runs a command, and shows the end of its output if the test fails.
func Start(t testing.TB, name string, stopWith os.Signal, command ...string) *Daemon {
	t.Helper()
	d := &Daemon{logFile: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(d.logFile)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(command[0], command[1:]...)
	// The test's own environment may name a proxy, or another Python.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}, log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(d.exited)
	}()
	d.Stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(stopWith) // it may have exited already
		<-d.exited
	})
	t.Cleanup(func() {
		if t.Failed() {
			lines := strings.Split(d.Log(), "\n")
			t.Logf("the log of %s ends:\n%s", name, strings.Join(lines[max(0, len(lines)-shownLines):], "\n"))
		}
		d.Stop()
	})
	return d
}

// Log is all that the server has written.
func (d *Daemon) Log() string {
	log, _ := os.ReadFile(d.logFile)
	return string(log)
}

// RequireRunning fails the test if the server has exited, which saves waiting for it to answer.
func (d *Daemon) RequireRunning(t testing.TB) {
	t.Helper()
	select {
	case <-d.exited:
		t.Fatal("the server has exited")
	default:
	}
}

// WriteFile writes a file for a server, all at once, and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	err := os.WriteFile(path+".new", []byte(content), 0o644)
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
