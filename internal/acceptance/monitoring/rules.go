package monitoring

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cache"
)

func inRepository(t *testing.T, elements ...string) string {
	t.Helper()
	repository, err := cache.Repository()
	fixture.NoError(t, err)
	return filepath.Join(append([]string{repository}, elements...)...)
}

func readFile(t *testing.T, elements ...string) string {
	t.Helper()
	content, err := os.ReadFile(inRepository(t, elements...))
	fixture.NoError(t, err)
	return string(content)
}

func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		testbed.Skip(t, name+" is not installed: it is in Debian's package prometheus")
	}
	return path
}

type rule struct {
	Alert, Expr string
	Annotations map[string]string
}

func shippedRules(t *testing.T) []rule {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	fixture.NoError(t, yaml.Unmarshal([]byte(readFile(t, "monitoring", "alerts.yml")), &file))
	if len(file.Groups) != 1 || len(file.Groups[0].Rules) == 0 {
		t.Fatal("alerts.yml should have one group of rules")
	}
	return file.Groups[0].Rules
}

// panelQueries are the dashboard's, for the cluster main.
func panelQueries(t *testing.T) (queries []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	fixture.NoError(t, json.Unmarshal([]byte(readFile(t, "monitoring", "dashboard.json")), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$cluster", "main"))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

func TestEveryAlertHasARunbookAndPassesItsTest(t *testing.T) {
	t.Parallel()
	tests, guide := readFile(t, "monitoring", "alerts_test.yml"), readFile(t, "templates", "guides", "monitoring.md")
	for _, r := range shippedRules(t) {
		fixture.RequireText(t, tests, "alertname: "+r.Alert)
		fixture.RequireText(t, guide, "### "+r.Alert)
		fixture.RequireText(t, r.Annotations["runbook_url"], "/guides/monitoring#"+strings.ToLower(r.Alert))
	}
	promtool := exec.CommandContext(t.Context(), program(t, "promtool"), "test", "rules", "alerts_test.yml")
	promtool.Dir = inRepository(t, "monitoring")
	if output, err := promtool.CombinedOutput(); err != nil {
		t.Fatalf("promtool: %v\n%s", err, output)
	}
}
