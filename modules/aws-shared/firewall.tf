resource "aws_security_group" "members" {
  name_prefix = "${var.name}-members-"
  description = "etcd members"
  vpc_id      = var.vpc_id
  tags        = local.tags
}

resource "aws_security_group" "balancer" {
  name_prefix = "${var.name}-balancer-"
  description = "etcd load balancer"
  vpc_id      = var.vpc_id
  tags        = local.tags
}

locals {
  groups = { members = aws_security_group.members.id, balancer = aws_security_group.balancer.id }

  between_groups = {
    "peers"                    = { to = "members", from = "members", port = local.peer_port }
    "members to each other"    = { to = "members", from = "members", port = local.client_port }
    "members to the balancer"  = { to = "balancer", from = "members", port = local.client_port }
    "clients via the balancer" = { to = "members", from = "balancer", port = local.client_port }
    "health checks"            = { to = "members", from = "balancer", port = local.metrics_port }
  }

  from_outside = merge(
    { for cidr in toset(var.ssh_cidrs) : "ssh from ${cidr}" => { to = "members", cidr = cidr, port = 22 } },
    { for cidr in toset(var.client_cidrs) : "clients in ${cidr}" => { to = "balancer", cidr = cidr, port = local.client_port } },
    { for cidr in toset(var.client_cidrs) : "direct clients in ${cidr}" => { to = "members", cidr = cidr, port = local.client_port } },
    { for cidr in toset(var.monitoring_cidrs) : "metrics of etcd from ${cidr}" => { to = "members", cidr = cidr, port = local.metrics_port } },
    { for cidr in toset(var.monitoring_cidrs) : "metrics of the agent from ${cidr}" => { to = "members", cidr = cidr, port = local.agent_metrics_port } },
  )
}

resource "aws_vpc_security_group_ingress_rule" "between_groups" {
  for_each                     = local.between_groups
  description                  = each.key
  security_group_id            = local.groups[each.value.to]
  referenced_security_group_id = local.groups[each.value.from]
  ip_protocol                  = "tcp"
  from_port                    = each.value.port
  to_port                      = each.value.port
}

resource "aws_vpc_security_group_ingress_rule" "from_outside" {
  for_each          = local.from_outside
  description       = each.key
  security_group_id = local.groups[each.value.to]
  cidr_ipv4         = each.value.cidr
  ip_protocol       = "tcp"
  from_port         = each.value.port
  to_port           = each.value.port
}

resource "aws_vpc_security_group_egress_rule" "members" {
  description       = "peers, S3, the EC2 API and system updates"
  security_group_id = aws_security_group.members.id
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "-1"
}

resource "aws_vpc_security_group_egress_rule" "balancer" {
  description                  = "clients and health checks"
  security_group_id            = aws_security_group.balancer.id
  referenced_security_group_id = aws_security_group.members.id
  ip_protocol                  = "tcp"
  from_port                    = local.client_port
  to_port                      = local.metrics_port
}
