package onhost

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

// awaitReboots waits until each machine has another boot than it had, and its agent finds a whole cluster.
func awaitReboots(f *fixture.Fixture, boots []string, names ...string) {
	f.T.Helper()
	for i, name := range names {
		f.AwaitExit(0, name, fmt.Sprintf(`[ "$(%s)" != %s ]`, fixture.BootID, boots[i]))
	}
	f.AwaitExit(0, names[0], "etcd-agent --member main status")
}

// countRun fails if the member runs, and otherwise leaves a line with the time.
const countRun = `if pgrep -x etcd; then exit 9; fi; date +%s%N >>/root/runs`

func requireRuns(f *fixture.Fixture, want string, names ...string) {
	f.T.Helper()
	if got := strings.Join(onEach(f, "touch /root/runs; wc -l </root/runs", names...), " "); got != want {
		f.T.Fatalf("the command has run %s times on %q, want %s", got, names, want)
	}
}

func TestMachinesArePatchedAndRebootedInTurn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, three...)
	f.StartCluster()

	t.Log("a command that fails stops the roll, and its member comes back")
	f.ClusterHCL = fixture.HostUpdateHCL("1", "test -e /root/mended || { echo 'E: no $MIRROR'; exit 100; }\n"+countRun, true)
	boots := onEach(f, fixture.BootID, three...)
	fixture.RequireText(t, f.ApplyError(), "E: no $MIRROR", "exit status 100", "was started again")
	f.RequireExit(0, "a", "etcd-agent status", "tolerates 1 failure")
	requireRuns(f, "0 0 0", three...)

	t.Log("one apply patches and reboots all, the leader last")
	f.OnAllAtOnce("touch /root/mended", three...)
	leader := f.Cluster().Leader(t).Name
	plan := f.Plan()
	updates := lists.Filter(f.Steps(plan), func(step string) bool { return strings.Contains(step, "run host update") })
	if len(updates) != 3 || !strings.Contains(updates[2], strconv.Quote(leader)) {
		t.Fatalf("%s leads, and the steps are %q", leader, f.Steps(plan))
	}
	f.Apply(plan.File)
	awaitReboots(f, boots, three...)
	requireRuns(f, "1 1 1", three...)
	f.RequireCalmPlan()

	t.Log("systemctl reboot on all three at once")
	boots = onEach(f, fixture.BootID, three...)
	f.OnAllAtOnce(fixture.InAMoment+"systemctl reboot", three...)
	awaitReboots(f, boots, three...)
	f.FinishUnbroken()
}

func TestAHostUpdateOutlivesAKilledApply(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, three...)
	f.StartCluster()
	f.ClusterHCL = fixture.HostUpdateHCL("1", countRun+"; until [ -e /root/go-on ]; do sleep 0.2; done", false)
	apply := f.StartApply()
	testbed.Eventually(t, func() error {
		if !slices.Contains(onEach(f, "ls /root | grep -cx runs || true", three...), "1") {
			return errors.New("the command has not begun")
		}
		return nil
	})
	f.Succeed(apply.SignalGroup(syscall.SIGKILL))
	apply.Wait()
	f.OnAllAtOnce("touch /root/go-on", three...)
	f.Apply()
	requireRuns(f, "1 1 1", three...)

	t.Log("a machine that joins later has it too, and no other has it again")
	f.Machines.OnCreate(func(m *machines.Machine) error {
		_, err := m.Host.Exec("touch /root/go-on")
		return err
	})
	f.SetImage("v2", "a")
	f.Apply()
	requireRuns(f, "1 1 1", three...)
	f.FinishUnbroken()
}

func TestMachinesRebootInTurnWhenTheirSystemAsks(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, three...)
	f.ClusterHCL = "reboots {}"
	f.StartCluster()
	boots := onEach(f, fixture.BootID, three...)
	f.OnAllAtOnce("touch /run/reboot-required", three...)
	f.RequireExit(0, "a", "etcd-agent status", "the operating system asks for one")
	awaitReboots(f, boots, three...)
	f.FinishUnbroken()
}

// The testbed's patience is far below the 20 minutes that a reboot would wait.
func TestARebootDoesNotWaitWhereThatCannotHelp(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	reboot := func(f *fixture.Fixture, name string) {
		boot := f.RequireExit(0, name, fixture.BootID)
		f.RequireExit(0, name, fixture.InAMoment+"systemctl reboot")
		f.AwaitExit(0, name, fmt.Sprintf(`[ "$(%s)" != %s ]`, fixture.BootID, boot))
	}
	two := fixture.New(t, machines.SSH, "a", "b")
	two.Apply()
	reboot(two, "a")

	f := fixture.New(t, machines.SSH, three...)
	f.Apply()
	f.RequireExit(0, "c", stopMember)
	f.RequireExit(0, "b", fixture.InAMoment+"systemctl poweroff")
	f.AwaitExit(-1, "b", "true")
	reboot(f, "a")
}

func TestTwoClustersOnOneSetOfMachinesTakeTurnsTogether(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, three...)
	f.ExtraHCL = fixture.EventsClusterHCL(12379, "")
	f.StartCluster()
	var endpoints []string
	f.Output("events", &endpoints)
	eventsWriter := f.Cluster().At(endpoints...).StartWriter(t)
	f.RequireExit(1, "a", "etcd-agent status", "several members", "--member")
	f.RequireExit(0, "a", "etcd-agent status --member events", `Cluster "events": healthy`)

	t.Log("both clusters ask for one update, which each machine has once")
	boots := onEach(f, fixture.BootID, three...)
	f.ClusterHCL = fixture.HostUpdateHCL("1", countRun, true)
	f.ExtraHCL = fixture.EventsClusterHCL(12379, f.ClusterHCL)
	f.Apply()
	awaitReboots(f, boots, three...)
	requireRuns(f, "1 1 1", three...)

	t.Log("systemctl reboot on all three at once")
	boots = onEach(f, fixture.BootID, three...)
	f.OnAllAtOnce(fixture.InAMoment+"systemctl reboot", three...)
	awaitReboots(f, boots, three...)
	f.AwaitExit(0, "a", "etcd-agent --member events status")
	eventsWriter.CheckUnbroken(t)
	f.FinishUnbroken()
}
