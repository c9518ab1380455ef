package backups

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// Each host has a folder of its own here, so only the leases keep them from taking a backup each.
func TestHostsTakeOneBackupAPeriodByThemselves(t *testing.T) {
	t.Parallel()
	const folder = "/srv/etcd backups/100%"
	f := fixture.NewWithBackups(t, "a", "b", "c")
	f.ClusterHCL = fixture.BackupHCL(folder, fixture.BackupPeriod, "keep = 1000")
	requireOneAPeriod := func(least int) {
		t.Helper()
		byPeriod := map[time.Time]string{}
		for _, backup := range backupsOnHosts(f, folder) {
			period := backup.Time.Truncate(fixture.BackupPeriod)
			if other, taken := byPeriod[period]; taken {
				t.Fatalf("%s and %s are from one period", other, backup.File)
			}
			byPeriod[period] = backup.File
		}
		if len(byPeriod) < least {
			t.Fatalf("want at least %d backups, got %v", least, byPeriod)
		}
	}
	f.Apply()
	fixture.AwaitNewBackup(f)
	client := f.Cluster().Client(t)
	if reply, err := client.Get(t.Context(), "health"); err != nil || reply.Header.Revision != 1 {
		t.Fatalf("backups must write no key: %v, %v", reply, err)
	}

	t.Log("no lease can be granted")
	leader := f.Cluster().Leader(t)
	alarm := func(action pb.AlarmRequest_AlarmAction) {
		t.Helper()
		request := &pb.AlarmRequest{Action: action, MemberID: leader.ID, Alarm: pb.AlarmType_NOSPACE}
		if _, err := pb.NewMaintenanceClient(client.ActiveConnection()).Alarm(t.Context(), request); err != nil {
			t.Fatal(err)
		}
	}
	alarm(pb.AlarmRequest_ACTIVATE)
	raised := time.Now().Unix() + 1
	testbed.Eventually(t, func() error {
		if !slices.ContainsFunc(backupsOnHosts(f, folder), func(m snapshot.Manifest) bool { return m.Time.Unix() >= raised }) {
			return errors.New("no backup under NOSPACE")
		}
		return nil
	})
	alarm(pb.AlarmRequest_DEACTIVATE)
	// Without leases or a shared destination, a period that the alarm divides can get two backups.
	fixture.AwaitNewBackup(f)
	for _, m := range f.Machines.Live() {
		m.Host.Run(t, `rm -f "$1"/*.manifest.json`, folder)
	}

	t.Log("the leader stops, and its host still hears of the backups")
	f.StartWriter()
	fixture.AwaitNewBackup(f)
	down := f.Machines.Named(f.Cluster().Leader(t).Name).Host
	down.Run(t, "systemctl stop etcd-member-2379")
	fixture.AwaitNewBackup(f)
	fixture.AwaitNewBackup(f)
	requireOneAPeriod(3)

	t.Log("an agent that is off, an edited unit and a missing program are drift")
	f.Machines.Named("a").Host.Run(t, "systemctl disable --now --quiet etcd-agent-2379")
	f.Machines.Named("b").Host.Run(t, "echo Nice=0 >>/etc/systemd/system/etcd-agent-2379.service")
	f.Machines.Named("c").Host.Run(t, "rm "+fixture.AgentProgram)
	plan := f.Plan()
	steps := f.Steps(plan)
	fixture.RequireText(t, steps[len(steps)-1], "install the agent", `"a"`, `"b"`, `"c"`)
	f.Apply(plan.File)
	fixture.AwaitNewBackup(f)

	if testbed.Soak() {
		t.Log("every machine is replaced")
		f.SetImage("v2", "a", "b", "c")
		f.Apply()
		fixture.AwaitNewBackup(f)
	}

	t.Log("when they are turned off, their schedule and their gauges go, and the backups stay")
	f.ClusterHCL = "backup { enabled = false }"
	f.Apply()
	for _, m := range f.Machines.Live() {
		const find = `find /var/lib/etcd-member "$1" -name 'etcd-agent*' -o -name agent`
		if left := m.Host.Run(t, find, fixture.BackupMetrics); left != "" {
			t.Fatalf("left on %s:\n%s", m.Name, left)
		}
	}
	requireOneAPeriod(1)
	f.Finish()
}

