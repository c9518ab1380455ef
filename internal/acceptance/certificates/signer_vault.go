package certificates

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/vaultbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
	"github.com/quorumkeep/terraform-provider-etcd/internal/vault"
)

func TestVaultSignsAndMayBeDown(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b")
	vault := f.UseVault()
	f.ExtraHCL, f.ClusterHCL = fixture.RootWriterHCL, `extra_sans = ["etcd.other.test"]`
	fixture.RequireText(t, f.PlanError(), "Vault (etcd-pki/sign/etcd) cannot sign", "etcd.other.test not allowed")
	f.ClusterHCL = ""
	f.Apply()
	fixture.RequireIssuer(t, f.Cluster(), "vault root")
	requireNoCAKey(f)
	if state, _ := os.ReadFile(f.StateFile()); strings.Contains(fixture.WithBase64Decoded(string(state)), vault.Token) {
		t.Fatal("the state has the token")
	}

	vault.Seal()
	f.SetImage("v2", "b")
	fixture.RequireText(t, f.PlanError(), "Cannot get certificates", "Vault is sealed")

	left := f.KeysOf("b")
	f.Drop("b")
	f.ClusterHCL, f.ExtraHCL = "flags = { snapshot-count = 5000 }", strings.Replace(f.ExtraHCL, `"first"`, `"second"`, 1)
	f.Apply()
	f.RequireOnlyRevoked("a", left)
	f.RequireKey("/setting", "second")
	f.Destroy()
	f.RequireNoMemberRuns()
}

func TestVaultThroughAClustersLife(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := fixture.New(t, machines.Local, "a", "b")
	vault := f.UseVault()
	vault.NewIntermediate("issuing")
	vault.ChangeRole(vaultbed.Fields{"max_ttl": "8000h", "allow_localhost": "false"})
	f.Version = mirror.V35
	fixture.RequireText(t, f.PlanError(), "limits a certificate to 333d", "certificate_validity to 333d or less", "set validity to 333d")
	vault.ChangeRole(vaultbed.Fields{"max_ttl": "87600h"})
	f.ClusterHCL = `certificate_validity = "30d"`
	f.Apply()
	f.RequireCalmPlan()

	t.Log("keys that a killed apply wrote, and that the host no longer shows, are revoked all the same")
	f.SetImage("v1", "c")
	f.CreateHosts()
	if !f.InterruptAt(syscall.SIGKILL, "step done: issue certificates", 1) {
		t.Fatal("no certificate was issued")
	}
	unseen := f.KeysOf("c")
	f.Succeed(os.RemoveAll(f.MemberPath("c", "tls")))
	f.Apply()
	f.RequireOnlyRevoked("c", unseen)
	f.ExtraHCL = fixture.FollowerHCL
	f.StartWatched()

	t.Log("a renewal waits while Vault is down, and a repair and an upgrade do not")
	makeRenewalDue(f, vault, "a")
	vault.Seal()
	f.CrashLocal("b")
	fixture.RequireText(t, f.ApplyError(), "were not renewed", "Vault is sealed")
	fixture.RequireHandshakes(t, f.Cluster())
	f.Version = mirror.V36
	fixture.RequireText(t, f.Apply().Output, "were not renewed")
	f.RequireAllRun(mirror.V36)
	f.ExtraHCL += strings.NewReplacer("follower", "second", `"d"`, `"e"`).Replace(fixture.FollowerHCL)
	fixture.RequireText(t, f.PlanError(), "etcd_member.second", "Vault is sealed")
	f.ExtraHCL = fixture.FollowerHCL
	vault.Unseal()
	fixture.RequireText(t, f.Forecast(), "due for renewal")
	f.Apply()
	f.FinishUnbroken()

	t.Log("clients: a request, an ephemeral certificate, and a revocation while Vault is down")
	key, request := newSigningRequest(t)
	f.ExtraHCL += fmt.Sprintf(`
resource "etcd_client_certificate" "own" {
  pki     = etcd_pki.main.authority
  csr_pem = %q
}
output "own" { value = etcd_client_certificate.own.cert_pem }
output "serial" { value = etcd_client_certificate.own.serial }`, request)
	withOwn := f.ExtraHCL
	f.ExtraHCL += "\nephemeral \"etcd_client_certificate\" \"brief\" {\npki = etcd_pki.main.authority\nvalidity = \"30s\"\n}"
	f.Apply()
	own := f.Cluster()
	own.CertPEM, own.KeyPEM = f.OutputString("own"), key
	fixture.RequireHandshakes(t, own)
	vault.Seal()
	f.PKIHCL += fmt.Sprintf("revoked_serials = [%q]\n", f.OutputString("serial"))
	f.ExtraHCL = withOwn
	fixture.RequireText(t, f.PlanError(), "Cannot issue the client certificate", "Vault is sealed")
	f.ExtraHCL = fixture.FollowerHCL
	f.Apply()
	fixture.RequireShutOut(t, own, f.Cluster())

	t.Log("a copy of the authority imports with no signer")
	f.WriteFile("authority.json", fmt.Sprintf(`{"revision": 3, "material": %q}`, materialOf(f)))
	f.Forget("etcd_pki.main")
	f.Run("import", "etcd_pki.main", "authority=authority.json")
	f.RequireEmptyPlan()
}

