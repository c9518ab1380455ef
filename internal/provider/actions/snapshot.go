package actions

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/snapshots"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// NewSnapshot returns the action etcd_snapshot.
func NewSnapshot(p *configured.Provider) action.Action {
	return clusterAction[snapshotActionModel]{p, "snapshot", "take a snapshot of"}
}

type snapshotActionModel struct {
	actionModel
	snapshots.OrderModel
}

func (snapshotActionModel) schema(ctx context.Context) schema.Schema {
	return actionSchema(ctx, "Takes one snapshot, as the `etcd_snapshot` resource does, and keeps nothing in state. Its progress gives the snapshot's URL.", map[string]schema.Attribute{
		"destination": schema.StringAttribute{
			Required: true, Validators: tfkit.ParsedBy(snapshot.ParseLocation),
			MarkdownDescription: "`s3://bucket/prefix`, or a folder on the machine that runs Terraform.",
		},
		"recipients": snapshots.RecipientsAttribute,
		"kms_key_id": snapshots.KmsKeyAttribute,
		"verify": schema.BoolAttribute{
			Optional:            true,
			MarkdownDescription: "Rehearses a restore on a follower's host, which needs twice the snapshot's size free, and keeps the snapshot only if that succeeds.",
		},
	})
}

func (m snapshotActionModel) work(diags *diag.Diagnostics) ops.Action {
	return ops.Action{Action: cluster.Action{Snapshot: true}, Order: m.Order(diags)}
}
