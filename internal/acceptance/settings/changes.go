package settings

import (
	"fmt"
	"io"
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
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

func TestFlagsAndTheirDefaults(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.HostHCL = "metrics_port = 2381"
	f.StartWatched()
	commandLine := func(name string) string { return strings.Join(f.ProcessOf(name).Args, " ") }
	metrics := func(name, path string) string {
		return plainGet(t, "http://"+f.Machines.Named(name).Address+":2381"+path)
	}
	fixture.RequireText(t, commandLine("a"), "--auto-compaction-mode=periodic", "--auto-compaction-retention=8h")
	fixture.RequireText(t, metrics("a", "/metrics"), `name="InitialCorruptCheck",stage="ALPHA"} 1`, `name="CompactHashCheck",stage="ALPHA"} 1`)
	fixture.RequireText(t, metrics("a", "/readyz"), "ok")
	requireRestarted := f.WatchProcesses()

	f.ClusterHCL = `flags = { data-dir = "/elsewhere" }`
	fixture.RequireText(t, f.PlanError(), `owns the flag "data-dir"`)
	f.ClusterHCL = `flags = { quota-backend-byte = "1" }`
	fixture.RequireText(t, f.ApplyError(), "does not accept flags", "quota-backend-byte")
	requireRestarted(0)

	// etcd parses this, and rejects it only when it starts.
	f.ClusterHCL = `flags = { heartbeat-interval = "900" }`
	fixture.RequireText(t, f.ApplyError(), "--heartbeat-interval", "was put back as it was")
	requireRestarted(1)
	f.RequireAllRun(f.Version)
	f.ClusterHCL = ""
	f.Roll(0)

	f.ClusterHCL = `flags = { quota-backend-bytes = "1000000000", auto-compaction-retention = "1h", feature-gates = "CompactHashCheck=false" }`
	f.Roll(3)
	for name := range f.Images {
		fixture.RequireText(t, commandLine(name), "--auto-compaction-retention=1h")
		fixture.RequireText(t, metrics(name, "/metrics"), "etcd_server_quota_backend_bytes 1e+09",
			`name="InitialCorruptCheck",stage="ALPHA"} 1`, `name="CompactHashCheck",stage="ALPHA"} 0`)
	}

	restartByHand(f, "b", "--quota-backend-bytes=2000000000")
	fixture.RequireText(t, f.Forecast(), `restart "b" because its service was changed by hand`)
	f.Roll(1)
	fixture.RequireText(t, metrics("b", "/metrics"), "etcd_server_quota_backend_bytes 1e+09")
	f.FinishUnbroken()
}

func plainGet(t *testing.T, url string) (body string) {
	t.Helper()
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	testbed.Eventually(t, func() error {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		text, err := io.ReadAll(response.Body)
		if body = string(text); response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", url, response.Status)
		}
		return err
	})
	return body
}

func TestPortsFolderAndAddressMove(t *testing.T) {
	t.Parallel()
	for _, names := range [][]string{{"a"}, {"a", "b", "c"}} {
		t.Run(fmt.Sprint(len(names), " members"), func(t *testing.T) {
			if len(names) == 1 {
				fixture.OnlyInSoak(t)
			}
			t.Parallel()
			f := fixture.New(t, machines.Local, names...)
			f.Apply()
			ids, folders := f.RequireVoters(names...), t.TempDir()

			// A client of a sole member has nobody to ask where it went, so this one knows every place beforehand.
			var places, addresses, finalEndpoints []string
			for _, name := range names {
				old, next := f.Machines.Named(name).Address, f.Machines.NewAddress(machines.Local)
				places = append(places, old+":2379", old+":3379", next+":3379")
				addresses = append(addresses, fmt.Sprintf("%s = %q", name, next))
				finalEndpoints = append(finalEndpoints, "https://"+next+":3379")
			}
			f.Writer = f.Cluster().At(places...).StartWriter(t, traffic.WriterOptions{Watch: true, Pinned: true})
			requirePeersAt := func(port string) {
				t.Helper()
				cluster := f.Cluster()
				for i, member := range cluster.Members(t) {
					want := strings.TrimSuffix(cluster.Endpoints[i], "3379") + port
					if member.ID != ids[member.Name] || !slices.Equal(member.PeerURLs, []string{want}) || !slices.Equal(member.ClientURLs, cluster.Endpoints[i:i+1]) {
						t.Fatalf("want member %x at %s and %s, found %v", ids[member.Name], cluster.Endpoints[i], want, member)
					}
				}
			}

			f.HostHCL = "client_port = 3379\npeer_port = 3380\n"
			if plan := f.Plan(); strings.Contains(plan.Output, "will pause") != (len(names) == 1) {
				t.Fatalf("the plan must warn of a pause for a sole member, and only then:\n%s", plan.Output)
			}
			f.Roll(len(names))
			requirePeersAt("3380")

			f.HostHCL += fmt.Sprintf(`data_dir = "%s/${each.key}"`, folders)
			f.Apply()
			requirePeersAt("3380")
			for _, name := range names {
				_, err := os.Stat(filepath.Join(folders, name, "data", "member", "wal"))
				fixture.NoError(t, err)
				if _, err := os.Stat(f.MemberPath(name, "data", "member")); err == nil {
					t.Fatalf("%q left a copy of its data behind", name)
				}
			}

			f.Address = "{ " + strings.Join(addresses, ", ") + " }[each.key]"
			f.Roll(len(names))
			requirePeersAt("3380")
			if endpoints := f.Cluster().Endpoints; !slices.Equal(endpoints, finalEndpoints) {
				t.Fatalf("the endpoints are %q, want %q", endpoints, finalEndpoints)
			}
			if now := f.RequireVoters(names...); !maps.Equal(now, ids) {
				t.Fatalf("the members changed from %v to %v", ids, now)
			}
			if len(names) == 1 {
				f.Finish()
			} else {
				f.FinishUnbroken()
			}
		})
	}
}

