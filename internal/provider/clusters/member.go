package clusters

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type memberResource struct {
	tfkit.Defaults[memberModel]
	provider *configured.Provider
}

// NewMemberResource returns etcd_member.
func NewMemberResource(p *configured.Provider) resource.Resource {
	return tfkit.ServeImportable("member", &memberResource{provider: p})
}

// request leads to the member's cluster. Only a change needs the CA's key.
func (r *memberResource) request(
	ctx context.Context, m memberModel, private tfkit.PrivateData, needsKey bool, diags *diag.Diagnostics,
) ops.Request {
	wanted, access := m.wanted(ctx, diags)
	request := ops.Request{
		Wanted: wanted, OtherHosts: append(lastHosts(ctx, private), access.Hosts...), LastSeen: lastSeen(ctx, private),
	}
	if request.Authority = r.provider.OpenIfPossible(access.PKI()); needsKey && !diags.HasError() {
		request.Authority = access.PKI().Open(r.provider.StateKeys, diags)
	}
	return request
}

func memberKey(wanted cluster.Wanted) string { return wanted.UID + " " + string(wanted.Owner) }

// Create saves no state when it fails. The next Create finds what is left under the same owner.
func (r *memberResource) Create(
	ctx context.Context, plan memberModel, call *tfkit.Call[memberModel], diags *diag.Diagnostics,
) {
	plan.ID = types.StringValue(string(ops.MemberOwner(plan.Name.ValueString())))
	request := r.request(ctx, plan, call.Private, true, diags)
	request.Wanted.Applied = nil
	working, cancel := tfkit.WithTimeout(ctx, plan.Timeouts.Object, "create", tfkit.ChangeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	observed, err := r.provider.Ops.AddMember(working, request)
	if tfkit.Failed(diags, "Cannot add "+plan.describe(), err) {
		return
	}
	r.provider.Run.Note(configured.Created, memberKey(request.Wanted))
	plan.setStatus(recordObservation(ctx, request.Wanted, observed, call.Private, diags))
	call.Save(ctx, plan)
	r.provider.Declare(ctx, call.State, call.Private, request.Wanted.Owner, diags)
}

func (r *memberResource) Read(
	ctx context.Context, state memberModel, call *tfkit.Call[memberModel], diags *diag.Diagnostics,
) {
	r.completeImport(ctx, &state, call.Private, diags)
	request := r.request(ctx, state, call.Private, false, diags)
	r.provider.Run.Note(configured.MemberPlanned, state.Name.ValueString())
	r.provider.Run.Note(configured.InState, memberKey(request.Wanted))
	if diags.HasError() ||
		r.provider.CannotRefresh(state.describe(), append(ops.HostsOf(request.Wanted.Members), request.OtherHosts...),
			diags) {
		return
	}
	observed := r.provider.Ops.Observe(ctx, request)
	if ctx.Err() == nil {
		state.Steps = noSteps
		state.setStatus(recordObservation(ctx, request.Wanted, observed, call.Private, diags))
		call.Save(ctx, state)
	}
}

func (r *memberResource) Update(
	ctx context.Context, plan, state memberModel, call *tfkit.Call[memberModel], diags *diag.Diagnostics,
) {
	if !plan.Healthy.IsUnknown() { // only the way to the cluster has changed
		if call.Save(ctx, plan); !plan.Timeouts.Equal(state.Timeouts) {
			r.provider.Declare(ctx, call.State, call.Private, cluster.Owner(plan.ID.ValueString()), diags)
		}
		return
	}
	before, _ := state.wanted(ctx, diags)
	request := r.request(ctx, plan, call.Private, true, diags)

	request.Wanted.Applied, request.OtherHosts = before.Applied,
		append(request.OtherHosts, ops.HostsOf(before.Members)...)
	working, cancel := tfkit.WithTimeout(ctx, plan.Timeouts.Object, "update", tfkit.ChangeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	var observed cluster.Observed
	err := plan.memberHosts(ctx, diags).CheckPins(state.memberHosts(ctx, diags), r.provider)
	if err == nil {
		observed, err = r.provider.Ops.Converge(working, request)
	}
	if err != nil {
		diags.AddError("Cannot update "+plan.describe(), tfkit.Sentence(err))
		state.Cluster = plan.Cluster // the old ref may name only hosts that are about to go
		call.Save(ctx, state)
		return
	}
	plan.setStatus(recordObservation(ctx, request.Wanted, observed, call.Private, diags))
	call.Save(ctx, plan)
	r.provider.Declare(ctx, call.State, call.Private, request.Wanted.Owner, diags)
}

func (r *memberResource) Delete(
	ctx context.Context, state memberModel, call *tfkit.Call[memberModel], diags *diag.Diagnostics,
) {
	request := r.request(ctx, state, call.Private, false, diags)
	ctx, cancel := tfkit.WithTimeout(ctx, state.Timeouts.Object, "delete", tfkit.ChangeTimeout)
	defer cancel()
	// After a replacement, the member belongs to the object that was just created.
	if diags.HasError() || r.provider.Run.Saw(configured.Created, memberKey(request.Wanted)) {
		return
	}
	if err := r.provider.Ops.RemoveMember(ctx, request); err != nil {
		diags.AddError("Cannot remove "+state.describe(), tfkit.Sentence(err)+
			"\n\nIf the whole cluster is to be destroyed, destroy that first: "+
			"remove this etcd_member from state, and the cluster stops its member with the others.")
	}
}

func (r *memberResource) Import(
	ctx context.Context, id string, call *tfkit.Call[memberModel], diags *diag.Diagnostics,
) error {
	found, entry, err := r.provider.DiscoverEntry(ctx, id)
	if err != nil {
		return err
	}
	if entry.Owner == cluster.ClusterOwner {
		return fmt.Errorf("%q is in the members of cluster %q, and comes with the import of that etcd_cluster. "+
			"Only what an etcd_member added can be imported as one", entry.Name, found.Roster.Name)
	}
	material, err := found.KeylessMaterial()
	if err != nil {
		return err
	}
	state, declared := tfkit.LoadArguments[memberModel](ctx, r.provider.Ops.Declared(ctx, found, entry.Owner),
		*call.State, diags)
	if !declared {
		state.Host = tfkit.ObjectFrom(ctx, state.Host.Type(ctx), hosts.ModelOf(entry.Host), diags)
		state.Name, state.Learner = types.StringValue(entry.Name), types.BoolValue(entry.Learner)
	}
	state.ID, state.Steps = types.StringValue(string(entry.Owner)), noSteps
	state.Cluster = handles.NewRef(found.Roster.UID, handles.Access{
		Name: found.Roster.Name, Hosts: found.Roster.Hosts(), Authority: material,
	}).Object()
	configured.MarkImported(ctx, found, call.Private, diags)
	call.Save(ctx, state)
	return nil
}

// completeImport begins a refresh.
func (r *memberResource) completeImport(
	ctx context.Context, state *memberModel, private tfkit.PrivateData, diags *diag.Diagnostics,
) {
	ref := handles.RefFrom(ctx, state.Cluster, diags)
	r.provider.RefuseTwin(ctx, state.describe(), ref.ID.ValueString()+" "+state.ID.ValueString(), private, diags)
	state.Cluster = r.provider.CompleteRef(ref).Object()
}
