variable "ami" {
  description = "The ID of a Linux AMI with systemd, sshd and cloud-init. Changing it replaces the instances, one at a time."
  type        = string
}

variable "instance_type" {
  description = "The EC2 instance type. Changing it replaces the instances, one at a time."
  type        = string
  default     = "m7i.large"
}

variable "volume_size" {
  description = "The size in GiB of each data volume. If you raise it, the same apply grows the volumes and their file systems."
  type        = number
  default     = 20
}

variable "final_snapshot" {
  description = "Whether to take an EBS snapshot of each data volume before the volume is destroyed."
  type        = bool
  default     = true
}

variable "agent_generation" {
  description = "Change this after a provider upgrade to give the instances the new etcd-agent, the program that starts a member on a new instance. The change replaces the instances, one at a time."
  type        = string
  default     = "1"
}

variable "bucket" {
  description = "The name of an S3 bucket for the backups and for etcd-agent. The module does not create the bucket, so that the backups outlive the cluster."
  type        = string
}
