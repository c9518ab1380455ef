resource "etcd_pki" "main" {}

resource "etcd_cluster" "main" {
  name    = "main"
  version = "3.6.18"
  pki     = etcd_pki.main.authority
  members = etcd_host.node # the keys are the members' names

  flags = {
    quota-backend-bytes = "8589934592"
  }

  # Terraform applies this to the machines too: it creates new ones first, and destroys old ones last.
  lifecycle {
    create_before_destroy = true
  }
}

# Plans warn while the cluster has a fault, and so do HCP Terraform's health assessments.
check "etcd" {
  assert {
    condition     = length(etcd_cluster.main.problems) == 0
    error_message = join("\n", etcd_cluster.main.problems)
  }
}

output "endpoints" {
  value = etcd_cluster.main.endpoints
}