func TestRotationsWithVault(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := fixture.New(t, machines.Local, "a", "b", "c")
	vault := f.UseVault()
	f.Setenv(workspace.StateKeyVariable, workspace.StateKey)
	f.PKIHCL, f.ExtraHCL = "", `output "bundle" { value = etcd_pki.main.ca_pem }`
	f.StartWatched()
	retire := func(old traffic.Cluster) {
		t.Helper()
		handOverWriter(f)
		f.PKIHCL += fixture.RetiredHCL
		f.Roll(3)
		fixture.RequireShutOut(t, old, f.Cluster())
	}
	// Vault cross-signs nothing, so clients get the new bundle first.
	rotateFromVault := func(hcl, issuer string) {
		t.Helper()
		old := f.Cluster()
		f.PKIHCL = hcl
		fixture.RequireText(t, f.Apply("-target=etcd_pki.main").Output, "cannot cross-sign its successor")
		old.CAPEM = f.OutputString("bundle")
		f.Writer.CheckUnbroken(t)
		f.Writer = old.StartWriter(t, traffic.WriterOptions{Watch: true})
		f.Roll(3)
		fixture.RequireIssuer(t, old, issuer)
		retire(old)
	}

	old := f.Cluster()
	f.PKIHCL = fixture.VaultHCL
	f.Roll(3)
	fixture.RequireIssuer(t, old, "vault root")
	retire(old)
	requireNoCAKey(f)

	f.PKIHCL = fixture.VaultHCL + fixture.RotatedHCL
	fixture.RequireText(t, f.PlanError(), "the signer's CA is still")
	vault.NewRoot(vaultbed.Mount, "second root")
	f.PKIHCL = fixture.VaultHCL + fixture.RetiredHCL
	f.RequireEmptyPlan()
	f.SetImage("v2", "a")
	fixture.RequireText(t, f.PlanError(), `now signs with the CA "CN=second root"`)
	f.SetImage("v1", "a")
	rotateFromVault(fixture.VaultHCL+fixture.RotatedHCL, "second root")

	vault.Seal()
	rotateFromVault(fixture.RotatedHCL, "etcd CA 2")
	f.FinishUnbroken()
}

func TestSoleMemberIsReplacedWhileRotatingFromVault(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := fixture.New(t, machines.Local, "a")
	vault := f.UseVault()
	f.Apply()
	f.PutKey("key", "kept")
	f.Forget("etcd_pki.main")
	f.Run("import", "etcd_pki.main", "local:"+f.Machines.Named("a").Directory+",vault_mount=etcd-pki,vault_role=etcd")
	f.RequireEmptyPlan()

	vault.NewRoot(vaultbed.Mount, "second root")
	f.PKIHCL += fixture.RotatedHCL
	f.SetImage("v2", "a")
	f.Apply()
	fixture.RequireIssuer(t, f.Cluster(), "second root")
	f.RequireKey("key", "kept")
	f.RequireEmptyPlan()
}

