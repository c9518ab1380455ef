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
	return actionSchema(ctx, "Takes one snapshot, as the `etcd_snapshot` resource does, but records nothing in "+
		"state. The action prints the snapshot's URL.", map[string]schema.Attribute{
		"destination": schema.StringAttribute{
			Required: true, Validators: tfkit.ParsedBy(snapshot.ParseLocation),
			MarkdownDescription: "Where to store the snapshot: `s3://bucket/prefix`, or a folder on the machine that " +
				"runs Terraform.",
		},
		"recipients": snapshots.RecipientsAttribute,
		"kms_key_id": snapshots.KmsKeyAttribute,
		"verify": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Tests the snapshot with a trial restore on a follower's host, and keeps the " +
				"snapshot only if the test passes. Defaults to `false`. That host needs free disk space of twice the " +
				"snapshot's size.",
		},
	})
}

func (m snapshotActionModel) work(diags *diag.Diagnostics) ops.Action {
	return ops.Action{Action: cluster.Action{Snapshot: true}, Order: m.Order(diags)}
}
