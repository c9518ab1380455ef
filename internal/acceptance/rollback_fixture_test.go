package acceptance_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
)

// copyDisks copies the data_dirs of local members, and returns what puts the copies in their place. The members must be stopped for that.
func (f *fixture) copyDisks(names ...string) (rollBack func()) {
	f.t.Helper()
	copies := f.t.TempDir()
	for _, name := range names {
		// A snapshot of a disk is of one instant.
		running := f.processOf(name)
		f.succeed(running.Signal(syscall.SIGSTOP))
		f.runTool("cp", "-a", "--sparse=always", f.memberPath(name), filepath.Join(copies, name))
		f.succeed(running.Signal(syscall.SIGCONT))
	}
	return func() {
		f.t.Helper()
		for _, name := range names {
			f.succeed(os.RemoveAll(f.memberPath(name)))
			f.runTool("cp", "-a", "--sparse=always", filepath.Join(copies, name), f.memberPath(name))
		}
	}
}

func (f *fixture) runTool(program string, args ...string) {
	f.t.Helper()
	if output, err := exec.CommandContext(f.t.Context(), program, args...).CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

// crashed holds the command lines of local members that were killed.
type crashed struct {
	*fixture
	commands map[string][]string
}

// crashAll kills local members at one instant.
func (f *fixture) crashAll(names ...string) crashed {
	f.t.Helper()
	c := crashed{f, map[string][]string{}}
	for _, name := range names {
		running := f.processOf(name)
		c.commands[name] = slices.DeleteFunc(running.Args, func(arg string) bool { return arg == "" })
		f.succeed(running.Signal(syscall.SIGSTOP))
	}
	for _, name := range names {
		f.crashLocal(name)
	}
	return c
}

// boot starts members again, as systemd does.
func (c crashed) boot(names ...string) {
	c.t.Helper()
	for _, name := range names {
		command := &exec.Cmd{Path: c.commands[name][0], Args: c.commands[name], Env: []string{}}
		c.succeed(command.Start())
		go func() { _ = command.Wait() }() // It ends by a signal.
	}
}

// bootCutOff starts a member where its peers do not find it. Otherwise timing decides whether one of two histories crashes the other.
func (c crashed) bootCutOff(name string) {
	c.t.Helper()
	c.commands[name] = append(c.commands[name], "--listen-peer-urls=https://"+c.Machines.Named(name).Address+":12380")
	c.boot(name)
}

// putThrough writes a key through one member, once that serves.
func (f *fixture) putThrough(name, key, value string) (revision int64) {
	f.t.Helper()
	f.askMember(name, func(ctx context.Context, client *clientv3.Client) error {
		reply, err := client.Put(ctx, key, value)
		if err == nil {
			revision = reply.Header.Revision
		}
		return err
	})
	return revision
}

// awaitMember waits until a member gives a linearizable read, and returns its revision.
func (f *fixture) awaitMember(name string) (revision int64) {
	f.t.Helper()
	f.askMember(name, func(ctx context.Context, client *clientv3.Client) error {
		reply, err := client.Get(ctx, "any")
		if err == nil {
			revision = reply.Header.Revision
		}
		return err
	})
	return revision
}

func (f *fixture) askMember(name string, ask func(context.Context, *clientv3.Client) error) {
	f.t.Helper()
	client := f.Cluster().At("https://" + f.Machines.Named(name).Address + ":2379").Client(f.t)
	defer func() { _ = client.Close() }()
	testbed.Eventually(f.t, func() error {
		ctx, cancel := context.WithTimeout(f.t.Context(), 5*time.Second)
		defer cancel()
		return ask(ctx, client)
	})
}

// requireStopped fails the test if any of the local members runs.
func (f *fixture) requireStopped(names ...string) {
	f.t.Helper()
	for _, name := range names {
		if running, err := process.Members(f.memberPath(name)); err != nil || len(running) > 0 {
			f.t.Fatalf("%q runs: %v, %v", name, running, err)
		}
	}
}

// requireUnhealthy reads healthy as a refresh leaves it.
func (f *fixture) requireUnhealthy() {
	f.t.Helper()
	f.Apply("-refresh-only")
	var healthy bool
	if f.Output("healthy", &healthy); healthy {
		f.t.Fatal("the cluster counts as healthy")
	}
}

// restoreByHand does to stopped members what etcd's guide to disaster recovery says.
func (f *fixture) restoreByHand(snapshot string, names ...string) {
	f.t.Helper()
	peerURL := func(name string) string { return "https://" + f.Machines.Named(name).Address + ":2380" }
	var peers []string
	for _, name := range names {
		peers = append(peers, name+"="+peerURL(name))
	}
	for _, name := range names {
		f.succeed(os.RemoveAll(f.memberPath(name, "data")))
		f.runTool(testbed.Binary(f.t, f.Version, "etcdutl"), "snapshot", "restore", snapshot, "--name", name, "--data-dir", f.memberPath(name, "data"),
			"--initial-cluster", strings.Join(peers, ","), "--initial-cluster-token", "etcd-cluster-1", "--initial-advertise-peer-urls", peerURL(name))
	}
}
