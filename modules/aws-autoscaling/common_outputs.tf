# Both modules have this file. Edit the one in aws-instances, and `make modules` copies it to aws-autoscaling.

output "endpoint" {
  description = "The URL of the load balancer, for clients. It stays the same when instances are replaced."
  value       = etcd_cluster.this.stable_endpoint
}

output "endpoints" {
  description = "The client URL of each member, for clients that bypass the load balancer."
  value       = etcd_cluster.this.endpoints
}

output "scrape_targets" {
  description = "Where Prometheus can scrape from monitoring_cidrs: the lists etcd and agent, of HOST:PORT."
  value       = etcd_cluster.this.scrape_targets
}

output "pki" {
  description = "The cluster's CA. Pass it as the pki argument of etcd_client_certificate."
  value       = etcd_pki.this.authority
  sensitive   = true
}

output "ca_pem" {
  description = "The CA certificates that clients should trust, in PEM."
  value       = etcd_pki.this.ca_pem
}

output "ref" {
  description = "A reference to the cluster. Pass it as the cluster argument of resources such as etcd_snapshot and etcd_member."
  value       = etcd_cluster.this.ref
  sensitive   = true
}

output "backups" {
  description = "The S3 URL of the folder that holds the backups."
  value       = module.shared.backups
}

output "security_group_ids" {
  description = "The IDs of the security groups of the members and of the load balancer. Use them to add your own rules."
  value       = { members = module.shared.security_group_id, balancer = module.shared.balancer_security_group_id }
}

output "role_name" {
  description = "The name of the instances' IAM role. Use it to attach your own policies."
  value       = module.shared.role_name
}
