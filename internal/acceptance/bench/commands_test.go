package bench_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

const (
	// settled outlasts etcd's rule that voters be connected for 5 s before the membership changes.
	settled  = 6 * time.Second
	distance = 80 * time.Millisecond
	// pauseLimit leaves room for one write that a handover drops, and none for an election, which takes a second.
	pauseLimit = 400 * time.Millisecond
)

// figures holds one value of each metric for each round.
type figures map[string][]float64

func (f figures) add(metric string, value float64) { f[metric] = append(f[metric], value) }

// medians runs five rounds, or as many as ETCD_BENCH_ROUNDS says, each on hosts of its own.
func medians(b *testing.B, round func(t testing.TB, f figures)) {
	rounds, err := strconv.Atoi(os.Getenv("ETCD_BENCH_ROUNDS"))
	if err != nil {
		rounds = 5
	}
	f := figures{}
	for range rounds {
		r := &benchRound{TB: b}
		func() {
			defer r.end()
			round(r, f)
		}()
	}
	for metric, values := range f {
		b.Logf("%s: %.2f", metric, values)
		b.ReportMetric(slices.Sorted(slices.Values(values))[len(values)/2], metric)
	}
	b.ReportMetric(0, "ns/op")
}

// benchRound ends its hosts with the round, so that they take nothing from the next.
type benchRound struct {
	testing.TB
	cleanups []func()
}

func (r *benchRound) Cleanup(f func()) { r.cleanups = append(r.cleanups, f) }

func (r *benchRound) end() {
	for _, f := range slices.Backward(r.cleanups) {
		f()
	}
}

func timed(work func()) float64 {
	begun := time.Now()
	work()
	return time.Since(begun).Seconds()
}

// stocked boots hosts that share a disk with the given files at a mount point.
func stocked(t testing.TB, n int, mountPoint string, files map[string]string) []*testbed.Host {
	disk := testbed.NewDisk(t, 0)
	for name, source := range files {
		fixture.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(disk.Dir, name)), 0o755))
		fixture.NoError(t, exec.CommandContext(t.Context(), "cp", source, filepath.Join(disk.Dir, name)).Run())
	}
	hosts := make([]*testbed.Host, n)
	for i := range hosts {
		hosts[i] = testbed.NewHost(t, testbed.HostOptions{Disks: map[string]*testbed.Disk{mountPoint: disk}})
	}
	return hosts
}

func hostsWithEtcd(t testing.TB, n int, versions ...string) []*testbed.Host {
	files := map[string]string{}
	for _, version := range versions {
		for _, program := range []string{"etcd", "etcdctl", "etcdutl"} {
			files[filepath.Join(version, program)] = testbed.Binary(t, version, program)
		}
	}
	return stocked(t, n, "/opt/etcd-member", files)
}

// benchConfig is a number of clusters on the same machines.
type benchConfig struct {
	*workspace.Workspace
	t        testing.TB
	version  string
	clusters int
	// bastion is that block of the provider, if any.
	bastion string
	// clusterHCL is further lines for each etcd_cluster.
	clusterHCL string
}

func newBenchConfig(t testing.TB) *benchConfig {
	return &benchConfig{Workspace: workspace.New(t, workspace.Options{Untuned: true}), t: t, version: mirror.V36, clusters: 1}
}

func (c *benchConfig) place(hosts []*testbed.Host) {
	hcl := fmt.Sprintf("provider \"etcd\" {\nssh {\nuser = %q\nprivate_key = %q\n%s\n}\n}\nresource \"etcd_pki\" \"main\" {}\n", testbed.User, testbed.ClientKey().PrivatePEM, c.bastion)
	machines := ""
	for i, h := range hosts {
		machines += fmt.Sprintf("m%d = %q\n", i, h.Address)
	}
	for i := range c.clusters {
		hcl += fmt.Sprintf(`
resource "etcd_host" "c%[1]d" {
  for_each    = { %[2]s }
  address     = each.value
  client_port = %[3]d
  peer_port   = %[3]d + 1
}
resource "etcd_cluster" "c%[1]d" {
  name    = "c%[1]d"
  version = %[4]q
  pki     = etcd_pki.main.authority
  members = etcd_host.c%[1]d
  %[5]s
  lifecycle { create_before_destroy = true }
}`, i, "\n"+machines, 2379+10*i, c.version, c.clusterHCL)
	}
	c.Config(hcl + `
resource "etcd_client_certificate" "writer" {
  pki         = etcd_pki.main.authority
  common_name = "writer"
}
output "endpoints" { value = etcd_cluster.c0.endpoints }
output "ca_pem" { value = etcd_client_certificate.writer.ca_pem }
output "cert_pem" { value = etcd_client_certificate.writer.cert_pem }
output "key_pem" {
  value     = etcd_client_certificate.writer.key_pem
  sensitive = true
}`)
	c.Run("validate") // installs the provider, which is not what is timed
}

func (c *benchConfig) timedApply() float64 {
	var steps []string
	seconds := timed(func() { steps = c.Apply().Steps() })
	if os.Getenv("ETCD_BENCH_STEPS") == "1" {
		fmt.Printf("%.2f s:\n  %s\n", seconds, strings.Join(steps, "\n  "))
	}
	return seconds
}

