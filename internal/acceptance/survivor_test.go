package acceptance_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// stopWriterAndCount returns a check that every write acknowledged so far is in the cluster, whatever its ID has become.
func (f *fixture) stopWriterAndCount() (requireAll func()) {
	prefix, acknowledged := f.writer.Prefix, f.writer.Stop().Acknowledged
	return func() {
		f.t.Helper()
		if held := f.countKeys(prefix); acknowledged == 0 || held < int64(acknowledged) {
			f.t.Fatalf("the cluster holds %d of %d acknowledged writes", held, acknowledged)
		}
	}
}

func TestRecoveryTakesTheMostAdvancedSurvivor(t *testing.T) {
	t.Parallel()
	onMinors(t, mirror.V35, func(t *testing.T, version string) {
		f := newFixture(t, machines.Local, "a", "b", "c", "d", "e")
		f.Version = version
		f.Apply()
		lease := f.putLeasedKey("leased")
		// a falls behind, and the last writes need e for a majority, so its log has them.
		f.crashLocal("a")
		f.crashLocal("b")
		present := f.putKey("key", "last")
		for _, name := range []string{"e", "c", "d"} {
			f.crashLocal(name)
		}
		for _, name := range []string{"b", "c", "d"} {
			f.Machines.Vanish(f.Machines.Named(name))
		}
		f.drop("b", "d")

		requireText(t, strings.Join(f.Plan().Warnings, "\n"), `most advanced survivor, "e"`, "restore {", `from = "survivor"`)
		f.ClusterHCL = restoreHCL("recovery", "survivor")
		requireText(t, f.Apply().Output, "REBUILDS")
		if revision := f.requireKey("key", "last"); revision < present+defaultBump {
			t.Fatalf("the revision went from %d to %d", present, revision)
		}
		f.requireVoters("a", "c", "e")
		f.requireResync(lease, present)
		f.requireSetAside(1, "a", "e")
		f.requireCalmPlan()
	})
}

func TestRecoveryRestartsMembersWhereThatIsEnough(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.start()
	f.crashLocal("a")
	f.crashLocal("b")
	f.ClusterHCL = restoreHCL("needless", "survivor")
	requireText(t, f.Apply().Output, "A rebuild should not be needed")
	f.finish() // which fails if the cluster ID has changed

	// The id is used up, so a later loss of quorum is not acted on unasked.
	for _, name := range []string{"a", "b"} {
		f.crashLocal(name)
		f.succeed(os.RemoveAll(f.memberPath(name, "data")))
	}
	plan := f.Plan()
	requireText(t, strings.Join(plan.Warnings, "\n"), "has no quorum")
	if !plan.Change(clusterAddress).Actions.NoOp() {
		t.Fatalf("the plan changes the cluster:\n%s", plan.Output)
	}
}

func TestRecoveryFromALearner(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "far")
	f.Version, f.Members = mirror.V37, `{ a = etcd_host.node["a"] }`
	f.ExtraHCL = `
resource "etcd_member" "far" {
  cluster = etcd_cluster.main.ref
  name    = "far"
  host    = etcd_host.node["far"]
  learner = true
  lifecycle { create_before_destroy = true }
}`
	f.Apply()
	f.putKey("key", "replicated")
	far := f.Cluster().At("https://" + f.Machines.Named("far").Address + ":2379")
	testbed.Eventually(t, func() error {
		if keysHeld(t, far, "key") != 1 {
			return os.ErrNotExist
		}
		return nil
	})
	f.succeed(f.processOf("far").Signal(syscall.SIGKILL))
	f.Machines.Vanish(f.Machines.Named("a"))
	f.ClusterHCL = restoreHCL("from afar", "survivor")
	f.Apply()
	f.requireKey("key", "replicated")
	f.requireRoles("a", "far?")
	f.requireCalmPlan()
}

func TestRecoveryOntoTheSurvivorAloneOverSSH(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newFixture(t, machines.SSH, "a", "b", "c")
	f.Login += "\nconnect_timeout = \"3s\""
	f.start()
	requireAll := f.stopWriterAndCount()
	b, c := f.Machines.Named("b"), f.Machines.Named("c")
	b.Host.PowerOff(t)
	c.Host.PowerOff(t)

	f.Members, f.ClusterHCL = `{ a = etcd_host.node["a"] }`, restoreHCL("alone", "survivor")
	requireText(t, f.PlanError(), "may still be running", fmt.Sprintf("gone_machines = [%q, %q]", b.ID, c.ID))
	f.Setenv("TF_ETCD_GONE_MACHINES", b.ID+", "+c.ID)
	f.Apply()
	requireAll()
	f.requireVoters("a")

	// The user was wrong: both come back, and have a quorum between them.
	f.startWriter()
	b.Host.Boot(t)
	c.Host.Boot(t)
	plan := f.Plan()
	requireText(t, strings.Join(plan.Warnings, "\n"), "a member from before its restore", b.Address, c.Address)
	f.Apply(plan.File)
	for _, old := range []*machines.Machine{b, c} {
		requireText(t, old.Host.Run(t, "pgrep etcd || echo stopped; ls "+usualFolder+"/set-aside/*/data/member/snap"), "stopped", "db")
	}

	f.Members = "etcd_host.node"
	f.Apply()
	f.requireVoters("a", "b", "c")
	f.finishUnbroken()

	// A seed's disk is checked before anything stops.
	snapshot := t.TempDir() + "/present.db"
	f.saveWithEtcdctl(snapshot)
	f.hostOf("a").Run(t, "mkdir -p "+usualFolder+"/restore && mount -t tmpfs -o size=1m none "+usualFolder+"/restore")
	f.startWriter()
	f.ClusterHCL = restoreHCL("no room", snapshot)
	requireText(t, f.ApplyError(), "too full", "MiB free")
	f.ClusterHCL = restoreHCL("alone", "survivor")
	f.finishUnbroken()
}
