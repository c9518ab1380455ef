package provider

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

const snapshotCheckTimeout = time.Minute

type snapshotResource struct {
	defaults[snapshotModel]
	provider *providerData
}

// newSnapshotResource returns etcd_snapshot.
func newSnapshotResource(p *providerData) resource.Resource {
	return serveImportable("snapshot", &snapshotResource{provider: p})
}

// Plan takes a new snapshot for another cluster, but not because the cluster rolls.
func (r *snapshotResource) Plan(ctx context.Context, plan *snapshotModel, state snapshotModel, call *resourceCall[snapshotModel], diags *diag.Diagnostics) {
	if call.Creating {
		return
	}
	if !plan.Cluster.IsUnknown() && !refFromObject(ctx, plan.Cluster, diags).ID.Equal(refFromObject(ctx, state.Cluster, diags).ID) {
		call.Replace.Append(path.Root("cluster"))
	}
	if sameLocation(plan.Destination, state.Destination) {
		plan.Destination = state.Destination // an import has another spelling
	}
	if imported, _ := load[bool](ctx, call.Private, importedKey); imported {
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

func (r *snapshotResource) Create(ctx context.Context, plan snapshotModel, call *resourceCall[snapshotModel], diags *diag.Diagnostics) {
	ref := refFromObject(ctx, plan.Cluster, diags)
	way, order := ref.access(diags), plan.order(diags)
	working, cancel := withTimeout(ctx, plan.Timeouts.Object, "create", changeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	saved, err := r.provider.app.TakeSnapshot(working, r.provider.requestFor(ref, way), order)
	if failed(diags, "Cannot take a snapshot of cluster \""+way.Name+"\"", err) {
		return
	}
	plan.snapshotFacts = factsOf(saved)
	call.Save(ctx, plan)
}

func (m orderModel) order(diags *diag.Diagnostics) ops.SnapshotOrder {
	order := ops.SnapshotOrder{
		Destination: parseAt(diags, path.Root("destination"), m.Destination, snapshot.ParseLocation),
		KMSKeyID:    m.KMSKeyID.ValueString(), Verify: m.Verify.ValueBool(),
	}
	if order.KMSKeyID != "" && !order.Destination.IsS3() {
		addInvalid(diags, path.Root("kms_key_id"), errors.New("KMS encrypts only in S3. For a folder, use recipients"))
	}
	if !m.Recipients.IsNull() {
		var err error
		order.Recipients, err = snapshot.ParseRecipients(stringsOf(m.Recipients.Elements())...)
		addInvalid(diags, path.Root("recipients"), err)
	}
	return order
}

// Read drops a snapshot that is known to be gone, so that the next apply takes another.
func (r *snapshotResource) Read(ctx context.Context, state snapshotModel, call *resourceCall[snapshotModel], diags *diag.Diagnostics) {
	state.Cluster = r.provider.completeRef(refFromObject(ctx, state.Cluster, diags)).object()
	if call.Save(ctx, state); r.provider.s3Unknown {
		return
	}
	checking, cancel := context.WithTimeout(ctx, snapshotCheckTimeout)
	defer cancel()
	switch err := r.provider.app.CheckSnapshot(checking, state.URL.ValueString()); {
	case errors.Is(err, snapshot.ErrNotFound):
		diags.AddWarning("A snapshot is missing: "+state.URL.ValueString(), "It is no longer there. An apply takes a new one, of the cluster as it is now.")
		call.State.RemoveResource(ctx)
	case err != nil:
		diags.AddWarning("Cannot vouch for the snapshot "+state.URL.ValueString(), sentence(err))
	}
}

func (r *snapshotResource) Update(ctx context.Context, plan, _ snapshotModel, call *resourceCall[snapshotModel], diags *diag.Diagnostics) {
	store(ctx, call.Private, importedKey, false, diags) // state has the arguments from here on
	call.Save(ctx, plan)
}

func (r *snapshotResource) Delete(ctx context.Context, state snapshotModel, call *resourceCall[snapshotModel], diags *diag.Diagnostics) {
	if state.DeleteOnDestroy.ValueBool() {
		failed(diags, "Cannot delete "+state.URL.ValueString(), r.provider.app.DeleteSnapshot(ctx, state.URL.ValueString()))
	}
}