func TestAFailureBetweenBackupsEndsWithItsCause(t *testing.T) {
	t.Parallel()
	const folder = "/srv/backups"
	f := fixture.NewWithBackups(t, "a")
	f.ClusterHCL = fixture.BackupHCL(folder, 24*time.Hour)
	f.Apply()
	h := f.HostOf("a")
	fixture.AwaitBackupMetric(t, h, "last_success_timestamp_seconds", 1)
	takeAwayForOneRun := func(path, says string) {
		t.Helper()
		// An agent that still ran could make the folder again before the file takes its place.
		h.Run(t, `systemctl stop "$2"; mv "$1" "$1.away"; touch "$1"`, path, fixture.AgentUnit)
		fixture.RunBackupJob(t, h)
		f.RequireExit(1, "a", "etcd-agent status", says)
		h.Run(t, `rm "$1"; mv "$1.away" "$1"`, path)
		fixture.RunBackupJob(t, h)
		h.Run(t, `systemctl start "$1"`, fixture.AgentUnit)
	}
	takeAwayForOneRun(folder, "nothing can be stored in")
	f.RequireEmptyPlan()
	takeAwayForOneRun(fixture.BackupMetrics, "writing the metrics")
	f.RequireEmptyPlan()

	t.Log("a failure to prune stands until the next backup")
	// Pruning deletes a manifest that has no snapshot, but not even root can delete a mount point.
	h.Run(t, `systemctl stop "$3"; rm "$1"/*.db "$2/agent/status.json"
for file in "$1"/*.manifest.json; do mount --bind "$file" "$file"; done`, folder, fixture.UsualFolder, fixture.AgentUnit)
	fixture.RunBackupJob(t, h)
	fixture.RunBackupJob(t, h)
	f.RequireExit(1, "a", "etcd-agent status", "old ones were not deleted")
	takeAwayForOneRun(fixture.BackupMetrics, "writing the metrics")
	fixture.RequireText(t, strings.Join(f.RequireAttention().Warnings(), "\n"), "has failing backups")
}

