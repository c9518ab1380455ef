// Package haproxy runs Debian's HAProxy.
package haproxy

import (
	"net"
	"os"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/daemon"
)

const program = "/usr/sbin/haproxy"

// Start runs HAProxy until the test ends. It returns once that listens at the address, which the configuration binds.
func Start(t testing.TB, config, address string) {
	t.Helper()
	if _, err := os.Stat(program); err != nil {
		testbed.Skip(t, "HAProxy is missing: run .ci/packages")
	}
	file := daemon.WriteFile(t, t.TempDir(), "haproxy.cfg", config)
	// Without a limit of connections, HAProxy sizes its tables by that of open files, which can be a billion.
	proxy := daemon.Start(t, "HAProxy", os.Kill, program, "-db", "-n", "1000", "-f", file)
	testbed.Eventually(t, func() error {
		proxy.RequireRunning(t)
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}
