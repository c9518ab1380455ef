package bench_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

// benchConfig is a number of clusters on the same machines.
type benchConfig struct {
	*workspace.Workspace
	t        testing.TB
	version  string
	clusters int
	// bastion is that block of the provider, if any.
	bastion string
	// clusterHCL is further lines for each etcd_cluster.
	clusterHCL string
}

func newBenchConfig(t testing.TB) *benchConfig { return newBenchConfigOf(t, "") }

// newBenchConfigOf runs the provider of an earlier release, or else that of the checkout.
func newBenchConfigOf(t testing.TB, release string) *benchConfig {
	return &benchConfig{
		Workspace: workspace.New(t, workspace.Options{Untuned: true, Release: release}), t: t, version: mirror.V36, clusters: 1,
	}
}

func (c *benchConfig) place(hosts []*testbed.Host) {
	hcl := fmt.Sprintf("provider \"etcd\" {\nssh {\nuser = %q\nprivate_key = %q\n%s\n}\n}\nresource \"etcd_pki\" \"main\" {}\n", testbed.User, testbed.ClientKey().PrivatePEM, c.bastion)
	machines := ""
	for i, h := range hosts {
		machines += fmt.Sprintf("m%d = %q\n", i, h.Address)
	}
	for i := range c.clusters {
		hcl += fmt.Sprintf(`
resource "etcd_host" "c%[1]d" {
  for_each    = { %[2]s }
  address     = each.value
  client_port = %[3]d
  peer_port   = %[3]d + 1
}
resource "etcd_cluster" "c%[1]d" {
  name    = "c%[1]d"
  version = %[4]q
  pki     = etcd_pki.main.authority
  members = etcd_host.c%[1]d
  %[5]s
  lifecycle { create_before_destroy = true }
}`, i, "\n"+machines, 2379+10*i, c.version, c.clusterHCL)
	}
	c.Config(hcl + `
resource "etcd_client_certificate" "writer" {
  pki         = etcd_pki.main.authority
  common_name = "writer"
}
output "endpoints" { value = etcd_cluster.c0.endpoints }
output "ca_pem" { value = etcd_client_certificate.writer.ca_pem }
output "cert_pem" { value = etcd_client_certificate.writer.cert_pem }
output "key_pem" {
  value     = etcd_client_certificate.writer.key_pem
  sensitive = true
}`)
	c.Run("validate") // installs the provider, which is not what is timed
}

func (c *benchConfig) timedApply() float64 {
	var result cli.Result
	begun := time.Now()
	seconds := timed(func() { result = c.Apply() })
	if os.Getenv("ETCD_BENCH_STEPS") == "1" {
		fmt.Printf("An apply of %.2f s:\n", seconds)
		for _, line := range result.Timeline() {
			fmt.Printf("%6.2f %s\n", line.At.Sub(begun).Seconds(), line.Text)
		}
	}
	return seconds
}
