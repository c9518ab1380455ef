// Package patroni runs Debian's Patroni, with PostgreSQL.
package patroni

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/daemon"
)

const program = "/usr/bin/patroni"

// settings has Patroni's default timeouts. Its loop runs five times as often, so that more requests meet each change.
const settings = `
name: %[1]s
restapi: {listen: "%[2]s:8008", connect_address: "%[2]s:8008"}
bootstrap:
  dcs: {loop_wait: 2, ttl: 30, retry_timeout: 10}
  initdb: [no-sync, {auth: trust}]
  pg_hba: [host all all 127.0.0.0/8 trust, host replication all 127.0.0.0/8 trust]
postgresql:
  listen: "%[2]s:5432"
  connect_address: "%[2]s:5432"
  bin_dir: %[3]s
  data_dir: %[4]s/data
  pgpass: %[4]s/pgpass
  basebackup: [{checkpoint: fast}]
  parameters: {unix_socket_directories: %[4]s, shared_buffers: 8MB}
  authentication:
    superuser: {username: postgres}
    replication: {username: replicator, password: replicator}
`

// Node is a running Patroni, with its PostgreSQL.
type Node struct {
	*daemon.Daemon
	address, programs string
}

// Require skips the test where Patroni or PostgreSQL is missing, and otherwise returns PostgreSQL's folder of programs.
func Require(t testing.TB) string {
	t.Helper()
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if _, err := os.Stat(program); err != nil || len(servers) == 0 {
		testbed.Skip(t, "Patroni or PostgreSQL is missing: run .ci/packages")
	}
	return filepath.Dir(servers[len(servers)-1])
}

// SharedDir is a folder that a Node can use. PostgreSQL does not run as root, and only its owner gets into a TempDir.
func SharedDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "patroni")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o777))
	return dir
}

// Start runs a node on a loopback address until the test ends, and waits until its PostgreSQL serves.
// The YAML gives the scope and the way to etcd.
func Start(t testing.TB, name, address, yaml string) *Node {
	t.Helper()
	n, dir := &Node{address: address, programs: Require(t)}, SharedDir(t)
	config := yaml + fmt.Sprintf(settings, name, address, n.programs, dir)
	command := []string{program, daemon.WriteFile(t, dir, "patroni.yml", config)}
	if os.Geteuid() == 0 {
		command = append([]string{"setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"}, command...)
	}
	n.Daemon = daemon.Start(t, "Patroni "+name, syscall.SIGTERM, command...)
	testbed.Eventually(t, func() error {
		n.RequireRunning(t)
		_, err := n.Call(http.MethodGet, "/read-only", "")
		return err
	})
	return n
}

// Call makes a request of Patroni's REST API. It fails unless the status is 200.
func (n *Node) Call(method, path, body string) (string, error) {
	request, err := http.NewRequest(method, "http://"+n.address+":8008"+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	web := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := web.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return string(answer), err
}

// Term tells one spell as the primary from another. A demotion restarts PostgreSQL, and a promotion begins a timeline.
type Term struct {
	Timeline int
	Started  string `json:"postmaster_start_time"`
}

// Term fails unless the node is the primary, and holds the leader key.
func (n *Node) Term() (term Term, err error) {
	answer, err := n.Call(http.MethodGet, "/primary", "")
	if err == nil {
		err = json.Unmarshal([]byte(answer), &term)
	}
	return term, err
}

// Query runs SQL, and returns its rows.
func (n *Node) Query(sql string) (string, error) {
	psql := exec.Command(filepath.Join(n.programs, "psql"), "-XAtq", "-h", n.address, "-U", "postgres", "-c", sql)
	output, err := psql.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
