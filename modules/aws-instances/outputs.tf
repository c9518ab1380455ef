output "instance_ids" {
  description = "Each member's instance."
  value       = { for name, instance in aws_instance.member : name => instance.id }
}