func TestBackupsInS3AreEncryptedPrunedAndWatched(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.NewWithBackups(t, "a")
	bucket := fixture.NewBackupBucket(t, "backups")
	foreign := []string{"main/by-hand.db", "main/main-20200101T000000Z-scheduled-aaaaaaaa.db", "main/notes.txt"}
	for _, key := range foreign {
		bucket.Request(t, http.MethodPut, "backups/"+key, "not the agent's")
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	schedule := func(every time.Duration) {
		f.ClusterHCL = fixture.BackupHCL("s3://backups/main/", every, "keep = 2", "s3_path_style = true",
			fmt.Sprintf("s3_endpoint = %q\nrecipients = [%q]", bucket.Endpoint, identity.Recipient()))
	}
	stored := func(kind snapshot.Kind) []string {
		return slices.DeleteFunc(bucket.Keys(t, "backups"), func(key string) bool {
			return !strings.Contains(key, "-"+string(kind)+"-") || !strings.HasSuffix(key, ".db.age")
		})
	}
	schedule(fixture.BackupPeriod)
	f.Apply()
	fixture.AwaitNewBackup(f)
	first := stored(snapshot.Scheduled)[0]

	t.Log("a new machine carries on, and prunes what the old one wrote")
	f.SetImage("v2", "a")
	f.Apply()
	h := f.Machines.Named("a").Host
	fixture.AwaitNewBackup(f)
	testbed.Eventually(t, func() error {
		if kept := stored(snapshot.Scheduled); len(kept) != 2 || slices.Contains(kept, first) {
			return fmt.Errorf("want two backups newer than %s, got %q", first, kept)
		}
		return nil
	})
	fixture.RequireText(t, strings.Join(bucket.Keys(t, "backups"), "\n"), foreign...)
	if mode := h.Run(t, `stat -c %a "$1" "$1"/*.prom | uniq`, fixture.BackupMetrics); mode != "755\n644" {
		t.Fatalf("a collector cannot read the metrics: the modes are %q", mode)
	}

	t.Log("stale")
	bucket.Denied.Store(true)
	fixture.AwaitBackupMetric(t, h, "stale", 1)
	fixture.AwaitBackupMetric(t, h, "failing", 1)
	fixture.RequireText(t, strings.Join(f.RequireAttention().Warnings(), "\n"), "has stale backups", "The last good backup is from", "AccessDenied", "Allow these credentials")

	t.Log("failing, before the first period is over")
	bucket.Denied.Store(false)
	bucket.RefusesSnapshots.Store(true)
	schedule(24 * time.Hour)
	for _, key := range stored(snapshot.Scheduled) {
		bucket.Request(t, http.MethodDelete, "backups/"+key, "") // or it would count for this period
	}
	f.Apply()
	fixture.AwaitBackupMetric(t, h, "last_failure_timestamp_seconds", 1)
	testbed.Eventually(t, func() error {
		_, err := h.Exec(`grep -q AccessDenied "$1/agent/status.json"`, fixture.UsualFolder)
		return err
	})
	fixture.RequireText(t, strings.Join(f.RequireAttention().Warnings(), "\n"), "has failing backups", "AccessDenied")
	bucket.RefusesSnapshots.Store(false)
	fixture.RunBackupJob(t, h)

	t.Log("the snapshot before a minor upgrade")
	f.StartWriter()
	before, err := f.Cluster().Client(t).Put(t.Context(), "before-upgrade", "")
	if err != nil {
		t.Fatal(err)
	}
	f.Version = mirror.V37
	f.Apply()
	safety := stored(snapshot.Safety)
	if len(safety) != 1 {
		t.Fatalf("want one safety snapshot, got %q", safety)
	}
	dir, name := t.TempDir(), path.Base(safety[0])
	if err := os.WriteFile(filepath.Join(dir, name), bucket.Request(t, http.MethodGet, "backups/"+safety[0], ""), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := snapshot.Fetch(t.Context(), snapshot.Folder(dir), name, filepath.Join(dir, "plain")); !errors.Is(err, snapshot.ErrWrongKey) {
		t.Fatalf("reading it without the key: %v", err)
	}
	contents, err := snapshot.Fetch(t.Context(), snapshot.Folder(dir), name, filepath.Join(dir, "plain"), identity)
	if err != nil || contents.StorageVersion != "3.6" || contents.Revision < before.Header.Revision {
		t.Fatalf("want etcd 3.6's data from revision %d on, got %+v, %v", before.Header.Revision, contents, err)
	}
	f.Writer.Check(t)
	if warnings := strings.Join(f.RequireEmptyPlan().Warnings(), "\n"); strings.Contains(warnings, "backups") {
		t.Fatalf("the warning outlasted its cause:\n%s", warnings)
	}
}

func TestBackupsThatCannotWorkAreRefusedInThePlan(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.ClusterHCL = `backup { every = "1s" }`
	fixture.RequireText(t, f.PlanError(), "between 5s and a year")
	f.ClusterHCL = fixture.BackupHCL("s3://backups", time.Hour, `max_age = "1m"`) + "\ncertificate_validity = \"12m\""
	fixture.RequireText(t, f.PlanError(), `"1m", m is minutes`, `"12m", m is minutes`)
	f.ClusterHCL = `backup { max_age = "6 hours" }`
	fixture.RequireText(t, f.PlanError(), "is shorter than the 12h between backups")
	f.ClusterHCL = fixture.BackupHCL("s3://backups", time.Hour, `recipients = ["key.txt"]`)
	fixture.RequireText(t, f.PlanError(), "is not a public key")
	f.ClusterHCL = fixture.BackupHCL("/srv/backups", time.Hour, `kms_key_id = "alias/etcd"`)
	fixture.RequireText(t, f.PlanError(), "applies only to S3")
	f.ClusterHCL = fixture.BackupHCL("/srv/backups", time.Hour)
	fixture.RequireText(t, f.PlanError(), "Cannot schedule backups", `the host of "a" is local`)
}
