# Each depends_on puts resources into the chain that etcd_host guards: they exist before a member starts, and go after it has left.

output "security_group_id" {
  value = aws_security_group.members.id
  depends_on = [
    aws_vpc_security_group_ingress_rule.between_groups,
    aws_vpc_security_group_ingress_rule.from_outside,
    aws_vpc_security_group_egress_rule.members,
    aws_vpc_security_group_egress_rule.balancer,
  ]
}

output "instance_profile" {
  value      = aws_iam_instance_profile.members.name
  depends_on = [aws_iam_role_policy.backups, aws_iam_role_policy.healing]
}

output "target_group_arn" {
  value      = aws_lb_target_group.members.arn
  depends_on = [aws_lb_listener.clients]
}

output "endpoint" { value = "https://${aws_lb.clients.dns_name}:${local.client_port}" }
output "balancer_security_group_id" { value = aws_security_group.balancer.id }
output "role_name" { value = aws_iam_role.members.name }
output "metrics_port" { value = local.metrics_port }
output "backups" { value = "s3://${var.bucket}/${local.backups}/" }
output "agent" { value = "s3://${var.bucket}/${local.agent}" }
output "tags" { value = local.tags }
output "agent_metrics_port" { value = local.agent_metrics_port }
