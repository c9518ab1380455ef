package adoption

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/foreign"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

const neverCompact = `flags = { auto-compaction-retention = "0" }` + "\n"

func startKubeadm(f *fixture.Fixture, etcd string, members int) *foreign.Cluster {
	f.T.Helper()
	addresses := make([]string, members)
	for i := range addresses {
		addresses[i] = f.Machines.NewAddress(machines.Local)
	}
	return foreign.Kubeadm(f.T, etcd, addresses...)
}

func newKubeadmAdoption(t *testing.T, etcd, version string, names ...string) *adoption {
	t.Helper()
	f := fixture.New(t, machines.Local, names...)
	f.Machines.SetBlank(true)
	f.Version = version
	a := newAdoption(f, startKubeadm(f, etcd, 3))
	a.kept, f.Writer = neverCompact, a.old.Client.StartWriter(t)
	a.adopt()
	return a
}

func (a *adoption) enableAuth() {
	a.T.Helper()
	root := a.old.CA.Issue(a.T, "root")
	admin := traffic.Cluster{Endpoints: a.old.Client.Endpoints, CAPEM: a.old.CA.CertPEM, CertPEM: root.CertPEM, KeyPEM: root.KeyPEM}
	a.withOldClient(admin, func(ctx context.Context, etcd *clientv3.Client) error {
		var failures []error
		_, _ = etcd.RoleAdd(ctx, "root") // an earlier attempt may have added it, and these users
		for _, user := range []string{"root", "app", "writer"} {
			_, _ = etcd.UserAddWithOptions(ctx, user, "", &clientv3.UserAddOptions{NoPassword: true})
			_, err := etcd.UserGrantRole(ctx, user, "root")
			failures = append(failures, err)
		}
		_, err := etcd.AuthEnable(ctx)
		return errors.Join(append(failures, err)...)
	})
}

func (a *adoption) requireNoTrace() {
	a.T.Helper()
	for _, m := range a.Machines.Live() {
		if files := fixture.FilesBelow(a.T, m.Directory); len(files) > 0 {
			a.T.Errorf("a refusal left %q", files)
		}
	}
	if members := a.old.Client.Members(a.T); len(members) != len(a.oldIDs) {
		a.T.Errorf("a refusal left the members %v", members)
	}
}

func TestAdoptionOntoNewHosts(t *testing.T) {
	t.Parallel()
	etcd := testbed.Binary(t, mirror.V36, "etcd")
	a := newKubeadmAdoption(t, etcd, mirror.V36, "a", "b", "c")
	a.enableAuth()

	t.Log("the first plan refuses the wrong CA, and what would change the cluster")
	a.PKIHCL = a.OwnCAHCL("ca", foreign.NewCA(t, "kubernetes"))
	fixture.RequireText(t, a.PlanError(), "is not the cluster's", "CN=etcd-ca")
	a.PKIHCL, a.kept = a.OwnCAHCL("ca", a.old.CA), ""
	a.adopt(a.old.Client.Endpoints[0])
	a.paste(a.PlanError())
	fixture.RequireText(t, a.kept, `auto-compaction-retention = "0"`)
	plan := a.Plan()
	fixture.RequireText(t, plan.Output, `"cp-1"`, `"cp-2"`, `"cp-3"`, "stays until retire = true")
	fixture.RequireText(t, strings.Join(a.Steps(plan), "\n"), "take over member a", "take over member c")

	t.Log("ours join, across a kill, and the old members stay")
	a.CreateHosts()
	if !a.InterruptAt(syscall.SIGKILL, "step done: promote", 1) {
		t.Fatal("nobody was promoted")
	}
	a.Apply()
	a.RequireVoters("a", "b", "c", "cp-1", "cp-2", "cp-3")
	fixture.RequireText(t, a.RequireEmptyPlan().Output, "still has old members")

	t.Log("they leave only once the stable endpoint leads to ours, the leader last")
	balancer := traffic.NewBalancer(t, a.Machines.NewAddress(machines.Local)+":2379")
	balancer.SetBackends(a.old.Members[0].Address + ":2379")
	a.kept, a.inAdopt = a.kept+fmt.Sprintf("stable_endpoint = %q\nstable_endpoint_delay = \"1s\"\n", balancer.URL()), "retire = true"
	a.adopt()
	apply := a.StartApply()
	if !apply.AwaitLog("step started: wait until stable_endpoint", 1) {
		t.Fatalf("the apply did not wait:\n%s", apply.Wait().Output)
	}
	if members := a.old.Client.Members(t); len(members) != 6 {
		t.Errorf("members left early: %v", members)
	}
	balancer.Follow(a.Machines.Backends(2379))
	result := apply.Wait()
	if result.ExitCode != 0 {
		t.Fatal(result.Output)
	}
	fixture.RequireSequence(t, result.Steps(), `remove "cp-`, `remove "cp-`, `remove "cp-`, "peer port closed", "peer port closed", "peer port closed")
	a.requireSameCluster("a", "b", "c")
	a.requireClosedPeerPorts("a", "b", "c")

	t.Log("taking the block out touches no member")
	a.ClusterHCL = a.kept
	if steps := a.Apply().Steps(); len(steps) > 0 {
		t.Errorf("it took the steps %q", steps)
	}
	a.RequireEmptyPlan()
}

