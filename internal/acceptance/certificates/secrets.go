package certificates

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

const secretsHCL = `
variable "secrets" {
  type      = object({ ssh_key = string, state_key = string, previous = list(string) })
  ephemeral = true
}

output "material" {
  value     = etcd_pki.main.authority.material
  sensitive = true
}
`

// giveSecrets passes the provider's secrets as an ephemeral variable.
func giveSecrets(f *fixture.Fixture, stateKey string, previous ...string) {
	f.T.Helper()
	encoded, err := json.Marshal(struct {
		SSHKey   string   `json:"ssh_key"`
		StateKey string   `json:"state_key"`
		Previous []string `json:"previous"`
	}{testbed.ClientKey().PrivatePEM, stateKey, previous})
	f.Succeed(err)
	f.Set("ssh_key", "unused")
	f.Setenv("TF_VAR_secrets", string(encoded))
}

// keyFragments are lines of a PEM key, which survive any escaping. The first is the same for all keys of a type.
func keyFragments(t *testing.T, text string) []string {
	t.Helper()
	lines := fixture.PemLine.FindAllString(text, -1)
	if len(lines) < 2 {
		t.Fatal("the key is too short to search for")
	}
	return lines[1:]
}

// unsealedCAKeys opens the CA as the provider does.
func unsealedCAKeys(f *fixture.Fixture, stateKey string) string {
	f.T.Helper()
	authority, err := pki.Open(f.OutputString("material"), pki.Keys{Current: stateKey})
	f.Succeed(err)
	material, err := authority.Seal(pki.Keys{})
	f.Succeed(err)
	var stored struct{ Keys string }
	f.Succeed(json.Unmarshal([]byte(material), &stored))
	return stored.Keys
}

func TestSecretsStayOutOfStatePlansAndLogs(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.Machines.SetBlank(true)
	f.SealKeys(true)
	f.Login = strings.Replace(f.Login, "var.ssh_key", "var.secrets.ssh_key", 1)
	f.ProviderHCL = "state_key = var.secrets.state_key\nprevious_state_keys = var.secrets.previous"
	f.ExtraHCL = secretsHCL
	firstKey, secondKey := rand.Text(), rand.Text()
	traced := func(f *fixture.Fixture, keys ...string) *fixture.Fixture {
		giveSecrets(f, keys[0], keys[1:]...)
		f.Setenv("TF_LOG", "TRACE")
		f.Setenv("TF_LOG_PROVIDER", "TRACE")
		return f
	}
	created := traced(f, firstKey).StartCluster()
	fixture.RequireText(t, created.Log, "[TRACE]", "step done")

	// The plan and the apply share nothing but the configuration, the state and the plan file.
	f.SetImage("v2", "a")
	planner := traced(f.AnotherRunner(), firstKey)
	planner.Setenv("TF_ETCD_CACHE_DIR", t.TempDir())
	planned := planner.Run("plan", "-out=saved")
	saved := planner.Dir + "/saved"
	f = traced(f.AnotherRunner(), firstKey)
	f.Setenv("TF_ETCD_CACHE_DIR", t.TempDir())
	rolled := f.Apply(saved)
	f.RequireOnNewestMachines()
	f.RequireDestroyed("a v1")

	giveSecrets(f, secondKey)
	fixture.RequireText(t, f.PlanError(), "Cannot unseal the CA", "the key is wrong", "previous_state_keys")
	giveSecrets(f, secondKey, firstKey)
	resealed := f.Apply()
	if steps := resealed.Steps(); len(steps) > 0 {
		t.Fatalf("a new state_key disturbed the cluster: %q", steps)
	}
	giveSecrets(f, firstKey)
	fixture.RequireText(t, f.PlanError(), "Cannot unseal the CA")
	giveSecrets(f, secondKey)

	state, err := os.ReadFile(f.StateFile())
	f.Succeed(err)
	secrets := map[string][]string{
		"a state_key":         {firstKey, secondKey},
		"the SSH key":         keyFragments(t, testbed.ClientKey().PrivatePEM),
		"the CA's key":        keyFragments(t, unsealedCAKeys(f, secondKey)),
		"a key of the member": keyFragments(t, f.HostOf("a").Run(t, `grep -rl 'PRIVATE KEY' "$1" | xargs sed -n '/BEGIN.*PRIVATE KEY/,/END/p' | head -4`, fixture.UsualFolder)),
	}
	for place, text := range map[string]string{
		"the state": string(state), "the saved plan": fixture.Unzipped(t, saved),
		"the log":    created.Log + planned.Log + rolled.Log + resealed.Log,
		"the output": created.Output + planned.Output + rolled.Output + resealed.Output,
	} {
		text = fixture.WithBase64Decoded(text)
		for secret, fragments := range secrets {
			for _, fragment := range fragments {
				if strings.Contains(text, fragment) {
					t.Errorf("%s holds %s", place, secret)
				}
			}
		}
	}
	// The search does find a key that is stored as it is.
	fixture.RequireText(t, string(state), keyFragments(t, f.Cluster().KeyPEM)...)

	f.Setenv("TF_LOG", "")
	f.Setenv("TF_LOG_PROVIDER", "INFO")
	f.Finish()
	f.Destroy()
	f.RequireDestroyed("a v1", "a v2")
}
