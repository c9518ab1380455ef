package continuous

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

var three = []string{"a", "b", "c"}

func TestAnyMomentOfAnEncryptedLogCanBeRestored(t *testing.T) {
	t.Parallel()
	identity, err := age.GenerateX25519Identity()
	fixture.NoError(t, err)
	s := newSite(fixture.NewWithBackups(t, three...), fmt.Sprintf("recipients = [%q]", identity.Recipient()))
	s.ProviderHCL += fmt.Sprintf("snapshot_identities = [%q]\n", identity)
	s.Apply()
	s.HostOf("a").WriteFile(t, "/root/key", identity.String(), 0o600)
	s.AwaitShipped(s.RequireKey("none", ""))
	if revision := s.RequireKey("none", ""); revision != 1 {
		t.Errorf("with no client, the cluster has gone on to revision %d", revision)
	}

	t.Log("the shipper dies, and an accident happens meanwhile")
	first := s.shipper()
	s.RequireExit(0, first, "systemctl kill --signal STOP "+fixture.AgentUnit)
	s.PutKey("/shop/cart", "full")
	s.PutKey("/shop/price", "old")
	s.PutKey("/other", "before")
	time.Sleep(time.Second) // a time is good to a second
	beforeAccident := time.Now()
	time.Sleep(time.Second)
	accident := s.deletePrefix("/shop/")
	s.PutKey("/shop/price", "new")
	s.AwaitShipped(s.PutKey("/other", "after"))
	s.RequireExit(0, first, "systemctl kill --signal KILL "+fixture.AgentUnit)
	s.requireNoGap()

	t.Log("an operator finds the moment, and brings the prefix back")
	s.RequireExit(1, "a", "etcd-agent changes --prefix /shop/", "--identity")
	changes := s.RequireExit(0, "a", "etcd-agent changes --prefix /shop/ --identity /root/key")
	if !regexp.MustCompile(fmt.Sprintf(`(?m)^%d +\S+ +deleted +"/shop/cart"$`, accident)).MatchString(changes) ||
		strings.Contains(changes, "/other") {
		t.Errorf("the deletion at revision %d is not what this shows:\n%s", accident, changes)
	}
	restoreKeys := fmt.Sprintf("etcd-agent restore-keys --identity /root/key --prefix /shop/ --to-revision %d", accident-1)
	s.RequireExit(1, "a", "etcd-agent restore-keys --prefix /shop/", "how far to go back")
	s.RequireExit(2, "a", "etcd-agent changes --prefix /shop/ --since 1m --until 2m", "--since is later")
	s.RequireExit(1, "a", "etcd-agent changes --prefix /shop/ --until 2h", "the log begins only at")
	s.RequireExit(1, "a", "etcd-agent restore-keys --prefix /shop/ --to-time 2999-01-01T00:00:00Z", "is in the future")
	s.RequireExit(1, "a", restoreKeys+" --prefix /shpo/ --yes", `no key began with "/shpo/"`)
	s.RequireExit(0, "a", restoreKeys+" --yes", `+ "/shop/cart"`, `~ "/shop/price"`, "Brought back 1 key")
	s.RequireKey("/shop/cart", "full")
	s.RequireKey("/shop/price", "new")
	s.RequireExit(0, "a", "etcd-agent changes --prefix /shop/cart --identity /root/key --json",
		fmt.Sprintf(`{"revision":%d,"time":"`, accident), `"what":"deleted","key":"/shop/cart"}`)

	t.Log("an overwrite gives way to a client that writes after the preview")
	s.deletePrefix("/shop/cart")
	s.RequireExit(0, "a", `{ timeout 120 sh -c 'until grep -qs "Type yes" /root/said; do sleep 0.1; done'; `+
		`etcd-agent ctl put /shop/cart racing >/dev/null; echo yes; } | `+restoreKeys+" --overwrite >/root/said 2>&1; cat /root/said",
		"Brought back 1 key", "1 key written by a client meanwhile")
	s.RequireKey("/shop/cart", "racing")
	s.RequireKey("/shop/price", "old")

	t.Log("a key that has a lease now is never overwritten")
	s.RequireExit(0, "a", `etcd-agent ctl put /shop/price leased --lease "$(etcd-agent ctl lease grant 3600 | cut -d ' ' -f 2)"`)
	s.RequireExit(0, "a", restoreKeys+" --overwrite --yes", "1 key with a lease, to be left out", "Brought back 1 key")
	s.RequireKey("/shop/price", "leased")

	t.Log("Terraform restores a time")
	s.ClusterHCL = s.backupHCL + fixture.RestoreHCL("too-far", s.from, fixture.ToRevision(accident+1000))
	fixture.RequireText(t, s.PlanError(), "cannot reach revision")
	s.ClusterHCL = s.backupHCL + fixture.RestoreHCL("wrong-zone", s.from, toTime(time.Now().Add(time.Hour)))
	fixture.RequireText(t, s.PlanError(), "is in the future")
	s.ClusterHCL = s.backupHCL + fixture.RestoreHCL("undo", s.from, toTime(beforeAccident))
	plan := s.Plan()
	fixture.RequireText(t, strings.Join(plan.Warnings, "\n"), fmt.Sprintf("the log from there to revision %d at", accident-1))
	s.Apply(plan.File)
	s.RequireKey("/shop/price", "old")
	s.RequireKey("/other", "before")

	t.Log("every member loses its data, and the last write comes back with no Terraform")
	s.AwaitShipped(s.RequireKey("none", ""))
	s.AwaitShipped(s.PutKey("/other", "the last write"))
	s.OnAllAtOnce("systemctl disable --now --quiet "+fixture.UsualUnit+" && rm -r "+fixture.UsualFolder+"/data/member", three...)
	s.RequireExit(0, "a", "etcd-agent restore --from backups --identity /root/key --stopped b,c --yes", "and the log from there")
	s.RequireExit(0, "a", "etcd-agent ctl get /other", "the last write")
}

