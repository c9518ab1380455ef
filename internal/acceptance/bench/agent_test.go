package bench_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

// idleSpan is long enough for the agent's slowest regular look, that of the backups.
const idleSpan = 5*time.Minute + 10*time.Second

// BenchmarkIdleAgent measures the agent's service, with the jobs that it starts, in a cluster that nobody uses.
func BenchmarkIdleAgent(b *testing.B) {
	for name, arguments := range map[string]string{"default": "", "scraped": "agent_metrics_port = 2382"} {
		b.Run(name, func(b *testing.B) {
			hosts, c := testbed.NewHosts(b, 3), newBenchConfig(b)
			c.clusterHCL = arguments
			c.place(hosts)
			c.timedApply()
			// The fields are the user and system time of the process, and of the children that have ended.
			const usage = `pid=$(systemctl show --value --property MainPID etcd-agent-2379)
set -- $(cut -d ' ' -f 14-17 "/proc/$pid/stat")
echo "$((($1 + $2 + $3 + $4) * 1000 / $(getconf CLK_TCK))) $(sed -n 's/^VmRSS:[^0-9]*\([0-9]*\).*/\1/p' "/proc/$pid/status")"`
			measure := func() (cpuMilliseconds, residentKiB float64) {
				if _, err := fmt.Sscan(hosts[0].Run(b, usage), &cpuMilliseconds, &residentKiB); err != nil {
					b.Fatal(err)
				}
				return cpuMilliseconds, residentKiB
			}
			before, _ := measure()
			time.Sleep(idleSpan)
			after, resident := measure()
			percent := 100 * (after - before) / float64(idleSpan.Milliseconds())
			b.ReportMetric(percent, "cpu-%")
			b.ReportMetric(resident/1024, "resident-MiB")
			if percent >= 1 || resident >= 40<<10 {
				b.Errorf("the idle agent takes %.2f%% of a core and %.0f KiB, want under 1%% and 40 MiB", percent, resident)
			}
		})
	}
}
