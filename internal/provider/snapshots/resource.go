// Package snapshots owns the resource etcd_snapshot and the data source etcd_snapshots.
package snapshots

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

const snapshotCheckTimeout = time.Minute

type snapshotResource struct {
	tfkit.Defaults[snapshotModel]
	provider *configured.Provider
}

// NewResource returns etcd_snapshot.
func NewResource(p *configured.Provider) resource.Resource {
	return tfkit.ServeImportable("snapshot", &snapshotResource{provider: p})
}

// Plan takes a new snapshot for another cluster, but not because the cluster rolls.
func (r *snapshotResource) Plan(
	ctx context.Context, plan *snapshotModel, state snapshotModel, call *tfkit.Call[snapshotModel],
	diags *diag.Diagnostics,
) {
	if call.Creating {
		return
	}
	if !plan.Cluster.IsUnknown() &&
		!handles.RefFrom(ctx, plan.Cluster, diags).ID.Equal(handles.RefFrom(ctx, state.Cluster, diags).ID) {
		call.Replace.Append(path.Root("cluster"))
	}
	if sameLocation(plan.Destination, state.Destination) {
		plan.Destination = state.Destination // an import has another spelling
	}
	if imported, _ := tfkit.Load[bool](ctx, call.Private, configured.ImportedKey); imported {
		call.Replace.Append(planImported(ctx, *plan, state, call.Private, diags)...)
	} else {
		call.Replace.Append(plan.changesFrom(state)...)
	}
	plan.snapshotFacts = state.snapshotFacts
}

// changesFrom lists the arguments that ask for another snapshot.
func (m snapshotModel) changesFrom(state snapshotModel) (changes path.Paths) {
	for name, same := range map[string]bool{
		"destination": m.Destination.Equal(state.Destination),
		"recipients":  m.Recipients.Equal(state.Recipients),
		"kms_key_id":  m.KMSKeyID.Equal(state.KMSKeyID),
		"triggers":    m.Triggers.Equal(state.Triggers),
		"verify":      m.Verify.Equal(state.Verify) || !m.Verify.ValueBool(),
	} {
		if !same {
			changes.Append(path.Root(name))
		}
	}
	return changes
}

func sameLocation(a, b types.String) bool {
	first, err := snapshot.ParseLocation(a.ValueString())
	second, _ := snapshot.ParseLocation(b.ValueString())
	return err == nil && first == second
}

func (r *snapshotResource) Create(
	ctx context.Context, plan snapshotModel, call *tfkit.Call[snapshotModel], diags *diag.Diagnostics,
) {
	ref := handles.RefFrom(ctx, plan.Cluster, diags)
	access, order := ref.Decode(diags), plan.Order(diags)
	working, cancel := tfkit.WithTimeout(ctx, plan.Timeouts.Object, "create", tfkit.ChangeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	saved, err := r.provider.Ops.TakeSnapshot(working, r.provider.RequestFor(ref, access), order)
	if tfkit.Failed(diags, "Cannot take a snapshot of cluster \""+access.Name+"\"", err) {
		return
	}
	plan.snapshotFacts = factsOf(saved)
	call.Save(ctx, plan)
}

// Order converts the arguments, and reports those that contradict each other.
func (m OrderModel) Order(diags *diag.Diagnostics) ops.SnapshotOrder {
	order := ops.SnapshotOrder{
		Destination: tfkit.ParseAt(diags, path.Root("destination"), m.Destination, snapshot.ParseLocation),
		KMSKeyID:    m.KMSKeyID.ValueString(), Verify: m.Verify.ValueBool(),
	}
	if order.KMSKeyID != "" && !order.Destination.IsS3() {
		tfkit.AddInvalid(diags, path.Root("kms_key_id"),
			errors.New("KMS encrypts only in S3. For a folder, use recipients"))
	}
	if !m.Recipients.IsNull() {
		var err error
		order.Recipients, err = snapshot.ParseRecipients(tfkit.StringsOf(m.Recipients.Elements())...)
		tfkit.AddInvalid(diags, path.Root("recipients"), err)
	}
	return order
}

// Read drops a snapshot that is known to be gone, so that the next apply takes another.
func (r *snapshotResource) Read(
	ctx context.Context, state snapshotModel, call *tfkit.Call[snapshotModel], diags *diag.Diagnostics,
) {
	state.Cluster = r.provider.CompleteRef(handles.RefFrom(ctx, state.Cluster, diags)).Object()
	if call.Save(ctx, state); r.provider.S3Unknown {
		return
	}
	checking, cancel := context.WithTimeout(ctx, snapshotCheckTimeout)
	defer cancel()
	switch _, err := r.provider.Ops.DescribeSnapshot(checking, state.URL.ValueString()); {
	case errors.Is(err, snapshot.ErrNotFound):
		diags.AddWarning("A snapshot is missing: "+state.URL.ValueString(),
			"It is no longer there. An apply takes a new one, of the cluster as it is now.")
		call.State.RemoveResource(ctx)
	case err != nil:
		diags.AddWarning("Cannot vouch for the snapshot "+state.URL.ValueString(), tfkit.Sentence(err))
	}
}

func (r *snapshotResource) Update(
	ctx context.Context, plan, _ snapshotModel, call *tfkit.Call[snapshotModel], diags *diag.Diagnostics,
) {
	tfkit.Store(ctx, call.Private, configured.ImportedKey, false, diags) // state has the arguments from here on
	call.Save(ctx, plan)
}

func (r *snapshotResource) Delete(
	ctx context.Context, state snapshotModel, call *tfkit.Call[snapshotModel], diags *diag.Diagnostics,
) {
	if state.DeleteOnDestroy.ValueBool() {
		tfkit.Failed(diags, "Cannot delete "+state.URL.ValueString(),
			r.provider.Ops.DeleteSnapshot(ctx, state.URL.ValueString()))
	}
}
