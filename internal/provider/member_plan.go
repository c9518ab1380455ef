package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

func (r *memberResource) Plan(ctx context.Context, plan *memberModel, state memberModel, call *resourceCall[memberModel], diags *diag.Diagnostics) {
	r.provider.sightings.note(memberPlanned, plan.Name.ValueString())
	given := plan.seating(ctx, diags)
	if diags.HasError() {
		return
	}
	if call.Creating {
		r.planCreate(ctx, plan, call.Private, diags)
	} else {
		store(ctx, call.Private, plannedKey, true, diags)
		planMemberUpdate(ctx, plan, state, given, call.Private, diags)
	}
	if plan.Endpoint = state.Endpoint; plan.Healthy.IsUnknown() {
		plan.Endpoint, _ = endpointsOf(given.seats).Elements()[0].(types.String)
	}
}

func refuseSecondMember(diags *diag.Diagnostics) {
	diags.AddError("An etcd_member cannot be replaced", "The state already holds a member that was added to this cluster under this name, and every change to it is made in place. "+
		"Run again without -replace; if it is tainted, run terraform untaint; if the resource was renamed, add a moved block.")
}

func (r *memberResource) PlanDestroy(ctx context.Context, state memberModel, _ *resourceCall[memberModel], diags *diag.Diagnostics) {
	wanted, _ := state.wanted(ctx, diags)
	seen, key := &r.provider.sightings, memberKey(wanted)
	seen.note(memberPlanned, state.Name.ValueString())
	if seen.note(inState, key); seen.saw(toBeCreated, key) && !seen.saw(created, key) {
		refuseSecondMember(diags)
	}
}

func (r *memberResource) planCreate(ctx context.Context, plan *memberModel, private privateData, diags *diag.Diagnostics) {
	key := memberKey(cluster.Wanted{UID: refFromObject(ctx, plan.Cluster, diags).ID.ValueString(), Owner: ops.MemberOwner(plan.Name.ValueString())})
	r.provider.sightings.note(toBeCreated, key)
	if _, replacing := load[bool](ctx, private, plannedKey); replacing || r.provider.sightings.saw(inState, key) {
		refuseSecondMember(diags)
		return
	}
	preview := ops.PreviewNewMember(plan.Name.ValueString(), plan.Learner.ValueBool())
	plan.Steps = plannedSteps(types.ListNull(types.StringType), preview, !known(ctx, plan.Name, plan.Learner), plan.describe(), diags)
}

func planMemberUpdate(ctx context.Context, plan *memberModel, state memberModel, given seating, private privateData, diags *diag.Diagnostics) {
	wanted, _ := state.wanted(ctx, diags)
	if uid := refFromObject(ctx, plan.Cluster, diags).ID; !uid.IsUnknown() && uid.ValueString() != wanted.UID {
		diags.AddAttributeError(path.Root("cluster"), "A member cannot move to another cluster",
			fmt.Sprintf("%s belongs to cluster %q. Destroy this etcd_member, and declare a new one for the other cluster.", state.Name, wanted.Name))
	}
	if diags.HasError() {
		return
	}
	before := wanted.Members
	changed := !plan.Host.Equal(state.Host) || !plan.Name.Equal(state.Name) || !plan.Learner.Equal(state.Learner)
	var preview ops.Preview
	observed, refreshed := load[cluster.Observed](ctx, private, observedKey)
	if refreshed && !plan.Host.IsUnknown() && known(ctx, plan.Name, plan.Learner) {
		wanted.Members = given.orAsBefore(wanted.Members)
		preview = ops.PreviewUpdate(wanted, changed, observed, cluster.Observed{})
	}
	plan.ID, plan.MemberID, plan.Healthy = state.ID, state.MemberID, state.Healthy
	plan.Steps = plannedSteps(state.Steps, preview, given.hidesSteps(before), plan.describe(), diags)
	if changed || preview.Work {
		plan.MemberID, plan.Healthy = types.StringUnknown(), types.BoolUnknown()
	}
}
