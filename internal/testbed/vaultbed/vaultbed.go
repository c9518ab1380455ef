// Package vaultbed runs a real Vault on loopback, with TLS from a CA of its own, set up as the guide says.
package vaultbed

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cache"
)

// The names in the guide.
const (
	Mount = "etcd-pki"
	Role  = "etcd"
)

const rootToken = "root-of-the-test"

// Fields are those of a request or of a reply's data.
type Fields map[string]string

// Vault has the guide's secrets engine, role and policy, and a root CA named "vault root".
type Vault struct {
	Address string
	// CAFile verifies Vault's own TLS.
	CAFile string
	// Token has the guide's policy, and no other.
	Token string

	t         testing.TB
	client    *http.Client
	unsealKey string
}

var (
	unsealKeyLine = regexp.MustCompile(`Unseal Key: (\S+)\n`)
	guideCommands = regexp.MustCompile("(?s)```shell\n(vault secrets enable.*?)```")
)

// Start runs a Vault until the test ends.
func Start(t testing.TB) *Vault {
	t.Helper()
	program, dir := find(t), t.TempDir()
	v := &Vault{t: t, CAFile: filepath.Join(dir, "vault-ca.pem")}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	v.must(err)
	v.must(listener.Close())
	v.Address = "https://" + listener.Addr().String()
	log, err := os.Create(filepath.Join(dir, "vault.txt"))
	v.must(err)
	defer func() { _ = log.Close() }()
	env := []string{"HOME=" + dir, "PATH=" + filepath.Dir(program) + ":/usr/bin:/bin", "AWS_EC2_METADATA_DISABLED=true"}
	// With no clustering, it takes no second port.
	config := filepath.Join(dir, "server.hcl")
	v.must(os.WriteFile(config, []byte("disable_clustering = true\n"), 0o600))
	server := exec.Command(program, "server", "-dev-tls", "-dev-tls-cert-dir="+dir, "-dev-no-store-token",
		"-dev-root-token-id="+rootToken, "-dev-listen-address="+listener.Addr().String(), "-config="+config)
	server.Env, server.Stdout, server.Stderr = env, log, log
	v.must(server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	v.must(wait.Poll{Every: 50 * time.Millisecond, Patience: 2 * time.Minute}.Until(t.Context(), func() error {
		output, _ := os.ReadFile(log.Name())
		match := unsealKeyLine.FindSubmatch(output)
		if match == nil {
			return wait.NotYet(fmt.Errorf("vault has not started:\n%s", output))
		}
		v.unsealKey = string(match[1])
		return nil
	}))
	ca, err := os.ReadFile(v.CAFile)
	v.must(err)
	roots, err := pki.ReadRoots(string(ca))
	v.must(err)
	v.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	v.followGuide(append(env, "VAULT_ADDR="+v.Address, "VAULT_CACERT="+v.CAFile, "VAULT_TOKEN="+rootToken))
	v.NewRoot(Mount, "vault root")
	var login struct {
		Auth struct {
			Token string `json:"client_token"`
		}
	}
	request := []byte(`{"policies": ["etcd"], "no_default_policy": true}`)
	v.must(json.Unmarshal(v.exchange(http.MethodPost, "auth/token/create", request), &login))
	v.Token = login.Auth.Token
	return v
}

func find(t testing.TB) string {
	t.Helper()
	tools, _ := cache.Dir("tools")
	if fetched, _ := filepath.Glob(filepath.Join(tools, "vault-*", "bin", "vault")); len(fetched) > 0 {
		return fetched[len(fetched)-1]
	}
	program, err := exec.LookPath("vault")
	if err != nil {
		testbed.Skip(t, "vault is not on PATH, and `make test` fetches it only where micromamba is")
	}
	return program
}

func (v *Vault) followGuide(env []string) {
	repository, err := cache.Repository()
	v.must(err)
	guide, err := os.ReadFile(filepath.Join(repository, "templates", "guides", "certificates.md"))
	v.must(err)
	match := guideCommands.FindSubmatch(guide)
	if match == nil {
		v.t.Fatal("the guide has no commands that set Vault up")
	}
	shell := exec.Command("sh", "-ec", string(match[1]))
	shell.Env = env
	if output, err := shell.CombinedOutput(); err != nil {
		v.t.Fatalf("the guide's commands fail: %v\n%s", err, output)
	}
}

// NewRoot gives a secrets engine a root CA that signs from now on, and returns its certificate.
// Any CA that is added later takes over in turn.
func (v *Vault) NewRoot(mount, name string) string {
	v.t.Helper()
	root := v.Write(mount+"/root/generate/internal", Fields{"common_name": name, "key_type": "ec", "ttl": "43800h"})
	v.Write(mount+"/config/issuers", Fields{"default": root["issuer_id"], "default_follows_latest_issuer": "true"})
	return root["certificate"]
}

// NewIntermediate has the guide's engine sign with an intermediate from now on, and returns the root above that.
func (v *Vault) NewIntermediate(name string) (rootPEM string) {
	v.t.Helper()
	v.Write("sys/mounts/company", Fields{"type": "pki"})
	v.Write("sys/mounts/company/tune", Fields{"max_lease_ttl": "87600h"})
	rootPEM = v.NewRoot("company", "company root")
	request := v.Write(Mount+"/intermediate/generate/internal", Fields{"common_name": name, "key_type": "ec"})
	signed := v.Write("company/root/sign-intermediate", Fields{"csr": request["csr"], "common_name": name, "ttl": "26280h"})
	v.Write(Mount+"/intermediate/set-signed", Fields{"certificate": signed["certificate"] + "\n" + rootPEM})
	return rootPEM
}

// Import has the guide's engine sign with a CA that was made elsewhere.
func (v *Vault) Import(certPEM, keyPEM string) {
	v.t.Helper()
	v.Write(Mount+"/config/ca", Fields{"pem_bundle": keyPEM + certPEM})
}

// ChangeRole changes some of the role's fields, until the result is called.
func (v *Vault) ChangeRole(fields Fields) (undo func()) {
	v.t.Helper()
	const path = Mount + "/roles/" + Role
	var before struct{ Data json.RawMessage }
	v.must(json.Unmarshal(v.exchange(http.MethodGet, path, nil), &before))
	v.send(http.MethodPatch, path, fields)
	return func() { v.exchange(http.MethodPost, path, before.Data) }
}

// Seal makes Vault refuse every request until Unseal.
func (v *Vault) Seal() { v.Write("sys/seal", nil) }

// Unseal returns once Vault serves again.
func (v *Vault) Unseal() { v.Write("sys/unseal", Fields{"key": v.unsealKey}) }

// Write is `vault write` as root. It returns the fields of the reply that are text.
func (v *Vault) Write(path string, fields Fields) Fields {
	v.t.Helper()
	return v.send(http.MethodPost, path, fields)
}

func (v *Vault) send(method, path string, fields Fields) Fields {
	v.t.Helper()
	body, err := json.Marshal(fields)
	v.must(err)
	var reply struct{ Data Fields }
	_ = json.Unmarshal(v.exchange(method, path, body), &reply) // it carries on past what is not text
	return reply.Data
}

func (v *Vault) exchange(method, path string, body []byte) []byte {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.Address+"/v1/"+path, bytes.NewReader(body))
	v.must(err)
	request.Header.Set("X-Vault-Token", rootToken)
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := v.client.Do(request)
	v.must(err)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if v.must(err); response.StatusCode >= http.StatusMultipleChoices {
		v.t.Fatalf("%s %s: %s\n%s", method, path, response.Status, content)
	}
	return content
}

func (v *Vault) must(err error) {
	v.t.Helper()
	if err != nil {
		v.t.Fatal(err)
	}
}
