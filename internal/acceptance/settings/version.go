package settings

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func TestPatchUpgradeTakesEveryMemberAlong(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Version, f.ExtraHCL = mirror.V36Previous, fixture.FollowerHCL
	f.StartWatched()

	f.Version = mirror.V36
	fixture.RequireText(t, f.Forecast(), `restart "a" with etcd `+mirror.V36, `restart "d" with etcd `+mirror.V36)
	f.Roll(4)
	f.RequireAllRun(mirror.V36)
	if found := f.SnapshotsOf(mirror.V36Previous); len(found) > 0 {
		t.Fatalf("a patch needs no snapshot, but there is %q", found)
	}
	f.FinishUnbroken()
}

func TestMinorVersionsUpAndDown(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Version = mirror.V35
	f.StartWatched()
	ids := f.RequireVoters("a", "b", "c")
	goTo := func(version string) {
		t.Helper()
		from, earlier := f.Version, len(f.SnapshotsOf(f.Version))
		f.Version = version
		steps := strings.Join(f.Roll(3).Steps(), "\n")
		if before, _, _ := strings.Cut(steps, "restart"); !strings.Contains(before, "take a snapshot") {
			t.Fatalf("no snapshot came before the first restart:\n%s", steps)
		}
		f.RequireSnapshots(from, earlier+1)
		f.RequireAllRun(version)
		requireSettled(f)
	}
	refuse := func(version, advice string) {
		t.Helper()
		running := f.Version
		f.Version = version
		fixture.RequireText(t, f.PlanError(), "cannot skip a minor version", advice)
		f.Version = running
	}

	refuse(mirror.V37, "apply version 3.6.11 or a later 3.6 first")
	goTo(mirror.V36)
	goTo(mirror.V37)
	refuse(mirror.V35, "apply the latest 3.6 first")
	goTo(mirror.V36)
	goTo(mirror.V35)
	if now := f.RequireVoters("a", "b", "c"); !maps.Equal(now, ids) {
		t.Fatalf("the members changed from %v to %v", ids, now)
	}
	f.FinishUnbroken()
}

func TestKilledChangeOfVersion(t *testing.T) {
	fixture.OnlyInSoak(t)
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
			f := fixture.New(t, machines.Local, "a", "b", "c")
			f.Machines.SetBlank(true)
			f.Version = s.from
			f.StartWatched()
			// The first kill is followed by a revert. The second, which comes as a member stops, by the same change again.
			for _, attempt := range []struct{ killAt, then string }{{fixture.RestartDone, s.from}, {"step started: restart", s.to}} {
				f.Version = s.to
				f.KillRollAt(attempt.killAt, s.restarts)
				f.Version = attempt.then
				f.Apply()
				f.RequireAllRun(attempt.then)
				requireSettled(f)
			}
			f.FinishUnbroken()
		})
	}
}

func TestNewVersionOnNewMachines(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	changes, names := [][2]string{{mirror.V35, mirror.V36}}, fixture.SizeBySoak()
	if testbed.Soak() {
		changes = append(changes, [2]string{mirror.V37, mirror.V36})
	}
	for _, change := range changes {
		t.Run(change[0]+" to "+change[1], func(t *testing.T) {
			t.Parallel()
			f := fixture.New(t, machines.Local, names...)
			f.Version = change[0]
			f.StartWatched()

			f.Version = change[1]
			f.SetImage("v2", names...)
			f.Apply()
			f.RequireVoters(names...)
			f.RequireAllRun(change[1])
			requireSettled(f)
			f.FinishUnbroken()
			if len(f.SnapshotsOf("*")) == 0 {
				t.Fatal("the snapshot went with the old machines")
			}
		})
	}
}

func requestV2Key(f *fixture.Fixture, method string) {
	f.T.Helper()
	config, err := f.Cluster().TLS()
	f.Succeed(err)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(f.T.Context(), method, f.Cluster().Endpoints[0]+"/v2/keys/old?value=kept", nil)
	f.Succeed(err)
	response, err := client.Do(request)
	f.Succeed(err)
	f.Succeed(response.Body.Close())
	if response.StatusCode >= http.StatusMultipleChoices {
		f.T.Fatalf("%s of the v2 key: %s", method, response.Status)
	}
}

