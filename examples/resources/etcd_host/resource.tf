# Refuses a plan that includes the machines but not their cluster, as -target can make.
ephemeral "etcd_gate" "main" {
  applying = terraform.applying
  cluster  = "main" # the name of the etcd_cluster
}

resource "aws_instance" "etcd" {
  for_each      = toset(["a", "b", "c"])
  ami           = var.ami
  instance_type = "m7i.large"
  depends_on    = [ephemeral.etcd_gate.main]
}

# Declare one host for each machine. A host is replaced when its machine_id changes.
resource "etcd_host" "node" {
  for_each   = toset(["a", "b", "c"]) # the same expression as on aws_instance.etcd
  address    = aws_instance.etcd[each.key].private_ip
  machine_id = aws_instance.etcd[each.key].id
  zone       = aws_instance.etcd[each.key].availability_zone
}

# For development, this host runs its member on the machine that runs Terraform.
resource "etcd_host" "dev" {
  address     = "127.0.0.1"
  client_port = 12379
  peer_port   = 12380

  local {
    directory = "${path.root}/.etcd"
  }
}
