package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

func (r *memberResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	var plan, state memberModel
	if !req.State.Raw.IsNull() {
		diags.Append(req.State.Get(ctx, &state)...)
	}
	if req.Plan.Raw.IsNull() {
		r.planDestroy(ctx, state, diags)
		return
	}
	diags.Append(req.Plan.Get(ctx, &plan)...)
	r.provider.sightings.note(memberPlanned, plan.Name.ValueString())
	seat := plan.seating(ctx, diags)
	if diags.HasError() {
		return
	}
	if req.State.Raw.IsNull() {
		r.planCreate(ctx, &plan, req.Private, diags)
	} else {
		store(ctx, resp.Private, plannedKey, true, diags)
		planMemberUpdate(ctx, &plan, state, seat, req.Private, diags)
	}
	if plan.Endpoint = state.Endpoint; plan.Healthy.IsUnknown() {
		plan.Endpoint, _ = endpointsOf(seat.seats).Elements()[0].(types.String)
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)
}

func refuseSecondMember(diags *diag.Diagnostics) {
	diags.AddError("An etcd_member cannot be replaced", "The state already holds a member that was added to this cluster under this name, and every change to it is made in place. "+
		"Run again without -replace; if it is tainted, run terraform untaint; if the resource was renamed, add a moved block.")
}

func (r *memberResource) planDestroy(ctx context.Context, state memberModel, diags *diag.Diagnostics) {
	wanted, _ := state.wanted(ctx, diags)
	seen, key := r.provider.sightings, memberKey(wanted)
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
	// There has been no refresh, so nothing is known of the cluster's size.
	steps := []string{fmt.Sprintf("add %s as a learner", plan.Name), fmt.Sprintf("start the learner %s and wait until it has caught up", plan.Name)}
	if !plan.Learner.ValueBool() {
		steps = append(steps, fmt.Sprintf("promote %s to voter", plan.Name))
	}
	plan.Steps = plannedSteps(types.ListNull(types.StringType), ops.Preview{Steps: steps}, !known(ctx, plan.Name, plan.Learner), plan.describe(), diags)
}

func planMemberUpdate(ctx context.Context, plan *memberModel, state memberModel, seat seating, private privateData, diags *diag.Diagnostics) {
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
		wanted.Members = seat.orAsBefore(wanted.Members)
		preview = ops.PreviewUpdate(wanted, changed, observed, cluster.Observed{})
	}
	plan.ID, plan.MemberID, plan.Healthy = state.ID, state.MemberID, state.Healthy
	plan.Steps = plannedSteps(state.Steps, preview, seat.uncertain || seat.mayMoveVolumes(before) || seat.mayMoveWithinGroups(before), plan.describe(), diags)
	if changed || preview.Work {
		plan.MemberID, plan.Healthy = types.StringUnknown(), types.BoolUnknown()
	}
}
