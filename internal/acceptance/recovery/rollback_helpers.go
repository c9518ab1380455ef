package recovery

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

// crashed holds the command lines of local members that were killed.
type crashed struct {
	*fixture.Fixture
	commands map[string][]string
}

// crashAll kills local members at one instant.
func crashAll(f *fixture.Fixture, names ...string) crashed {
	f.T.Helper()
	c := crashed{f, map[string][]string{}}
	for _, name := range names {
		running := f.ProcessOf(name)
		c.commands[name] = slices.DeleteFunc(running.Args, func(arg string) bool { return arg == "" })
		f.Succeed(running.Signal(syscall.SIGSTOP))
	}
	for _, name := range names {
		f.CrashLocal(name)
	}
	return c
}

// boot starts members again, as systemd does.
func (c crashed) boot(names ...string) {
	c.T.Helper()
	for _, name := range names {
		command := &exec.Cmd{Path: c.commands[name][0], Args: c.commands[name], Env: []string{}}
		c.Succeed(command.Start())
		go func() { _ = command.Wait() }() // It ends by a signal.
	}
}

// bootCutOff starts a member where its peers do not find it. Otherwise timing decides whether one of two histories crashes the other.
func (c crashed) bootCutOff(name string) {
	c.T.Helper()
	c.commands[name] = append(c.commands[name], "--listen-peer-urls=https://"+c.Machines.Named(name).Address+":12380")
	c.boot(name)
}

// awaitMember waits until a member gives a linearizable read, and returns its revision.
func awaitMember(f *fixture.Fixture, name string) (revision int64) {
	f.T.Helper()
	f.AskMember(name, func(ctx context.Context, client *clientv3.Client) error {
		reply, err := client.Get(ctx, "any")
		if err == nil {
			revision = reply.Header.Revision
		}
		return err
	})
	return revision
}

// requireUnhealthy reads healthy as a refresh leaves it.
func requireUnhealthy(f *fixture.Fixture) {
	f.T.Helper()
	f.Apply("-refresh-only")
	var healthy bool
	if f.Output("healthy", &healthy); healthy {
		f.T.Fatal("the cluster counts as healthy")
	}
}

// restoreByHand does to stopped members what etcd's guide to disaster recovery says.
func restoreByHand(f *fixture.Fixture, snapshot string, names ...string) {
	f.T.Helper()
	peerURL := func(name string) string { return "https://" + f.Machines.Named(name).Address + ":2380" }
	var peers []string
	for _, name := range names {
		peers = append(peers, name+"="+peerURL(name))
	}
	for _, name := range names {
		f.Succeed(os.RemoveAll(f.MemberPath(name, "data")))
		f.RunTool(testbed.Binary(f.T, f.Version, "etcdutl"), "snapshot", "restore", snapshot, "--name", name, "--data-dir", f.MemberPath(name, "data"),
			"--initial-cluster", strings.Join(peers, ","), "--initial-cluster-token", "etcd-cluster-1", "--initial-advertise-peer-urls", peerURL(name))
	}
}
