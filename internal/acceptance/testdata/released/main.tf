terraform {
  required_providers {
    etcd = { source = "quorumkeep/etcd" }
  }
}

# Markers hold absolute paths, so the files are unpacked where they were made.
locals { root = "/tmp/etcd-released" }

# The archives are opened with no state key.
provider "etcd" { allow_readable_keys = true }

resource "etcd_pki" "main" {}

resource "etcd_host" "node" {
  for_each = { a = 1, b = 2 }
  address  = "127.8.8.${each.value}"
  local { directory = "${local.root}/${each.key}" }
}

resource "etcd_cluster" "main" {
  name    = "released"
  version = "3.6.18"
  pki     = etcd_pki.main.authority
  members = { a = etcd_host.node["a"] }
  flags   = { snapshot-count = "5000" }
  lifecycle { create_before_destroy = true }
}

resource "etcd_member" "b" {
  cluster = etcd_cluster.main.ref
  name    = "b"
  host    = etcd_host.node["b"]
  learner = true
  lifecycle { create_before_destroy = true }
}

resource "etcd_client_certificate" "writer" {
  pki         = etcd_pki.main.authority
  common_name = "writer"
}

resource "etcd_snapshot" "one" {
  cluster     = etcd_cluster.main.ref
  destination = "${local.root}/snapshots"
  depends_on  = [etcd_key.one]
}

resource "etcd_key" "one" {
  cluster = etcd_cluster.main.ref
  key     = "/kept"
  value   = "whole"
}

resource "etcd_role" "one" {
  cluster = etcd_cluster.main.ref
  name    = "reader"
  permission {
    access = "read"
    prefix = "/"
  }
}

resource "etcd_user" "one" {
  cluster = etcd_cluster.main.ref
  name    = "reader"
  roles   = [etcd_role.one.name]
}

data "etcd_snapshots" "all" {
  destination = etcd_snapshot.one.destination
}

output "cluster_id" { value = etcd_cluster.main.cluster_id }
output "endpoints" { value = etcd_cluster.main.endpoints }
output "latest" { value = data.etcd_snapshots.all.latest.url }
output "ca_pem" { value = etcd_client_certificate.writer.ca_pem }
output "cert_pem" { value = etcd_client_certificate.writer.cert_pem }

output "key_pem" {
  value     = etcd_client_certificate.writer.key_pem
  sensitive = true
}
