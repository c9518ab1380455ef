package acceptance_test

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

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

// memberKeys holds a member's three files, each a certificate with its key.
type memberKeys struct{ admin, peer, server string }

func readMemberKeys(t *testing.T, folder string) memberKeys {
	t.Helper()
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(folder, "tls", name+".pem"))
		noError(t, err)
		return string(content)
	}
	return memberKeys{read("admin"), read("peer"), read("server")}
}

func (f *fixture) keysOf(name string) memberKeys {
	f.t.Helper()
	if f.Kind == machines.Local {
		return readMemberKeys(f.t, f.localFolder(name))
	}
	return keysOn(f.t, f.hostOf(name))
}

// keysOn is for a host with one member, in a default folder.
func keysOn(t *testing.T, host *testbed.Host) memberKeys {
	t.Helper()
	read := func(name string) string { return host.Run(t, `cat /var/lib/etcd-member/*/tls/"$1".pem`, name) }
	return memberKeys{read("admin"), read("peer"), read("server")}
}

// requireAccepted tries all three certificates on every member's client port, and the peer's on every peer port.
func (k memberKeys) requireAccepted(t *testing.T, members traffic.Cluster, want bool) {
	t.Helper()
	for _, endpoint := range members.Endpoints {
		for _, try := range [][3]string{
			{"admin", k.admin, endpoint}, {"server", k.server, endpoint}, {"peer", k.peer, endpoint},
			{"peer", k.peer, strings.Replace(endpoint, ":2379", ":2380", 1)},
		} {
			members.CertPEM, members.KeyPEM = try[1], try[1]
			if _, err := handshake(members, try[2]); (err == nil) != want {
				t.Fatalf("the %s certificate at %s: got the error %v, want it accepted: %t", try[0], try[2], err, want)
			}
		}
	}
}

// requireOnlyRevoked shows with a present member's keys that the members do answer.
func (f *fixture) requireOnlyRevoked(present string, revoked ...memberKeys) {
	f.t.Helper()
	members := f.Cluster()
	f.keysOf(present).requireAccepted(f.t, members, true)
	for _, keys := range revoked {
		keys.requireAccepted(f.t, members, false)
	}
}

func TestAHostThatLeavesLosesItsCertificates(t *testing.T) {
	t.Parallel()
	for _, version := range []string{mirror.V35, mirror.V36, mirror.V37} {
		if version != mirror.V36 && !testbed.Soak() {
			continue
		}
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, machines.Local, "a", "b", "c")
			f.Version = version
			f.start()
			alive, dead, pids := f.keysOf("b"), f.keysOf("c"), f.localPIDs("a")
			dead.requireAccepted(t, f.Cluster(), true)

			f.crashLocal("c")
			f.succeed(os.RemoveAll(f.memberPath("c")))
			f.setImage("v2", "b", "c")
			f.Apply()
			f.requireOnlyRevoked("a", alive, dead)

			t.Log("a member refuses everyone while its list is gone, and an apply repairs that")
			for _, name := range []string{"a", "b", "c"} {
				f.succeed(os.Remove(filepath.Join(f.localFolder(name), "tls", "revoked.crl")))
			}
			f.keysOf("a").requireAccepted(t, f.Cluster(), false)
			requireText(t, strings.Join(f.Apply().Steps(), "\n"), `repair the revocation list of "a", "b", "c"`)
			f.requireOnlyRevoked("a", alive, dead)
			f.requireLocalPIDs(pids, "a")
			f.finish()
		})
	}
}

func TestAHostThatLeavesPoweredOffLosesItsCertificates(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.SSH, "a", "b", "c")
	f.Apply()
	left := f.keysOf("c")
	f.hostOf("c").PowerOff(t)
	f.drop("c")
	f.Apply()
	f.requireOnlyRevoked("a", left)
	f.RequireEmptyPlan()
}

func TestRevocationSurvivesKillsOldDisksAndRestores(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.start()
	overwritten, left := f.keysOf("b"), f.keysOf("c")
	rollBack := f.copyDisks("b")

	t.Log("a newcomer gets its certificates, and is given up after a kill")
	f.setImage("v1", "d")
	f.Apply("-target=etcd_host.node")
	if !f.interruptAt(syscall.SIGKILL, "step done: issue certificates", 1) {
		t.Fatal("the apply ended before it could be killed")
	}
	abandoned := f.keysOf("d")
	f.drop("d")
	f.setImage("v2", "c")
	f.ClusterHCL = `extra_sans = ["etcd.test"]`
	f.Apply()
	f.requireOnlyRevoked("b", overwritten, left, abandoned)

	t.Log("a disk goes back to certificates that are revoked, and to an empty list")
	f.crashLocal("b")
	rollBack()
	f.Apply()
	f.requireVoters("a", "b", "c")
	f.requireOnlyRevoked("b", overwritten, left, abandoned)
	f.finish()

	t.Log("a restore takes the data back, but no revocation")
	snapshot := filepath.Join(t.TempDir(), "snapshot.db")
	f.saveWithEtcdctl(snapshot)
	f.ClusterHCL += fmt.Sprintf("\nrestore {\nid = \"one\"\nfrom = %q\n}", snapshot)
	f.Apply()
	f.requireOnlyRevoked("b", overwritten, left, abandoned)
	f.RequireEmptyPlan()
}

