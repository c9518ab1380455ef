# Both modules have this file. Edit the one in aws-instances, and `make modules` copies it to aws-autoscaling.

locals {
  listed = var.members != null ? var.members : {
    for zone in keys(var.subnets) : zone => { zone = zone, ami = null, instance_type = null, maintenance = false }
  }
  members = { for name, member in local.listed : name => {
    zone          = member.zone
    subnet_id     = var.subnets[member.zone]
    ami           = coalesce(member.ami, var.ami)
    instance_type = coalesce(member.instance_type, var.instance_type)
    maintenance   = member.maintenance
    tags          = merge(module.shared.tags, { Name = "${var.name}-${name}" })
  } }
}

ephemeral "etcd_gate" "this" {
  applying = terraform.applying
  cluster  = var.name
}

resource "etcd_pki" "this" {
  generation     = var.ca_generation
  trust_previous = var.trust_previous_ca
}

resource "etcd_cluster" "this" {
  name                = var.name
  version             = var.etcd_version
  pki                 = etcd_pki.this.authority
  members             = etcd_host.member
  flags               = var.flags
  extra_sans          = var.extra_sans
  stable_endpoint     = module.shared.endpoint
  target_group_arns   = [module.shared.target_group_arn]
  deletion_protection = var.deletion_protection
  agent_metrics_port  = length(var.monitoring_cidrs) > 0 ? module.shared.agent_metrics_port : null

  backup {
    destination = module.shared.backups
    every       = var.backup.every
    keep        = var.backup.keep
    max_age     = var.backup.max_age
    recipients  = var.backup.recipients

    continuous   = var.backup.continuous
    verify_every = var.backup.verify_every
  }

  dynamic "defragment" {
    for_each = var.defragment[*]
    content {
      every              = defragment.value.every
      window             = defragment.value.window
      min_unused_mib     = defragment.value.min_unused_mib
      min_unused_percent = defragment.value.min_unused_percent
    }
  }

  dynamic "host_update" {
    for_each = var.host_update[*]
    content {
      id      = host_update.value.id
      command = host_update.value.command
      reboot  = host_update.value.reboot
    }
  }

  dynamic "reboots" {
    for_each = var.reboots[*]
    content {
      window = reboots.value.window
    }
  }

  dynamic "restore" {
    for_each = var.restore[*]
    content {
      id            = restore.value.id
      from          = coalesce(restore.value.from, module.shared.backups)
      member        = restore.value.member
      to_time       = restore.value.to_time
      to_revision   = restore.value.to_revision
      bump_revision = restore.value.bump_revision

      allow_missing_checksum = restore.value.allow_missing_checksum
    }
  }

  lifecycle {
    create_before_destroy = true
  }
}

# Plans warn while the cluster has a fault, and so do HCP Terraform's health assessments.
check "etcd" {
  assert {
    condition     = length(etcd_cluster.this.problems) == 0
    error_message = join("\n", etcd_cluster.this.problems)
  }
}
