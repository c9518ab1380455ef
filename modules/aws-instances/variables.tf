variable "ami" {
  description = "The ID of a Linux AMI with systemd and sshd. Changing it replaces the instances, and the cluster keeps quorum meanwhile."
  type        = string
}

variable "instance_type" {
  description = "The EC2 instance type. Changing only this fails, because the instances are protected from stopping. Change ami in the same apply, or resize one member at a time as the README says."
  type        = string
  default     = "m7i.large"
}

variable "user_data" {
  description = "User data for the instances. Changing it replaces the instances."
  type        = string
  default     = null
}

variable "volume_size" {
  description = "The size in GiB of each root volume, which holds the member's data. After a change, the file system grows when the instance next boots or is replaced."
  type        = number
  default     = 40
}

variable "bucket" {
  description = "The name of an S3 bucket for the backups. The module does not create the bucket, so that the backups outlive the cluster."
  type        = string
}
