package certificates

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

func TestAHostThatLeavesLosesItsCertificates(t *testing.T) {
	t.Parallel()
	for _, version := range []string{mirror.V35, mirror.V36, mirror.V37} {
		if version != mirror.V36 && !testbed.Soak() {
			continue
		}
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			f := fixture.New(t, machines.Local, "a", "b", "c")
			f.Version = version
			f.StartCluster()
			alive, dead, pids := f.KeysOf("b"), f.KeysOf("c"), f.LocalPIDs("a")
			dead.RequireAccepted(t, f.Cluster(), true)

			f.CrashLocal("c")
			f.Succeed(os.RemoveAll(f.MemberPath("c")))
			f.SetImage("v2", "b", "c")
			f.Apply()
			f.RequireOnlyRevoked("a", alive, dead)

			t.Log("a member refuses everyone while its list is gone, and an apply repairs that")
			for _, name := range []string{"a", "b", "c"} {
				f.Succeed(os.Remove(f.MemberPath(name, "tls", "revoked.crl")))
			}
			f.KeysOf("a").RequireAccepted(t, f.Cluster(), false)
			fixture.RequireText(t, strings.Join(f.Apply().Steps(), "\n"), `repair the revocation list of "a", "b", "c"`)
			f.RequireOnlyRevoked("a", alive, dead)
			f.RequireLocalPIDs(pids, "a")
			f.Finish()
		})
	}
}

func TestAHostThatLeavesPoweredOffLosesItsCertificates(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.Apply()
	left := f.KeysOf("c")
	f.HostOf("c").PowerOff(t)
	f.Drop("c")
	f.Apply()
	f.RequireOnlyRevoked("a", left)
	f.RequireEmptyPlan()
}

func TestRevocationSurvivesKillsOldDisksAndRestores(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.StartCluster()
	overwritten, left := f.KeysOf("b"), f.KeysOf("c")
	rollBack := f.CopyDisks("b")

	t.Log("a newcomer gets its certificates, and is given up after a kill")
	f.SetImage("v1", "d")
	f.CreateHosts()
	f.Apply("-refresh-only") // OpenTofu sees a cycle later, unless this stores the newcomer's create_before_destroy
	if !f.InterruptAt(syscall.SIGKILL, "step done: issue certificates", 1) {
		t.Fatal("the apply ended before it could be killed")
	}
	abandoned := f.KeysOf("d")
	f.Drop("d")
	f.SetImage("v2", "c")
	f.ClusterHCL = `extra_sans = ["etcd.test"]`
	f.Apply()
	f.RequireOnlyRevoked("b", overwritten, left, abandoned)

	t.Log("a disk goes back to certificates that are revoked, and to an empty list")
	f.CrashLocal("b")
	rollBack()
	f.Apply()
	f.RequireVoters("a", "b", "c")
	f.RequireOnlyRevoked("b", overwritten, left, abandoned)
	f.Finish()

	t.Log("a restore takes the data back, but no revocation")
	snapshot := filepath.Join(t.TempDir(), "snapshot.db")
	f.SaveWithEtcdctl(snapshot)
	f.ClusterHCL += fmt.Sprintf("\nrestore {\nid = \"one\"\nfrom = %q\n}", snapshot)
	f.Apply()
	f.RequireOnlyRevoked("b", overwritten, left, abandoned)
	f.RequireEmptyPlan()
}

func TestAClientIsRevokedByItsSerial(t *testing.T) {
	t.Parallel()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	fixture.NoError(t, err)
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: pki.PeerCommonName}}, key)
	fixture.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	fixture.NoError(t, err)

	f := fixture.New(t, machines.Local, fixture.SizeBySoak()...)
	f.WriteFile("app.csr", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request})))
	f.ExtraHCL = `
resource "etcd_client_certificate" "app" {
  pki         = etcd_pki.main.authority
  common_name = "app"
  csr_pem     = file("app.csr")
  lifecycle {
    postcondition {
      condition     = self.key_pem == null
      error_message = "A key was made."
    }
  }
}
output "app_pem" { value = etcd_client_certificate.app.cert_pem }
output "app_serial" { value = etcd_client_certificate.app.serial }
output "writer_serial" { value = etcd_client_certificate.writer.serial }`
	f.Apply()
	writer, app, requireRestarted := f.Cluster(), f.Cluster(), f.WatchProcesses()
	app.CertPEM, app.KeyPEM = f.OutputString("app_pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	fixture.RequireHandshakes(t, app)
	if _, err := fixture.Handshake(app, strings.Replace(app.Endpoints[0], ":2379", ":2380", 1)); err == nil {
		t.Fatal("the name in the request opens the peer port")
	}
	backToFirst := f.KeepState()

	f.PKIHCL = `revoked_serials = ["writer"]`
	fixture.RequireText(t, f.PlanError(), "not a serial number")
	f.PKIHCL = fmt.Sprintf(`revoked_serials = ["serial=%s\n"]`, strings.ToLower(f.OutputString("writer_serial")))
	fixture.RequireText(t, f.Forecast(), "revoke the certificates that the etcd_pki names")
	f.Apply()
	fixture.RequireShutOut(t, writer, f.Cluster()) // the resource has a new certificate
	fixture.RequireHandshakes(t, app)
	f.RequireEmptyPlan()

	t.Log("neither an old state nor an old configuration takes a revocation back")
	backToFirst()
	f.ClusterHCL = `extra_sans = ["etcd.test"]`
	f.Apply()
	fixture.RequireShutOut(t, writer, app)
	requireRestarted(0)
}

