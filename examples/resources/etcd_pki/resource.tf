# A generated CA.
resource "etcd_pki" "main" {}

# A CA that has been rotated once. Apply generation = 2 first; add
# trust_previous = false in a later apply, when every client has a new certificate.
resource "etcd_pki" "rotated" {
  generation     = 2
  trust_previous = false
}

# Your own intermediate. State holds the write-only key only sealed by the provider's state_key.
variable "ca_key" {
  type      = string
  sensitive = true
  ephemeral = true
}

resource "etcd_pki" "own" {
  ca_cert_pem   = file("${path.module}/intermediate-and-root.pem")
  ca_key_pem_wo = var.ca_key
}
