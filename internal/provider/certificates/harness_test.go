package certificates_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	acctest "github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/quorumkeep/terraform-provider-etcd/internal/provider"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
)

const (
	pkiAddress    = "etcd_pki.main"
	clientAddress = "etcd_client_certificate.app"
	allowReadable = "allow_readable_keys = true"
	withStateKey  = `state_key = "a long and random state key for tests"`
)

// pkiHarness is the real provider, with a clock that tests can advance.
type pkiHarness struct {
	skew atomic.Int64
	// seen holds the attributes of the previous step, for changed.
	seen map[string]string
}

func newPKIHarness(t *testing.T) *pkiHarness {
	t.Helper()
	if os.Getenv("TF_ACC_TERRAFORM_PATH") == "" {
		cli, err := exec.LookPath("terraform")
		if err != nil {
			t.Fatalf("put terraform on PATH, or set TF_ACC_TERRAFORM_PATH: %v", err)
		}
		t.Setenv("TF_ACC_TERRAFORM_PATH", cli)
	}
	cliConfig := filepath.Join(t.TempDir(), "empty.tfrc")
	if err := os.WriteFile(cliConfig, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TF_CLI_CONFIG_FILE", cliConfig)
	t.Setenv(configured.StateKeyVariable, "") // so that it is put back
	if err := os.Unsetenv(configured.StateKeyVariable); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TF_ACC", "1")
	t.Setenv("CHECKPOINT_DISABLE", "1")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	return &pkiHarness{}
}

func (h *pkiHarness) now() time.Time { return time.Now().Add(time.Duration(h.skew.Load())) }

func (h *pkiHarness) advance(days int64) func() {
	return func() { h.skew.Add(days * int64(24*time.Hour)) }
}

// run applies each step. The library fails any step whose next plan is not empty.
func (h *pkiHarness) run(t *testing.T, steps ...acctest.TestStep) {
	t.Helper()
	acctest.Test(t, acctest.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"etcd": providerserver.NewProtocol6WithError(provider.New("test", h.now)()),
		},
		Steps: steps,
	})
}

// changed checks the revision, and that of the CA's "id", its "bundle" and the client's
// "cert", exactly those in want differ from the previous step.
func (h *pkiHarness) changed(revision int, want ...string) acctest.TestCheckFunc {
	watched := map[string][2]string{
		"id": {pkiAddress, "id"}, "bundle": {pkiAddress, "ca_pem"}, "cert": {clientAddress, "cert_pem"},
	}
	return acctest.ComposeTestCheckFunc(
		acctest.TestCheckResourceAttr(pkiAddress, "authority.revision", fmt.Sprint(revision)),
		acctest.TestCheckResourceAttrPair(pkiAddress, "ca_pem", clientAddress, "ca_pem"),
		func(state *terraform.State) error {
			before := h.seen
			h.seen = map[string]string{}
			for name, at := range watched {
				h.seen[name] = stateAttribute(state, at[0], at[1])
				if differs := h.seen[name] != before[name]; before != nil && differs != slices.Contains(want, name) {
					return fmt.Errorf("%s changed: %t; expected changes: %q", name, differs, want)
				}
			}
			return nil
		})
}

func stateAttribute(state *terraform.State, address, name string) string {
	return state.RootModule().Resources[address].Primary.Attributes[name]
}

func pkiConfig(providerBody, pkiBody, clientBody string) string {
	return fmt.Sprintf(`
provider "etcd" {
  %s
}
resource "etcd_pki" "main" {
  %s
}
resource "etcd_client_certificate" "app" {
  pki         = etcd_pki.main.authority
  common_name = "app"
  %s
}
`, providerBody, pkiBody, clientBody)
}

// refusedAtPlan expects the words, however Terraform wraps them.
func refusedAtPlan(config, words string) acctest.TestStep {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(words), " ", `\s+`)
	return acctest.TestStep{Config: config, PlanOnly: true, ExpectError: regexp.MustCompile(pattern)}
}

func newOwnCAPEM(t *testing.T, days int) (certPEM, keyPEM string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "corp"},
		NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().AddDate(0, 0, days),
		KeyUsage: x509.KeyUsageCertSign, BasicConstraintsValid: true, IsCA: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}
