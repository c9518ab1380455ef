package provider

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

const snapshotCheckTimeout = time.Minute

type snapshotResource struct{ configured }

var (
	_ resource.ResourceWithConfigure  = (*snapshotResource)(nil)
	_ resource.ResourceWithModifyPlan = (*snapshotResource)(nil)
)

func newSnapshotResource() resource.Resource { return &snapshotResource{} }

func (r *snapshotResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_snapshot"
}

// ModifyPlan takes a new snapshot for another cluster, but not because the cluster rolls.
func (r *snapshotResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() || req.State.Raw.IsNull() {
		return
	}
	var plan, state snapshotModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	if !plan.Cluster.IsUnknown() && !refFromObject(ctx, plan.Cluster, &resp.Diagnostics).ID.Equal(refFromObject(ctx, state.Cluster, &resp.Diagnostics).ID) {
		resp.RequiresReplace.Append(path.Root("cluster"))
	}
	if sameLocation(plan.Destination, state.Destination) {
		plan.Destination = state.Destination // an import has another spelling
	}
	if imported, _ := load[bool](ctx, req.Private, importedKey); imported {
		resp.RequiresReplace.Append(planImported(ctx, plan, state, req.Private, &resp.Diagnostics)...)
	} else {
		resp.RequiresReplace.Append(plan.changesFrom(state)...)
	}
	plan.snapshotFacts = state.snapshotFacts
	resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)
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

func (r *snapshotResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	var plan snapshotModel
	diags.Append(req.Plan.Get(ctx, &plan)...)
	ref := refFromObject(ctx, plan.Cluster, diags)
	way, order := ref.access(diags), plan.order(diags)
	working, cancel := withTimeout(ctx, plan.Timeouts.Object, "create", changeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	request := ops.Request{Wanted: cluster.Wanted{UID: ref.ID.ValueString(), Name: way.Name}, Leads: way.Hosts, Authority: r.provider.openIfPossible(way.authority())}
	saved, err := r.provider.app.TakeSnapshot(working, request, order)
	if err != nil {
		diags.AddError("Cannot take a snapshot of cluster \""+way.Name+"\"", sentence(err))
		return
	}
	plan.snapshotFacts = factsOf(saved)
	diags.Append(resp.State.Set(ctx, plan)...)
}

func (m snapshotModel) order(diags *diag.Diagnostics) ops.SnapshotOrder {
	order := ops.SnapshotOrder{KMSKeyID: m.KMSKeyID.ValueString(), Verify: m.Verify.ValueBool()}
	var err error
	order.Destination, err = snapshot.ParseLocation(m.Destination.ValueString())
	addInvalid(diags, path.Root("destination"), err)
	if order.KMSKeyID != "" && !order.Destination.IsS3() {
		addInvalid(diags, path.Root("kms_key_id"), errors.New("KMS encrypts only in S3. For a folder, use recipients"))
	}
	if !m.Recipients.IsNull() {
		order.Recipients, err = snapshot.ParseRecipients(stringsOf(m.Recipients.Elements())...)
		addInvalid(diags, path.Root("recipients"), err)
	}
	return order
}

// Read drops a snapshot that is known to be gone, so that the next apply takes another.
func (r *snapshotResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state snapshotModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	url := state.URL
	state.Cluster = r.provider.completeRef(refFromObject(ctx, state.Cluster, &resp.Diagnostics)).object()
	if resp.Diagnostics.Append(resp.State.Set(ctx, state)...); r.provider.s3Unknown {
		return
	}
	checking, cancel := context.WithTimeout(ctx, snapshotCheckTimeout)
	defer cancel()
	switch err := r.provider.app.CheckSnapshot(checking, url.ValueString()); {
	case errors.Is(err, snapshot.ErrNotFound):
		resp.Diagnostics.AddWarning("A snapshot is missing: "+url.ValueString(), "It is no longer there. An apply takes a new one, of the cluster as it is now.")
		resp.State.RemoveResource(ctx)
	case err != nil:
		resp.Diagnostics.AddWarning("Cannot vouch for the snapshot "+url.ValueString(), sentence(err))
	}
}

func (r *snapshotResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	store(ctx, resp.Private, importedKey, false, &resp.Diagnostics) // state has the arguments from here on
	resp.State.Raw = req.Plan.Raw
}

func (r *snapshotResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state snapshotModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); !state.DeleteOnDestroy.ValueBool() {
		return
	}
	if err := r.provider.app.DeleteSnapshot(ctx, state.URL.ValueString()); err != nil {
		resp.Diagnostics.AddError("Cannot delete "+state.URL.ValueString(), sentence(err))
	}
}
