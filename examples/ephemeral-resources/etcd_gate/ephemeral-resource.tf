ephemeral "etcd_gate" "main" {
  applying = terraform.applying
  cluster  = "main" # the name of the etcd_cluster
}

resource "aws_instance" "etcd" {
  for_each      = toset(["a", "b", "c"])
  ami           = var.ami
  instance_type = "m7i.large"

  # The gate refuses a plan that includes these machines but not their cluster.
  depends_on = [ephemeral.etcd_gate.main]
}