func TestACAKeyIsNotStoredReadableUnasked(t *testing.T) {
	t.Parallel()
	const refusal = "Refusing to store a CA's key readable"
	w := workspace.New(t)
	configure := func(provider, arguments string) {
		w.Config(fmt.Sprintf("provider \"etcd\" {\n%s\n}\nresource \"etcd_pki\" \"main\" {\n%s\n}\n"+
			"output \"authority\" {\nvalue = etcd_pki.main.authority\nsensitive = true\n}", provider, arguments))
	}
	readable := func() bool { return strings.Contains(w.Run("state", "pull").Stdout, "PRIVATE KEY") }
	configure("", "")
	w.Unsetenv(workspace.StateKeyVariable)
	fixture.RequireText(t, w.PlanError(), refusal, "export TF_ETCD_STATE_KEY=", "allow_readable_keys")
	configure("allow_readable_keys = true", "")
	w.Setenv(workspace.StateKeyVariable, " \n")
	fixture.RequireText(t, w.PlanError(), "TF_ETCD_STATE_KEY is blank")
	w.Setenv(workspace.StateKeyVariable, "")
	fixture.RequireText(t, w.PlanError(), refusal, "is set but empty")
	w.Unsetenv(workspace.StateKeyVariable)
	if w.Apply(); !readable() {
		t.Fatal("the search does not find a readable key")
	}

	t.Log("the key that is in state blocks nothing, but an import of it is refused")
	w.Setenv(workspace.StateKeyVariable, "")
	configure("", fixture.RetiredHCL+`revoked_serials = ["0a:1b"]`)
	w.Apply()
	w.WriteFile("authority.json", w.Run("output", "-json", "authority").Stdout)
	w.Destroy()
	fixture.RequireText(t, w.RunError("import", "etcd_pki.main", "authority=authority.json"), refusal)
	w.Setenv(workspace.StateKeyVariable, "a secret\n")
	if w.Run("import", "etcd_pki.main", "authority=authority.json"); readable() {
		t.Fatal("the imported key is readable")
	}
	w.Apply()
	w.Setenv(workspace.StateKeyVariable, "a secret")
	w.RequireEmptyPlan()
}

// startWithoutLists leaves local members as a release without revocation did: no list, and no flags that name one.
func startWithoutLists(f *fixture.Fixture, names ...string) {
	f.T.Helper()
	listFlag := regexp.MustCompile(`\s*"--(client|peer)-crl-file=[^"]*",`)
	for _, name := range names {
		launch := f.MemberPath(name, "launch.json")
		record, err := os.ReadFile(launch)
		f.Succeed(err)
		f.Succeed(os.WriteFile(launch, listFlag.ReplaceAll(record, nil), 0o600))
		f.Succeed(os.Remove(f.MemberPath(name, "tls", "revoked.crl")))
		args := slices.DeleteFunc(f.ProcessOf(name).Args, func(arg string) bool { return arg == "" || strings.Contains(arg, "-crl-file=") })
		f.RestartAs(name, args)
	}
}

func TestMembersWithoutAListRestartOnlyForARevocation(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c", "d")
	f.ExtraHCL = materialOutput
	f.Apply()
	startWithoutLists(f, "a", "b", "c", "d")
	ageCertificates(f, time.Hour)
	f.RequireEmptyPlan()

	left := f.KeysOf("d")
	f.Drop("d")
	fixture.RequireText(t, f.Forecast(), `restart "a" so that it refuses revoked certificates`, "their lifetime has changed")
	f.Apply()
	requireFreshCertificates(f)
	f.RequireOnlyRevoked("a", left)
	f.RequireEmptyPlan()
}
