# Run it with: terraform apply -invoke=action.etcd_restore_keys.shop
action "etcd_restore_keys" "shop" {
  config {
    cluster     = etcd_cluster.main.ref
    prefixes    = ["/registry/configmaps/shop/", "/registry/secrets/shop/"]
    from        = "s3://backups/main/"
    to_revision = 48213
    preview     = true # take this out to write the keys
  }
}
