package membership

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// corruptLog changes text within an entry. Damage to an entry's length would pass for a torn write, which etcd cuts off itself.
func corruptLog(content []byte) {
	copy(content, bytes.Replace(content, []byte("https://"), []byte("HTTPS://"), 1))
}

func corruptDatabase(content []byte) { copy(content, bytes.Repeat([]byte{0x5a}, 1<<16)) }

// scribble damages the file that matches a pattern in the member's folder.
func scribble(f *fixture.Fixture, name, pattern string, damage func(content []byte)) {
	f.T.Helper()
	paths, err := filepath.Glob(f.MemberPath(name, pattern))
	if err != nil || len(paths) != 1 {
		f.T.Fatalf("%s matches %q (%v)", pattern, paths, err)
	}
	content, err := os.ReadFile(paths[0])
	f.Succeed(err)
	damage(content)
	f.Succeed(os.WriteFile(paths[0], content, 0o600))
}

func TestRepairStoppedWipedAndDeadMembers(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V36, func(t *testing.T, version string) {
		f := fixture.New(t, machines.Local, "a", "b", "c")
		f.Version = version
		f.StartCluster()
		ids, pids := f.RequireVoters("a", "b", "c"), f.LocalPIDs("b", "c")

		t.Log("stopped")
		f.CrashLocal("a")
		plan := f.Plan()
		fixture.RequireSequence(t, f.Steps(plan), `start "a" on the data that is there`)
		f.Apply(plan.File)
		f.RequireRenewed(ids)

		t.Log("wiped while stopped")
		f.CrashLocal("a")
		f.Succeed(os.RemoveAll(f.MemberPath("a", "data")))
		plan = f.Plan()
		fixture.RequireSequence(t, f.Steps(plan), `remove "a"`, `add "a" as a learner`, `promote "a"`)
		f.Apply(plan.File)
		ids = f.RequireRenewed(ids, "a")
		f.RequireLocalPIDs(pids, "b", "c")

		t.Log("wiped while running, marker and certificates too")
		f.Succeed(os.RemoveAll(f.MemberPath("b")))
		plan = f.Plan()
		fixture.RequireSequence(t, f.Steps(plan), `remove "b"`, `add "b" as a learner`, `promote "b"`)
		f.Apply(plan.File)
		ids = f.RequireRenewed(ids, "b")

		t.Log("dead")
		f.Machines.Vanish(f.Machines.Named("c"))
		fixture.RequireSequence(t, f.Apply().Steps(), `remove "c"`, `add "c" as a learner`, `promote "c"`)
		f.RequireRenewed(ids, "c")
		f.Finish()
	})
}

func TestRepairCorruptMembers(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	fixture.OnMinors(t, mirror.V36, func(t *testing.T, version string) {
		f := fixture.New(t, machines.Local, "a", "b", "c")
		f.Version = version
		f.StartCluster()
		ids := f.RequireVoters("a", "b", "c")
		for _, damage := range []struct {
			member, files string
			do            func([]byte)
		}{
			{"a", "data/member/wal/*.wal", corruptLog},
			{"b", "data/member/snap/db", corruptDatabase},
		} {
			t.Log(damage.files)
			f.CrashLocal(damage.member)
			scribble(f, damage.member, damage.files, damage.do)
			f.Apply()
			ids = f.RequireRenewed(ids, damage.member)
			fixture.RequireText(t, strings.Join(fixture.FilesBelow(t, f.MemberPath(damage.member, "set-aside")), "\n"), "member/snap/db")
		}
		f.Finish()
	})
}

// strandLearner leaves what an apply leaves that ends just after it has listed a learner.
func strandLearner(f *fixture.Fixture, name string, id uint64) (learner uint64) {
	f.T.Helper()
	client := f.Cluster().Client(f.T)
	f.CrashLocal(name)
	f.Succeed(os.RemoveAll(f.MemberPath(name, "data")))
	peerURL := "https://" + f.Machines.Named(name).Address + ":2380"
	testbed.Eventually(f.T, func() error {
		ctx, cancel := context.WithTimeout(f.T.Context(), 5*time.Second)
		defer cancel()
		_, _ = client.MemberRemove(ctx, id) // until it has worked, the peer URL is taken
		added, err := client.MemberAddAsLearner(ctx, []string{peerURL})
		if err == nil {
			learner = added.Member.ID
		}
		return err
	})
	return learner
}

func TestUnstartedLearnerIsFinishedOrRemoved(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.StartCluster()
	learner := strandLearner(f, "c", f.RequireVoters("a", "b", "c")["c"])
	f.Apply()
	if id := f.RequireVoters("a", "b", "c")["c"]; id != learner {
		t.Errorf("the learner %x was not finished: the voter is %x", learner, id)
	}

	strandLearner(f, "c", learner)
	f.Drop("c")
	fixture.RequireSequence(t, f.Apply().Steps(), "a learner that never finished joining")
	f.RequireVoters("a", "b")
	f.Finish()
}
