variable "name" { type = string }
variable "vpc_id" { type = string }
variable "subnets" { type = map(string) }
variable "ssh_cidrs" { type = list(string) }
variable "client_cidrs" { type = list(string) }
variable "monitoring_cidrs" { type = list(string) }
variable "bucket" { type = string }
variable "tags" { type = map(string) }

variable "heals" {
  description = "Whether the instances may download etcd-agent and attach the cluster's volumes, which they need to start a member with no apply."
  type        = bool
  default     = false
}

locals {
  client_port        = 2379
  peer_port          = 2380
  metrics_port       = 2381
  agent_metrics_port = 2382

  backups = "${var.name}/backups"
  agent   = "${var.name}/agent"
  tags    = merge(var.tags, { etcd-cluster = var.name })
}
