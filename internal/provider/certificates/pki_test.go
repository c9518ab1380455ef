package certificates_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	acctest "github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

func plansRevision(
	revision int64, action plancheck.ResourceActionType, more ...plancheck.PlanCheck,
) acctest.ConfigPlanChecks {
	return acctest.ConfigPlanChecks{PreApply: append(more,
		plancheck.ExpectResourceAction(pkiAddress, action),
		plancheck.ExpectResourceAction(clientAddress, action),
		plancheck.ExpectKnownValue(pkiAddress, tfjsonpath.New("authority").AtMapKey("revision"),
			knownvalue.Int64Exact(revision)),
	)}
}

func TestPKIRotation(t *testing.T) {
	h := newPKIHarness(t)
	config := func(body string) string { return pkiConfig(allowReadable, body, "") }
	id := tfjsonpath.New("authority").AtMapKey("id")
	h.run(t,
		acctest.TestStep{
			Config: config(""), Check: h.changed(1),
			ConfigPlanChecks: plansRevision(1, plancheck.ResourceActionCreate,
				plancheck.ExpectUnknownValue(pkiAddress, id)),
		},
		refusedAtPlan(config("generation = 3"), "cannot go from 1 to 3"),
		refusedAtPlan(config("generation = 2\ntrust_previous = false"), "Rotate with trust_previous = true"),
		acctest.TestStep{
			Config: config("generation = 2"), Check: h.changed(2, "bundle", "cert"),
			ConfigPlanChecks: plansRevision(2, plancheck.ResourceActionUpdate,
				plancheck.ExpectKnownValue(pkiAddress, id, knownvalue.NotNull())),
		},
		acctest.TestStep{Config: config(""), Check: h.changed(3, "cert")},
		acctest.TestStep{Config: config("trust_previous = false"), Check: h.changed(4, "bundle")},
	)
}

func TestPKIUnknownInputsAndReplacement(t *testing.T) {
	h := newPKIHarness(t)
	// The output of terraform_data is unknown whenever its input changes.
	config := func(generation int, nonce, pkiExtra string) string {
		return pkiConfig(allowReadable, "generation = terraform_data.input.output.generation\n"+pkiExtra,
			"validity = terraform_data.input.output.validity") +
			fmt.Sprintf(`resource "terraform_data" "input" { input = { generation = %d, validity = "48h", nonce = %q } }`, generation, nonce)
	}
	h.run(t,
		acctest.TestStep{Config: config(1, "a", ""), Check: h.changed(1)},
		acctest.TestStep{Config: config(1, "b", ""), Check: h.changed(1)},
		refusedAtPlan(config(1, "c", "lifecycle { replace_triggered_by = [terraform_data.input] }"),
			"etcd_pki cannot be replaced"),
		acctest.TestStep{Config: config(2, "c", ""), Check: h.changed(2, "bundle", "cert")},
	)
}

func sealedWith(key string) acctest.TestCheckFunc {
	return acctest.TestCheckResourceAttrWith(pkiAddress, "authority.material", func(material string) error {
		if readable := strings.Contains(material, "PRIVATE KEY"); readable != (key == "") {
			return fmt.Errorf("the key is readable: %t", readable)
		}
		_, err := pki.Open(material, pki.Keys{Current: key})
		return err
	})
}

