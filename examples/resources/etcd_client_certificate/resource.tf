resource "etcd_pki" "main" {}

# The certificate lasts 90 days. Any apply in its last 30 days renews it.
resource "etcd_client_certificate" "apiserver" {
  pki          = etcd_pki.main.authority
  common_name  = "kube-apiserver"
  validity     = "2160h"
  renew_before = "720h"
}

output "apiserver_tls" {
  sensitive = true
  value = {
    cert = etcd_client_certificate.apiserver.cert_pem
    key  = etcd_client_certificate.apiserver.key_pem
    ca   = etcd_client_certificate.apiserver.ca_pem
  }
}
