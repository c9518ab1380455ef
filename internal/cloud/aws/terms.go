package aws

import "github.com/quorumkeep/terraform-provider-etcd/internal/cloud"

// Terms implements cloud.Cloud.
func (*Client) Terms() cloud.Terms {
	return cloud.Terms{
		Name: "AWS",
		ForeignAttachmentAdvice: "Terraform can destroy an aws_volume_attachment without asking the etcd_host, " +
			"under a running member and for all members at once. " +
			"Forget it with a removed block that has destroy = false, and leave attaching to the provider:",
		AddressTargetsAdvice: `Use a target group with target_type = "ip":`,
	}
}
