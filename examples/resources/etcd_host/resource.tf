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

# One host for each machine. It is replaced when machine_id changes.
resource "etcd_host" "node" {
  for_each   = toset(["a", "b", "c"]) # as on aws_instance.etcd
  address    = aws_instance.etcd[each.key].private_ip
  machine_id = aws_instance.etcd[each.key].id
  zone       = aws_instance.etcd[each.key].availability_zone
}

# A process on the machine that runs Terraform, for development.
resource "etcd_host" "dev" {
  address     = "127.0.0.1"
  client_port = 12379
  peer_port   = 12380

  local {
    directory = "${path.root}/.etcd"
  }
}
