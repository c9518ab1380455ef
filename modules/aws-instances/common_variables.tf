# Both modules have this file. Edit the one in aws-instances, and `make modules` copies it to aws-autoscaling.

variable "name" {
  description = "The cluster's name. It cannot be changed later. The module also uses it to name AWS resources and the cluster's folder in the bucket."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9-]{0,31}$", var.name))
    error_message = "Use up to 32 lower-case letters, digits and hyphens."
  }
}

variable "etcd_version" {
  description = "The etcd release to run, such as 3.6.18."
  type        = string
}

variable "vpc_id" {
  description = "The ID of the VPC that holds the subnets."
  type        = string
}

# The zones are given rather than looked up: a look-up that Terraform put off until the apply would replace whatever is bound to a zone.
variable "subnets" {
  description = "A map from availability zone name to subnet ID. Give at least three zones."
  type        = map(string)

  validation {
    condition     = length(var.subnets) >= 3
    error_message = "Give subnets in at least three zones, or the loss of one zone can take the quorum with it."
  }
}

variable "members" {
  description = "A map from member name to the member's zone. A member can also override ami and instance_type, or set maintenance to stop. Defaults to one member in each zone, named after the zone."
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
  description = "The name of the EC2 key pair for SSH. The etcd provider needs its private key. Leave it out if the AMI already lets the provider log in."
  type        = string
  default     = null
}

variable "ssh_cidrs" {
  description = "The IPv4 ranges from which Terraform, or its bastion, reaches the members by SSH."
  type        = list(string)
}

variable "client_cidrs" {
  description = "The IPv4 ranges that may connect to the client port, on the load balancer and on the members."
  type        = list(string)
  default     = []
}

variable "monitoring_cidrs" {
  description = "The IPv4 ranges that may scrape the members and their agents, which ask for no login. With none, the agents do not listen."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "backup" {
  description = "The schedule, retention and encryption of the backups. The attributes are those of the backup block of etcd_cluster."
  type = object({
    every      = optional(string)
    keep       = optional(number)
    max_age    = optional(string)
    recipients = optional(list(string))

    continuous   = optional(bool)
    verify_every = optional(string)
  })
  default  = {}
  nullable = false
}

variable "defragment" {
  description = "Turns on scheduled defragmentation. Give {} for the defaults. The attributes are those of the defragment block of etcd_cluster."
  type = object({
    every              = optional(string)
    window             = optional(string)
    min_unused_mib     = optional(number)
    min_unused_percent = optional(number)
  })
  default = null
}

variable "host_update" {
  description = "Patches the instances one at a time, once for each new id. The attributes are those of the host_update block of etcd_cluster."
  type = object({
    id      = string
    command = optional(string)
    reboot  = optional(bool)
  })
  default = null
}

variable "reboots" {
  description = "Lets the instances reboot in turn when their operating system asks for it. Give {} for any time of day. The attribute is that of the reboots block of etcd_cluster."
  type = object({
    window = optional(string)
  })
  default = null
}

variable "restore" {
  description = "Replaces the cluster's data, once for each new id. The attributes are those of the restore block of etcd_cluster. Without from, the module restores from the cluster's own backups. To restore from those while the cluster still serves, also give to_time or to_revision."
  type = object({
    id            = string
    from          = optional(string)
    member        = optional(string)
    to_time       = optional(string)
    to_revision   = optional(number)
    bump_revision = optional(number)

    allow_missing_checksum = optional(bool)
  })
  default = null
}

variable "flags" {
  description = "Command-line options for etcd, without the leading dashes."
  type        = map(string)
  default     = null
}

variable "extra_sans" {
  description = "More names for the members' certificates, such as a DNS alias of the load balancer."
  type        = set(string)
  default     = null
}

variable "ca_generation" {
  description = "Raise this number by one to rotate the CA."
  type        = number
  default     = null
}

variable "trust_previous_ca" {
  description = "Whether members still trust the CA from before the last rotation. To retire that CA, set this to false in a later apply than the rotation. Set it back to true with the next rotation."
  type        = bool
  default     = true
}

variable "deletion_protection" {
  description = "While true, a plan that would destroy the cluster is refused. Apply false before you destroy."
  type        = bool
  default     = true
}

variable "tags" {
  description = "Tags for the AWS resources."
  type        = map(string)
  default     = {}
}
