# Both modules have this file. Edit the one in aws-instances, and `make modules` copies it to aws-autoscaling.

output "endpoint" {
  description = "The balancer's URL, which stays the same when instances are replaced."
  value       = etcd_cluster.this.stable_endpoint
}

output "endpoints" {
  description = "The members' own client URLs."
  value       = etcd_cluster.this.endpoints
}

output "pki" {
  description = "What etcd_client_certificate takes as pki."
  value       = etcd_pki.this.authority
  sensitive   = true
}

output "ca_pem" {
  description = "The certificates that clients should trust."
  value       = etcd_pki.this.ca_pem
}

output "ref" {
  description = "What etcd_snapshot and etcd_member take as cluster."
  value       = etcd_cluster.this.ref
  sensitive   = true
}

output "backups" {
  description = "Where the backups are."
  value       = module.shared.backups
}

output "security_group_ids" {
  description = "The groups of the members and of the balancer, for rules of your own."
  value       = { members = module.shared.security_group_id, balancer = module.shared.balancer_security_group_id }
}

output "role_name" {
  description = "The instances' IAM role, for policies of your own."
  value       = module.shared.role_name
}
