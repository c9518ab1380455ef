package acceptance_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func TestPatchUpgradeTakesEveryMemberAlong(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.Version, f.ExtraHCL = mirror.V36Previous, followerHCL
	f.startWatched()

	f.Version = mirror.V36
	requireText(t, f.forecast(), `restart "a" with etcd `+mirror.V36, `restart "d" with etcd `+mirror.V36)
	f.roll(4)
	f.requireAllRun(mirror.V36)
	if found := f.snapshotsOf(mirror.V36Previous); len(found) > 0 {
		t.Fatalf("a patch needs no snapshot, but there is %q", found)
	}
	f.finishUnbroken()
}

func TestMinorVersionsUpAndDown(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.Version = mirror.V35
	f.startWatched()
	ids := f.requireVoters("a", "b", "c")
	goTo := func(version string) {
		t.Helper()
		from, earlier := f.Version, len(f.snapshotsOf(f.Version))
		f.Version = version
		steps := strings.Join(f.roll(3).Steps(), "\n")
		if before, _, _ := strings.Cut(steps, "restart"); !strings.Contains(before, "take a snapshot") {
			t.Fatalf("no snapshot came before the first restart:\n%s", steps)
		}
		f.requireSnapshots(from, earlier+1)
		f.requireAllRun(version)
		f.requireSettled()
	}
	refuse := func(version, advice string) {
		t.Helper()
		running := f.Version
		f.Version = version
		requireText(t, f.PlanError(), "cannot skip a minor version", advice)
		f.Version = running
	}

	refuse(mirror.V37, "apply version 3.6.11 or a later 3.6 first")
	goTo(mirror.V36)
	goTo(mirror.V37)
	refuse(mirror.V35, "apply the latest 3.6 first")
	goTo(mirror.V36)
	goTo(mirror.V35)
	if now := f.requireVoters("a", "b", "c"); !maps.Equal(now, ids) {
		t.Fatalf("the members changed from %v to %v", ids, now)
	}
	f.finishUnbroken()
}

func TestKilledChangeOfVersion(t *testing.T) {
	t.Parallel()
	type scenario struct {
		from, to string
		restarts int
	}
	scenarios := []scenario{{mirror.V37, mirror.V36, 1}}
	if testbed.Soak() {
		scenarios = nil
		for _, pair := range [][2]string{{mirror.V35, mirror.V36}, {mirror.V36, mirror.V37}, {mirror.V37, mirror.V36}, {mirror.V36, mirror.V35}, {mirror.V36Previous, mirror.V36}} {
			for restarts := 1; restarts <= 3; restarts++ {
				scenarios = append(scenarios, scenario{pair[0], pair[1], restarts})
			}
		}
	}
	for _, s := range scenarios {
		t.Run(fmt.Sprintf("%s to %s after %d", s.from, s.to, s.restarts), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, machines.Local, "a", "b", "c")
			f.Machines.KeepBlank()
			f.Version = s.from
			f.startWatched()
			// The first kill is followed by a revert. The second, which comes as a member stops, by the same change again.
			for _, attempt := range []struct{ killAt, then string }{{restartDone, s.from}, {"step started: restart", s.to}} {
				f.Version = s.to
				f.killRollAt(attempt.killAt, s.restarts)
				f.Version = attempt.then
				f.Apply()
				f.requireAllRun(attempt.then)
				f.requireSettled()
			}
			f.finishUnbroken()
		})
	}
}

func TestNewVersionOnNewMachines(t *testing.T) {
	t.Parallel()
	changes, names := [][2]string{{mirror.V35, mirror.V36}}, sizeBySoak()
	if testbed.Soak() {
		changes = append(changes, [2]string{mirror.V37, mirror.V36})
	}
	for _, change := range changes {
		t.Run(change[0]+" to "+change[1], func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, machines.Local, names...)
			f.Version = change[0]
			f.startWatched()

			f.Version = change[1]
			f.setImage("v2", names...)
			f.Apply()
			f.requireVoters(names...)
			f.requireAllRun(change[1])
			f.requireSettled()
			f.finishUnbroken()
			if len(f.snapshotsOf("*")) == 0 {
				t.Fatal("the snapshot went with the old machines")
			}
		})
	}
}

func (f *fixture) requestV2Key(method string) {
	f.t.Helper()
	config, err := f.Cluster().TLS()
	f.succeed(err)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(f.t.Context(), method, f.Cluster().Endpoints[0]+"/v2/keys/old?value=kept", nil)
	f.succeed(err)
	response, err := client.Do(request)
	f.succeed(err)
	f.succeed(response.Body.Close())
	if response.StatusCode >= http.StatusMultipleChoices {
		f.t.Fatalf("%s of the v2 key: %s", method, response.Status)
	}
}

