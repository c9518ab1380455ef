# Both modules have this file. Edit the one in aws-instances, and `make modules` copies it to aws-autoscaling.

variable "name" {
  description = "The cluster's name, which cannot change. It also names resources, and a folder in the bucket."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9-]{0,31}$", var.name))
    error_message = "Use up to 32 lower-case letters, digits and hyphens."
  }
}

variable "etcd_version" {
  description = "A release of etcd, such as 3.6.18."
  type        = string
}

variable "vpc_id" {
  description = "The VPC of the subnets."
  type        = string
}

# The zones are given rather than looked up: a look-up that Terraform put off until the apply would replace whatever is bound to a zone.
variable "subnets" {
  description = "A subnet ID for each of at least three availability zones, by the zone's name."
  type        = map(string)

  validation {
    condition     = length(var.subnets) >= 3
    error_message = "Give subnets in at least three zones, or the loss of one zone can take the quorum with it."
  }
}

variable "members" {
  description = "The members by name, with what differs for each. Defaults to one in each zone, named after it."
  type = map(object({
    zone          = string
    ami           = optional(string)
    instance_type = optional(string)
    maintenance   = optional(bool, false)
  }))
  default = null

  validation {
    condition     = alltrue([for member in coalesce(var.members, {}) : contains(keys(var.subnets), member.zone)])
    error_message = "Each member's zone must be a key of subnets."
  }
}

variable "key_name" {
  description = "The EC2 key pair whose private key the etcd provider has. Leave it out if the image lets the provider in otherwise."
  type        = string
  default     = null
}

variable "ssh_cidrs" {
  description = "The IPv4 ranges from which Terraform, or its bastion, reaches the members by SSH."
  type        = list(string)
}

variable "client_cidrs" {
  description = "The IPv4 ranges that may reach the client port, on the balancer and on the members."
  type        = list(string)
  default     = []
}

variable "backup" {
  description = "As in etcd_cluster's backup block."
  type = object({
    every      = optional(string)
    keep       = optional(number)
    max_age    = optional(string)
    recipients = optional(list(string))
  })
  default  = {}
  nullable = false
}

variable "defragment" {
  description = "As in etcd_cluster's defragment block. {} turns it on with the defaults."
  type = object({
    every              = optional(string)
    window             = optional(string)
    min_unused_mib     = optional(number)
    min_unused_percent = optional(number)
  })
  default = null
}

variable "restore" {
  description = "Replaces the cluster's data, once for each id, as etcd_cluster's restore block does. from defaults to the backups. While the cluster serves, that needs to_time or to_revision."
  type = object({
    id            = string
    from          = optional(string)
    member        = optional(string)
    to_time       = optional(string)
    to_revision   = optional(number)
    bump_revision = optional(number)
  })
  default = null
}

variable "flags" {
  description = "etcd's command-line options."
  type        = map(string)
  default     = null
}

variable "extra_sans" {
  description = "More names for the members' certificates, such as a DNS alias of the balancer."
  type        = set(string)
  default     = null
}

variable "ca_generation" {
  description = "Raise it by one to rotate the CA."
  type        = number
  default     = null
}

variable "trust_previous_ca" {
  description = "Set it to false in an apply after a rotation to retire the old CA, and back to true with the next rotation."
  type        = bool
  default     = true
}

variable "deletion_protection" {
  description = "Refuses to destroy the cluster until false has been applied."
  type        = bool
  default     = true
}

variable "tags" {
  description = "Tags for the AWS resources."
  type        = map(string)
  default     = {}
}
