// Package clusters owns etcd_cluster and etcd_member. The arguments that become settings are listed in settings.go.
package clusters

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/clusters/blocks"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type clusterResource struct {
	tfkit.Defaults[clusterModel]
	provider *configured.Provider
}

// NewClusterResource returns etcd_cluster.
func NewClusterResource(p *configured.Provider) resource.Resource {
	return tfkit.ServeImportable("cluster", &clusterResource{provider: p})
}

func (r *clusterResource) Validate(ctx context.Context, config clusterModel, diags *diag.Diagnostics) {
	config.settings(ctx, cluster.Settings{}, diags)
	blocks.CheckRestoreArguments(ctx, config.Restore, diags)
}

// Create saves no state when it fails, so nothing is tainted. The next Create resumes from the hosts' markers.
func (r *clusterResource) Create(
	ctx context.Context, plan clusterModel, call *tfkit.Call[clusterModel], diags *diag.Diagnostics,
) {
	plan.ID = types.StringValue(tfkit.NewID())
	request := ops.Request{
		Wanted:    plan.wanted(ctx, diags),
		Authority: handles.AuthorityFrom(ctx, plan.PKI, diags).Open(r.provider.StateKeys, diags),
	}
	request.Wanted.UID, request.Wanted.Applied = tfkit.NewID(), nil
	request.Wanted.Restore = plan.restoreRequest(ctx, clusterModel{}, diags)
	working, cancel := tfkit.WithTimeout(ctx, plan.Timeouts.Object, "create", tfkit.ChangeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	observed, err := r.provider.Ops.Create(working, request)
	if err != nil {
		detail := tfkit.Sentence(err)
		if observed.Roster.Adoption != nil {
			detail += "\n\nThe adoption has begun, and is not in state yet. Apply again on the same hosts to go on. " +
				"Until a member of the provider's votes, destroying the etcd_hosts gives it up."
		} else if observed.Roster.InService() {
			detail += "\n\nThe cluster is running, but is not in state yet. " +
				"Apply again on the same hosts, without backup or target_group_arns if need be, " +
				"before you destroy it or change its machines."
		}
		diags.AddError("Cannot create "+plan.describe(), detail)
		return
	}
	request.Wanted.UID = observed.Roster.UID
	r.provider.Run.Note(configured.Created, request.Wanted.UID)
	plan.ClusterID = tfkit.IDValue(observed.ClusterID)
	plan.finishRestores(ctx, clusterModel{}, observed, diags)
	plan.setAddresses(ctx, request.Wanted.UID, request.Wanted.Members, diags)
	plan.setStatus(recordObservation(ctx, request.Wanted, observed, call.Private, diags))
	call.Save(ctx, plan)
	r.provider.Declare(ctx, call.State, call.Private, cluster.ClusterOwner, diags)
}

// request leads to the cluster that state describes.
// The CA's key is optional there, because hosts hold certificates of their own.
func (r *clusterResource) request(
	ctx context.Context, state clusterModel, private tfkit.PrivateData, diags *diag.Diagnostics,
) ops.Request {
	return ops.Request{
		Wanted:     state.wanted(ctx, diags),
		Authority:  r.provider.OpenIfPossible(handles.AuthorityFrom(ctx, state.PKI, diags)),
		OtherHosts: lastHosts(ctx, private), LastSeen: state.lastSeen(ctx, private, diags),
	}
}

// Read warns and never fails, or drops the cluster, whatever it finds.
func (r *clusterResource) Read(
	ctx context.Context, state clusterModel, call *tfkit.Call[clusterModel], diags *diag.Diagnostics,
) {
	r.completeImport(ctx, &state, call.Private, diags)
	request := r.request(ctx, state, call.Private, diags)
	if diags.HasError() {
		return
	}
	wanted, seen := request.Wanted, &r.provider.Run
	seen.Note(configured.ClusterPlanned, wanted.Name)
	seen.Note(configured.InState, state.identities(ctx, diags)...)
	if r.provider.CannotRefresh(state.describe(), ops.HostsOf(wanted.Members), diags) {
		return
	}
	observed := r.provider.Ops.Observe(ctx, request)
	if observed.Roster.ClusterID != 0 {
		state.ClusterID = tfkit.IDValue(observed.Roster.ClusterID) // a restore that was cut short has changed it
	}
	if ctx.Err() == nil {
		state.Steps = noSteps
		state.Problems, state.MemberStatus = types.ListUnknown(types.StringType), types.MapUnknown(memberStatusType)
		state.setStatus(recordObservation(ctx, wanted, observed, call.Private, diags))
		state.noteRestores(ctx, observed, diags)
		call.Save(ctx, state)
	}
}

// Update keeps the old arguments in state when it fails: the next plan then has an update,
// and Terraform keeps the old machines until that succeeds.
func (r *clusterResource) Update(
	ctx context.Context, plan, state clusterModel, call *tfkit.Call[clusterModel], diags *diag.Diagnostics,
) {
	before := r.request(ctx, state, call.Private, diags)
	request := ops.Request{
		Wanted:     plan.wanted(ctx, diags),
		OtherHosts: append(ops.HostsOf(before.Wanted.Members), before.OtherHosts...),
		LastSeen:   before.LastSeen,
	}
	request.Wanted.StateTrust = stateTrust(before.Wanted.Trust, request.Wanted.Trust)
	request.Wanted.Applied, request.Wanted.Restore = before.Wanted.Applied, plan.restoreRequest(ctx, state, diags)
	if diags.HasError() {
		return
	}
	preview, _ := r.previewUpdate(ctx, plan, state, call.Private, diags)
	warnOfUnmended(preview, diags)
	if plan.Healthy.IsUnknown() { // otherwise only Terraform's side changes, which must work without the cluster
		request.Promised, request.FlagsChange = preview.Promised, !plan.Flags.Equal(state.Flags)
		putOff, afterwards := r.putOffRenewals(ctx, plan, state, preview, diags)
		if diags.HasError() {
			return
		}
		defer diags.Append(afterwards...)
		request.Wanted.Trust.RenewalsWait = putOff
		observed, err := r.converge(ctx, plan, state, request, diags)
		if diags.HasError() {
			return
		}
		if err != nil {
			diags.AddError("Cannot update "+plan.describe(), tfkit.Sentence(err))
			state.DeletionProtection, state.Timeouts = plan.DeletionProtection, plan.Timeouts
			if observed.Roster.Exists() {
				tfkit.Store(ctx, call.Private, tfkit.ObservedKey, observed, diags)
				state.noteRestores(ctx, observed, diags)
			}
			call.Save(ctx, state)
			return
		}
		plan.setStatus(recordObservation(ctx, request.Wanted, observed, call.Private, diags))
		plan.finishRestores(ctx, state, observed, diags)
		if plan.ClusterID.IsUnknown() {
			plan.ClusterID = tfkit.IDValue(observed.ClusterID)
		}
	}
	if !tfkit.Known(ctx, plan.Ref) {
		plan.setAddresses(ctx, request.Wanted.UID, request.Wanted.Members, diags)
	}
	call.Save(ctx, plan)
	r.provider.Declare(ctx, call.State, call.Private, cluster.ClusterOwner, diags)
}

func (r *clusterResource) converge(
	ctx context.Context, plan, state clusterModel, request ops.Request, diags *diag.Diagnostics,
) (cluster.Observed, error) {
	request.Authority = handles.AuthorityFrom(ctx, plan.PKI, diags).Open(r.provider.StateKeys, diags)
	ctx, cancel := tfkit.WithTimeout(ctx, plan.Timeouts.Object, "update", tfkit.ChangeTimeout)
	defer cancel()
	err := hosts.OfMembers(ctx, plan.Members, diags).CheckPins(hosts.OfMembers(ctx, state.Members, diags), r.provider)
	if err != nil || diags.HasError() {
		return cluster.Observed{}, err
	}
	return r.provider.Ops.Converge(ctx, request)
}

func (r *clusterResource) Delete(
	ctx context.Context, state clusterModel, call *tfkit.Call[clusterModel], diags *diag.Diagnostics,
) {
	request := r.request(ctx, state, call.Private, diags)
	ctx, cancel := tfkit.WithTimeout(ctx, state.Timeouts.Object, "delete", tfkit.ChangeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	// Terraform gives no private data to the Delete of a tainted object.
	_, asked := tfkit.Load[cluster.Observed](ctx, call.Private, tfkit.ObservedKey)
	if state.DeletionProtection.ValueBool() || !asked {
		roster := r.provider.Ops.Observe(ctx, request).Roster
		if roster.Exists() && roster.Token != request.Wanted.Token {
			return // its replacement has taken the cluster over, untouched
		}
		if checkProtection(ctx, state, call.Private, diags); !diags.HasError() {
			diags.AddError("Refusing to destroy "+state.describe(),
				"This looks like a replacement. "+neverReplaced+" To destroy it, run without -refresh=false.")
		}
		return
	}
	observed, err := r.provider.Ops.Destroy(ctx, request)
	if tfkit.Failed(diags, "Cannot destroy "+state.describe(), err) {
		return
	}
	for _, entry := range observed.Roster.Entries {
		status := observed.StatusOf(entry.Host)
		if !status.Reachable() && !status.Gone && observed.Roster.Phase == cluster.Destroyed {
			diags.AddWarning(fmt.Sprintf("Member %q was not stopped", entry.Name), fmt.Sprintf(
				"Its host cannot be reached (%s). If that machine comes back, stop the member there. "+
					"Its data stays in %s.", status.Unreachable, entry.Host.DataDir))
		}
	}
}
