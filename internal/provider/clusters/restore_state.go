package clusters

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/clusters/blocks"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// lastRestoreModel is how a plan hands its choice of snapshot to the apply, and then the record of what was done.
type lastRestoreModel struct {
	ID            types.String `tfsdk:"id"`
	Snapshot      types.String `tfsdk:"snapshot"`
	SHA256        types.String `tfsdk:"sha256"`
	Revision      types.Int64  `tfsdk:"revision"`
	TakenAt       types.String `tfsdk:"taken_at"`
	ClusterName   types.String `tfsdk:"cluster_name"`
	Log           types.String `tfsdk:"log"`
	ReplayedTo    types.Int64  `tfsdk:"replayed_to_revision"`
	StartRevision types.Int64  `tfsdk:"start_revision"`
	SafetyURL     types.String `tfsdk:"safety_snapshot"`
	SafetyHost    types.String `tfsdk:"safety_snapshot_host"`
}

func lastRestoreAttribute() schema.SingleNestedAttribute {
	return schema.SingleNestedAttribute{
		Computed: true,
		MarkdownDescription: "The restore that this plan will do, or else the last restore that replaced the " +
			"cluster's data. It is null if there has been none.",
		Attributes: map[string]schema.Attribute{
			"id": tfkit.ComputedString("The `id` of the `restore` block."),
			"snapshot": tfkit.ComputedString(
				"The snapshot's URL. If the data came from the members' own disks, this is null, and so are the " +
					"other attributes that describe the snapshot."),
			"sha256":   tfkit.ComputedString("The SHA-256 of the snapshot, before any encryption."),
			"revision": tfkit.ComputedInt64("The revision that the snapshot holds."),
			"taken_at": tfkit.ComputedString(
				"When the snapshot was taken, in RFC 3339 form. It is null for a file from `etcdctl`, which records " +
					"no time."),
			"cluster_name": tfkit.ComputedString(
				"The name of the cluster from which the snapshot was taken. It is null for a file from `etcdctl`."),
			"log": tfkit.ComputedString(
				"The URL of the continuous backup that is replayed on top of the snapshot. It is null if there is none."),
			"replayed_to_revision": tfkit.ComputedInt64("The revision at which that replay ended."),
			"start_revision":       tfkit.ComputedInt64("The revision at which the restored cluster started."),
			"safety_snapshot": tfkit.ComputedString(
				"A snapshot of the data that the restore replaced. Restore this snapshot to undo the restore. The " +
					"value is an S3 URL, or a path on `safety_snapshot_host`. It is null if no such snapshot was " +
					"taken."),
			"safety_snapshot_host": tfkit.ComputedString(
				"The address of the host that holds `safety_snapshot`. It is null if that snapshot is in S3."),
		},
	}
}

func restoreIDsAttribute() schema.Attribute {
	return schema.ListAttribute{
		Computed: true, ElementType: types.StringType,
		MarkdownDescription: "Every `id` that a `restore` block of this cluster has used. A block with one of these " +
			"IDs restores nothing, even after every machine has been lost.",
	}
}

func lastRestoreTypes() map[string]attr.Type {
	return tfkit.AttributeTypes(lastRestoreAttribute().GetType())
}

// plannedRestore leaves unknown what only the apply can tell.
func plannedRestore(id string, s cluster.Snapshot) lastRestoreModel {
	replayedTo := types.Int64Null()
	if s.Log != "" {
		replayedTo = types.Int64Unknown()
	}
	return lastRestoreModel{
		Log: tfkit.StringOrNull(s.Log), ReplayedTo: replayedTo,
		ID:            types.StringValue(id),
		Snapshot:      tfkit.StringOrNull(s.URL),
		SHA256:        tfkit.StringOrNull(s.SHA256),
		ClusterName:   tfkit.StringOrNull(s.ClusterName),
		StartRevision: types.Int64Unknown(), SafetyURL: types.StringUnknown(), SafetyHost: types.StringUnknown(),
		Revision: tfkit.Int64OrNull(s.Revision), TakenAt: tfkit.TimeOrNull(s.Time),
	}
}

func (m lastRestoreModel) withOutcome(done cluster.RestoreRecord) lastRestoreModel {
	m.StartRevision, m.SafetyURL, m.SafetyHost = types.Int64Value(done.StartRevision),
		tfkit.StringOrNull(done.Safety.URL), tfkit.StringOrNull(done.Safety.Host)
	if m.ReplayedTo.IsUnknown() {
		m.ReplayedTo = tfkit.Int64OrNull(done.ReplayedTo)
	}
	return m
}