func TestV2DataStopsAnUpgradeOntoNewMachines(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	for arrival, flags := range map[string]string{
		"in the log":         "",
		"in a raft snapshot": `, snapshot-count = "20", experimental-snapshot-catchup-entries = "5"`,
	} {
		t.Run(arrival, func(t *testing.T) {
			t.Parallel()
			f := fixture.New(t, machines.Local, "a")
			f.Version, f.ClusterHCL = mirror.V35, `flags = { enable-v2 = "true"`+flags+" }"
			f.Apply()
			requestV2Key(f, http.MethodPut)
			for range 50 {
				f.PutKey("key", "kept")
			}
			ids := f.RequireVoters("a")

			f.Version, f.ClusterHCL = mirror.V36, ""
			f.SetImage("v2", "a")
			fixture.RequireText(t, f.ApplyError(), "Its log ends", "detected disallowed", "the cluster is as it was")
			f.RequireRenewed(ids)
			f.RequireDestroyed()
			requestV2Key(f, http.MethodGet)
		})
	}
}

func TestV2DataStopsAnUpgrade(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Version, f.ClusterHCL = mirror.V35, `flags = { enable-v2 = "true", snapshot-count = "20" }`
	f.StartWatched()
	requestV2Key(f, http.MethodPut)
	requireRestarted := f.WatchProcesses()

	f.Version = mirror.V36
	fixture.RequireText(t, f.ApplyError(), "etcd "+mirror.V36+" does not accept flags", "enable-v2")
	requireRestarted(0)

	f.ClusterHCL = ""
	fixture.RequireText(t, f.ApplyError(), "v2 data", "was put back as it was")
	requireRestarted(1)
	f.RequireAllRun(mirror.V35)
	requestV2Key(f, http.MethodGet)

	// The deletion counts once it is in every member's raft snapshot.
	requestV2Key(f, http.MethodDelete)
	written := f.Writer.Report().Acknowledged
	testbed.Eventually(t, func() error {
		if since := f.Writer.Report().Acknowledged - written; since < 100 {
			return fmt.Errorf("only %d writes since the deletion", since)
		}
		return nil
	})
	f.Roll(3)
	f.RequireAllRun(mirror.V36)
	f.FinishUnbroken()
}

func TestTheRunningVersionCounts(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	programs := t.TempDir()
	install := func(version string) {
		for _, program := range []string{"etcd", "etcdctl", "etcdutl"} {
			link := filepath.Join(programs, program)
			fixture.NoError(t, os.RemoveAll(link))
			fixture.NoError(t, os.Symlink(testbed.Binary(t, version, program), link))
		}
	}
	install(mirror.V36Previous)
	f.Version, f.HostHCL = mirror.V36Previous, fmt.Sprintf("binary_dir = %q", programs)
	f.StartWatched()

	install(mirror.V36)
	f.RequireEmptyPlan()
	restartByHand(f, "b")
	if b := refreshedStatus(f, "b"); b.Version != mirror.V36 {
		t.Fatalf(`"b" runs %s, but the refresh says %s`, mirror.V36, b.Version)
	}
	fixture.RequireText(t, f.Forecast(), `restart "b" with etcd `+mirror.V36Previous)

	f.Version = mirror.V36
	f.Roll(2)
	f.RequireAllRun(mirror.V36)
	f.FinishUnbroken()
}

// requireSettled fails unless etcd has finished the change of version. 3.5 reports neither field.
func requireSettled(f *fixture.Fixture) {
	f.T.Helper()
	for name, status := range f.StatusByName() {
		storage := []string{"", f.Version[:strings.LastIndex(f.Version, ".")] + ".0"}
		if status.DowngradeInfo.GetEnabled() || !slices.Contains(storage, status.StorageVersion) {
			f.T.Fatalf("%q is not settled at %s: storage %s, downgrade %v", name, f.Version, status.StorageVersion, status.DowngradeInfo)
		}
	}
}
