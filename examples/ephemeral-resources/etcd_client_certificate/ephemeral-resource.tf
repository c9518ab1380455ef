resource "etcd_pki" "main" {}

# Pass cert_pem, key_pem and ca_pem to a provider block, a provisioner
# or a write-only argument. Terraform never stores them.
ephemeral "etcd_client_certificate" "operator" {
  pki         = etcd_pki.main.authority
  common_name = "operator"
  validity    = "1h"
}
