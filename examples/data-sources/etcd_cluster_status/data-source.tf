# Terraform puts off reading a data source that names a resource with a planned change, and a sick cluster always has one.
# Through a local value, the plan reads the status at once.
locals {
  cluster = etcd_cluster.main.ref
}

check "etcd" {
  data "etcd_cluster_status" "main" {
    cluster = local.cluster
  }

  assert {
    condition     = data.etcd_cluster_status.main.healthy && data.etcd_cluster_status.main.failures_tolerated >= 1
    error_message = "etcd is at risk: ${join("\n", data.etcd_cluster_status.main.problems)}"
  }

  assert {
    condition     = try(timecmp(data.etcd_cluster_status.main.certificate_expiry, timeadd(plantimestamp(), "720h")) > 0, false)
    error_message = "A member's certificate expires within 30 days."
  }

  assert {
    condition     = try(timecmp(data.etcd_cluster_status.main.last_backup, timeadd(plantimestamp(), "-3h")) > 0, false)
    error_message = "No backup has succeeded for 3 hours."
  }
}