func TestOwnCAMovesIntoVaultAndDisturbsNobody(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f, ca := fixture.New(t, machines.Local, "a"), fixture.NewCompanyCA(t, "company", nil)
	vault := f.UseVault()
	f.Setenv(workspace.StateKeyVariable, workspace.StateKey)
	f.PKIHCL = ca.Arguments(t)
	f.Apply()
	keys := f.KeysOf("a")

	vault.Import(ca.CertPEM(), ca.KeyPEM(t))
	f.PKIHCL = fixture.VaultHCL
	if steps := f.Apply().Steps(); f.KeysOf("a") != keys || len(fixture.StepsStarting(steps, "restart")) > 0 {
		t.Fatalf("the CA is the same, but the apply took the steps %q", steps)
	}
	requireNoCAKey(f)

	f.Unsetenv(workspace.StateKeyVariable)
	f.SetImage("v2", "a")
	f.Apply()
	f.RequireOnlyRevoked("a", keys)
	f.RequireEmptyPlan()
}

func TestVaultGoesDownBetweenPlanAndApply(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := fixture.New(t, machines.Local, "a")
	vault := f.UseVault()
	f.Apply()
	keys, pids := f.KeysOf("a"), f.LocalPIDs("a")

	f.ClusterHCL = "flags = { snapshot-count = 5000 }\nextra_sans = [\"etcd.example.com\"]"
	f.Render()
	f.Run("plan", "-out=saved")
	vault.Seal()
	fixture.RequireText(t, f.RunError("apply", "saved"), "Cannot get certificates", "Vault is sealed")
	if f.RequireLocalPIDs(pids, "a"); f.KeysOf("a") != keys {
		t.Fatal("the member has other certificates")
	}
	vault.Unseal()
	f.Apply()
	f.RequireEmptyPlan()
}

func newSigningRequest(t *testing.T) (keyPEM, requestPEM string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	fixture.NoError(t, err)
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	fixture.NoError(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	fixture.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request}))
}

func materialOf(f *fixture.Fixture) string {
	f.T.Helper()
	var state struct {
		Resources []struct {
			Type      string
			Instances []struct {
				Attributes struct{ Authority struct{ Material string } }
			}
		}
	}
	f.Succeed(json.Unmarshal([]byte(f.Run("state", "pull").Stdout), &state))
	for _, resource := range state.Resources {
		if resource.Type == "etcd_pki" {
			return resource.Instances[0].Attributes.Authority.Material
		}
	}
	f.T.Fatal("the state has no etcd_pki")
	return ""
}

// makeRenewalDue gives a member certificates like its own, but with a day left.
func makeRenewalDue(f *fixture.Fixture, server *vaultbed.Vault, name string) {
	f.T.Helper()
	ca, err := os.ReadFile(server.CAFile)
	f.Succeed(err)
	authority, err := pki.Open(materialOf(f), pki.Keys{Signers: func(pki.SignerAddress) pki.Signer {
		return vault.Signer{
			Config: vault.Config{Address: server.Address, Token: server.Token, CAPEM: string(ca)},
			Role:   vault.Role{Mount: vaultbed.Mount, Name: vaultbed.Role},
		}
	}})
	f.Succeed(err)
	present, err := os.ReadFile(f.MemberPath(name, "tls", "server.pem"))
	f.Succeed(err)
	leaf, err := pki.ReadLeaf(present, nil)
	f.Succeed(err)
	files, err := authority.IssueMember(f.T.Context(), pki.MemberRequest{ServerNames: leaf.Names, PeerNames: leaf.Names, Validity: 24 * time.Hour})
	f.Succeed(err)
	for file, content := range map[string][]byte{"admin": files.Admin, "peer": files.Peer, "server": files.Server} {
		path := f.MemberPath(name, "tls", file+".pem")
		f.Succeed(os.WriteFile(path+".new", content, 0o400))
		f.Succeed(os.Rename(path+".new", path))
	}
}
