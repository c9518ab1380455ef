package settings

import (
	"context"
	"crypto/tls"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestFlagsThatWouldFailClientsAreRefusedInThePlan(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.NewUpkeeper().Fill(16)
	pids := f.LocalPIDs("a")
	for flags, cause := range map[string]string{
		`quota-backend-bytes = "8589934"`:                                     "leaves no room for writes",
		`quota-backend-bytes = "8"`:                                           "is in bytes",
		`cipher-suites = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"`:             "every TLS 1.2 client",
		`auto-compaction-mode = "revision"`:                                   "would turn compaction off",
		`auto-compaction-mode = "revision", auto-compaction-retention = "8h"`: "would turn compaction off",
		`auto-compaction-retention = ""`:                                      "would turn compaction off",
		`cors = "` + strings.Repeat("x", 180_000) + `"`:                       "the limit is 32768",
	} {
		f.ClusterHCL = "flags = { " + flags + " }"
		fixture.RequireText(t, f.PlanError(), cause)
	}
	f.RequireLocalPIDs(pids, "a")

	f.ClusterHCL = `flags = { auto-compaction-mode = "periodic", quota-backend-bytes = "67108864", cipher-suites = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256" }`
	f.Apply()
	fixture.RequireText(t, strings.Join(f.ProcessOf("a").Args, " "), "--auto-compaction-retention=8h")
	config, err := f.Cluster().TLS()
	f.Succeed(err)
	config.MaxVersion = tls.VersionTLS12
	conn, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", f.Machines.Named("a").Address+":2379")
	f.Succeed(err)
	f.Succeed(conn.Close())
	f.RequireCalmPlan()
}

func TestARollGoesBackWhenWritesStop(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Apply()
	requireRestarted := f.WatchProcesses()

	t.Log("the first member refuses writes")
	f.ClusterHCL = `flags = { max-request-bytes = "150" }`
	fixture.RequireText(t, f.ApplyError(), "refuses writes", "request is too large", "was put back as it was")
	requireRestarted(1)

	t.Log("an alarm is raised while the first member restarts")
	u := f.NewUpkeeper()
	f.ClusterHCL = `flags = { max-txn-ops = "256" }`
	apply := f.StartApply()
	if !apply.AwaitLog("step started: restart", 1) {
		t.Fatalf("no member restarted:\n%s", apply.Wait().Output)
	}
	u.Retry(func(ctx context.Context) error {
		members, err := u.Client.MemberList(ctx)
		if err != nil {
			return err
		}
		raise := &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: members.Members[0].ID, Alarm: pb.AlarmType_NOSPACE}
		_, err = pb.NewMaintenanceClient(u.Client.ActiveConnection()).Alarm(ctx, raise)
		return err
	})
	result := apply.Wait()
	fixture.RequireText(t, fmt.Sprint("exit ", result.ExitCode, strings.Join(strings.Fields(result.Output), " ")), "exit 1", "has raised the alarm NOSPACE", "was put back as it was")
	u.RequireNoAlarm()
	f.PutKey("key", "value")
}

func TestAChangeStopsAtTheFirstNewcomerThatRefusesWrites(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.ClusterHCL = `flags = { max-request-bytes = "150" }`
	f.SetImage("v1", "b", "c")
	// The second apply finds the member as an interrupted one would have left it.
	for range 2 {
		fixture.RequireText(t, f.ApplyError(), `"b" has the new flags`, "refuses writes")
		f.RequireStopped("c")
	}
	f.ClusterHCL = ""
	f.Apply()
	f.PutThrough("b", "key", strings.Repeat("x", 1000))
	f.RequireCalmPlan()
}

func TestARestoreThatFillsTheQuotaFailsUntilItIsRaised(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.NewUpkeeper().Fill(8)
	snapshot := filepath.Join(t.TempDir(), "large.db")
	f.SaveWithEtcdctl(snapshot)

	small := fixture.New(t, machines.Local, "a")
	small.ClusterHCL = fixture.QuotaHCL(4)
	small.Apply()
	small.ClusterHCL += fixture.RestoreHCL("large", snapshot)
	fixture.RequireText(t, small.ApplyError(), "NOSPACE", "raise quota-backend-bytes")
	small.ClusterHCL = fixture.QuotaHCL(32) + fixture.RestoreHCL("large", snapshot)
	small.Apply()
	small.PutKey("key", "value")
	small.RequireCalmPlan()
}
