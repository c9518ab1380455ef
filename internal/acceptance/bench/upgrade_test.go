package bench_test

import (
	"context"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

// BenchmarkUpgrade goes from 3.6 to 3.7 with a watch open on every member: with the provider, and by hand on a cluster like it.
func BenchmarkUpgrade(b *testing.B) {
	results := inTurns(b, func(t testing.TB, f figures) {
		c, hosts := watchedCluster(t)
		c.version = mirror.V37
		c.place(hosts)
		f.add("upgrade-s", c.timedApply())
	}, func(t testing.TB, f figures) {
		c, hosts := watchedCluster(t)
		at := c.Cluster()
		f.add("upgrade-s", timed(func() { upgradeByHand(t, hosts, at) }))
	})
	results[0].report(b, "")
	results[1].report(b, "by-hand-")
}

func watchedCluster(t testing.TB) (*benchConfig, []*testbed.Host) {
	hosts, c := stocked(t, 3, "/mnt", map[string]string{"etcd": testbed.Binary(t, mirror.V37, "etcd")}), newBenchConfig(t)
	c.place(hosts)
	c.Apply()
	at := c.Cluster()
	for _, endpoint := range at.Endpoints {
		watch := at.At(endpoint).Client(t).Watch(t.Context(), "/watched")
		go func() {
			for range watch { // it only has to stay open
			}
		}()
	}
	return c, hosts
}

func upgradeByHand(t testing.TB, hosts []*testbed.Host, at traffic.Cluster) {
	for _, h := range hosts {
		h.Run(t, `sed -i "s|/opt/etcd-member/$1/|/mnt/|" /etc/systemd/system/etcd-member-2379.service; systemctl daemon-reload; systemctl restart etcd-member-2379`, mirror.V36)
		testbed.Eventually(t, func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 250*time.Millisecond)
			defer cancel()
			_, err := at.At(h.Address+":2379").Client(t).Get(ctx, "health")
			return err
		})
	}
}
