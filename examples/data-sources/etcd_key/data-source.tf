data "etcd_key" "region" {
  cluster = etcd_cluster.main.ref
  key     = "/shared/region"
}

output "region" {
  value = nonsensitive(data.etcd_key.region.value) # the provider marks every value as sensitive
}
