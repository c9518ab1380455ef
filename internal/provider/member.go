package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

type memberResource struct{ configured }

var (
	_ resource.ResourceWithConfigure  = (*memberResource)(nil)
	_ resource.ResourceWithModifyPlan = (*memberResource)(nil)
)

func newMemberResource() resource.Resource { return &memberResource{} }

func (r *memberResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_member"
}

// request leads to the member's cluster. Only a change needs the CA's key.
func (r *memberResource) request(ctx context.Context, m memberModel, private privateData, needsKey bool, diags *diag.Diagnostics) ops.Request {
	wanted, way := m.wanted(ctx, diags)
	request := ops.Request{Wanted: wanted, Leads: append(lastHosts(ctx, private), way.Hosts...), LastSeen: lastSeen(ctx, private)}
	if request.Authority = r.provider.openIfPossible(way.authority()); needsKey && !diags.HasError() {
		request.Authority = way.authority().open(r.provider.stateKeys, diags)
	}
	return request
}

func memberKey(wanted cluster.Wanted) string { return wanted.UID + " " + string(wanted.Owner) }

// Create saves no state when it fails. The next Create finds what is left under the same owner.
func (r *memberResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	var plan memberModel
	diags.Append(req.Plan.Get(ctx, &plan)...)
	plan.ID = types.StringValue(string(ops.MemberOwner(plan.Name.ValueString())))
	request := r.request(ctx, plan, resp.Private, true, diags)
	request.Wanted.Applied = nil
	working, cancel := withTimeout(ctx, plan.Timeouts.Object, "create", changeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	observed, err := r.provider.app.AddMember(working, request)
	if err != nil {
		diags.AddError("Cannot add "+plan.describe(), sentence(err))
		return
	}
	r.provider.sightings.note(created, memberKey(request.Wanted))
	plan.setStatus(record(ctx, request.Wanted, observed, resp.Private, diags))
	diags.Append(resp.State.Set(ctx, plan)...)
	r.provider.declare(ctx, resp.State, resp.Private, request.Wanted.Owner, diags)
}

func (r *memberResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	var state memberModel
	diags.Append(req.State.Get(ctx, &state)...)
	r.completeImport(ctx, &state, req.Private, diags)
	request := r.request(ctx, state, req.Private, false, diags)
	r.provider.sightings.note(memberPlanned, state.Name.ValueString())
	r.provider.sightings.note(inState, memberKey(request.Wanted))
	if diags.HasError() || r.provider.cannotRefresh(state.describe(), append(hostsOf(request.Wanted.Members), request.Leads...), diags) {
		return
	}
	observed := r.provider.app.Observe(ctx, request)
	if ctx.Err() == nil {
		state.setStatus(record(ctx, request.Wanted, observed, resp.Private, diags))
		diags.Append(resp.State.Set(ctx, state)...)
	}
}

func (r *memberResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	var plan, state memberModel
	diags.Append(req.Plan.Get(ctx, &plan)...)
	diags.Append(req.State.Get(ctx, &state)...)
	if !plan.Healthy.IsUnknown() { // only the way to the cluster has changed
		if diags.Append(resp.State.Set(ctx, plan)...); !plan.Timeouts.Equal(state.Timeouts) {
			r.provider.declare(ctx, resp.State, resp.Private, cluster.Owner(plan.ID.ValueString()), diags)
		}
		return
	}
	before, _ := state.wanted(ctx, diags)
	request := r.request(ctx, plan, req.Private, true, diags)
	request.Wanted.Applied, request.Leads = before.Applied, append(request.Leads, hostsOf(before.Members)...)
	working, cancel := withTimeout(ctx, plan.Timeouts.Object, "update", changeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	var observed cluster.Observed
	err := plan.seating(ctx, diags).checkPins(state.seating(ctx, diags), r.provider)
	if err == nil {
		observed, err = r.provider.app.Converge(working, request)
	}
	if err != nil {
		diags.AddError("Cannot update "+plan.describe(), sentence(err))
		state.Cluster = plan.Cluster // the old ref may name only hosts that are about to go
		diags.Append(resp.State.Set(ctx, state)...)
		return
	}
	plan.setStatus(record(ctx, request.Wanted, observed, resp.Private, diags))
	diags.Append(resp.State.Set(ctx, plan)...)
	r.provider.declare(ctx, resp.State, resp.Private, request.Wanted.Owner, diags)
}

func (r *memberResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	var state memberModel
	diags.Append(req.State.Get(ctx, &state)...)
	request := r.request(ctx, state, req.Private, false, diags)
	ctx, cancel := withTimeout(ctx, state.Timeouts.Object, "delete", changeTimeout)
	defer cancel()
	// After a replacement, the member belongs to the object that was just created.
	if diags.HasError() || r.provider.sightings.saw(created, memberKey(request.Wanted)) {
		return
	}
	if err := r.provider.app.RemoveMember(ctx, request); err != nil {
		diags.AddError("Cannot remove "+state.describe(), sentence(err)+
			"\n\nIf the whole cluster is to be destroyed, destroy that first: remove this etcd_member from state, and the cluster stops its member with the others.")
	}
}