func TestV2DataStopsAnUpgradeOntoNewMachines(t *testing.T) {
	t.Parallel()
	onlyInSoak(t)
	for arrival, flags := range map[string]string{
		"in the log":         "",
		"in a raft snapshot": `, snapshot-count = "20", experimental-snapshot-catchup-entries = "5"`,
	} {
		t.Run(arrival, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, machines.Local, "a")
			f.Version, f.ClusterHCL = mirror.V35, `flags = { enable-v2 = "true"`+flags+" }"
			f.Apply()
			f.requestV2Key(http.MethodPut)
			for range 50 {
				f.putKey("key", "kept")
			}
			ids := f.requireVoters("a")

			f.Version, f.ClusterHCL = mirror.V36, ""
			f.setImage("v2", "a")
			requireText(t, f.ApplyError(), "Its log ends", "detected disallowed", "the cluster is as it was")
			f.requireRenewed(ids)
			f.requireDestroyed()
			f.requestV2Key(http.MethodGet)
		})
	}
}

func TestV2DataStopsAnUpgrade(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.Version, f.ClusterHCL = mirror.V35, `flags = { enable-v2 = "true", snapshot-count = "20" }`
	f.startWatched()
	f.requestV2Key(http.MethodPut)
	requireRestarted := f.watchProcesses()

	f.Version = mirror.V36
	requireText(t, f.ApplyError(), "etcd "+mirror.V36+" does not accept flags", "enable-v2")
	requireRestarted(0)

	f.ClusterHCL = ""
	requireText(t, f.ApplyError(), "v2 data", "was put back as it was")
	requireRestarted(1)
	f.requireAllRun(mirror.V35)
	f.requestV2Key(http.MethodGet)

	// The deletion counts once it is in every member's raft snapshot.
	f.requestV2Key(http.MethodDelete)
	written := f.writer.Report().Acknowledged
	testbed.Eventually(t, func() error {
		if since := f.writer.Report().Acknowledged - written; since < 100 {
			return fmt.Errorf("only %d writes since the deletion", since)
		}
		return nil
	})
	f.roll(3)
	f.requireAllRun(mirror.V36)
	f.finishUnbroken()
}

func TestTheRunningVersionCounts(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	programs := t.TempDir()
	install := func(version string) {
		for _, program := range []string{"etcd", "etcdctl", "etcdutl"} {
			link := filepath.Join(programs, program)
			noError(t, os.RemoveAll(link))
			noError(t, os.Symlink(testbed.Binary(t, version, program), link))
		}
	}
	install(mirror.V36Previous)
	f.Version, f.HostHCL = mirror.V36Previous, fmt.Sprintf("binary_dir = %q", programs)
	f.startWatched()

	install(mirror.V36)
	f.RequireEmptyPlan()
	f.restartByHand("b")
	if b := f.refreshedStatus("b"); b.Version != mirror.V36 {
		t.Fatalf(`"b" runs %s, but the refresh says %s`, mirror.V36, b.Version)
	}
	requireText(t, f.forecast(), `restart "b" with etcd `+mirror.V36Previous)

	f.Version = mirror.V36
	f.roll(2)
	f.requireAllRun(mirror.V36)
	f.finishUnbroken()
}

// snapshotsOf lists the snapshots of a version, or of any for *, that the live local machines hold.
func (f *fixture) snapshotsOf(version string) (files []string) {
	f.t.Helper()
	for name := range f.Images {
		found, err := filepath.Glob(filepath.Join(f.localFolder(name), "snapshots", "*-etcd-"+version+".db"))
		noError(f.t, err)
		files = append(files, found...)
	}
	return files
}

// requireSnapshots proves each by a restore, the only command that checks a snapshot's hash.
func (f *fixture) requireSnapshots(version string, count int) {
	f.t.Helper()
	files := f.snapshotsOf(version)
	if len(files) != count {
		f.t.Fatalf("want %d snapshots of etcd %s, found %q", count, version, files)
	}
	for _, file := range files {
		restore := exec.Command(testbed.Binary(f.t, version, "etcdutl"), "snapshot", "restore", file, "--data-dir", f.t.TempDir())
		if output, err := restore.CombinedOutput(); err != nil {
			f.t.Fatalf("%s cannot be restored: %v\n%s", file, err, output)
		}
	}
}

// requireSettled fails unless etcd has finished the change of version. 3.5 reports neither field.
func (f *fixture) requireSettled() {
	f.t.Helper()
	for name, status := range f.statusByName() {
		storage := []string{"", f.Version[:strings.LastIndex(f.Version, ".")] + ".0"}
		if status.DowngradeInfo.GetEnabled() || !slices.Contains(storage, status.StorageVersion) {
			f.t.Fatalf("%q is not settled at %s: storage %s, downgrade %v", name, f.Version, status.StorageVersion, status.DowngradeInfo)
		}
	}
}