func TestTheLogCarriesOnThroughNewMachinesAnUpgradeAndAnOutageOfTheStore(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	name := newBucketName()
	f := fixture.NewWithBackups(t, three...)
	bucket := fixture.NewBackupBucket(t, name)
	s := shipTo(f, bucket.Endpoint, name)
	s.Version = mirror.V35
	s.StartCluster()
	s.AwaitShipped(s.PutKey("key", "first"))
	s.SetImage("v2", three...)
	s.Apply()
	s.Version = mirror.V36
	s.Apply()
	s.Writer.CheckUnbroken(t)
	requireAllWrites := s.StopWriterAndCount()

	bucket.Denied.Store(true)
	s.PutKey("key", "during the outage")
	time.Sleep(time.Second) // a time is good to a second
	duringOutage := time.Now()
	time.Sleep(time.Second)
	last := s.PutKey("key", "last")
	s.AwaitExit(0, "a", "etcd-agent status | grep 'The continuous backup fails'")
	fixture.RequireText(t, strings.Join(s.RequireAttention().Warnings(), "\n"), "has a failing continuous backup", "AccessDenied")
	bucket.Denied.Store(false)
	s.AwaitShipped(last)
	s.requireNoGap()

	s.ClusterHCL += fixture.RestoreHCL("undo", s.from, toTime(duringOutage))
	s.Apply()
	s.RequireKey("key", "during the outage")
	requireAllWrites()
}

