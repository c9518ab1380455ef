package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/bare"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

// ticksPerSecond is the unit of the times in /proc.
const ticksPerSecond = 100

func childrenCPU(t testing.TB) float64 {
	var usage syscall.Rusage
	fixture.NoError(t, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// noteProviders records the CPU time so far of each provider process in a folder.
func noteProviders(workingDir string, seconds map[string]float64) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if dir, _ := os.Readlink(process + "/cwd"); dir != workingDir {
			continue
		}
		stat, _ := os.ReadFile(process + "/stat")
		if fields := strings.Fields(string(stat)); len(fields) > 14 && fields[1] == "(terraform-provi)" {
			user, _ := strconv.ParseFloat(fields[13], 64)
			system, _ := strconv.ParseFloat(fields[14], 64)
			seconds[process] = (user + system) / ticksPerSecond
		}
	}
}

// measure runs a command. It notes its time, its CPU time with the provider's, and what the provider alone takes.
func measure(t testing.TB, f figures, name string, w *workspace.Workspace, args ...string) {
	w.Run("validate") // installs the provider, which is not what is timed
	providers, peak, cpuBefore, begun := map[string]float64{}, 0.0, childrenCPU(t), time.Now()
	command := w.Start(args...)
	for ticker := time.Tick(50 * time.Millisecond); !command.Done(); <-ticker {
		noteProviders(w.Dir, providers)
		peak = max(peak, providerPeakMiB(w.Dir))
	}
	if result := command.Wait(); result.ExitCode != 0 {
		t.Fatal(result.Output)
	}
	providerCPU := 0.0
	for _, seconds := range providers {
		providerCPU += seconds
	}
	f.add(name+"-s", time.Since(begun).Seconds())
	f.add(name+"-cpu-s", childrenCPU(t)-cpuBefore)
	f.add(name+"-provider-cpu-s", providerCPU)
	f.add(name+"-provider-MiB", peak)
}

// measureBeside applies further resources in the state of a cluster of three hosts.
func measureBeside(t testing.TB, f figures, name, hcl string) *workspace.Workspace {
	c := newBenchConfig(t)
	c.place(testbed.NewHosts(t, 3))
	c.Apply()
	c.WriteFile("keys.tf", hcl)
	measure(t, f, name, c.Workspace, "apply", "-auto-approve")
	return c.Workspace
}

// BenchmarkManyKeys measures each way to write or read many keys.
func BenchmarkManyKeys(b *testing.B) {
	b.Run("resources", func(b *testing.B) {
		medians(b, func(t testing.TB, f figures) {
			measureBeside(t, f, "etcd_key", `
resource "etcd_key" "many" {
  count   = 2000
  cluster = etcd_cluster.c0.ref
  key     = "/app/${count.index}"
  value   = "value ${count.index}"
}`)
			measureBeside(t, f, "terraform_data", `
resource "terraform_data" "many" {
  count = 2000
  input = "value ${count.index}"
}`)
			// This has no provider to call, but depends on the cluster and takes about as much room in the state as a key.
			measureBeside(t, f, "terraform_data-as-large", `
resource "terraform_data" "many" {
  count            = 2000
  input            = "value ${count.index}"
  triggers_replace = [etcd_cluster.c0.ref.id, sensitive(format("%0400d", count.index))]
}`)
		})
	})
	b.Run("prefix", func(b *testing.B) {
		medians(b, func(t testing.TB, f figures) {
			w := measureBeside(t, f, "apply", `
resource "etcd_key_prefix" "many" {
  cluster = etcd_cluster.c0.ref
  prefix  = "/app/"
  values  = { for pair in setproduct(range(100), range(100)) : join("/", pair) => "value ${join(" ", pair)}" }
}`)
			measure(t, f, "plan", w, "plan", "-detailed-exitcode")
		})
	})
	b.Run("listing", func(b *testing.B) { medians(b, measureListing) })
}

func measureListing(t testing.TB, f figures) {
	const count, batch = 100_000, 100
	etcd := bare.Start(t, mirror.V36, bare.Options{})
	client := etcd.Client("", "")
	for first := 0; first < count; first += batch {
		var puts []clientv3.Op
		for i := range batch {
			puts = append(puts, clientv3.OpPut(fmt.Sprint("/app/", first+i), fmt.Sprint("value ", first+i)))
		}
		_, err := client.Txn(t.Context()).Then(puts...).Commit()
		fixture.NoError(t, err)
	}
	w := workspace.New(t, workspace.Options{Untuned: true})
	w.Setenv("ETCDCTL_ENDPOINTS", etcd.URLs[0])
	w.Config(fmt.Sprintf("data \"etcd_keys\" \"all\" {\nprefix = \"/app/\"\nlimit = %d\n}", count))
	measure(t, f, "plan", w, "plan")
}
