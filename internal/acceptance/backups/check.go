package backups

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func TestAnApplyFailsUnlessTheHostsCanStoreABackup(t *testing.T) {
	t.Parallel()
	f := fixture.NewWithBackups(t, "a")
	bucket := fixture.NewBackupBucket(t, "checked")

	t.Log("no cluster is founded on a missing bucket")
	f.ClusterHCL = bucket.HCL("missing")
	fixture.RequireText(t, f.ApplyError(), `check that "a" can store backups`, "NoSuchBucket")
	h := f.Machines.Named("a").Host
	h.Run(t, `! systemctl is-active --quiet etcd-member-2379`)
	f.ClusterHCL = ""
	f.Apply()

	t.Log("a folder that cannot be written")
	h.Run(t, `mkdir -p /srv/locked && mount -t tmpfs -o ro tmpfs /srv/locked`)
	f.ClusterHCL = fixture.BackupHCL("/srv/locked/etcd", time.Hour)
	fixture.RequireText(t, f.ApplyError(), "nothing can be stored in /srv/locked/etcd", "read-only")
	backUpNow(t, h) // the earlier schedule goes on

	const secret, plain = "do/not+log=this", "AWS_EC2_METADATA_DISABLED=true\n"
	setEnvironment := func(text string) { h.Run(t, `printf %s "$1" >/etc/default/etcd-agent`, text) }
	t.Log("no credentials")
	f.ClusterHCL = bucket.HCL("checked")
	setEnvironment(plain)
	fixture.RequireText(t, f.ApplyError(), "No AWS credentials were found", "/etc/default/etcd-agent")

	t.Log("a file that cannot be read")
	setEnvironment(plain + "export AWS_SECRET_ACCESS_KEY=\"" + secret + "\n")
	said := f.ApplyError()
	fixture.RequireText(t, said, "line 2 of /etc/default/etcd-agent")

	t.Log("a file as people write it")
	setEnvironment("\uFEFFexport AWS_EC2_METADATA_DISABLED=true\r\n# ours\r\nexport AWS_ACCESS_KEY_ID='test' # ops\r\nexport AWS_SECRET_ACCESS_KEY=\"" + secret + "\"\r\n")
	f.Apply()
	testbed.Eventually(t, func() error {
		keys := bucket.Keys(t, "checked")
		if len(keys) < 2 || slices.ContainsFunc(keys, func(key string) bool { return !strings.Contains(key, "-scheduled-") }) {
			return fmt.Errorf("want a backup and nothing of the check, got %q", keys)
		}
		return nil
	})
	journal := h.Run(t, "journalctl --no-pager")
	if fixture.RequireText(t, journal, "line 2 of"); strings.Contains(journal+said, secret) {
		t.Fatal("the secret was logged")
	}
	f.RequireEmptyPlan()
}

func TestADestinationThatIsDownKeepsLiveMachinesAndAllowsRepairs(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.NewWithBackups(t, "a", "b", "c")
	bucket := fixture.NewBackupBucket(t, "down")
	f.ClusterHCL = bucket.HCL("down")
	f.Apply()
	before := f.RequireVoters("a", "b", "c")
	bucket.Denied.Store(true)

	t.Log("a dead member is replaced")
	f.Machines.Named("c").Host.PowerOff(t)
	f.SetImage("v2", "c")
	fixture.RequireText(t, strings.Join(f.Apply().Warnings(), "\n"), "backups need attention", "AccessDenied")
	if f.RequireVoters("a", "b", "c")["c"] == before["c"] {
		t.Fatal("c was not replaced")
	}

	t.Log("a live one is not, until the destination is back")
	f.SetImage("v2", "a")
	fixture.RequireText(t, f.ApplyError(), `check that "a" can store backups`, "AccessDenied")
	if f.RequireVoters("a", "b", "c")["a"] != before["a"] || len(f.Machines.Live()) != 4 {
		t.Fatal("the old machine of a was let go")
	}
	bucket.Denied.Store(false)
	f.Apply()
	if f.RequireVoters("a", "b", "c")["a"] == before["a"] {
		t.Fatal("a was not replaced")
	}
	f.RequireEmptyPlan()
}
