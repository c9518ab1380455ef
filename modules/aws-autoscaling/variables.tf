variable "ami" {
  description = "A Linux image with systemd, sshd and cloud-init. A change replaces the instances, one at a time."
  type        = string
}

variable "instance_type" {
  description = "The instances' type. A change replaces them, one at a time."
  type        = string
  default     = "m7i.large"
}

variable "volume_size" {
  description = "The size in GiB of each data volume. It can grow, and its file system grows in the same apply."
  type        = number
  default     = 20
}

variable "final_snapshot" {
  description = "Takes an EBS snapshot of each data volume before it is destroyed."
  type        = bool
  default     = true
}

variable "agent_generation" {
  description = "Change it to give instances the agent of the provider's present version, which replaces them."
  type        = string
  default     = "1"
}

variable "bucket" {
  description = "An S3 bucket for backups and the agent. The module does not create it, so that the backups outlive the cluster."
  type        = string
}