func (m lastRestoreModel) snapshot() cluster.Snapshot {
	taken, _ := time.Parse(time.RFC3339, m.TakenAt.ValueString()) // zero for null
	return cluster.Snapshot{
		URL:         m.Snapshot.ValueString(),
		SHA256:      m.SHA256.ValueString(),
		Revision:    m.Revision.ValueInt64(),
		Time:        taken,
		ClusterName: m.ClusterName.ValueString(),
		Log:         m.Log.ValueString(),
	}
}

func (m lastRestoreModel) object(ctx context.Context, diags *diag.Diagnostics) types.Object {
	return tfkit.ObjectFrom(ctx, lastRestoreAttribute().GetType(), m, diags)
}

// usedRestoreIDs is for a state, whose own block has been applied.
func (m clusterModel) usedRestoreIDs(ctx context.Context, diags *diag.Diagnostics) []string {
	applied := []attr.Value{tfkit.ObjectAs[blocks.RestoreModel](ctx, m.Restore, diags).ID}
	return cluster.JoinRestoreIDs(tfkit.StringsOf(m.RestoreIDs.Elements()), tfkit.StringsOf(applied))
}

// lastSeen adds what a state's attributes say of restores to its private data, which a kill can lose.
func (m clusterModel) lastSeen(
	ctx context.Context, private tfkit.PrivateData, diags *diag.Diagnostics,
) cluster.LastSeen {
	seen := lastSeen(ctx, private)
	seen.UID = cmp.Or(seen.UID, handles.RefFrom(ctx, m.Ref, diags).ID.ValueString())
	seen.Restored = cluster.JoinRestoreIDs(seen.Restored, m.usedRestoreIDs(ctx, diags))
	seen.HighestRevision = max(seen.HighestRevision,
		tfkit.ObjectAs[lastRestoreModel](ctx, m.LastRestore, diags).StartRevision.ValueInt64())
	return seen
}

// noteRestores adds an observation to a state. Hosts that are lost, or have gone back in time, take nothing away.
func (m *clusterModel) noteRestores(ctx context.Context, observed cluster.Observed, diags *diag.Diagnostics) {
	ids := cluster.JoinRestoreIDs(m.usedRestoreIDs(ctx, diags), observed.LastSeen.Restored, observed.Roster.Restored)
	if len(ids) > 0 {
		m.RestoreIDs = tfkit.StringList(ids)
	}
	recorded, done := tfkit.ObjectAs[lastRestoreModel](ctx, m.LastRestore, diags).ID, observed.Roster.LastRestore
	knowsRecorded := recorded.IsNull() || slices.Contains(observed.Roster.Restored, recorded.ValueString())
	if done.ID != "" && done.ID != recorded.ValueString() && knowsRecorded {
		m.LastRestore = plannedRestore(done.ID, done.Snapshot).withOutcome(done).object(ctx, diags)
	}
}

// finishRestores fills in what the plan left unknown, after a successful apply.
func (m *clusterModel) finishRestores(
	ctx context.Context, state clusterModel, observed cluster.Observed, diags *diag.Diagnostics,
) {
	if state.ID.IsNull() { // a Create has no state, and the nulls of an empty model have no types
		state.RestoreIDs, state.LastRestore = types.ListNull(types.StringType), types.ObjectNull(lastRestoreTypes())
	}
	state.noteRestores(ctx, observed, diags)
	if m.RestoreIDs.IsUnknown() {
		m.RestoreIDs = state.RestoreIDs
	}
	if m.LastRestore.IsUnknown() {
		m.LastRestore = state.LastRestore
	} else if !tfkit.Known(ctx, m.LastRestore) {
		m.LastRestore = tfkit.ObjectAs[lastRestoreModel](ctx, m.LastRestore,
			diags).withOutcome(observed.Roster.LastRestore).object(ctx, diags)
	}
}

// restoreRequest is nil without a block, with one that is not yet known, or with an id that state records as used.
// So a block that was left in place or put back restores nothing, even on hosts that have forgotten it.
func (m clusterModel) restoreRequest(
	ctx context.Context, state clusterModel, diags *diag.Diagnostics,
) *cluster.Restore {
	if !tfkit.Known(ctx, m.Restore) || !m.mayRestore(ctx, state, diags) {
		return nil
	}
	request := tfkit.ObjectAs[blocks.RestoreModel](ctx, m.Restore, diags).Request()
	if planned := tfkit.ObjectAs[lastRestoreModel](ctx, m.LastRestore, diags); planned.ID.ValueString() == request.ID {
		request.Snapshot = planned.snapshot()
	}
	return &request
}

// mayRestore reports whether the apply may give the cluster other data, and with it another ID.
func (m clusterModel) mayRestore(ctx context.Context, state clusterModel, diags *diag.Diagnostics) bool {
	id := tfkit.ObjectAs[blocks.RestoreModel](ctx, m.Restore, diags).ID
	return !m.Restore.IsNull() && !slices.Contains(state.usedRestoreIDs(ctx, diags), id.ValueString())
}
