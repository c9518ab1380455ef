package onhost

import (
	"encoding/json"
	"slices"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/status"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

var three = []string{"a", "b", "c"}

const (
	memberPID  = "systemctl show --value --property MainPID " + fixture.UsualUnit
	stopMember = "systemctl disable --now --quiet " + fixture.UsualUnit
	// withNoReader makes descriptor 4 a pipe whose other end is closed.
	withNoReader = "mkfifo /run/unread; exec 3<>/run/unread 4>/run/unread 3<&-; "
)

// onEach gives what a line prints on each member's host.
func onEach(f *fixture.Fixture, line string, names ...string) []string {
	f.T.Helper()
	return lists.Map(names, func(name string) string { return f.RequireExit(0, name, line) })
}

func statusOn(f *fixture.Fixture, name string, exit int) (report status.Report) {
	f.T.Helper()
	f.Succeed(json.Unmarshal([]byte(f.RequireExit(exit, name, "etcd-agent status --json")), &report))
	return report
}

// holdLock takes a host's lock as an apply would.
func holdLock(f *fixture.Fixture, name string) (release func()) {
	f.T.Helper()
	f.HostOf(name).Run(f.T, `printf 'an apply, at step 2 of 5' >"$1"
systemd-run --quiet --unit=holder flock "$1" sleep infinity
while flock -n "$1" true; do sleep 0.1; done`, fixture.HostLockFile)
	return func() { f.HostOf(name).Run(f.T, "systemctl stop holder") }
}

func TestAnOperatorWorksFromAHost(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, three...)
	f.StartCluster()

	t.Log("help, status and etcdctl")
	f.RequireExit(0, "a", "etcd-agent --help", "status", "rejoin", "turn")
	f.RequireExit(2, "a", "etcd-agent statsu", `there is no command "statsu"`)
	f.RequireExit(1, "a", "etcd-agent --member z status", `no member here is called "z"`, "member a of cluster main")
	f.RequireExit(0, "a", "etcd-agent status", "healthy, tolerates 1 failure", "a (this host)", "leader", "2048.0 MiB", "valid until")
	if report := statusOn(f, "b", 0); report.Leader != f.Cluster().Leader(t).Name || len(report.Members) != 3 {
		t.Errorf("the report is %+v", report)
	}
	f.RequireExit(0, "c", "ETCDCTL_ENDPOINTS=http://127.0.0.1:9 etcd-agent ctl put greeting 'hello $USER'", "OK")
	f.RequireKey("greeting", "hello $USER")

	t.Log("snapshots")
	saved := f.RequireExit(0, "a", "etcd-agent snapshot 2>/dev/null")
	f.RequireExit(0, "a", "etcd-agent backups", saved, "manual")

	t.Log("an apply keeps the commands away")
	release := holdLock(f, "a")
	f.RequireExit(0, "a", "etcd-agent status", "an apply, at step 2 of 5")
	for _, command := range []string{"snapshot", "disarm", "defrag --compact", "turn --timeout 1s -- touch /ran"} {
		f.RequireExit(75, "a", "etcd-agent "+command, "locked by an apply")
	}
	const killedWhileItWaits = `etcd-agent turn -- touch /ran 2>/tmp/said &
		until grep -qs 'locked by' /tmp/said; do sleep 0.1; done
		kill $!; trap 'cat /tmp/said' EXIT; wait $!`
	f.RequireExit(1, "a", killedWhileItWaits, "interrupted (terminated")
	f.RequireExit(1, "a", "test -e /ran")
	release()

	t.Log("all three ask for a turn at once, and find their member stopped")
	f.OnAllAtOnce("etcd-agent turn -- sh -c '! pgrep -x etcd && sleep 1'", three...)
	f.RequireExit(7, "a", "etcd-agent turn -- sh -c 'exit 7'")
	f.RequireExit(0, "a", "etcd-agent status")

	t.Log("a broken connection, which raises SIGPIPE, does not interrupt a turn, but the loss of its reader does")
	f.RequireExit(0, "a", `etcd-agent turn -- sh -c 'kill -PIPE $PPID; sleep 1; echo finished'`, "finished")
	f.RequireExit(1, "a", withNoReader+"etcd-agent turn -- touch /ran 2>&4")
	f.RequireExit(1, "a", "test -e /ran")
	f.AwaitExit(0, "a", "etcd-agent status")
	f.Writer.CheckUnbroken(t)

	t.Log("with a member down, nobody else may go")
	f.RequireExit(0, "b", stopMember)
	f.RequireExit(1, "a", "etcd-agent status", "tolerates 0 failures", `"b" is not serving`, "do not stop or reboot another")
	f.RequireExit(75, "a", "etcd-agent turn --timeout 1s -- true", `"b" is not serving`)
	f.RequireExit(0, "c", stopMember)
	f.RequireExit(3, "a", "etcd-agent status", "NO QUORUM", "etcd-agent restore")
}

func TestAnOperatorClearsNoSpaceFromTheHosts(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, three...)
	f.ClusterHCL = fixture.QuotaHCL(8)
	f.Apply()
	u := f.NewUpkeeper()
	u.FillToQuota()
	f.RequireExit(1, "a", "etcd-agent status", "NOSPACE", "etcd-agent defrag --compact")
	f.RequireExit(1, "a", "etcd-agent disarm", "would come back at once")
	u.DeleteBallast()
	for _, name := range three {
		f.RequireExit(0, name, "etcd-agent defrag --compact")
	}
	u.RequireNoAlarm()
	f.PutKey("writable", "again")

	u.RaiseAlarm(pb.AlarmType_NOSPACE)
	u.AwaitAlarm(pb.AlarmType_NOSPACE)
	f.RequireExit(0, "b", "etcd-agent disarm")
	u.RequireNoAlarm()
}

func TestTheMemberDoesNotNeedItsAgent(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, three...)
	f.StartCluster()
	before := onEach(f, memberPID, three...)
	f.RequireExit(0, "a", "systemctl kill --signal KILL "+fixture.AgentUnit)
	f.RequireExit(0, "b", "systemctl kill --signal STOP "+fixture.AgentUnit)
	f.RequireExit(0, "c", "systemctl stop "+fixture.AgentUnit)
	f.RequireExit(1, "c", "etcd-agent status", "The agent's service does not run")
	f.AwaitExit(0, "a", "systemctl show --value --property NRestarts "+fixture.AgentUnit+" | grep -x 1")
	f.RequireExit(0, "b", "systemctl kill --signal CONT "+fixture.AgentUnit)
	f.Apply()
	if after := onEach(f, memberPID, three...); !slices.Equal(after, before) {
		t.Errorf("the members' processes were %q, and are %q", before, after)
	}

	t.Log("the agent starts a member whose turn was killed")
	f.RequireExit(137, "c", `exec etcd-agent turn -- sh -c 'kill -9 $PPID'`)
	f.AwaitExit(0, "c", "etcd-agent status")
	f.FinishUnbroken()
}
