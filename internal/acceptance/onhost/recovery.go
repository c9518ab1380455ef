package onhost

import (
	"fmt"
	"slices"
	"testing"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// requireAcceptedByTerraform wants the next apply to leave every member's process alone.
func requireAcceptedByTerraform(f *fixture.Fixture, names ...string) {
	f.T.Helper()
	before := onEach(f, memberPID, names...)
	plan := f.Plan()
	if steps := f.Steps(plan); len(steps) > 0 || len(plan.Warnings) > 0 {
		f.T.Fatalf("the plan has the steps %q, and the warnings %q", steps, plan.Warnings)
	}
	f.Apply(plan.File)
	if after := onEach(f, memberPID, names...); !slices.Equal(after, before) {
		f.T.Errorf("the members' processes were %q, and are %q", before, after)
	}
	f.RequireCalmPlan()
}

const countSetAside = "ls " + fixture.UsualFolder + "/set-aside | wc -l"

func TestRecoveryOnTheHostsNeedsNoTerraform(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V36, func(t *testing.T, version string) {
		f := fixture.New(t, machines.SSH, three...)
		f.Version = version
		f.Apply()
		f.PutKey("key", "backed up")
		f.RequireExit(0, "b", "etcd-agent snapshot")
		last := f.PutKey("key", "the last write")
		f.AwaitExit(0, "a", "etcd-agent ctl get key | grep last")

		t.Log("nothing is restored beside a cluster that serves, or on a guess")
		f.RequireExit(1, "a", "etcd-agent restore", "say which data")
		f.RequireExit(1, "a", "etcd-agent restore --from survivor --yes", "has a quorum")
		f.RequireExit(1, "a", "etcd-agent restore --from backups --stopped b,c --yes", `Stop "b", "c" first`)
		f.RequireExit(0, "a", "etcd-agent rejoin --yes", "already")
		f.OnAllAtOnce(stopMember, three...)
		f.RequireExit(1, "b", "etcd-agent rejoin --yes", "nothing to join")
		f.RequireExit(1, "a", "etcd-agent restore --from survivor --yes", "The log on this host ends at term", "--stopped b,c")
		f.RequireExit(1, "a", "echo no | etcd-agent restore --from survivor --stopped b,c", "own data", "nothing was changed")

		t.Log("from a survivor")
		f.RequireExit(0, "a", "echo yes | etcd-agent restore --from survivor --stopped b,c", "serves again")
		f.RequireExit(1, "b", "etcd-agent restore --from survivor --stopped a,c --yes", "restored already")
		f.OnAllAtOnce("etcd-agent rejoin --yes", "b", "c")
		f.RequireVoters(three...)
		if f.RequireKey("key", "the last write"); f.PutKey("next", "") < last+fixture.DefaultBump {
			t.Error("the revision was not raised, so clients' caches would be trusted")
		}
		f.AwaitExit(0, "a", `[ "$(grep -o '"voter": *true' `+fixture.UsualFolder+`/marker.json | wc -l)" = 3 ]`)
		requireAcceptedByTerraform(f, three...)

		t.Log("from a backup, with an apply for the host that was left out")
		f.OnAllAtOnce(stopMember, three...)
		snapshot := f.RequireExit(0, "b", "ls "+fixture.UsualFolder+"/backups/*manual*.db")
		f.RequireExit(0, "b", "etcd-agent restore --stopped a,c --yes --from "+snapshot, "Every write after revision")
		f.RequireExit(0, "a", "etcd-agent rejoin --yes")
		before := onEach(f, memberPID, "a", "b")
		f.Apply()
		if after := onEach(f, memberPID, "a", "b"); !slices.Equal(after, before) {
			t.Errorf("the members' processes were %q, and are %q", before, after)
		}
		f.RequireVoters(three...)
		f.RequireKey("key", "backed up")
		if kept := onEach(f, countSetAside, three...); !slices.Equal(kept, []string{"2", "2", "2"}) {
			t.Errorf("each host should have set its data aside twice, got %q", kept)
		}
		f.RequireCalmPlan()
	})
}

func TestAMemberThatLostItsDataRejoinsFromItsHost(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, three...)
	f.StartCluster()
	ids := f.RequireVoters(three...)
	f.RequireExit(0, "c", stopMember+" && rm -r "+fixture.UsualFolder+"/data/member")
	f.RequireExit(1, "c", "etcd-agent status", "etcd-agent rejoin")
	f.RequireExit(0, "c", "etcd-agent rejoin --yes")
	f.RequireRenewed(ids, "c")
	f.Writer.CheckUnbroken(t)
	requireAcceptedByTerraform(f, three...)
}

func TestASurvivorThatWentBackInTimeIsNotTakenUnasked(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	identity, err := age.GenerateX25519Identity()
	fixture.NoError(t, err)
	f := fixture.New(t, machines.SSH, "a")
	f.ClusterHCL = fmt.Sprintf("backup { recipients = [%q] }", identity.Recipient())
	f.Apply()
	const start, data = "systemctl start " + fixture.UsualUnit, fixture.UsualFolder + "/data"
	f.RequireExit(0, "a", stopMember+" && cp -a "+data+" /root/old && "+start)
	f.PutKey("key", "newer")
	f.RequireExit(0, "a", "etcd-agent snapshot")
	f.RequireExit(0, "a", stopMember+" && rm -r "+data+" && mv /root/old "+data)

	f.RequireExit(1, "a", "etcd-agent restore --from survivor --yes", "is older than", "--allow-older")
	f.RequireExit(1, "a", "etcd-agent restore --from backups --yes", "--identity")
	f.HostOf("a").WriteFile(t, "/root/key.txt", identity.String()+"\r\n", 0o600)
	f.RequireExit(0, "a", "etcd-agent restore --from backups --identity /root/key.txt --yes")
	f.RequireKey("key", "newer")
	requireAcceptedByTerraform(f, "a")
}

func TestRecoveryOnTheHostsNeverOpensAClusterWithPasswords(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, three...)
	f.ClusterHCL, f.ExtraHCL = fixture.PasswordClientsHCL, fixture.AppUserHCL
	f.Apply()
	f.RequireExit(0, "a", "etcd-agent ctl put key kept")
	stop := f.ForbidStrangers()
	f.OnAllAtOnce(stopMember, three...)
	f.RequireExit(0, "a", "etcd-agent restore --from survivor --stopped b,c --yes")
	f.OnAllAtOnce("etcd-agent rejoin --yes", "b", "c")
	f.RequireKeyAsApp("key", "kept")
	if stop() == 0 {
		t.Error("no stranger was ever asked for a login, so the watch proves nothing")
	}
	requireAcceptedByTerraform(f, three...)
}
