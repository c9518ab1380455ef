package settings

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// mirrorWithWrongSums has the real archives under checksums that are not theirs.
func mirrorWithWrongSums(f *fixture.Fixture) string {
	f.T.Helper()
	archives, err := filepath.Glob(filepath.Join(testbed.Mirror(f.T), "v"+f.Version, "etcd-*"))
	f.Succeed(err)
	var sums strings.Builder
	for _, archive := range archives {
		fmt.Fprintf(&sums, "%064d  %s\n", 0, filepath.Base(archive))
	}
	release := filepath.Join("mirror", "v"+f.Version)
	f.WriteFile(filepath.Join(release, "SHA256SUMS"), sums.String())
	for _, archive := range archives {
		f.Succeed(os.Symlink(archive, filepath.Join(f.Dir, release, filepath.Base(archive))))
	}
	return filepath.Join(f.Dir, "mirror")
}

func TestBadInputIsNamedAndTouchesNothing(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Machines.SetBlank(true)
	f.BootMachines()
	b := f.Machines.Named("b")
	squatter, err := net.Listen("tcp", b.Address+":12380")
	f.Succeed(err)
	defer func() { _ = squatter.Close() }()
	sound := *f
	for _, c := range []struct {
		name  string
		spoil func()
		want  []string
	}{
		{"one address and port", func() { f.Address = fmt.Sprintf("%q", b.Address) }, []string{"members", b.Address, "2379", "client_port"}},
		{"an unusable cluster name", func() { f.Name = "my cluster" }, []string{"name", `"my cluster" is not a usable name`}},
		{"an unusable member name", func() { f.Members = `{ "a=b,c" = etcd_host.node["a"] }` }, []string{"members", `"a=b,c" is not a usable name`}},
		{"ten voters", func() { f.Members = `{ for i in range(10) : "m${i}" => etcd_host.node["a"] }` }, []string{"members", "at most 9"}},
		{"an unsupported version", func() { f.Version = "3.4.23" }, []string{"version", "3.4.23 is not supported"}},
		{"an unknown version", func() { f.Version = "3.6.999" }, []string{"Invalid version", "has no v3.6.999"}},
		{"an owned flag", func() { f.ClusterHCL = `flags = { "--data-dir" = "x" }` }, []string{"flags", `owns the flag "data-dir"`, "data_dir"}},
		{"a port in use", func() { f.HostHCL = "peer_port = 12380" }, []string{`12380 of "b" is in use`, "peer_port"}},
		{"a wrong checksum", func() {
			f.Setenv("TF_ETCD_CACHE_DIR", t.TempDir())
			f.ProviderHCL = fmt.Sprintf("release_mirror = %q", mirrorWithWrongSums(f))
		}, []string{"release_mirror", "checksum verification failed"}},
	} {
		t.Log(c.name)
		c.spoil()
		fixture.RequireText(t, f.ApplyError(), c.want...)
		for _, m := range f.Machines.Live() {
			// A lock file is all that a refused apply may leave.
			if files := slices.DeleteFunc(fixture.FilesBelow(t, m.Directory), func(path string) bool { return filepath.Base(path) == "lock" }); len(files) > 0 {
				t.Fatalf("%s left %q", c.name, files)
			}
		}
		sound.Shown = f.Shown
		*f = sound
	}
}

func TestFolderOfAnotherClusterIsRefused(t *testing.T) {
	t.Parallel()
	owner := fixture.New(t, machines.Local, "a")
	owner.StartCluster()
	pids := owner.LocalPIDs("a")
	marker, err := os.ReadFile(owner.MemberPath("a", "marker.json"))
	owner.Succeed(err)

	f := fixture.New(t, machines.Local, "a")
	f.Name, f.HostHCL = "second", fmt.Sprintf("data_dir = %q", owner.MemberPath("a"))
	fixture.RequireText(t, f.ApplyError(), "data_dir", `belongs to another cluster, named "main"`)
	f.Destroy()

	owner.RequireLocalPIDs(pids, "a")
	if after, err := os.ReadFile(owner.MemberPath("a", "marker.json")); string(after) != string(marker) {
		t.Errorf("the marker became %s (%v)", after, err)
	}
	owner.Finish()
}

func TestInputIsTakenAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	const folder = `my "etcd" it's $HOME 100%n \x41 $(id) [a] --name`
	f := fixture.New(t, machines.Local, "a")
	home := t.TempDir()
	f.Setenv("HOME", home)
	f.Version, f.HostHCL = "v"+mirror.V36, "data_dir = "+fixture.HCLString("~/"+folder)
	f.ClusterHCL = `flags = { "--quota-backend-bytes" = 123456789 }`
	f.StartCluster()
	fixture.RequireText(t, strings.Join(fixture.FilesBelow(t, home), "\n"), filepath.Join(home, folder, "data/member/snap/db"))
	status, err := f.Cluster().Client(t).Status(t.Context(), f.Cluster().Endpoints[0])
	f.Succeed(err)
	if status.Version != mirror.V36 || status.DbSizeQuota != 123456789 {
		t.Errorf("etcd %s runs with a quota of %d", status.Version, status.DbSizeQuota)
	}
	f.Finish()
}

func TestEachPortWantsItsOwnKindOfCertificate(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V36, func(t *testing.T, version string) {
		f := fixture.New(t, machines.Local, "a")
		f.Version = version
		f.Apply()
		base, err := f.Cluster().TLS()
		f.Succeed(err)
		own := func(name string) []tls.Certificate {
			pair, err := tls.LoadX509KeyPair(f.MemberPath("a", "tls", name), f.MemberPath("a", "tls", name))
			f.Succeed(err)
			return []tls.Certificate{pair}
		}
		for _, c := range []struct {
			who          string
			certificates []tls.Certificate
			scheme, port string
			admitted     bool
		}{
			{"a client", base.Certificates, "https", "2379", true},
			{"a peer", own("peer.pem"), "https", "2380", true},
			{"a client", base.Certificates, "https", "2380", false},
			{"the administrator", own("admin.pem"), "https", "2380", false},
			{"nobody", nil, "https", "2379", false},
			{"nobody", nil, "https", "2380", false},
			{"nobody", nil, "http", "2379", false},
			{"nobody", nil, "http", "2380", false},
		} {
			config := base.Clone()
			config.Certificates = c.certificates
			url := c.scheme + "://" + net.JoinHostPort(f.Machines.Named("a").Address, c.port) + "/version"
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
			f.Succeed(err)
			response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
			if err == nil {
				_ = response.Body.Close()
			}
			if admitted := err == nil && response.StatusCode == http.StatusOK; admitted != c.admitted {
				t.Errorf("%s at %s: admitted is %t (%v)", c.who, url, admitted, err)
			}
		}
	})
}

func TestFlagsAreCheckedOnHostsThatHaveTheRelease(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	refusedTwice := func() {
		f.ClusterHCL = `flags = { quota-backend-byte = "1" }`
		for range 2 {
			fixture.RequireText(t, f.ApplyError(), "does not accept flags", "quota-backend-byte")
		}
		f.ClusterHCL = ""
	}
	refusedTwice()
	f.Apply()
	f.SetImage("v1", "b")
	refusedTwice()
	f.RequireVoters("a")
}
