package acceptance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

const clusterAddress = "etcd_cluster.main"

// fixture is the usual configuration: testbed_machine.node and etcd_host.node by member name,
// etcd_pki.main, etcd_cluster.main and a client certificate. Change its fields, then plan or apply.
// Commands that it does not wrap need a call of render first.
type fixture struct {
	*workspace.Workspace
	t      *testing.T
	writer *traffic.Writer
	shown  string

	Kind    machines.Kind
	Name    string
	Version string
	// Images holds a machine for each member. Another image replaces the machine.
	Images map[string]string
	// Protected leaves deletion_protection at its default.
	Protected bool
	// NoLifecycle leaves out create_before_destroy.
	NoLifecycle bool
	// Address, Members and Login replace the expression for a host's address, the one for
	// the cluster's members, and the body of the provider's ssh block.
	Address, Members, Login string
	// These are further lines for each block, where each.key is the member's name, and for the top level.
	ProviderHCL, MachineHCL, HostHCL, PKIHCL, ClusterHCL, ExtraHCL string
}

var configuration = template.Must(template.New("").Parse(`
variable "images" { type = map(string) }
variable "etcd_version" { type = string }
variable "ssh_key" {
  type      = string
  sensitive = true
}

provider "etcd" {
{{- if eq .Kind "ssh"}}
  ssh {
    {{.Login}}
  }
{{- end}}
  {{.ProviderHCL}}
}

resource "testbed_machine" "node" {
  for_each = var.images
  name     = each.key
  image    = each.value
  kind     = "{{.Kind}}"
  {{.MachineHCL}}
}

resource "etcd_pki" "main" {
  {{.PKIHCL}}
}

resource "etcd_host" "node" {
  for_each   = testbed_machine.node
  address    = {{.Address}}
  machine_id = each.value.id
{{- if eq .Kind "local"}}
  local { directory = each.value.directory }
{{- end}}
  {{.HostHCL}}
}

resource "etcd_cluster" "main" {
  name    = "{{.Name}}"
  version = var.etcd_version
  pki     = etcd_pki.main.authority
  members = {{.Members}}
{{- if not .Protected}}
  deletion_protection = false
{{- end}}
  {{.ClusterHCL}}
{{- if not .NoLifecycle}}
  lifecycle { create_before_destroy = true }
{{- end}}
}

resource "etcd_client_certificate" "writer" {
  pki         = etcd_pki.main.authority
  common_name = "writer"
}

output "endpoints" { value = etcd_cluster.main.endpoints }
output "healthy" { value = etcd_cluster.main.healthy }
output "cluster_id" { value = etcd_cluster.main.cluster_id }
output "member_status" { value = etcd_cluster.main.member_status }
output "ca_pem" { value = etcd_client_certificate.writer.ca_pem }
output "cert_pem" { value = etcd_client_certificate.writer.cert_pem }
output "key_pem" {
  value     = etcd_client_certificate.writer.key_pem
  sensitive = true
}

{{.ExtraHCL}}
`))

// newFixture describes a cluster with the named members, each on a machine with the image v1. Nothing runs yet.
func newFixture(t *testing.T, kind machines.Kind, names ...string) *fixture {
	t.Helper()
	machines.Require(t, kind)
	f := &fixture{
		Workspace: workspace.New(t), t: t, Kind: kind, Name: "main", Version: mirror.V36, Images: map[string]string{},
		Address: "each.value.address", Members: "etcd_host.node",
		Login: fmt.Sprintf("user = %q\nprivate_key = var.ssh_key", testbed.User),
	}
	f.Set("ssh_key", testbed.ClientKey().PrivatePEM)
	f.setImage("v1", names...)
	return f
}

// setImage adds the named members, or replaces their machines.
func (f *fixture) setImage(image string, names ...string) {
	for _, name := range names {
		f.Images[name] = image
	}
}

func (f *fixture) drop(names ...string) {
	for _, name := range names {
		delete(f.Images, name)
	}
}

// render writes the configuration. An unchanged one is left alone, which saves an init.
func (f *fixture) render() {
	f.t.Helper()
	var text strings.Builder
	if err := configuration.Execute(&text, f); err != nil {
		f.t.Fatal(err)
	}
	if text.String() != f.shown {
		f.shown = text.String()
		f.Config(f.shown)
	}
	f.Set("images", f.Images)
	f.Set("etcd_version", f.Version)
}

func (f *fixture) Apply(args ...string) cli.Result {
	f.t.Helper()
	f.render()
	return f.Workspace.Apply(args...)
}

func (f *fixture) ApplyError(args ...string) string {
	f.t.Helper()
	f.render()
	return f.Workspace.ApplyError(args...)
}

func (f *fixture) StartApply(args ...string) *cli.Command {
	f.t.Helper()
	f.render()
	return f.Workspace.StartApply(args...)
}

func (f *fixture) Plan(args ...string) *cli.Plan {
	f.t.Helper()
	f.render()
	return f.Workspace.Plan(args...)
}

func (f *fixture) PlanError(args ...string) string {
	f.t.Helper()
	f.render()
	return f.Workspace.PlanError(args...)
}

func (f *fixture) RequireEmptyPlan(args ...string) cli.Result {
	f.t.Helper()
	f.render()
	return f.Workspace.RequireEmptyPlan(args...)
}

// start creates the cluster and starts the writer.
func (f *fixture) start() cli.Result {
	f.t.Helper()
	result := f.Apply()
	f.startWriter()
	return result
}

func (f *fixture) startWriter(options ...traffic.WriterOptions) {
	f.t.Helper()
	f.writer = f.Cluster().StartWriter(f.t, options...)
}

// finish checks every acknowledged write, and that nothing is left to do.
func (f *fixture) finish() traffic.Report {
	f.t.Helper()
	report := f.writer.Check(f.t)
	f.RequireEmptyPlan()
	return report
}

// finishUnbroken is finish for changes that may delay a write, but neither fail one nor cost the quorum.
func (f *fixture) finishUnbroken() {
	f.t.Helper()
	f.writer.CheckUnbroken(f.t)
	f.RequireEmptyPlan()
}

// steps returns what a plan forecasts for the cluster.
func (f *fixture) steps(plan *cli.Plan) []string {
	f.t.Helper()
	steps, err := plan.Steps(clusterAddress)
	if err != nil {
		f.t.Fatal(err)
	}
	return steps
}

// requireVoters asks etcd whether exactly these members exist, all voting, and returns their IDs by name.
func (f *fixture) requireVoters(names ...string) map[string]uint64 {
	f.t.Helper()
	ids := map[string]uint64{}
	var found []string
	for _, member := range f.Cluster().Members(f.t) {
		if member.IsLearner {
			f.t.Fatalf("member %q at %v is a learner", member.Name, member.PeerURLs)
		}
		ids[member.Name], found = member.ID, append(found, member.Name)
	}
	if !slices.Equal(found, slices.Sorted(slices.Values(names))) {
		f.t.Fatalf("the voters are %q, want %q", found, names)
	}
	return ids
}

// requireText fails the test unless the text holds each of the parts.
func requireText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}