func TestEditedUnitsAndMaintenance(t *testing.T) {
	t.Parallel()
	const service, unitFile = "etcd-member-2379", "/etc/systemd/system/etcd-member-2379.service"
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.StartWatched()
	ids := f.RequireVoters("a", "b", "c")

	a, b := f.Machines.Named("a").Host, f.Machines.Named("b").Host
	written := a.Run(t, `cat "$1"`, unitFile)
	a.Run(t, `sed -i s/retention=8h/retention=9h/ "$1"`, unitFile)
	b.WriteFile(t, unitFile+".d/override.conf", "[Service]\nEnvironment=ETCD_LOG_LEVEL=debug\n", 0o644)
	fixture.RequireText(t, f.Forecast(), `restart "a" because its service was changed by hand`, `restart "b" because its service was changed by hand`)
	fixture.RequireText(t, f.Plan().Output, "drops --auto-compaction-retention=9h, puts back --auto-compaction-retention=8h",
		"sets aside the drop-in override.conf with Environment=ETCD_LOG_LEVEL=debug")
	f.Roll(2)
	if now := a.Run(t, `cat "$1"`, unitFile); now != written {
		t.Fatalf("the unit was not put right:\n%s", now)
	}
	if environment := b.Run(t, `systemctl show --property Environment "$1"`, service); strings.Contains(environment, "ETCD_LOG_LEVEL") {
		t.Fatalf("the drop-in still applies: %s", environment)
	}

	leader := f.Cluster().Leader(t).Name
	host := f.Machines.Named(leader).Host
	f.HostHCL = fmt.Sprintf("maintenance = each.key == %q", leader)
	f.Apply()
	host.Reboot(t)
	host.Run(t, "systemctl is-system-running --wait || true")
	if pid := host.Run(t, `systemctl show --value --property MainPID "$1"`, service); pid != "0" {
		t.Fatalf("the member came back with the reboot, as process %s", pid)
	}
	if status := refreshedStatus(f, leader); status.Condition != "maintenance" {
		t.Fatalf("its condition is %q", status.Condition)
	}
	f.RequireEmptyPlan()

	other := map[string]string{"a": "b", "b": "c", "c": "a"}[leader]
	f.HostHCL = fmt.Sprintf("maintenance = contains([%q, %q], each.key)", leader, other)
	fixture.RequireText(t, f.PlanError(), fmt.Sprintf("stop %q for maintenance", other), "short of a quorum")

	// One apply hands maintenance on, which is safe only once the first member has caught up.
	f.HostHCL = fmt.Sprintf("maintenance = each.key == %q", other)
	f.Apply()
	f.HostHCL = ""
	missed := f.Writer.Report().Acknowledged
	f.Apply()
	returned := f.Cluster().At(f.Machines.Named(other).Address + ":2379")
	if held := fixture.KeysHeld(t, returned, f.Writer.Prefix); held < missed {
		t.Fatalf("%q holds %d of the %d keys written before it was started", other, held, missed)
	}
	if now := f.RequireVoters("a", "b", "c"); !maps.Equal(now, ids) {
		t.Fatalf("the members changed from %v to %v", ids, now)
	}
	f.FinishUnbroken()
}