func TestPKIStateKey(t *testing.T) {
	h := newPKIHarness(t)
	const first, second = "the first long and random state key", "the second long and random state key"
	// A reseal is known at plan time to leave the client's certificate alone.
	reseal := func(config, key string) acctest.TestStep {
		return acctest.TestStep{
			Config: config,
			Check:  acctest.ComposeTestCheckFunc(h.changed(1), sealedWith(key)),
			ConfigPlanChecks: plansRevision(1, plancheck.ResourceActionUpdate,
				plancheck.ExpectKnownValue(clientAddress, tfjsonpath.New("cert_pem"), knownvalue.NotNull())),
		}
	}
	config := func(format string, keys ...any) string { return pkiConfig(fmt.Sprintf(format, keys...), "", "") }
	h.run(t,
		refusedAtPlan(config(""), "Refusing to store a CA's key readable"),
		refusedAtPlan(config(`state_key = " \n"`), "state_key is empty or blank"),
		acctest.TestStep{Config: config(allowReadable), Check: h.changed(1)},
		// The key is in state already, so only a new one is refused.
		acctest.TestStep{Config: config(""), PlanOnly: true},
		refusedAtPlan(pkiConfig("", "generation = 2", ""), "export TF_ETCD_STATE_KEY="),
		reseal(config("state_key = terraform_data.key.output")+
			fmt.Sprintf(`resource "terraform_data" "key" { input = %q }`, first), first),
		acctest.TestStep{
			Config:           config("state_key = %q", first+"\r\n"),
			ConfigPlanChecks: plansRevision(1, plancheck.ResourceActionNoop),
		},
		refusedAtPlan(config(""), "has no state_key"),
		refusedAtPlan(config("state_key = %q", second), "neither state_key nor any of previous_state_keys"),
		reseal(config("state_key = %q\nprevious_state_keys = [%q]", second, first), second),
		refusedAtPlan(config("previous_state_keys = [%q]", second), "which is sealed now, would be readable"),
		reseal(config(allowReadable+"\nprevious_state_keys = [%q]", second), ""),
	)
}

func TestPKIStateKeyThatTurnsOutToBeNull(t *testing.T) {
	h := newPKIHarness(t)
	config := pkiConfig("state_key = terraform_data.key.output.key", "", "") +
		`resource "terraform_data" "key" { input = { key = null } }`
	h.run(t, acctest.TestStep{Config: config, ExpectError: regexp.MustCompile("Refusing to store")})
}

func TestPKIOwnCA(t *testing.T) {
	h := newPKIHarness(t)
	cert, key := newOwnCAPEM(t, 1000)
	expiredCert, expiredKey := newOwnCAPEM(t, -1)
	own := func(providerBody, cert, keyName, key string) string {
		return pkiConfig(providerBody, fmt.Sprintf("ca_cert_pem = %q\n%s = %q", cert, keyName, key), "")
	}
	keyIsNotInState := func(state *terraform.State) error {
		// The first line of a P-256 key is mostly a fixed header.
		if strings.Contains(state.String(), strings.Split(key, "\n")[2]) {
			return errors.New("the CA key is readable in state")
		}
		return nil
	}
	h.run(t,
		refusedAtPlan(own("", cert, "ca_key_pem", expiredKey), "Invalid ca_key_pem"),
		refusedAtPlan(own("", key, "ca_key_pem", cert), "swapped"),
		refusedAtPlan(own("", expiredCert, "ca_key_pem", expiredKey), "expired at"),
		refusedAtPlan(own("", cert, "ca_key_pem_wo", key), "Refusing to store"),
		refusedAtPlan(own(withStateKey, cert, "ca_key_pem", key), "would be readable in state"),
		refusedAtPlan(pkiConfig("", fmt.Sprintf("ca_cert_pem = %q", cert), ""), "Missing CA key"),
		acctest.TestStep{
			Config: own(allowReadable, cert, "ca_key_pem", key),
			Check: acctest.ComposeTestCheckFunc(h.changed(1),
				acctest.TestCheckResourceAttr(pkiAddress, "ca_pem", cert)),
		},
		acctest.TestStep{Config: own("", cert, "ca_key_pem", key), PlanOnly: true},
		acctest.TestStep{Config: own(withStateKey, cert, "ca_key_pem", key), Check: h.changed(1)},
		acctest.TestStep{
			Config: own(withStateKey, strings.ReplaceAll(cert, "\n", "\r\n"), "ca_key_pem_wo", key),
			Check:  acctest.ComposeTestCheckFunc(h.changed(1), keyIsNotInState),
		},
		acctest.TestStep{Config: pkiConfig(withStateKey, "", ""), Check: h.changed(2, "bundle", "cert")},
	)
}
