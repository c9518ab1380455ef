package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

type snapshotAction struct{ actor }

type snapshotActionModel struct {
	actionModel
	Destination types.String `tfsdk:"destination"`
	Recipients  types.List   `tfsdk:"recipients"`
	KMSKeyID    types.String `tfsdk:"kms_key_id"`
	Verify      types.Bool   `tfsdk:"verify"`
}

func (a *snapshotAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_snapshot"
}

func (a *snapshotAction) Schema(ctx context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = actionSchema(ctx, "Takes one snapshot, as the `etcd_snapshot` resource does, and keeps nothing in state. Its progress gives the snapshot's URL.", map[string]schema.Attribute{
		"destination": schema.StringAttribute{
			Required: true, Validators: parsedBy(snapshot.ParseLocation),
			MarkdownDescription: "`s3://bucket/prefix`, or a folder on the machine that runs Terraform.",
		},
		"recipients": schema.ListAttribute{
			Optional: true, ElementType: types.StringType,
			Validators:          recipientsValidators,
			MarkdownDescription: "Encrypts it with [age](https://age-encryption.org) to these public keys: `age1...`, or SSH keys.",
		},
		"kms_key_id": schema.StringAttribute{Optional: true, Validators: checkedBy(notBlank), MarkdownDescription: "The KMS key with which S3 encrypts it."},
		"verify": schema.BoolAttribute{
			Optional:            true,
			MarkdownDescription: "Rehearses a restore on a follower's host, which needs twice the snapshot's size free, and keeps the snapshot only if that succeeds.",
		},
	})
}

func (a *snapshotAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var config snapshotActionModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); resp.Diagnostics.HasError() {
		return
	}
	order := snapshotModel{Destination: config.Destination, Recipients: config.Recipients, KMSKeyID: config.KMSKeyID, Verify: config.Verify}.order(&resp.Diagnostics)
	a.act(ctx, config.actionModel, "take a snapshot of", ops.Action{Action: cluster.Action{Snapshot: true}, Order: order}, resp)
}
