package backups

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func listingHCL(destination string) string {
	return fmt.Sprintf(`
data "etcd_snapshots" "all" {
  destination = %q
  depends_on  = [etcd_snapshot.main]
}
output "listed" { value = data.etcd_snapshots.all.snapshots[*].url }
output "latest" { value = data.etcd_snapshots.all.latest.url }
`, destination)
}

func requireListed(f *fixture.Fixture, count int) {
	f.T.Helper()
	var listed []string
	f.Output("listed", &listed)
	if newest := f.SnapshotTaken().URL; len(listed) != count || listed[0] != newest || f.OutputString("latest") != newest {
		f.T.Fatalf("listed %q and latest %s, want %d with %s first", listed, f.OutputString("latest"), count, newest)
	}
}

func TestSnapshotInAFolder(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V35, func(t *testing.T, version string) {
		folder := t.TempDir()
		f := fixture.New(t, machines.Local, "a")
		f.Version = version
		f.Apply()
		revision := f.PutKey("key", "value")
		f.ExtraHCL = fixture.SnapshotHCL(folder, "verify = true") + listingHCL(folder)
		fixture.RequireText(t, f.Apply().Log, "hash as the cluster's do")
		first := f.SnapshotTaken()
		content, err := os.ReadFile(first.URL)
		f.Succeed(err)
		want := fixture.SnapshotOutput{
			URL: first.URL, SHA256: fmt.Sprintf("%x", sha256.Sum256(content)),
			Revision: revision, Size: int64(len(content)), EtcdVersion: version,
		}
		if first != want {
			t.Fatalf("the snapshot is %+v, want %+v", first, want)
		}
		restore := exec.CommandContext(t.Context(), testbed.Binary(t, version, "etcdutl"), "snapshot", "restore", first.URL, "--data-dir", filepath.Join(t.TempDir(), "data"))
		if output, err := restore.CombinedOutput(); err != nil {
			t.Fatalf("etcdutl: %v\n%s", err, output)
		}
		if _, err := os.Stat(f.MemberPath("a", "restore")); err == nil {
			t.Error("the rehearsal left its data on the host")
		}

		// New hosts take no new snapshot. A trigger does, and the old file stays.
		f.StartWriter()
		f.SetImage("v2", "a")
		f.Apply()
		requireListed(f, 1)
		f.ExtraHCL = fixture.SnapshotHCL(folder, "verify = true\ntriggers = { release = 2 }\ndelete_on_destroy = true") + listingHCL(folder)
		f.Apply()
		requireListed(f, 2)

		missing := f.SnapshotTaken().URL
		f.Succeed(os.Remove(missing))
		fixture.RequireText(t, f.Apply().Output, "A snapshot is missing", missing)
		requireListed(f, 2)
		f.Finish()

		f.Destroy()
		if left, _ := filepath.Glob(filepath.Join(folder, "*.db")); len(left) != 1 || left[0] != first.URL {
			t.Fatalf("destroy left %q, want only %s", left, first.URL)
		}
	})
}

func TestSnapshotInS3(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	moto, err := url.Parse(testbed.Moto(t))
	fixture.NoError(t, err)
	var failUploads atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if failUploads.Load() && r.Method == http.MethodPut {
			http.Error(w, "<Error><Code>AccessDenied</Code><Message>the bucket went away</Message></Error>", http.StatusForbidden)
			return
		}
		httputil.NewSingleHostReverseProxy(moto).ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, proxy.URL+"/backups", nil)
	fixture.NoError(t, err)
	response, err := proxy.Client().Do(request)
	fixture.NoError(t, err)
	fixture.NoError(t, response.Body.Close())
	identity, err := age.GenerateX25519Identity()
	fixture.NoError(t, err)

	const destination = "s3://backups/main/"
	f := fixture.New(t, machines.SSH, "a")
	f.Setenv("AWS_ACCESS_KEY_ID", "test")
	f.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	f.ProviderHCL = fmt.Sprintf("snapshot_identities = [%q]\ns3 {\nendpoint = %q\npath_style = true\nregion = \"us-east-1\"\n}", identity, proxy.URL)
	f.Apply()
	f.PutKey("key", "in the bucket")
	f.ExtraHCL = fixture.SnapshotHCL(destination, fmt.Sprintf("verify = true\nrecipients = [%q]", identity.Recipient())) + listingHCL(destination)

	failUploads.Store(true)
	fixture.RequireText(t, f.ApplyError(), "Cannot take a snapshot", "the bucket went away")
	failUploads.Store(false)
	fixture.RequireText(t, f.Apply().Log, "hash as the cluster's do")
	requireListed(f, 1)
	if taken := f.SnapshotTaken().URL; !strings.HasPrefix(taken, destination) {
		t.Fatalf("the snapshot is at %s", taken)
	}

	f.PutKey("key", "overwritten")
	f.ClusterHCL = fixture.RestoreHCL("from S3", destination, fixture.ToRevision(f.SnapshotTaken().Revision))
	f.Apply()
	f.RequireKey("key", "in the bucket")
	f.RequireCalmPlan()
}
