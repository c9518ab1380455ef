# With no arguments, the provider generates a CA.
resource "etcd_pki" "main" {}

# This CA has been rotated once. First apply generation = 2. Once every client
# has a new certificate, add trust_previous = false and apply again.
resource "etcd_pki" "rotated" {
  generation     = 2
  trust_previous = false
}

# This is your own intermediate CA. State holds its key encrypted with the provider's state_key.
variable "ca_key" {
  type      = string
  sensitive = true
  ephemeral = true
}

resource "etcd_pki" "own" {
  ca_cert_pem   = file("${path.module}/intermediate-and-root.pem")
  ca_key_pem_wo = var.ca_key
}
