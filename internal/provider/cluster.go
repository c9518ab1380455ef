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

type clusterResource struct {
	defaults[clusterModel]
	provider *providerData
}

// newClusterResource returns etcd_cluster.
func newClusterResource(p *providerData) resource.Resource {
	return serveImportable("cluster", &clusterResource{provider: p})
}

func (r *clusterResource) Validate(ctx context.Context, config clusterModel, diags *diag.Diagnostics) {
	config.settings(ctx, cluster.Settings{}, diags)
	checkRestoreArguments(ctx, config.Restore, diags)
}

// Create saves no state when it fails, so nothing is tainted. The next Create resumes from the hosts' markers.
func (r *clusterResource) Create(ctx context.Context, plan clusterModel, call *resourceCall[clusterModel], diags *diag.Diagnostics) {
	plan.ID = types.StringValue(newID())
	request := ops.Request{Wanted: plan.wanted(ctx, diags), Authority: authorityFromObject(ctx, plan.PKI, diags).open(r.provider.stateKeys, diags)}
	request.Wanted.UID, request.Wanted.Applied = newID(), nil
	request.Wanted.Restore = plan.restoreRequest(ctx, clusterModel{}, diags)
	working, cancel := withTimeout(ctx, plan.Timeouts.Object, "create", changeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	observed, err := r.provider.app.Create(working, request)
	if err != nil {
		detail := sentence(err)
		if observed.Roster.Adoption != nil {
			detail += "\n\nThe adoption has begun, and is not in state yet. Apply again on the same hosts to go on. Until a member of the provider's votes, destroying the etcd_hosts gives it up."
		} else if observed.Roster.InService() {
			detail += "\n\nThe cluster is running, but is not in state yet. Apply again on the same hosts, without backup or target_group_arns if need be, before you destroy it or change its machines."
		}
		diags.AddError("Cannot create "+plan.describe(), detail)
		return
	}
	request.Wanted.UID = observed.Roster.UID
	r.provider.sightings.note(created, request.Wanted.UID)
	plan.ClusterID = idValue(observed.ClusterID)
	plan.finishRestores(ctx, clusterModel{}, observed, diags)
	plan.setAddresses(ctx, request.Wanted.UID, request.Wanted.Members, diags)
	plan.setStatus(record(ctx, request.Wanted, observed, call.Private, diags))
	call.Save(ctx, plan)
	r.provider.declare(ctx, call.State, call.Private, cluster.ClusterOwner, diags)
}

// request leads to the cluster that state describes. The CA's key is optional there, because hosts hold certificates of their own.
func (r *clusterResource) request(ctx context.Context, state clusterModel, private privateData, diags *diag.Diagnostics) ops.Request {
	return ops.Request{
		Wanted: state.wanted(ctx, diags), Authority: r.provider.openIfPossible(authorityFromObject(ctx, state.PKI, diags)),
		Leads: lastHosts(ctx, private), LastSeen: state.remembered(ctx, private, diags),
	}
}

// Read warns and never fails, or drops the cluster, whatever it finds.
func (r *clusterResource) Read(ctx context.Context, state clusterModel, call *resourceCall[clusterModel], diags *diag.Diagnostics) {
	r.completeImport(ctx, &state, call.Private, diags)
	request := r.request(ctx, state, call.Private, diags)
	if diags.HasError() {
		return
	}
	wanted, seen := request.Wanted, &r.provider.sightings
	seen.note(clusterPlanned, wanted.Name)
	seen.note(inState, state.identities(ctx, diags)...)
	if r.provider.cannotRefresh(state.describe(), hostsOf(wanted.Members), diags) {
		return
	}
	observed := r.provider.app.Observe(ctx, request)
	if observed.Roster.ClusterID != 0 {
		state.ClusterID = idValue(observed.Roster.ClusterID) // a restore that was cut short has changed it
	}
	if ctx.Err() == nil {
		state.setStatus(record(ctx, wanted, observed, call.Private, diags))
		state.noteRestores(ctx, observed, diags)
		call.Save(ctx, state)
	}
}

// Update keeps the old arguments in state when it fails: the next plan then has an update, and Terraform keeps the old machines until that succeeds.
func (r *clusterResource) Update(ctx context.Context, plan, state clusterModel, call *resourceCall[clusterModel], diags *diag.Diagnostics) {
	before := r.request(ctx, state, call.Private, diags)
	request := ops.Request{Wanted: plan.wanted(ctx, diags), Leads: append(hostsOf(before.Wanted.Members), before.Leads...), LastSeen: before.LastSeen}
	request.Wanted.StateTrust = stateTrust(before.Wanted.Trust, request.Wanted.Trust)
	request.Wanted.Applied, request.Wanted.Restore = before.Wanted.Applied, plan.restoreRequest(ctx, state, diags)
	if diags.HasError() {
		return
	}
	if plan.Healthy.IsUnknown() { // otherwise only Terraform's side changes, which must work without the cluster
		preview, _ := previewUpdate(ctx, plan, state, call.Private, diags)
		request.Promised, request.FlagsChange = preview.Promised, !plan.Flags.Equal(state.Flags)
		observed, err := r.converge(ctx, plan, state, request, diags)
		if diags.HasError() {
			return
		}
		if err != nil {
			diags.AddError("Cannot update "+plan.describe(), sentence(err))
			state.DeletionProtection, state.Timeouts = plan.DeletionProtection, plan.Timeouts
			if observed.Roster.Exists() {
				store(ctx, call.Private, observedKey, observed, diags)
				state.noteRestores(ctx, observed, diags)
			}
			call.Save(ctx, state)
			return
		}
		plan.setStatus(record(ctx, request.Wanted, observed, call.Private, diags))
		plan.finishRestores(ctx, state, observed, diags)
		if plan.ClusterID.IsUnknown() {
			plan.ClusterID = idValue(observed.ClusterID)
		}
	}
	if !known(ctx, plan.Ref) {
		plan.setAddresses(ctx, request.Wanted.UID, request.Wanted.Members, diags)
	}
	call.Save(ctx, plan)
	r.provider.declare(ctx, call.State, call.Private, cluster.ClusterOwner, diags)
}

func (r *clusterResource) converge(ctx context.Context, plan, state clusterModel, request ops.Request, diags *diag.Diagnostics) (cluster.Observed, error) {
	request.Authority = authorityFromObject(ctx, plan.PKI, diags).open(r.provider.stateKeys, diags)
	ctx, cancel := withTimeout(ctx, plan.Timeouts.Object, "update", changeTimeout)
	defer cancel()
	if err := seatingOf(ctx, plan.Members, diags).checkPins(seatingOf(ctx, state.Members, diags), r.provider); err != nil || diags.HasError() {
		return cluster.Observed{}, err
	}
	return r.provider.app.Converge(ctx, request)
}

func (r *clusterResource) Delete(ctx context.Context, state clusterModel, call *resourceCall[clusterModel], diags *diag.Diagnostics) {
	request := r.request(ctx, state, call.Private, diags)
	ctx, cancel := withTimeout(ctx, state.Timeouts.Object, "delete", changeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	// Terraform gives no private data to the Delete of a tainted object.
	_, asked := load[cluster.Observed](ctx, call.Private, observedKey)
	if state.DeletionProtection.ValueBool() || !asked {
		if roster := r.provider.app.Observe(ctx, request).Roster; roster.Exists() && roster.Token != request.Wanted.Token {
			return // its replacement has taken the cluster over, untouched
		}
		if checkProtection(ctx, state, call.Private, diags); !diags.HasError() {
			diags.AddError("Refusing to destroy "+state.describe(), "This looks like a replacement. "+neverReplaced+" To destroy it, run without -refresh=false.")
		}
		return
	}
	observed, err := r.provider.app.Destroy(ctx, request)
	if failed(diags, "Cannot destroy "+state.describe(), err) {
		return
	}
	for _, entry := range observed.Roster.Entries {
		if status := observed.StatusOf(entry.Host); !status.Reachable() && !status.Gone && observed.Roster.Phase == cluster.Destroyed {
			diags.AddWarning(fmt.Sprintf("Member %q was not stopped", entry.Name), fmt.Sprintf(
				"Its host cannot be reached (%s). If that machine comes back, stop the member there. Its data stays in %s.", status.Unreachable, entry.Host.DataDir))
		}
	}
}
