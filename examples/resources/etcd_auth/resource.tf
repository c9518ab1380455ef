resource "etcd_auth" "main" {
  cluster = etcd_cluster.main.ref

  # Create the users first. Once auth is enabled, etcd refuses a client that has no user.
  depends_on = [etcd_user.apiserver]
}
