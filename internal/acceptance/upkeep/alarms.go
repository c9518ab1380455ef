package upkeep

import (
	"context"
	"fmt"
	"slices"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

const alarmsHCL = `
locals { cluster = etcd_cluster.main.ref }
data "etcd_cluster_status" "main" { cluster = local.cluster }
output "alarms" { value = "raised: ${join(", ", data.etcd_cluster_status.main.alarms)}." }
`

// 3.5 is the usual version here, because it does not tell its quota.
func TestRaisingTheQuotaClearsNoSpace(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V35, func(t *testing.T, version string) {
		f := fixture.New(t, machines.Local, "a", "b", "c")
		f.Version, f.ClusterHCL = version, fixture.QuotaHCL(4)
		f.StartCluster()
		u := f.NewUpkeeper()
		u.FillToQuota()
		f.ExtraHCL = alarmsHCL
		fixture.RequireText(t, f.RequireAttention().Output, "has a NOSPACE alarm", "its quota is 4.0 MiB", "quota-backend-bytes = ", "raised: NOSPACE.")

		f.ClusterHCL, f.ExtraHCL = fixture.QuotaHCL(12), ""
		plan := f.Plan()
		fixture.RequireSequence(t, f.Steps(plan), "restart", "restart", "restart", "disarm the NOSPACE alarm")
		f.Roll(3, plan.File)
		u.RequireNoAlarm()

		if testbed.Soak() {
			t.Log("with the keys deleted and compacted, an apply defragments")
			u.FillToQuota()
			u.FreeBallast()
			plan = f.Plan()
			fixture.RequireSequence(t, f.Steps(plan), "defragment", "defragment", "move leadership", "defragment", "disarm the NOSPACE alarm")
			f.Apply(plan.File)
			u.RequireNoAlarm()
			u.RequireFragmented(0)
		}
		f.Writer.Check(t)
		f.RequireCalmPlan()
	})
}

const soundValue = "a value that is sound"

func TestACorruptMemberIsRebuiltFromTheMajority(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V36, func(t *testing.T, version string) {
		f := fixture.New(t, machines.Local, "a", "b", "c")
		f.Version, f.ClusterHCL = version, `flags = { corrupt-check-time = "1s" }`
		if version == mirror.V35 {
			f.ClusterHCL = `flags = { experimental-corrupt-check-time = "1s" }`
		}
		f.Apply()
		u := f.NewUpkeeper()
		u.Retry(func(ctx context.Context) error {
			_, err := u.Client.Put(ctx, "/victim", soundValue)
			return err
		})
		u.Fill(1) // later writes then leave the victim's page alone
		f.StartWriter()
		before := f.RequireVoters("a", "b", "c")

		t.Log("the leader is the corrupt one, so etcd accuses another")
		bad := f.Cluster().Leader(t).Name
		u.Rot(bad, soundValue, "a value that is wrong")
		u.AwaitAlarm(pb.AlarmType_CORRUPT)
		plan := f.Plan()
		fixture.RequireText(t, plan.Output, "has a CORRUPT alarm", fmt.Sprintf("An apply rebuilds %q", bad))
		fixture.RequireSequence(t, f.Steps(plan), fmt.Sprintf("remove %q", bad), "clear the host", "disarm the CORRUPT alarm", fmt.Sprintf("promote %q", bad))
		f.KillRollAt("step done: remove", 1)
		f.Apply()
		before = f.RequireRenewed(before, bad)
		f.RequireSetAside(1, bad)
		u.RequireNoAlarm()

		if testbed.Soak() {
			t.Log("no two members agree")
			others := slices.DeleteFunc([]string{"a", "b", "c"}, func(name string) bool { return name == bad })
			u.Rot(others[0], soundValue, "a value that is wrong")
			u.Rot(others[1], soundValue, "a value that is worse")
			u.AwaitAlarm(pb.AlarmType_CORRUPT)
			fixture.RequireText(t, f.RequireAttention().Output, "no majority", "Restore a snapshot")

			t.Log("two agree again; an alarm names member 0, and there is a NOSPACE alarm too")
			u.Rot(others[1], "a value that is worse", soundValue)
			for _, kind := range []pb.AlarmType{pb.AlarmType_CORRUPT, pb.AlarmType_NOSPACE} {
				u.RaiseAlarm(kind)
			}

			f.Apply()
			f.RequireRenewed(before, others[0])
			u.RequireNoAlarm()
		}
		cluster := f.Cluster()
		for _, endpoint := range cluster.Endpoints {
			reply, err := cluster.At(endpoint).Client(t).Get(t.Context(), "/victim", clientv3.WithSerializable())
			if err != nil || string(reply.Kvs[0].Value) != soundValue {
				t.Fatalf("%s has %v (%v)", endpoint, reply, err)
			}
		}
		f.Writer.Check(t)
		f.RequireCalmPlan()
	})
}
