package acceptance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func (b *backupBucket) hcl(name string) string {
	return backupHCL("s3://"+name+"/main", time.Hour, fmt.Sprintf("s3_path_style = true\ns3_endpoint = %q", b.endpoint))
}

func TestAnApplyFailsUnlessTheHostsCanStoreABackup(t *testing.T) {
	t.Parallel()
	f := newBackupFixture(t, "a")
	bucket := newBackupBucket(t, "checked")

	t.Log("no cluster is founded on a missing bucket")
	f.ClusterHCL = bucket.hcl("missing")
	requireText(t, f.ApplyError(), `check that "a" can store backups`, "NoSuchBucket")
	h := f.Machines.Named("a").Host
	h.Run(t, `! systemctl is-active --quiet etcd-member-2379`)
	f.ClusterHCL = ""
	f.Apply()

	t.Log("a folder that cannot be written")
	h.Run(t, `mkdir -p /srv/locked && mount -t tmpfs -o ro tmpfs /srv/locked`)
	f.ClusterHCL = backupHCL("/srv/locked/etcd", time.Hour)
	requireText(t, f.ApplyError(), "nothing can be stored in /srv/locked/etcd", "read-only")
	backUpNow(t, h) // the earlier schedule goes on

	const secret, plain = "do/not+log=this", "AWS_EC2_METADATA_DISABLED=true\n"
	setEnvironment := func(text string) { h.Run(t, `printf %s "$1" >/etc/default/etcd-agent`, text) }
	t.Log("no credentials")
	f.ClusterHCL = bucket.hcl("checked")
	setEnvironment(plain)
	requireText(t, f.ApplyError(), "No AWS credentials were found", "/etc/default/etcd-agent")

	t.Log("a file that cannot be read")
	setEnvironment(plain + "export AWS_SECRET_ACCESS_KEY=\"" + secret + "\n")
	said := f.ApplyError()
	requireText(t, said, "line 2 of /etc/default/etcd-agent")

	t.Log("a file as people write it")
	setEnvironment("\uFEFFexport AWS_EC2_METADATA_DISABLED=true\r\n# ours\r\nexport AWS_ACCESS_KEY_ID='test' # ops\r\nexport AWS_SECRET_ACCESS_KEY=\"" + secret + "\"\r\n")
	f.Apply()
	testbed.Eventually(t, func() error {
		keys := bucket.keys(t, "checked")
		if len(keys) < 2 || slices.ContainsFunc(keys, func(key string) bool { return !strings.Contains(key, "-scheduled-") }) {
			return fmt.Errorf("want a backup and nothing of the check, got %q", keys)
		}
		return nil
	})
	journal := h.Run(t, "journalctl --no-pager")
	if requireText(t, journal, "line 2 of"); strings.Contains(journal+said, secret) {
		t.Fatal("the secret was logged")
	}
	f.RequireEmptyPlan()
}

func TestADestinationThatIsDownKeepsLiveMachinesAndAllowsRepairs(t *testing.T) {
	t.Parallel()
	f := newBackupFixture(t, "a", "b", "c")
	bucket := newBackupBucket(t, "down")
	f.ClusterHCL = bucket.hcl("down")
	f.Apply()
	before := f.requireVoters("a", "b", "c")
	bucket.denied.Store(true)

	t.Log("a dead member is replaced")
	f.Machines.Named("c").Host.PowerOff(t)
	f.setImage("v2", "c")
	requireText(t, strings.Join(f.Apply().Warnings(), "\n"), "backups need attention", "AccessDenied")
	if f.requireVoters("a", "b", "c")["c"] == before["c"] {
		t.Fatal("c was not replaced")
	}

	t.Log("a live one is not, until the destination is back")
	f.setImage("v2", "a")
	requireText(t, f.ApplyError(), `check that "a" can store backups`, "AccessDenied")
	if f.requireVoters("a", "b", "c")["a"] != before["a"] || len(f.Machines.Live()) != 4 {
		t.Fatal("the old machine of a was let go")
	}
	bucket.denied.Store(false)
	f.Apply()
	if f.requireVoters("a", "b", "c")["a"] == before["a"] {
		t.Fatal("a was not replaced")
	}
	f.RequireEmptyPlan()
}
