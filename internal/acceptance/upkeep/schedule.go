package upkeep

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func defragmentHCL(lines ...string) string {
	return "defragment {\nmin_unused_mib = 2\n" + strings.Join(lines, "\n") + "\n}\n"
}

// requireDefragInTurn reads etcd's own logs: each member was defragmented so many times, and never two at once.
func requireDefragInTurn(f *fixture.Fixture, times int, names ...string) {
	f.T.Helper()
	var events []string
	for _, name := range names {
		const script = `journalctl -u "$1" -o cat | sed -n -E 's/.*"ts":"([^"]*)".*"msg":"(defragmenting|finished defragmenting directory)".*/\1 \2/p'`
		for line := range strings.Lines(f.HostOf(name).Run(f.T, script, fixture.UsualUnit)) {
			events = append(events, strings.TrimSpace(line)+" "+name)
		}
	}
	slices.Sort(events)
	if len(events) != 2*times*len(names) {
		f.T.Fatalf("want %d defragmentations of each member:\n%s", times, strings.Join(events, "\n"))
	}
	for i, event := range events {
		if strings.Contains(event, "finished") != (i%2 == 1) {
			f.T.Fatalf("two overlap:\n%s", strings.Join(events, "\n"))
		}
	}
}

func TestHostsDefragmentOneAtATime(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	all := []string{"a", "b", "c"}
	f := fixture.NewWithBackups(t, all...)
	f.ClusterHCL = fixture.QuotaHCL(8) + defragmentHCL()
	f.StartCluster()
	u := f.NewUpkeeper()
	agents := func(verb string) {
		for _, name := range all {
			f.HostOf(name).Run(t, `systemctl "$1" "$2"`, verb, fixture.AgentUnit)
		}
	}
	agents("stop") // the test ticks for them
	if status := f.TickDefrag("a"); status != "" {
		t.Fatalf("nothing is worthwhile yet, but: %s", status)
	}

	t.Log("under NOSPACE, the leader waits for the followers")
	u.FillToQuota()
	u.FreeBallast()
	leader := f.Cluster().Leader(t).Name
	followers := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name == leader })
	fixture.RequireText(t, f.TickDefrag(leader), "the leader goes last")

	t.Log("not while a member is down")
	f.HostOf(followers[0]).Run(t, `systemctl stop "$1"`, fixture.UsualUnit)
	fixture.RequireText(t, f.TickDefrag(followers[1]), fmt.Sprintf(`\"%s\" is not serving`, followers[0]))
	f.HostOf(followers[0]).Run(t, `systemctl start "$1"`, fixture.UsualUnit)
	u.RequireFragmented(3)

	t.Log("not while an apply holds the host's lock")
	locked := f.HostOf(followers[1])
	locked.Run(t, `printf 'an apply' >"$1"; systemd-run --quiet --unit=holder flock "$1" sleep infinity; while flock -n "$1" true; do sleep 0.1; done`, fixture.HostLockFile)
	testbed.Eventually(t, func() error {
		if status := f.TickDefrag(followers[1]); !strings.Contains(status, "the host is locked by an apply") {
			return fmt.Errorf("the status is %s", status)
		}
		return nil
	})
	locked.Run(t, "systemctl stop holder")
	u.RequireFragmented(3)

	t.Log("all try at once, and the last disarms the alarm")
	u.DefragAll(all...)
	requireDefragInTurn(f, 1, all...)
	u.RequireNoAlarm()
	fixture.RequireText(t, f.HostOf(leader).Run(t, `cat "$1"`, fixture.DefragLog), "moved leadership to")

	t.Log("an alarm that outlasts the last defragmentation is disarmed at a later tick")
	u.RaiseAlarm(pb.AlarmType_NOSPACE)
	u.AwaitAlarm(pb.AlarmType_NOSPACE)
	testbed.Eventually(t, func() error {
		f.TickDefrag("b")
		if raised := u.Alarms(); len(raised) > 0 {
			return fmt.Errorf("alarms are left: %v", raised)
		}
		return nil
	})

	t.Log("a failure is a warning")
	agents("start")
	f.HostOf("a").Run(t, `cd "$1/tls"; mv admin.pem kept; etcd-agent job defrag "$1" 2>/dev/null || true; mv kept admin.pem`, fixture.UsualFolder)
	fixture.RequireText(t, f.Plan().Output, "is not being defragmented as scheduled", `"a" failed at`, "admin.pem")
	f.TickDefrag("a")

	t.Log("backups come and go; the agents act by themselves, under a lease and with auth on")
	f.ExtraHCL = fixture.RootWriterHCL
	f.ClusterHCL = fixture.QuotaHCL(8) + defragmentHCL() + fixture.BackupHCL("/srv/backups", time.Hour)
	f.Apply()
	f.ClusterHCL = fixture.QuotaHCL(8) + defragmentHCL(`every = "1m"`)
	f.Apply()
	u.Fill(5)
	u.FreeBallast()
	for left := 2; left >= 0; left-- {
		testbed.Eventually(t, func() error {
			if count := u.Fragmented(); count > left {
				return fmt.Errorf("%d members are fragmented", count)
			}
			return nil
		})
	}
	requireDefragInTurn(f, 2, all...)
	f.RequireCalmPlan()

	t.Log("without the block, nothing is left")
	f.ClusterHCL = fixture.QuotaHCL(8)
	f.Apply()
	for _, name := range all {
		const find = `find /etc/systemd/system /opt/etcd-member /var/lib/etcd-member -name '*defrag*'`
		if left := f.HostOf(name).Run(t, find); left != "" {
			t.Fatalf("left on %s:\n%s", name, left)
		}
	}
	f.Writer.Check(t)
	f.RequireCalmPlan()
}

func TestASoleMemberIsDefragmentedOnlyIfItMayPause(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.Version, f.ClusterHCL = mirror.V35, defragmentHCL()
	fixture.RequireText(t, f.StartCluster().Output, "Defragmentation will wait for a third voter")
	u := f.NewUpkeeper()
	u.Fill(5)
	u.FreeBallast()
	fixture.RequireText(t, f.TickDefrag("a"), "allow_pause is not set")
	u.RequireFragmented(1)

	f.ClusterHCL = defragmentHCL("allow_pause = true")
	f.Apply()
	f.HostOf("a").Reboot(t) // which takes the lock's folder away
	u.RequireFragmented(1)
	u.DefragAll("a")
	f.Finish()

	local := fixture.New(t, machines.Local, "a")
	local.ClusterHCL = defragmentHCL(`window = "nightly"`)
	fixture.RequireText(t, local.PlanError(), "not two times of day")
	local.ClusterHCL = defragmentHCL()
	fixture.RequireText(t, local.PlanError(), "Cannot use defragment", `the host of "a" is local`)
}
