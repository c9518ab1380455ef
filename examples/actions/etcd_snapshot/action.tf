# Run it with: terraform apply -invoke=action.etcd_snapshot.main
action "etcd_snapshot" "main" {
  config {
    cluster     = etcd_cluster.main.ref
    destination = "s3://backups/main/"
  }
}