func TestAClientIsRevokedByItsSerial(t *testing.T) {
	t.Parallel()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	noError(t, err)
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: pki.PeerCommonName}}, key)
	noError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	noError(t, err)

	f := newFixture(t, machines.Local, sizeBySoak()...)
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
	writer, app, requireRestarted := f.Cluster(), f.Cluster(), f.watchProcesses()
	app.CertPEM, app.KeyPEM = f.OutputString("app_pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	requireHandshakes(t, app)
	if _, err := handshake(app, strings.Replace(app.Endpoints[0], ":2379", ":2380", 1)); err == nil {
		t.Fatal("the name in the request opens the peer port")
	}
	backToFirst := f.keepState()

	f.PKIHCL = `revoked_serials = ["writer"]`
	requireText(t, f.PlanError(), "not a serial number")
	f.PKIHCL = fmt.Sprintf(`revoked_serials = ["serial=%s\n"]`, strings.ToLower(f.OutputString("writer_serial")))
	requireText(t, f.forecast(), "revoke the certificates that the etcd_pki names")
	f.Apply()
	requireShutOut(t, writer, f.Cluster()) // the resource has a new certificate
	requireHandshakes(t, app)
	f.RequireEmptyPlan()

	t.Log("neither an old state nor an old configuration takes a revocation back")
	backToFirst()
	f.ClusterHCL = `extra_sans = ["etcd.test"]`
	f.Apply()
	requireShutOut(t, writer, app)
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
	requireText(t, w.PlanError(), refusal, "export TF_ETCD_STATE_KEY=", "allow_readable_keys")
	configure("allow_readable_keys = true", "")
	w.Setenv(workspace.StateKeyVariable, " \n")
	requireText(t, w.PlanError(), "TF_ETCD_STATE_KEY is blank")
	w.Setenv(workspace.StateKeyVariable, "")
	requireText(t, w.PlanError(), refusal, "is set but empty")
	w.Unsetenv(workspace.StateKeyVariable)
	if w.Apply(); !readable() {
		t.Fatal("the search does not find a readable key")
	}

	t.Log("the key that is in state blocks nothing, but an import of it is refused")
	w.Setenv(workspace.StateKeyVariable, "")
	configure("", retiredHCL+`revoked_serials = ["0a:1b"]`)
	w.Apply()
	w.WriteFile("authority.json", w.Run("output", "-json", "authority").Stdout)
	w.Destroy()
	requireText(t, w.RunError("import", "etcd_pki.main", "authority=authority.json"), refusal)
	w.Setenv(workspace.StateKeyVariable, "a secret\n")
	if w.Run("import", "etcd_pki.main", "authority=authority.json"); readable() {
		t.Fatal("the imported key is readable")
	}
	w.Apply()
	w.Setenv(workspace.StateKeyVariable, "a secret")
	w.RequireEmptyPlan()
}

// startWithoutLists leaves local members as a release without revocation did: no list, and no flags that name one.
func (f *fixture) startWithoutLists(names ...string) {
	f.t.Helper()
	listFlag := regexp.MustCompile(`\s*"--(client|peer)-crl-file=[^"]*",`)
	for _, name := range names {
		launch := filepath.Join(f.localFolder(name), "launch.json")
		record, err := os.ReadFile(launch)
		f.succeed(err)
		f.succeed(os.WriteFile(launch, listFlag.ReplaceAll(record, nil), 0o600))
		f.succeed(os.Remove(filepath.Join(f.localFolder(name), "tls", "revoked.crl")))
		args := slices.DeleteFunc(f.localProcess(name).Args, func(arg string) bool { return arg == "" || strings.Contains(arg, "-crl-file=") })
		f.restartAs(name, args)
	}
}

func TestMembersWithoutAListRestartOnlyForARevocation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c", "d")
	f.ExtraHCL = materialOutput
	f.Apply()
	f.startWithoutLists("a", "b", "c", "d")
	f.ageCertificates(time.Hour)
	f.RequireEmptyPlan()

	left := f.keysOf("d")
	f.drop("d")
	requireText(t, f.forecast(), `restart "a" so that it refuses revoked certificates`, "their lifetime has changed")
	f.Apply()
	f.requireFreshCertificates()
	f.requireOnlyRevoked("a", left)
	f.RequireEmptyPlan()
}
