package bench_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

const benchRounds = 3

// largeCluster is one local member with a large database.
type largeCluster struct {
	*workspace.Workspace
	b        *testing.B
	dir      string
	peakMiB  float64
	hosts    int
	restore  string
	snapshot string
}

// BenchmarkLargeDatabase compares snapshot and restore with etcd's own tools, turn about on the same data.
func BenchmarkLargeDatabase(b *testing.B) {
	for _, megabytes := range []int{200, 2000} {
		b.Run(fmt.Sprintf("%dMB", megabytes), func(b *testing.B) {
			c := &largeCluster{Workspace: workspace.New(b, workspace.Options{Untuned: true}), b: b, dir: b.TempDir(), hosts: 1}
			c.apply("")
			c.fill(megabytes)
			file := filepath.Join(c.dir, "etcdctl.db")
			c.compare("snapshot", func(round int) time.Duration {
				c.snapshot = fixture.SnapshotHCL(filepath.Join(c.dir, "ours"), fmt.Sprintf("delete_on_destroy = true\ntriggers = { round = %d }", round))
				return c.apply("take a snapshot")
			}, func() *exec.Cmd {
				_ = os.Remove(file)
				at := c.Cluster()
				return fixture.EtcdctlCommand(b, mirror.V36, at.Endpoints[0], at.CAPEM, at.CertPEM+at.KeyPEM, "snapshot", "save", file)
			})
			c.snapshot = ""
			c.apply("")
			c.runAgent()
			c.compare("restore", func(round int) time.Duration {
				c.restore = fixture.RestoreHCL(strconv.Itoa(round), file)
				defer c.remove("1/2379/set-aside", "1/2379/snapshots")
				return c.apply("prepare restored data")
			}, func() *exec.Cmd {
				return exec.CommandContext(b.Context(), testbed.Binary(b, mirror.V36, "etcdutl"), "snapshot", "restore", file,
					"--data-dir", filepath.Join(c.dir, "etcdutl"), "--bump-revision", strconv.Itoa(fixture.DefaultBump), "--mark-compacted")
			})
			c.remove("etcdctl.db")
			c.hosts = 2
			b.ReportMetric(c.apply("start the learner").Seconds(), "join-s")
			b.ReportMetric(c.peakMiB, "provider-MiB")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func (c *largeCluster) remove(names ...string) {
	for _, name := range names {
		fixture.NoError(c.b, os.RemoveAll(filepath.Join(c.dir, name)))
	}
}

// apply returns how long the provider says that a step took, and notes its peak memory.
func (c *largeCluster) apply(step string) time.Duration {
	c.Config(fmt.Sprintf(`
resource "etcd_pki" "main" {}
resource "etcd_host" "node" {
  count   = %d
  address = "127.9.9.${count.index + 1}"
  local { directory = "%s/${count.index + 1}" }
}
resource "etcd_cluster" "main" {
  name    = "large"
  version = %q
  pki     = etcd_pki.main.authority
  members = { for i, host in etcd_host.node : "m${i}" => host }
  flags   = { quota-backend-bytes = "8589934592", snapshot-catchup-entries = "100" }
  %s
}
resource "etcd_client_certificate" "main" {
  pki         = etcd_pki.main.authority
  common_name = "bench"
}
output "endpoints" { value = etcd_cluster.main.endpoints }
output "ca_pem" { value = etcd_client_certificate.main.ca_pem }
output "cert_pem" { value = etcd_client_certificate.main.cert_pem }
output "key_pem" { value = nonsensitive(etcd_client_certificate.main.key_pem) }
%s`, c.hosts, c.dir, mirror.V36, c.restore, c.snapshot))
	apply := c.StartApply()
	for ticker := time.Tick(100 * time.Millisecond); !apply.Done(); <-ticker {
		c.peakMiB = max(c.peakMiB, providerPeakMiB(c.Dir))
	}
	result := apply.Wait()
	match := regexp.MustCompile(`step done: ` + step + `.* \(([\d.hms]+)\)`).FindStringSubmatch(result.Log)
	if result.ExitCode != 0 || step != "" && match == nil {
		c.b.Fatalf("%s\n%s", result.Output, result.Log)
	}
	if step == "" {
		return 0
	}
	took, err := time.ParseDuration(match[1])
	fixture.NoError(c.b, err)
	return took
}

// highWaterMark is read while a process runs. The figure that wait gives includes the parent's memory.
var highWaterMark = regexp.MustCompile(`^Name:\s+(?:terraform-provi|etcd-agent)(?s:.*)VmHWM:\s+(\d+) kB`)

func peakMiB(process string) float64 {
	status, _ := os.ReadFile(process + "/status")
	match := highWaterMark.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kibibytes, _ := strconv.Atoi(string(match[1]))
	return float64(kibibytes) / 1024
}

func providerPeakMiB(workingDir string) (peak float64) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if dir, _ := os.Readlink(process + "/cwd"); dir == workingDir {
			peak = max(peak, peakMiB(process))
		}
	}
	return peak
}

// fill writes values of 100 kB that do not compress.
func (c *largeCluster) fill(megabytes int) {
	client, value := c.Cluster().Client(c.b), make([]byte, 100_000)
	defer func() { _ = client.Close() }()
	for i := range megabytes * 10 {
		_, _ = rand.Read(value)
		_, err := client.Put(c.b.Context(), fmt.Sprintf("key/%06d", i), string(value))
		fixture.NoError(c.b, err)
	}
}

func (c *largeCluster) compare(what string, ours func(round int) time.Duration, theirs func() *exec.Cmd) {
	var ourTimes, theirTimes []time.Duration
	for round := range benchRounds {
		command := theirs()
		begun := time.Now()
		if output, err := command.CombinedOutput(); err != nil {
			c.b.Fatalf("%v\n%s", err, output)
		}
		theirTimes = append(theirTimes, time.Since(begun))
		c.remove("etcdutl")
		ourTimes = append(ourTimes, ours(round))
	}
	slices.Sort(ourTimes)
	slices.Sort(theirTimes)
	our, their := ourTimes[benchRounds/2].Seconds(), theirTimes[benchRounds/2].Seconds()
	c.b.ReportMetric(our, what+"-s")
	c.b.ReportMetric(their, what+"-etcd-s")
	c.b.ReportMetric(their/our, what+"-speed")
}

// runAgent has the agent take a snapshot of the local member, as it does on a host.
func (c *largeCluster) runAgent() {
	agent, folder := filepath.Join(c.dir, "etcd-agent"), filepath.Join(c.dir, "1", "2379")
	if output, err := exec.CommandContext(c.b.Context(), "go", "build", "-o", agent, "../../../cmd/etcd-agent").CombinedOutput(); err != nil {
		c.b.Fatalf("%v\n%s", err, output)
	}
	// For any other folder than the default, the agent would ask systemd about its mounts.
	setup := record.Setup{Schedule: cluster.Backup{Every: time.Hour}}
	fixture.NoError(c.b, os.MkdirAll(filepath.Join(folder, record.BackupFolder), 0o700))
	stored, err := record.BackupSetup.Encode(setup)
	fixture.NoError(c.b, err)
	fixture.NoError(c.b, os.WriteFile(filepath.Join(folder, record.BackupSetup.Name), stored, 0o600))
	command := exec.CommandContext(c.b.Context(), agent, "job", "safety", folder)
	command.Stderr = os.Stderr
	fixture.NoError(c.b, command.Start())
	ended, peak := make(chan error, 1), 0.0
	go func() { ended <- command.Wait() }()
	for ticker := time.Tick(10 * time.Millisecond); len(ended) == 0; <-ticker {
		peak = max(peak, peakMiB("/proc/"+strconv.Itoa(command.Process.Pid)))
	}
	fixture.NoError(c.b, <-ended)
	fixture.RequireText(c.b, strings.Join(fixture.FilesBelow(c.b, filepath.Join(folder, "backups")), " "), ".manifest.json")
	c.b.ReportMetric(peak, "agent-MiB")
	c.remove("1/2379/backups", "1/2379/"+record.BackupFolder)
}
