package acceptance_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

const (
	backupPeriod  = 5 * time.Second
	backupMetrics = "/var/lib/node exporter"
	// The emulator takes any credentials.
	agentEnvironment = "AWS_EC2_METADATA_DISABLED=true\nAWS_ACCESS_KEY_ID=test\nAWS_SECRET_ACCESS_KEY=test\nAWS_MAX_ATTEMPTS=1\n"
)

// newBackupFixture gives each machine the agent's environment before Terraform hears of it.
func newBackupFixture(t *testing.T, names ...string) *fixture {
	f := newFixture(t, machines.SSH, names...)
	f.Machines.OnCreate(func(m *machines.Machine) error {
		_, err := m.Host.Exec(`printf %s "$1" >/etc/default/etcd-agent`, agentEnvironment)
		return err
	})
	return f
}

func backupHCL(destination string, every time.Duration, lines ...string) string {
	return fmt.Sprintf("backup {\ndestination = %q\nevery = %q\nmetrics_dir = %q\n%s\n}", destination, every, backupMetrics, strings.Join(lines, "\n"))
}

// backupsOnHosts reads the manifests in a folder of which each machine has its own.
func backupsOnHosts(f *fixture, folder string) []snapshot.Manifest {
	f.t.Helper()
	var all []snapshot.Manifest
	for _, m := range f.Machines.Live() {
		for stream := json.NewDecoder(strings.NewReader(m.Host.Run(f.t, `cat "$1"/*.manifest.json 2>/dev/null || true`, folder))); stream.More(); {
			var manifest snapshot.Manifest
			if err := stream.Decode(&manifest); err != nil {
				f.t.Fatal(err)
			}
			all = append(all, manifest)
		}
	}
	return all
}

// awaitBackupMetric waits for one of a host's gauges to reach a value.
func awaitBackupMetric(t *testing.T, h *testbed.Host, name string, least int64) {
	t.Helper()
	// One script does the waiting, since entering a host for each look is costly.
	const await = `for _ in $(seq 100); do
	value=$(sed -n "s/^etcd_backup_$2{etcd_cluster=\"main\",member=\"[a-z]\"} //p" "$1/etcd-agent-2379.prom" 2>/dev/null || true)
	[ "${value:-0}" -lt "$3" ] || exit 0
	sleep 0.3
done
cat "$1/etcd-agent-2379.prom" /var/lib/etcd-member/2379/agent/status.json >&2
exit 1`
	testbed.Eventually(t, func() error {
		_, err := h.Exec(await, backupMetrics, name, strconv.FormatInt(least, 10))
		return err
	})
}

// awaitNewBackup waits until each host knows of a backup that began after this call.
func awaitNewBackup(f *fixture) {
	f.t.Helper()
	next := time.Now().Unix() + 1
	for _, m := range f.Machines.Live() {
		awaitBackupMetric(f.t, m.Host, "last_success_timestamp_seconds", next)
	}
}

// backupBucket is a bucket in the emulator, at an address that hosts reach.
type backupBucket struct {
	endpoint string
	// denied refuses every request, as S3 does when a policy is missing.
	denied atomic.Bool
	// refusesSnapshots lets a check pass, and fails the backups that follow it.
	refusesSnapshots atomic.Bool
}

func newBackupBucket(t *testing.T, name string) *backupBucket {
	moto, err := url.Parse(testbed.Moto(t))
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(testbed.Gateway, "0"))
	if err != nil {
		t.Fatal(err)
	}
	b, proxy := &backupBucket{}, httputil.NewSingleHostReverseProxy(moto)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.denied.Load() || b.refusesSnapshots.Load() && r.Method != http.MethodDelete && strings.Contains(r.URL.Path, ".db") {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	})}}
	server.Start()
	t.Cleanup(server.Close)
	b.endpoint = server.URL
	b.request(t, http.MethodPut, name, "")
	return b
}

// request returns the body of a reply that must be a success.
func (b *backupBucket) request(t *testing.T, method, path, body string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, b.endpoint+"/"+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	// The emulator checks only that a request is signed.
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20000101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=0")
	request.Header.Set("Content-Type", "application/octet-stream")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s, %v\n%s", method, path, response.Status, err, content)
	}
	return content
}

// keys lists a bucket's objects, in order.
func (b *backupBucket) keys(t *testing.T, bucket string) []string {
	t.Helper()
	var listing struct {
		Keys []string `xml:"Contents>Key"`
	}
	if err := xml.Unmarshal(b.request(t, http.MethodGet, bucket, ""), &listing); err != nil {
		t.Fatal(err)
	}
	return listing.Keys
}
