# This user logs in with a client certificate whose common name is kube-apiserver.
resource "etcd_user" "apiserver" {
  cluster = etcd_cluster.main.ref
  name    = "kube-apiserver"
  roles   = ["root"]
}

resource "etcd_user" "app" {
  cluster             = etcd_cluster.main.ref
  name                = "app"
  password_wo         = var.app_password
  password_wo_version = 1
  roles               = [etcd_role.app.name]
}
