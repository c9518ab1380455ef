output "group_names" {
  description = "Each member's Auto Scaling group."
  value       = { for name, group in aws_autoscaling_group.member : name => group.name }
}

output "volume_ids" {
  description = "Each member's data volume."
  value       = local.volume_ids
}
