package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

type memberResource struct {
	defaults[memberModel]
	provider *providerData
}

// newMemberResource returns etcd_member.
func newMemberResource(p *providerData) resource.Resource {
	return serveImportable("member", &memberResource{provider: p})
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
func (r *memberResource) Create(ctx context.Context, plan memberModel, call *resourceCall[memberModel], diags *diag.Diagnostics) {
	plan.ID = types.StringValue(string(ops.MemberOwner(plan.Name.ValueString())))
	request := r.request(ctx, plan, call.Private, true, diags)
	request.Wanted.Applied = nil
	working, cancel := withTimeout(ctx, plan.Timeouts.Object, "create", changeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	observed, err := r.provider.app.AddMember(working, request)
	if failed(diags, "Cannot add "+plan.describe(), err) {
		return
	}
	r.provider.sightings.note(created, memberKey(request.Wanted))
	plan.setStatus(record(ctx, request.Wanted, observed, call.Private, diags))
	call.Save(ctx, plan)
	r.provider.declare(ctx, call.State, call.Private, request.Wanted.Owner, diags)
}

func (r *memberResource) Read(ctx context.Context, state memberModel, call *resourceCall[memberModel], diags *diag.Diagnostics) {
	r.completeImport(ctx, &state, call.Private, diags)
	request := r.request(ctx, state, call.Private, false, diags)
	r.provider.sightings.note(memberPlanned, state.Name.ValueString())
	r.provider.sightings.note(inState, memberKey(request.Wanted))
	if diags.HasError() || r.provider.cannotRefresh(state.describe(), append(hostsOf(request.Wanted.Members), request.Leads...), diags) {
		return
	}
	observed := r.provider.app.Observe(ctx, request)
	if ctx.Err() == nil {
		state.setStatus(record(ctx, request.Wanted, observed, call.Private, diags))
		call.Save(ctx, state)
	}
}

func (r *memberResource) Update(ctx context.Context, plan, state memberModel, call *resourceCall[memberModel], diags *diag.Diagnostics) {
	if !plan.Healthy.IsUnknown() { // only the way to the cluster has changed
		if call.Save(ctx, plan); !plan.Timeouts.Equal(state.Timeouts) {
			r.provider.declare(ctx, call.State, call.Private, cluster.Owner(plan.ID.ValueString()), diags)
		}
		return
	}
	before, _ := state.wanted(ctx, diags)
	request := r.request(ctx, plan, call.Private, true, diags)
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
		call.Save(ctx, state)
		return
	}
	plan.setStatus(record(ctx, request.Wanted, observed, call.Private, diags))
	call.Save(ctx, plan)
	r.provider.declare(ctx, call.State, call.Private, request.Wanted.Owner, diags)
}

func (r *memberResource) Delete(ctx context.Context, state memberModel, call *resourceCall[memberModel], diags *diag.Diagnostics) {
	request := r.request(ctx, state, call.Private, false, diags)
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

func (r *memberResource) Import(ctx context.Context, id string, call *resourceCall[memberModel], diags *diag.Diagnostics) error {
	found, entry, err := r.provider.discoverEntry(ctx, id)
	if err != nil {
		return err
	}
	if entry.Owner == cluster.ClusterOwner {
		return fmt.Errorf("%q is in the members of cluster %q, and comes with the import of that etcd_cluster. Only what an etcd_member added can be imported as one", entry.Name, found.Roster.Name)
	}
	material, err := found.KeylessMaterial()
	if err != nil {
		return err
	}
	state, declared := loadArguments[memberModel](ctx, r.provider.app.Declared(ctx, found, entry.Owner), *call.State, diags)
	if !declared {
		state.Host = objectFrom(ctx, state.Host.Type(ctx), hostModelOf(entry.Host), diags)
		state.Name, state.Learner = types.StringValue(entry.Name), types.BoolValue(entry.Learner)
	}
	state.ID, state.Steps = types.StringValue(string(entry.Owner)), stringList(nil)
	state.Cluster = newRef(found.Roster.UID, access{Name: found.Roster.Name, Hosts: found.Roster.Hosts(), Authority: material}).object()
	markImported(ctx, found, call.Private, diags)
	call.Save(ctx, state)
	return nil
}

// completeImport begins a refresh.
func (r *memberResource) completeImport(ctx context.Context, state *memberModel, private privateData, diags *diag.Diagnostics) {
	ref := refFromObject(ctx, state.Cluster, diags)
	r.provider.refuseTwin(ctx, state.describe(), ref.ID.ValueString()+" "+state.ID.ValueString(), private, diags)
	state.Cluster = r.provider.completeRef(ref).object()
}
