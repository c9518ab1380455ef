output "group_names" {
  description = "The name of each member's Auto Scaling group, by member name."
  value       = { for name, group in aws_autoscaling_group.member : name => group.name }
}

output "volume_ids" {
  description = "The ID of each member's EBS data volume, by member name."
  value       = local.volume_ids
}
