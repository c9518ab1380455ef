package clusters

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

func (r *memberResource) Plan(
	ctx context.Context, plan *memberModel, state memberModel, call *tfkit.Call[memberModel], diags *diag.Diagnostics,
) {
	r.provider.Run.Note(configured.MemberPlanned, plan.Name.ValueString())
	planned := plan.memberHosts(ctx, diags)
	refuseMemberInSharedGroup(planned, diags)
	if !plan.Host.Equal(state.Host) {
		plan.checkAddress(ctx, planned.Specs, diags)
	}
	if diags.HasError() {
		return
	}
	if call.Creating {
		r.planCreate(ctx, plan, call.Private, diags)
	} else {
		tfkit.Store(ctx, call.Private, tfkit.PlannedKey, true, diags)
		r.planUpdate(ctx, plan, state, planned, call.Private, diags)
	}
	if plan.Endpoint = state.Endpoint; plan.Healthy.IsUnknown() {
		plan.Endpoint, _ = endpointsOf(planned.Specs).Elements()[0].(types.String)
	}
}

func refuseSecondMember(diags *diag.Diagnostics) {
	diags.AddError("An etcd_member cannot be replaced",
		"The state already holds a member that was added to this cluster under this name, "+
			"and every change to it is made in place. "+
			"Run again without -replace; if it is tainted, run terraform untaint; "+
			"if the resource was renamed, add a moved block.")
}

func (r *memberResource) PlanDestroy(
	ctx context.Context, state memberModel, _ *tfkit.Call[memberModel], diags *diag.Diagnostics,
) {
	wanted, _ := state.wanted(ctx, diags)
	seen, key := &r.provider.Run, memberKey(wanted)
	seen.Note(configured.MemberPlanned, state.Name.ValueString())
	if seen.Note(configured.InState, key); seen.Saw(configured.ToBeCreated, key) && !seen.Saw(configured.Created, key) {
		refuseSecondMember(diags)
	}
}

func (r *memberResource) planCreate(
	ctx context.Context, plan *memberModel, private tfkit.PrivateData, diags *diag.Diagnostics,
) {
	key := memberKey(cluster.Wanted{
		UID:   handles.RefFrom(ctx, plan.Cluster, diags).ID.ValueString(),
		Owner: ops.MemberOwner(plan.Name.ValueString()),
	})
	r.provider.Run.Note(configured.ToBeCreated, key)
	_, replacing := tfkit.Load[bool](ctx, private, tfkit.PlannedKey)
	if replacing || r.provider.Run.Saw(configured.InState, key) {
		refuseSecondMember(diags)
		return
	}
	plan.need(ctx, true, diags).check(ctx, r.provider, plan.describe(), diags)
	preview := ops.PreviewNewMember(plan.Name.ValueString(), plan.Learner.ValueBool())
	plan.Steps = plannedSteps(types.ListNull(types.StringType), preview, !tfkit.Known(ctx, plan.Name, plan.Learner),
		plan.describe(), diags)
}

func (r *memberResource) planUpdate(
	ctx context.Context, plan *memberModel, state memberModel, planned hosts.MemberHosts, private tfkit.PrivateData,
	diags *diag.Diagnostics,
) {
	wanted, _ := state.wanted(ctx, diags)
	if uid := handles.RefFrom(ctx, plan.Cluster, diags).ID; !uid.IsUnknown() && uid.ValueString() != wanted.UID {
		diags.AddAttributeError(path.Root("cluster"), "A member cannot move to another cluster",
			fmt.Sprintf("%s belongs to cluster %q. "+
				"Destroy this etcd_member, and declare a new one for the other cluster.", state.Name, wanted.Name))
	}
	if diags.HasError() {
		return
	}
	before := wanted.Members
	changed := !plan.Host.Equal(state.Host) || !plan.Name.Equal(state.Name) || !plan.Learner.Equal(state.Learner)
	var preview ops.Preview
	observed, refreshed := tfkit.Load[cluster.Observed](ctx, private, tfkit.ObservedKey)
	if refreshed && !plan.Host.IsUnknown() && tfkit.Known(ctx, plan.Name, plan.Learner) {
		wanted.Members = planned.OrAsBefore(wanted.Members)
		preview = ops.PreviewUpdate(wanted, changed, observed, cluster.Observed{})
	}
	// The cluster is applied first, unless this member's machine has to go before that.
	destroysFirst := observed.Roster.Settings.Replacement == cluster.DestroyBeforeCreate
	if r.provider.Run.Saw(configured.RepairPlanned, wanted.UID) && !destroysFirst {
		preview.AllowForRepair(wanted)
	}
	if len(preview.Certified) > 0 {
		plan.need(ctx, changed, diags).check(ctx, r.provider, plan.describe(), diags)
	}
	plan.ID, plan.MemberID, plan.Healthy = state.ID, state.MemberID, state.Healthy
	plan.Steps = plannedSteps(state.Steps, preview, planned.HidesSteps(before), plan.describe(), diags)
	if changed || preview.Work {
		plan.MemberID, plan.Healthy = types.StringUnknown(), types.BoolUnknown()
	}
}
