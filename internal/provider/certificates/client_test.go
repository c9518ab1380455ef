package certificates_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	acctest "github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

func TestClientCertificateRenewal(t *testing.T) {
	h := newPKIHarness(t)
	cert, key := newOwnCAPEM(t, 45)
	config := func(body string) string {
		return pkiConfig(allowReadable, fmt.Sprintf("ca_cert_pem = %q\nca_key_pem = %q", cert, key), body)
	}
	const month, organized = `validity = "720h"`, "validity = \"720h\"\norganizations = [\"ops\"]"
	endsWithCA := acctest.TestCheckResourceAttrPair(clientAddress, "expires_at", pkiAddress, "expires_at")
	h.run(t,
		refusedAtPlan(config(`validity = "12m"`), "m is minutes"),
		refusedAtPlan(config(`renew_before = "8760h"`), "every apply would renew"),
		refusedAtPlan(strings.Replace(config(""), `common_name = "app"`, `common_name = "etcd-peer"`, 1),
			"reserved for members"),
		acctest.TestStep{Config: config(month), Check: h.changed(1)},
		acctest.TestStep{Config: config(organized), Check: h.changed(1, "cert")},
		acctest.TestStep{PreConfig: h.advance(19), Config: config(organized), PlanOnly: true},
		acctest.TestStep{
			PreConfig: h.advance(2),
			Config:    config(organized),
			Check:     acctest.ComposeTestCheckFunc(h.changed(1, "cert"), endsWithCA),
		},
		// Inside the window again, but a new certificate would last no longer.
		acctest.TestStep{PreConfig: h.advance(23), Config: config(organized), PlanOnly: true},
	)
}

func TestClientCertificateFromARequest(t *testing.T) {
	h := newPKIHarness(t)
	request := func() string {
		_, key, err := ed25519.GenerateKey(rand.Reader)
		if err != nil {
			t.Fatal(err)
		}
		der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
		if err != nil {
			t.Fatal(err)
		}
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
	}
	// The request is unknown in each plan that changes it.
	config := func(csr string) string {
		return pkiConfig(withStateKey, "", "csr_pem = terraform_data.csr.output") +
			fmt.Sprintf(`resource "terraform_data" "csr" { input = %q }`, csr)
	}
	noKey := acctest.TestCheckNoResourceAttr(clientAddress, "key_pem")
	h.run(t,
		refusedAtPlan(pkiConfig(withStateKey, "", `csr_pem = "app.csr"`), "holds no PEM block"),
		acctest.TestStep{Config: pkiConfig(withStateKey, "", ""), Check: h.changed(1)},
		acctest.TestStep{Config: config(request()), Check: acctest.ComposeTestCheckFunc(h.changed(1, "cert"), noKey)},
		acctest.TestStep{Config: config(request()), Check: acctest.ComposeTestCheckFunc(h.changed(1, "cert"), noKey)},
		acctest.TestStep{
			Config: pkiConfig(withStateKey, `revoked_serials = ["0x0a1b"]`, ""),
			Check: acctest.ComposeTestCheckFunc(h.changed(3, "cert"),
				acctest.TestCheckResourceAttrSet(clientAddress, "key_pem")),
		},
		// Another spelling is no change, and another serial none for this certificate.
		acctest.TestStep{Config: pkiConfig(withStateKey, `revoked_serials = ["0A:1B"]`, ""), Check: h.changed(3)},
		acctest.TestStep{Config: pkiConfig(withStateKey, `revoked_serials = ["0A:1B", "ff"]`, ""), Check: h.changed(5)},
	)
}

func TestClientCertificateEphemeral(t *testing.T) {
	h := newPKIHarness(t)
	dir := t.TempDir()
	config := func(nonce string) string {
		return fmt.Sprintf(`
resource "terraform_data" "key" { input = { key = "a long and random state key for tests", nonce = %q } }
provider "etcd" { state_key = terraform_data.key.output.key }
resource "etcd_pki" "main" {}
ephemeral "etcd_client_certificate" "app" {
  pki         = etcd_pki.main.authority
  common_name = "app"
}
resource "terraform_data" "user" {
  triggers_replace = terraform_data.key.output
  provisioner "local-exec" {
    command     = "printf %%s \"$PEM\" > \"$FILE\""
    environment = { FILE = %q, PEM = "${ephemeral.etcd_client_certificate.app.cert_pem}${ephemeral.etcd_client_certificate.app.key_pem}" }
  }
}`, nonce, filepath.Join(dir, nonce))
	}
	// OpenTofu lists the opening of an ephemeral resource in a plan that changes nothing.
	openTofu := strings.Contains(filepath.Base(os.Getenv("TF_ACC_TERRAFORM_PATH")), "tofu")
	step := func(nonce string) acctest.TestStep {
		return acctest.TestStep{Config: config(nonce), ExpectNonEmptyPlan: openTofu,
			Check: func(state *terraform.State) error {
				if strings.Contains(state.String(), "PRIVATE KEY") {
					return errors.New("a private key is readable in state")
				}
				delivered, err := os.ReadFile(filepath.Join(dir, nonce))
				if err != nil {
					return err
				}
				cas, err := pki.ParseCAs([]byte(stateAttribute(state, pkiAddress, "ca_pem")))
				if err != nil {
					return err
				}
				leaf, err := pki.ReadLeaf(delivered, cas)
				if err != nil {
					return err
				}
				if leaf.CommonName != "app" || leaf.Issuer == "" ||
					!strings.Contains(string(delivered), "PRIVATE KEY") {
					return fmt.Errorf("delivered %+v, want a certificate for app from the CA, with its key", leaf)
				}
				return nil
			}}
	}
	// In the second plan the authority is known, and the key that opens it is not.
	second := step("second")
	if openTofu {
		second = refusedAtPlan(config("second"), "not wholly known")
	}
	h.run(t, step("first"), second)
}
