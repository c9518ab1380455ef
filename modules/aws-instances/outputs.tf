output "instance_ids" {
  description = "The ID of each member's EC2 instance, by member name."
  value       = { for name, instance in aws_instance.member : name => instance.id }
}