func TestALogThatEtcdHasDeletedIsAGap(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	name := newBucketName()
	f := fixture.NewWithBackups(t, "a")
	bucket := fixture.NewBackupBucket(t, name)
	s := shipTo(f, bucket.Endpoint, name)
	s.ClusterHCL += `flags = { max-wals = "1", snapshot-count = "10" }` + "\n"
	s.ExtraHCL = fmt.Sprintf("data \"etcd_snapshots\" \"main\" { destination = %q }\n"+
		`output "gaps" { value = data.etcd_snapshots.main.windows[*].after_gap }`+"\n"+
		`output "lag" { value = data.etcd_snapshots.main.lag_seconds }`, s.from)
	s.Apply()
	s.AwaitShipped(s.PutKey("key", "first"))
	fillLogFiles := func(count int) (revision int64) {
		for range 65 * count {
			revision = s.PutKey("ballast", strings.Repeat("x", 1<<20))
		}
		return revision
	}
	t.Log("a new log file is no gap")
	beforeGap := fillLogFiles(1)
	s.AwaitShipped(beforeGap)
	s.requireNoGap()

	bucket.Denied.Store(true)
	inGap := s.PutKey("key", "lost")
	fillLogFiles(2)
	s.AwaitExit(0, "a", "! ls "+fixture.UsualFolder+"/data/member/wal/0000000000000001-*")
	bucket.Denied.Store(false)
	s.AwaitExit(0, "a", "etcd-agent status | grep 'has a gap'")
	beforeLastWrite := time.Now()
	s.AwaitShipped(s.PutKey("key", "after the gap"))
	s.RequireExit(0, "a", "etcd-agent backups", "(a gap)")
	s.RequireExit(0, "a", "etcd-agent changes --prefix key", "The log has a gap from")
	s.Apply("-refresh-only")
	var gaps []bool
	if s.Output("gaps", &gaps); !slices.Equal(gaps, []bool{false, true}) {
		t.Errorf("after_gap is %v", gaps)
	}
	var lag *float64
	if s.Output("lag", &lag); lag == nil || *lag > time.Since(beforeLastWrite).Seconds() {
		t.Error("lag_seconds is null, or longer than the time since the last write")
	}
	settings := s.ClusterHCL
	s.ExtraHCL, s.ClusterHCL = "", settings+fixture.RestoreHCL("undo", s.from, fixture.ToRevision(inGap+5))
	fixture.RequireText(t, s.PlanError(), "cannot reach revision")
	s.ClusterHCL = settings + fixture.RestoreHCL("undo", s.from, fixture.ToRevision(beforeGap))
	s.Apply()
	s.RequireKey("key", "first")
}

func TestALogInAFolderIsRehearsedMergedAndPruned(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	const folder = "/srv/backups"
	s := site{Fixture: fixture.New(t, machines.SSH, "a")}
	s.ClusterHCL = "backup { continuous = true }"
	fixture.RequireText(t, s.PlanError(), "Give a destination")
	block := func(every time.Duration, more string) string {
		return fixture.BackupHCL(folder, every, "continuous = true", more) + "\n"
	}
	s.ClusterHCL = block(time.Hour, "verify_every = \"5s\"\nrecipients = [\""+testbed.ClientKey().Public+"\"]")
	fixture.RequireText(t, s.ApplyError(), "/etc/etcd-member/backup-identity")

	s.ClusterHCL = block(5*time.Second, "keep = 100")
	s.StartCluster()
	count := "[ $(ls " + folder + "/log | wc -l) "
	s.AwaitExit(0, "a", "grep -c '\"format\"' "+folder+"/log/* | grep -qv ':1$'")
	s.Writer.Check(t)
	oldest := s.RequireExit(0, "a", "ls "+folder+"/log/* | head -n 1")
	s.ClusterHCL = block(5*time.Second, "keep = 1")
	s.Apply()
	s.AwaitExit(0, "a", "test ! -e "+oldest+" && "+count+"-lt 20 ]")

	t.Log("a rehearsal compares the hashes, and finds a damaged log")
	s.ClusterHCL = block(365*24*time.Hour, `verify_every = "5s"`)
	s.Apply()
	kept := s.PutKey("key", "kept")
	s.AwaitExit(0, "a", fmt.Sprintf(`journalctl -u 'etcd-agent-*' | grep 'the log from there.*keys at revision %d hash as the'`, kept))
	s.RequireExit(0, "a", "etcd-agent status", "Last rehearsal")
	s.AwaitShipped(s.PutKey("key", "replaced"))
	s.ClusterHCL += fixture.RestoreHCL("undo", "host_backups", fixture.ToRevision(kept))
	s.Apply()
	s.AwaitShipped(s.RequireKey("key", "kept"))
	s.AwaitShipped(s.PutKey("key", "next"))
	s.RequireExit(0, "a", `for file in `+folder+`/log/*; do printf x >>"$file"; done`)
	s.AwaitExit(0, "a", "etcd-agent status | grep 'rehearsal of a restore has failed.*the log is damaged'")
	fixture.RequireText(t, strings.Join(s.RequireAttention().Warnings(), "\n"), "has failed to rehearse a restore")
}
