# Refuses a plan that includes the machine but not its member, as -target can make.
ephemeral "etcd_gate" "far" {
  applying = terraform.applying
  member   = "far"
}

resource "aws_instance" "far" {
  ami           = var.ami
  instance_type = "m7i.large"
  depends_on    = [ephemeral.etcd_gate.far]
}

resource "etcd_host" "far" {
  address    = aws_instance.far.private_ip
  machine_id = aws_instance.far.id
}

# This member keeps a copy of the data in another region, and does not vote.
resource "etcd_member" "far" {
  cluster = etcd_cluster.main.ref # or the same value from another state's outputs
  name    = "far"
  host    = etcd_host.far
  learner = true

  # The cluster's lifecycle block does not cover this member's machine.
  lifecycle {
    create_before_destroy = true
  }
}
