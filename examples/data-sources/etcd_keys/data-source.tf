data "etcd_keys" "services" {
  cluster = etcd_cluster.main.ref
  prefix  = "/services/"
  limit   = 5000
}

output "services" {
  value     = data.etcd_keys.services.values
  sensitive = true
}
