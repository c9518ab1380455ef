package plans

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

var rewrite = flag.Bool("rewrite", false, "write the rendered plans to testdata/plans, and do not compare them")

// TestRenderedPlans holds what Terraform prints for the common changes, in the order of one cluster's life.
func TestRenderedPlans(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	g := &golden{Fixture: f, aliases: map[string]string{}}
	g.apply("create")

	f.Version = mirror.V37
	_, upgrade, _ := strings.Cut(g.apply("upgrade"), " will perform the following actions")
	if strings.Count(upgrade, "\n") > 40 {
		t.Errorf("the plan of an upgrade is longer than 40 lines:\n%s", upgrade)
	}

	f.PKIHCL = fixture.RotatedHCL
	g.apply("rotate")

	f.PKIHCL += fixture.RetiredHCL
	if retire := g.apply("retire"); strings.Contains(retire, " key_pem ") {
		t.Errorf("retiring a CA seems to change a client's key:\n%s", retire)
	}

	f.SetImage("v2", "a", "b", "c")
	g.apply("replace")

	folder := t.TempDir()
	g.aliases[folder] = "/backups"
	f.ExtraHCL = fixture.SnapshotHCL(folder, "")
	f.Apply()
	f.ClusterHCL = fixture.RestoreHCL("first", folder, fixture.ToRevision(1))
	g.apply("restore")
	f.RequireEmptyPlan()
}

// golden compares plans with the files in testdata/plans.
type golden struct {
	*fixture.Fixture
	// aliases give the values that differ from run to run a fixed name.
	aliases map[string]string
}

var (
	// ourBlock is how Terraform shows a change of the cluster or its certificates.
	ourBlock = regexp.MustCompile(`(?ms)^  # etcd_(cluster|pki|client_certificate)\..*?^    \}\n`)
	oldStep  = regexp.MustCompile(`(?m)^ +- "\d+\. `)
	// varying matches what is random or depends on the time.
	varying = []struct {
		pattern *regexp.Regexp
		name    string
	}{
		{regexp.MustCompile(`(?m)(^ +[-+~ ]? *(-----BEGIN.*|-----END.*|[A-Za-z0-9+/]{1,64}={0,2})\n)+`), "            (PEM)\n"},
		{regexp.MustCompile(`\b[0-9a-fA-F]{11,}\b|\b([a-z2-7]{16}|[a-z2-7]{26})\b`), "(ID)"},
		{regexp.MustCompile(`\d{4}-?\d\d-?\d\dT[\d:.]+Z`), "(time)"},
		{regexp.MustCompile(`/backups/\S+?\.db`), "/backups/(name).db"},
	}
)

// apply checks the plan for the present configuration, applies it, and returns all that Terraform showed of it.
func (g *golden) apply(name string) string {
	g.T.Helper()
	if name != "create" {
		g.makeLeader("a")
	}
	plan := g.Plan()
	shown := g.Run("show", "-no-color", plan.File).Stdout
	shown, _, _ = strings.Cut(shown, "\nChanges to Outputs:")
	steps := g.Steps(plan)
	if len(steps) == 0 || !strings.HasPrefix(steps[0], "1. ") || oldStep.MatchString(shown) || strings.Contains(shown, `\"`) {
		g.T.Errorf("%s: want this change's steps alone, known, numbered from 1 and with no escaped quotes:\n%s", name, shown)
	}
	g.Apply(plan.File)
	g.nameNewMachines()
	g.compare(name, g.withFixedValues(strings.Join(ourBlock.FindAllString(shown, -1), "\n")))
	return shown
}

// makeLeader fixes the order of the steps, since the leader goes last.
func (g *golden) makeLeader(name string) {
	members, heir := g.Cluster(), g.RequireVoters("a", "b", "c")[name]
	testbed.Eventually(g.T, func() error {
		_, err := members.At(members.Leader(g.T).ClientURLs...).Client(g.T).MoveLeader(g.T.Context(), heir)
		return err
	})
}

// nameNewMachines gives the machines of each image a subnet of their own.
func (g *golden) nameNewMachines() {
	for i, name := range slices.Sorted(maps.Keys(g.Images)) {
		m := g.Machines.Named(name)
		g.aliases[m.Address] = fmt.Sprintf("10.0.%s.%d", strings.TrimPrefix(g.Images[name], "v"), 11+i)
		g.aliases[m.Directory] = "/machines/" + name
		g.aliases[`"`+m.ID+`"`] = `"(ID)"`
	}
}

func (g *golden) withFixedValues(text string) string {
	// The longest go first, since one address may begin with another.
	for _, value := range slices.SortedFunc(maps.Keys(g.aliases), func(a, b string) int { return len(b) - len(a) }) {
		text = strings.ReplaceAll(text, value, g.aliases[value])
	}
	for _, value := range varying {
		text = value.pattern.ReplaceAllString(text, value.name)
	}
	return text
}

func (g *golden) compare(name, got string) {
	g.T.Helper()
	file := filepath.Join("testdata", "plans", name+".txt")
	if *rewrite {
		fixture.NoError(g.T, os.WriteFile(file, []byte(got), 0o644))
	}
	// Each CLI lays a plan out in its own way. The files are those of the one that CI runs.
	if os.Getenv("TF_ACC_TERRAFORM_PATH") != "" {
		return
	}
	want, err := os.ReadFile(file)
	fixture.NoError(g.T, err)
	if got != string(want) {
		g.T.Errorf("the plan differs from %s. If that is meant, run this test with -rewrite. It is now:\n%s", file, got)
	}
}