func TestAdoptionRefusalsTouchNothing(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Machines.SetBlank(true)
	etcd := testbed.Binary(t, mirror.V36, "etcd")
	a := newAdoption(f, startKubeadm(f, etcd, 3))
	a.kept = neverCompact

	other := foreign.KubeadmUnder(t, a.old.CA, etcd, f.Machines.NewAddress(machines.Local))
	a.adopt(a.old.Client.Endpoints[0], other.Client.Endpoints[0])
	fixture.RequireText(t, a.ApplyError(), "belong to different clusters", other.Members[0].Address)
	other.Members[0].Kill()

	a.old.Members[2].Kill()
	a.adopt(a.old.Client.Endpoints[0])
	fixture.RequireText(t, a.ApplyError(), "Cannot create", "not healthy", `"cp-3"`)
	a.requireNoTrace()
}

func TestPlaintextClusterComesInThroughASnapshot(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Version = mirror.V35
	url := foreign.Plaintext(t, foreign.DebianBinary(t), f.Machines.NewAddress(machines.Local))
	etcdctl := func(args ...string) error {
		command := exec.CommandContext(t.Context(), testbed.Binary(t, mirror.V35, "etcdctl"), append([]string{"--endpoints", url}, args...)...)
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	testbed.Eventually(t, func() error { return etcdctl("put", "/before", "kept") })

	var refusal string
	for _, endpoint := range []string{url, strings.TrimPrefix(url, "http://")} {
		f.ClusterHCL = fmt.Sprintf("adopt { endpoints = [%q] }", endpoint)
		refusal = f.PlanError()
		fixture.RequireText(t, refusal, "plaintext", "etcdctl snapshot save old.db")
	}
	fixture.NoError(t, etcdctl("snapshot", "save", filepath.Join(f.Dir, "old.db")))
	f.ClusterHCL = regexp.MustCompile(`restore \{[^}]*\}`).FindString(refusal)
	f.Apply()
	f.RequireKey("/before", "kept")
}

func TestAdoptionOntoNewHostsKilledAtEachStep(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	a := newKubeadmAdoption(t, foreign.DebianBinary(t), mirror.V35, "a", "b", "c")
	a.inAdopt = "retire = true"
	a.adopt()
	a.CreateHosts()
	a.killAfterEachStep(func() {})
	a.requireSameCluster("a", "b", "c")
	a.requireClosedPeerPorts("a", "b", "c")
	a.RequireAllRun(mirror.V35)
}

// holdStart makes an apply wait before it starts a local member: its log is a pipe that nobody reads, and cannot be rotated away.
func holdStart(f *fixture.Fixture, name string) (release func()) {
	f.T.Helper()
	log := f.MemberPath(name, "etcd.log")
	f.Succeed(os.MkdirAll(log+".1", 0o755))
	f.Succeed(syscall.Mkfifo(log, 0o600))
	return func() { f.Succeed(errors.Join(os.Remove(log), os.Remove(log+".1"))) }
}

func TestAdoptionOntoNewHostsIsGivenUp(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	a := newKubeadmAdoption(t, foreign.DebianBinary(t), mirror.V35, "a", "b", "c")
	requireOnlyOld := func() {
		t.Helper()
		var names []string
		for _, m := range a.old.Client.Members(t) {
			names = append(names, m.Name)
		}
		if !slices.Equal(names, []string{"cp-1", "cp-2", "cp-3"}) {
			t.Fatalf("the members are %q", names)
		}
	}

	t.Log("before any of ours votes, the hosts can be destroyed")
	a.CreateHosts()
	release := holdStart(a.Fixture, "a")
	if !a.InterruptAt(syscall.SIGKILL, `step done: add "a" as a learner`, 1) {
		t.Fatal("no learner was added")
	}
	release()
	if members := a.old.Client.Members(t); !slices.ContainsFunc(members, func(m *pb.Member) bool { return m.IsLearner && m.Name == "" }) {
		t.Fatalf("the learner was not held back: %v", members)
	}
	a.Destroy()
	requireOnlyOld()

	t.Log("after that they are pinned, though the cluster is not in state")
	a.CreateHosts()
	a.InterruptAt(syscall.SIGKILL, "step done: promote", 1)
	a.ForbidKillingMembers()
	fixture.RequireText(t, a.DestroyError("-target=etcd_host.node"), `holds member "a"`)

	t.Log("3.4 holds the cluster's version, and still the plan is empty")
	a.Apply()
	a.RequireEmptyPlan()
	a.Version = mirror.V36
	fixture.RequireText(t, a.PlanError(), "has to be a release of 3.5")
	a.Version = mirror.V35
	a.Render()

	t.Log("a destroy leaves the cluster to its old members")
	a.Destroy()
	requireOnlyOld()
	a.Writer.CheckUnbroken(t)
}

func TestPeerCAIsSetChangedAndRemoved(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	a := &adoption{Fixture: fixture.New(t, machines.Local, "a", "b", "c")}
	a.StartCluster()
	var previous *foreign.CA
	for _, ca := range []*foreign.CA{foreign.NewCA(t, "peers 1"), foreign.NewCA(t, "peers 2"), nil} {
		if a.PKIHCL = ""; ca != nil {
			a.PKIHCL = a.OwnCAHCL("peer_ca", ca)
		}
		a.Apply()
		address := a.Machines.Named("a").Address
		if ca != nil && !peerPortAccepts(t, address, ca.Issue(t, "etcd-peer")) || previous != nil && peerPortAccepts(t, address, previous.Issue(t, "etcd-peer")) {
			t.Errorf("the peer port does not trust just the CA in %q", a.PKIHCL)
		}
		a.RequireEmptyPlan()
		previous = ca
	}
	a.FinishUnbroken()
}

func TestAdoptionWithTheCAInVault(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	a := newKubeadmAdoption(t, testbed.Binary(t, mirror.V36, "etcd"), mirror.V36, "a", "b", "c")
	a.enableAuth()
	vault := a.UseVault()
	fixture.RequireText(t, a.PlanError(), "is not the cluster's", "CN=etcd-ca")
	vault.Import(a.old.CA.CertPEM, a.old.CA.KeyPEM)
	a.Apply()
	a.RequireVoters("a", "b", "c", "cp-1", "cp-2", "cp-3")
	a.RequireEmptyPlan()
}
