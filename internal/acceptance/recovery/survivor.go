package recovery

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func TestRecoveryTakesTheMostAdvancedSurvivor(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V35, func(t *testing.T, version string) {
		f := fixture.New(t, machines.Local, "a", "b", "c", "d", "e")
		f.Version = version
		f.Apply()
		lease := putLeasedKey(f, "leased")
		// a falls behind, and the last writes need e for a majority, so its log has them.
		f.CrashLocal("a")
		f.CrashLocal("b")
		present := f.PutKey("key", "last")
		for _, name := range []string{"e", "c", "d"} {
			f.CrashLocal(name)
		}
		for _, name := range []string{"b", "c", "d"} {
			f.Machines.Vanish(f.Machines.Named(name))
		}
		f.Drop("b", "d")

		fixture.RequireText(t, strings.Join(f.Plan().Warnings, "\n"), `most advanced survivor, "e"`, "restore {", `from = "survivor"`)
		f.ClusterHCL = fixture.RestoreHCL("recovery", "survivor")
		fixture.RequireText(t, f.Apply().Output, "REBUILDS")
		if revision := f.RequireKey("key", "last"); revision < present+fixture.DefaultBump {
			t.Fatalf("the revision went from %d to %d", present, revision)
		}
		f.RequireVoters("a", "c", "e")
		requireResync(f, lease, present)
		f.RequireSetAside(1, "a", "e")
		f.RequireCalmPlan()
	})
}

func TestRecoveryRestartsMembersWhereThatIsEnough(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.StartCluster()
	f.CrashLocal("a")
	f.CrashLocal("b")
	f.ClusterHCL = fixture.RestoreHCL("needless", "survivor")
	fixture.RequireText(t, f.Apply().Output, "A rebuild should not be needed")
	f.Finish() // which fails if the cluster ID has changed

	// The id is used up, so a later loss of quorum is not acted on unasked.
	for _, name := range []string{"a", "b"} {
		f.CrashLocal(name)
		f.Succeed(os.RemoveAll(f.MemberPath(name, "data")))
	}
	fixture.RequireText(t, strings.Join(f.RequireAttention().Warnings(), "\n"), "has no quorum")
}

func TestRecoveryFromALearner(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "far")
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
	f.PutKey("key", "replicated")
	far := f.Cluster().At("https://" + f.Machines.Named("far").Address + ":2379")
	testbed.Eventually(t, func() error {
		if fixture.KeysHeld(t, far, "key") != 1 {
			return os.ErrNotExist
		}
		return nil
	})
	f.Succeed(f.ProcessOf("far").Signal(syscall.SIGKILL))
	f.Machines.Vanish(f.Machines.Named("a"))
	f.ClusterHCL = fixture.RestoreHCL("from afar", "survivor")
	f.Apply()
	f.RequireKey("key", "replicated")
	f.RequireRoles("a", "far?")
	f.RequireCalmPlan()
}

func TestRecoveryOntoTheSurvivorAloneOverSSH(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.Login += "\nconnect_timeout = \"3s\""
	f.StartCluster()
	requireAll := f.StopWriterAndCount()
	b, c := f.Machines.Named("b"), f.Machines.Named("c")
	b.Host.PowerOff(t)
	c.Host.PowerOff(t)

	f.Members, f.ClusterHCL = `{ a = etcd_host.node["a"] }`, fixture.RestoreHCL("alone", "survivor")
	fixture.RequireText(t, f.PlanError(), "may still be running", fmt.Sprintf("gone_machines = [%q, %q]", b.ID, c.ID))
	f.Setenv("TF_ETCD_GONE_MACHINES", b.ID+", "+c.ID)
	f.Apply()
	requireAll()
	f.RequireVoters("a")

	// The user was wrong: both come back, and have a quorum between them.
	f.StartWriter()
	b.Host.Boot(t)
	c.Host.Boot(t)
	plan := f.Plan()
	fixture.RequireText(t, strings.Join(plan.Warnings, "\n"), "a member from before its restore", b.Address, c.Address)
	f.Apply(plan.File)
	for _, old := range []*machines.Machine{b, c} {
		fixture.RequireText(t, old.Host.Run(t, "pgrep etcd || echo stopped; ls "+fixture.UsualFolder+"/set-aside/*/data/member/snap"), "stopped", "db")
	}

	f.Members = "etcd_host.node"
	f.Apply()
	f.RequireVoters("a", "b", "c")
	f.FinishUnbroken()

	// A seed's disk is checked before anything stops.
	snapshot := t.TempDir() + "/present.db"
	f.SaveWithEtcdctl(snapshot)
	f.HostOf("a").Run(t, "mkdir -p "+fixture.UsualFolder+"/restore && mount -t tmpfs -o size=1m none "+fixture.UsualFolder+"/restore")
	f.StartWriter()
	f.ClusterHCL = fixture.RestoreHCL("no room", snapshot)
	fixture.RequireText(t, f.ApplyError(), "too full", "MiB free")
	f.ClusterHCL = fixture.RestoreHCL("alone", "survivor")
	f.FinishUnbroken()
}
