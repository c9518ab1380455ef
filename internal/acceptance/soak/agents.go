package soak

import (
	"context"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

// busyAgents has the agents work all the time, beside the applies and under the faults.
const busyAgents = `
reboot_wait = "20s"
defragment {
  every              = "2m"
  min_unused_mib     = 1
  min_unused_percent = 1
}
`

// leaveUnusedSpace gives the agents a reason to defragment.
func (l *life) leaveUnusedSpace(cluster traffic.Cluster) {
	client := cluster.Client(l.t)
	defer func() { _ = client.Close() }()
	l.retry(func(ctx context.Context) error {
		if _, err := client.Put(ctx, "/soak/ballast", strings.Repeat("x", 1200<<10)); err != nil {
			return err
		}
		emptied, err := client.Put(ctx, "/soak/ballast", "")
		if err == nil {
			_, err = client.Compact(ctx, emptied.Header.Revision)
		}
		return err
	})
}
