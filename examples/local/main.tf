terraform {
  required_providers {
    etcd = { source = "quorumkeep/etcd" }
  }
}

variable "image" {
  description = "Raise it to replace all three members."
  default     = 1
}

resource "etcd_pki" "main" {}

resource "etcd_host" "node" {
  for_each    = { a = 0, b = 2, c = 4 }
  address     = "127.0.0.1"
  client_port = 23000 + 10 * var.image + each.value
  peer_port   = 23001 + 10 * var.image + each.value
  local { directory = "machines/${each.key}${var.image}" }
}

resource "etcd_cluster" "main" {
  name                = "main"
  version             = "3.6.18"
  pki                 = etcd_pki.main.authority
  members             = etcd_host.node
  deletion_protection = false
  lifecycle { create_before_destroy = true }
}

resource "etcd_client_certificate" "admin" {
  pki         = etcd_pki.main.authority
  common_name = "admin"
}

# Plans warn while the cluster has a fault, and so do HCP Terraform's health assessments.
check "etcd" {
  assert {
    condition     = length(etcd_cluster.main.problems) == 0
    error_message = join("\n", etcd_cluster.main.problems)
  }
}

output "endpoints" { value = etcd_cluster.main.endpoints }
