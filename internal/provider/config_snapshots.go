package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

type s3Model struct {
	Endpoint  types.String `tfsdk:"endpoint"`
	PathStyle types.Bool   `tfsdk:"path_style"`
	Region    types.String `tfsdk:"region"`
	Profile   types.String `tfsdk:"profile"`
}

func s3Block() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Sets how the machine that runs Terraform reaches S3, for snapshots and restores. A " +
			"setting that you leave out comes from this provider's `aws` block, and then from where the AWS CLI " +
			"finds it. Nothing is looked up until an `s3://` location is used.",
		Attributes: map[string]schema.Attribute{
			"endpoint": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The URL of an S3-compatible server.",
			},
			"path_style": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Puts the bucket's name in the URL's path instead of its host name. Most " +
					"S3-compatible servers need this. Defaults to `false`.",
			},
			"region": schema.StringAttribute{Optional: true, MarkdownDescription: "The bucket's region."},
			"profile": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "The profile to use for S3, from the shared AWS configuration. It replaces both " +
					"the profile and the role of the `aws` block.",
			},
		},
	}
}

func snapshotIdentitiesAttribute() schema.Attribute {
	return schema.ListAttribute{
		Optional: true, Sensitive: true, ElementType: types.StringType,
		MarkdownDescription: "The private keys that decrypt snapshots, for a restore or for `verify`. Each is an age " +
			"identity, or an SSH key without a passphrase.",
	}
}

// addSnapshotSettings takes what is known of the provider's settings for snapshots.
func (m providerModel) addSnapshotSettings(ctx context.Context, config *ops.Config, diags *diag.Diagnostics) {
	s3 := tfkit.ObjectAs[s3Model](ctx, m.S3, diags)
	config.S3 = ops.S3Config{
		Endpoint:  s3.Endpoint.ValueString(),
		PathStyle: s3.PathStyle.ValueBool(),
		Region:    s3.Region.ValueString(),
		Profile:   s3.Profile.ValueString(),
	}
	tfkit.AddInvalid(diags, path.Root("s3"), config.S3.Validate())
	if keys := tfkit.StringsOf(m.SnapshotIdentities.Elements()); len(keys) > 0 {
		var err error
		config.SnapshotIdentities, err = snapshot.ParseIdentities(keys...)
		tfkit.AddInvalid(diags, path.Root("snapshot_identities"), err)
	}
}
