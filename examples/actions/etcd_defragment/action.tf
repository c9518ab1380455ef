# Run it with: terraform apply -invoke=action.etcd_defragment.main
action "etcd_defragment" "main" {
  config {
    cluster = etcd_cluster.main.ref
  }
}
