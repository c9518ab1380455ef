package settings

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

const keyThroughEndpointsHCL = `
provider "etcd" {
  alias     = "direct"
  endpoints = etcd_cluster.main.endpoints
  ca_cert   = etcd_client_certificate.writer.ca_pem
  cert      = etcd_client_certificate.writer.cert_pem
  key       = etcd_client_certificate.writer.key_pem
}

resource "etcd_key" "direct" {
  provider = etcd.direct
  key      = "/direct"
  value    = "by a user that is not root"
}

data "etcd_cluster_status" "direct" { provider = etcd.direct }
output "directly_healthy" { value = tostring(data.etcd_cluster_status.direct.healthy) }
`

func TestAnEarly36(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Version, f.ClusterHCL = mirror.V36Early, fixture.PasswordClientsHCL
	fixture.RequireText(t, f.PlanError(), "needs etcd 3.6.9 or later")
	f.ClusterHCL, f.ExtraHCL = "", fixture.MainRefHCL+fixture.AccessHCL
	f.Apply()

	t.Log("Status is for root only")
	withAuth := f.ExtraHCL
	f.ExtraHCL += keyThroughEndpointsHCL
	f.Apply()
	f.RequireKey("/direct", "by a user that is not root")
	fixture.RequireText(t, f.OutputString("directly_healthy"), "true")
	f.Forget("etcd_key.direct")
	f.ExtraHCL = withAuth

	t.Log("no learner is admitted while a voter is down")
	f.SetImage("v1", "d")
	f.Apply()
	f.HostHCL = `maintenance = each.key == "c"`
	f.Apply()
	f.SetImage("v1", "e")
	fixture.RequireText(t, f.PlanError(), "admits a new member only while every voter serves")

	t.Log("a replacement, and the way to the newest patch")
	f.Drop("d", "e")
	f.HostHCL = ""
	f.SetImage("v2", "a")
	f.Apply()
	f.Version = mirror.V36
	f.Apply()
	f.RequireKey("/direct", "by a user that is not root")
	f.RequireEmptyPlan()
}
