package examples

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

func TestReadmeExampleRuns(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile("../../examples/local/main.tf")
	fixture.NoError(t, err)
	readme, err := os.ReadFile("../../README.md")
	fixture.NoError(t, err)
	fixture.RequireText(t, string(readme), string(example))

	w := workspace.New(t)
	_, body, _ := strings.Cut(string(example), "\n}\n") // the workspace names the providers itself
	w.Config(body)
	w.Apply()
	w.Apply("-var", "image=2")
	w.RequireEmptyPlan("-var", "image=2")
	fixture.RequireText(t, w.Run("output", "endpoints").Stdout, ":23020", ":23022", ":23024")
	w.Destroy("-var", "image=2")
}

func TestGettingStartedGuide(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../../templates/guides/getting-started.md")
	fixture.NoError(t, err)
	_, example, _ := strings.Cut(string(guide), "```terraform\n")
	example, _, _ = strings.Cut(example, "```")
	hosts, w := testbed.NewHosts(t, 3), workspace.New(t)
	w.WriteFile("key", testbed.ClientKey().PrivatePEM)
	w.Config(strings.NewReplacer("~/.ssh/id_ed25519", "key", "10.0.1.5", hosts[0].Address, "10.0.2.5", hosts[1].Address, "10.0.3.5", hosts[2].Address).Replace(example))
	w.Apply()
	for _, name := range []string{"ca", "cert", "key"} {
		w.WriteFile(name+".pem", w.OutputString(name+"_pem"))
	}
	put := exec.CommandContext(t.Context(), testbed.Binary(t, mirror.V36, "etcdctl"), "--command-timeout=1m", "--dial-timeout=1m",
		"--endpoints", w.OutputString("endpoints"), "--cacert", "ca.pem", "--cert", "cert.pem", "--key", "key.pem", "put", "greeting", "hello")
	put.Dir = w.Dir
	if output, err := put.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
