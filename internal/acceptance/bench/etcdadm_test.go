package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

// etcdadmRound does what createAndReplace does. Its commands run on the hosts directly, so it pays nothing for SSH.
func etcdadmRound(t testing.TB, f figures) {
	archive := filepath.Join("v"+mirror.V36, fmt.Sprintf("etcd-v%s-linux-%s.tar.gz", mirror.V36, runtime.GOARCH))
	hosts := stocked(t, 6, "/var/cache/etcdadm", map[string]string{
		filepath.Join("etcd", archive): filepath.Join(testbed.Mirror(t, mirror.V36), archive), "etcdadm": os.Getenv("ETCDADM"),
	})
	for _, h := range hosts {
		h.Run(t, "ip route add default dev eth0") // it picks its address by this route, which leads nowhere
	}
	const etcdadm, pki = "/var/cache/etcdadm/etcdadm ", "/etc/etcd/pki/"
	read := func(name string) string { return hosts[0].Run(t, "cat "+pki+name) + "\n" }
	var certificate, key string
	join := func(h, via *testbed.Host) {
		h.WriteFile(t, pki+"ca.crt", certificate, 0o644)
		h.WriteFile(t, pki+"ca.key", key, 0o600)
		h.Run(t, etcdadm+`join --version "$1" "https://$2:2379"`, mirror.V36, via.Address)
	}
	f.add("create-s", timed(func() {
		hosts[0].Run(t, etcdadm+`init --version "$1"`, mirror.V36)
		certificate, key = read("ca.crt"), read("ca.key")
		join(hosts[1], hosts[0])
		join(hosts[2], hosts[0])
	}))
	at := traffic.Cluster{CAPEM: certificate, CertPEM: read("apiserver-etcd-client.crt"), KeyPEM: read("apiserver-etcd-client.key")}
	underLoad(t, f, at.At(hosts[0].Address+":2379", hosts[1].Address+":2379", hosts[2].Address+":2379"), func() float64 {
		return timed(func() {
			for i, old := range hosts[:3] {
				join(hosts[3+i], old)
				// reset does not wait for etcd's 5 s rule, as join does.
				testbed.Eventually(t, func() error { _, err := old.Exec(etcdadm + "reset"); return err })
			}
		})
	})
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
