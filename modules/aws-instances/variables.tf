variable "ami" {
  description = "A Linux image with systemd and sshd. A change replaces the instances and keeps the quorum."
  type        = string
}

variable "instance_type" {
  description = "The instances' type. See the README before you change it."
  type        = string
  default     = "m7i.large"
}

variable "user_data" {
  description = "User data for the instances. A change replaces them."
  type        = string
  default     = null
}

variable "volume_size" {
  description = "The size in GiB of each root volume, which holds the data. The file system takes a new size at the next boot or replacement."
  type        = number
  default     = 40
}

variable "bucket" {
  description = "An S3 bucket for backups. The module does not create it, so that the backups outlive the cluster."
  type        = string
}