// underLoad times a change while two writers, which have been at it for a while, note what it does to them.
func underLoad(t testing.TB, f figures, at traffic.Cluster, change func() float64) traffic.Pauses {
	impatient, patient := at.MeterPauses(t, 200*time.Millisecond), at.MeterPauses(t, 10*time.Second)
	time.Sleep(settled)
	f.add("replace-s", change())
	pauses := impatient()
	f.add("pause-200ms-s", pauses.Longest.Seconds())
	f.add("elections", float64(pauses.Elections))
	f.add("pause-10s-s", patient().Longest.Seconds())
	return pauses
}

// sessionsOn counts the SSH sessions that the hosts have had. Each begins with sudo.
func sessionsOn(t testing.TB, hosts []*testbed.Host) (total float64) {
	for _, h := range hosts {
		count, err := strconv.Atoi(h.Run(t, "journalctl --sync; journalctl --quiet --identifier=sudo | grep -c 'session opened' || true"))
		fixture.NoError(t, err)
		total += float64(count)
	}
	return total
}

// BenchmarkCommands times whole commands on hosts with systemd and sshd, with TLS and etcd's default timers.
func BenchmarkCommands(b *testing.B) {
	b.Run("provider", func(b *testing.B) { medians(b, func(t testing.TB, f figures) { createAndReplace(t, f, false) }) })
	b.Run("etcdadm", func(b *testing.B) {
		if os.Getenv("ETCDADM") == "" {
			b.Skip("ETCDADM names no binary")
		}
		medians(b, etcdadmRound)
	})
	b.Run("distant", func(b *testing.B) { medians(b, func(t testing.TB, f figures) { createAndReplace(t, f, true) }) })
	b.Run("upload", func(b *testing.B) {
		medians(b, func(t testing.TB, f figures) {
			c := newBenchConfig(t)
			c.place(testbed.NewHosts(t, 3))
			f.add("create-s", c.timedApply())
		})
	})
	b.Run("upgrade", func(b *testing.B) { medians(b, upgradeRound) })
	b.Run("plan", benchmarkPlans)
}

func createAndReplace(t testing.TB, f figures, distant bool) {
	hosts, c := hostsWithEtcd(t, 6, mirror.V36), newBenchConfig(t)
	var detour *traffic.Detour
	if distant {
		detour = traffic.Distant(t, testbed.NewHost(t).Address+":22", distance)
		c.bastion = fmt.Sprintf("bastion {\naddress = \"127.0.0.1\"\nport = %d\n}", detour.Port)
	}
	counted := 0.0
	count := func(command string) {
		if distant {
			f.add(command+"-round-trips", float64(detour.RoundTrips()))
		}
		total := sessionsOn(t, hosts)
		f.add(command+"-sessions", total-counted)
		counted = total
	}
	c.place(hosts[:3])
	f.add("create-s", c.timedApply())
	count("create")
	f.add("plan-s", timed(func() { c.RequireEmptyPlan() }))
	count("plan")
	at := c.Cluster()
	c.place(hosts[3:])
	if pauses := underLoad(t, f, at, c.timedApply); pauses.Longest > pauseLimit || pauses.Elections > 1 {
		t.Errorf("writes paused for %s, with %d elections; want at most %s, and one handover", pauses.Longest, pauses.Elections, pauseLimit)
	}
	count("replace")
}

// upgradeRound goes from 3.6 to 3.7 with a watch open on every member: once with the provider, and once by hand on a cluster like it.
func upgradeRound(t testing.TB, f figures) {
	for _, metric := range []string{"upgrade-s", "bare-s"} {
		r := &benchRound{TB: t}
		hosts, c := hostsWithEtcd(r, 3, mirror.V36, mirror.V37), newBenchConfig(r)
		c.place(hosts)
		c.Apply()
		at := c.Cluster()
		for _, endpoint := range at.Endpoints {
			watch := at.At(endpoint).Client(r).Watch(t.Context(), "/watched")
			go func() {
				for range watch { // it only has to stay open
				}
			}()
		}
		c.version = mirror.V37
		c.place(hosts)
		if metric == "upgrade-s" {
			f.add(metric, c.timedApply())
		} else {
			f.add(metric, timed(func() { upgradeByHand(r, hosts, at) }))
		}
		r.end()
	}
}

func upgradeByHand(t testing.TB, hosts []*testbed.Host, at traffic.Cluster) {
	for _, h := range hosts {
		h.Run(t, `sed -i "s|/$1/|/$2/|" /etc/systemd/system/etcd-member-2379.service; systemctl daemon-reload; systemctl restart etcd-member-2379`, mirror.V36, mirror.V37)
		testbed.Eventually(t, func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 250*time.Millisecond)
			defer cancel()
			_, err := at.At(h.Address+":2379").Client(t).Get(ctx, "health")
			return err
		})
	}
}

func benchmarkPlans(b *testing.B) {
	hosts, empty := hostsWithEtcd(b, 9, mirror.V36), newBenchConfig(b)
	empty.WriteFile("main.tf", "")
	empty.Run("validate")
	plans := figures{}
	measure := func(metric string, c *benchConfig) {
		for range 5 {
			plans.add(metric, timed(func() { c.RequireEmptyPlan() }))
		}
		b.ReportMetric(slices.Sorted(slices.Values(plans[metric]))[2], metric)
	}
	measure("empty-s", empty)
	c := newBenchConfig(b)
	for _, size := range []struct{ members, clusters int }{{1, 1}, {3, 1}, {9, 1}, {3, 10}} {
		c.clusters = size.clusters
		c.place(hosts[:size.members])
		c.Apply("-parallelism=3")
		measure(fmt.Sprintf("%dx%d-members-s", size.clusters, size.members), c)
	}
	b.ReportMetric(0, "ns/op")
}
