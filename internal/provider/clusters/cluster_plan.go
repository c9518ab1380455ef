package clusters

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/clusters/blocks"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// Plan decides from state, configuration and the snapshots that a restore names,
// because Terraform calls it again during the apply and demands the same answer.
func (r *clusterResource) Plan(
	ctx context.Context, plan *clusterModel, state clusterModel, call *tfkit.Call[clusterModel],
	diags *diag.Diagnostics,
) {
	r.provider.Run.Note(configured.ClusterPlanned, plan.Name.ValueString())
	members := hosts.OfMembers(ctx, plan.Members, diags)
	tfkit.AddInvalid(diags, path.Root("members"), cluster.CheckMembers(members.Located()))
	r.checkCertificateNames(ctx, *plan, state, call.Creating, diags)
	r.checkSharedGroups(ctx, *plan, members, diags)
	if diags.HasError() {
		return
	}
	if call.Creating {
		r.planCreate(ctx, plan, members, call.Private, diags)
	} else {
		tfkit.Store(ctx, call.Private, tfkit.PlannedKey, true, diags)
		r.planUpdate(ctx, plan, state, members, call.Private, diags)
	}
	if !plan.Backup.Equal(state.Backup) || !plan.Members.Equal(state.Members) {
		blocks.CheckBackup(ctx, plan.Backup, members, diags)
	}
	if !plan.Defragment.Equal(state.Defragment) || !plan.Members.Equal(state.Members) {
		blocks.CheckDefragment(ctx, plan.Defragment, members, diags)
	}
	if !plan.Reboots.Equal(state.Reboots) || !plan.Members.Equal(state.Members) {
		blocks.CheckReboots(ctx, plan.Reboots, members, diags)
		blocks.CheckAgentMetricsPort(plan.AgentMetricsPort, members, diags)
	}
	blocks.CheckHostUpdate(ctx, plan.HostUpdate, state.HostUpdate, members, diags)
	if !plan.Members.Equal(state.Members) {
		warnOfLayout(*plan, members.Specs, diags)
	}
	checkSafeToRun(*plan, state, diags)
	if !plan.Version.Equal(state.Version) && !diags.HasError() {
		r.checkRelease(ctx, *plan, members, diags)
	}
}

func (r *clusterResource) planCreate(
	ctx context.Context, plan *clusterModel, members hosts.MemberHosts, private tfkit.PrivateData,
	diags *diag.Diagnostics,
) {
	authority := handles.AuthorityFrom(ctx, plan.PKI, diags)
	if _, replacing := tfkit.Load[bool](ctx, private, tfkit.PlannedKey); replacing {
		diags.AddError("An etcd_cluster cannot be replaced", neverReplaced)
		return
	}
	// A tainted cluster is refreshed, and then planned as if it were new.
	identities := plan.identities(ctx, diags)
	r.provider.Run.Note(configured.ToBeCreated, identities...)
	if r.provider.Run.Saw(configured.InState, identities...) {
		refuseSecondObject(diags)
		return
	}
	r.refuseSecondCluster(ctx, plan.Name.ValueString(), authority.ID.ValueString(), members, diags)
	plan.needToCreate(ctx, diags).check(ctx, r.provider, plan.describe(), diags)
	if diags.HasError() {
		return
	}
	wanted := cluster.Wanted{
		UID:      "new",
		Name:     plan.Name.ValueString(),
		Members:  members.Specs,
		Settings: plan.settings(ctx, cluster.Settings{}, diags),
		Trust:    ops.WithNewCA(certs.Trust{}),

		InstallsAgent: members.CanRunAgents(),
	}
	var preview ops.Preview
	restore := r.planFirstRestore(ctx, plan, members, diags)
	wanted.Restore = plan.restoreRequest(ctx, clusterModel{}, diags)
	if wanted.Adopt = blocks.AdoptRequest(ctx, plan.Adopt, diags); wanted.Adopt != nil {
		r.previewAdoption(ctx, *plan, wanted, diags)
	}
	argumentsKnown := !plan.TargetGroupARNs.IsUnknown() &&
		tfkit.Known(ctx, plan.settingValues(ctx, forCreation, plan.Restore, plan.Adopt)...)
	uncertain := members.Uncertain || restore.deferred || !argumentsKnown
	if !uncertain {
		preview = ops.PreviewCreate(wanted)
	}
	plan.Steps = plannedSteps(types.ListNull(types.StringType), preview, uncertain, plan.describe(), diags)
	plan.Problems = noProblems
	plan.Ref = handles.Ref{ID: types.StringUnknown(), Access: types.StringUnknown()}.Object()
	plan.planEndpoints(members)
}

func (r *clusterResource) planUpdate(
	ctx context.Context, plan *clusterModel, state clusterModel, members hosts.MemberHosts, private tfkit.PrivateData,
	diags *diag.Diagnostics,
) {
	checkIdentity(ctx, *plan, state, diags)
	r.refuseRestoreOnImport(ctx, *plan, state, private, diags)
	before := state.wanted(ctx, diags)
	if diags.HasError() {
		return
	}
	observed := configured.LastObserved(ctx, private)
	observed.LastSeen = state.lastSeen(ctx, private, diags)
	plan.RestoreIDs, plan.LastRestore = state.RestoreIDs, state.LastRestore
	restore := r.planRestore(ctx, plan, state, observed, diags)
	if diags.HasError() {
		return
	}
	preview, uncertain := r.previewUpdate(ctx, *plan, state, private, diags)
	plan.needToUpdate(ctx, state, preview, diags).check(ctx, r.provider, plan.describe(), diags)
	plan.ID, plan.ClusterID, plan.Endpoints, plan.Ref = state.ID, state.ClusterID, state.Endpoints, state.Ref
	plan.ScrapeTargets = state.ScrapeTargets
	plan.Steps = plannedSteps(state.Steps, preview, uncertain || restore.deferred, plan.describe(), diags)
	if plan.mayRestore(ctx, state, diags) {
		plan.ClusterID = types.StringUnknown()
	} else if preview.Work && observed.Roster.Restoring != nil {
		plan.ClusterID, plan.RestoreIDs, plan.LastRestore = types.StringUnknown(), types.ListUnknown(types.StringType),
			types.ObjectUnknown(lastRestoreTypes())
	}
	restore.warn(ctx, *plan, state, preview.Restores, observed, diags)
	warnOfLostSafetySnapshot(*plan, members, observed.Roster, diags)
	r.refuseOldState(ctx, *plan, state, observed, diags)
	warnOfIdleAdopt(*plan, state, observed, diags)
	plan.Healthy, plan.MemberStatus, plan.Problems = state.Healthy, state.MemberStatus, state.Problems
	if preview.Work && !state.Healthy.ValueBool() {
		r.provider.Run.Note(configured.RepairPlanned, before.UID)
	}
	if preview.Work || plan.changesCluster(ctx, state, diags) {
		undisturbed := state.Healthy.ValueBool() && !plan.Steps.IsUnknown() && !plan.ClusterID.IsUnknown()
		plan.Healthy, plan.Problems = types.BoolUnknown(), noProblems
		if len(state.Problems.Elements()) > 0 {
			plan.Problems = types.ListUnknown(types.StringType)
		}
		plan.MemberStatus = plannedMemberStatus(*plan, state, members.Specs, undisturbed)
	}
	if !plan.Members.Equal(state.Members) || !plan.PKI.Equal(state.PKI) {
		plan.Ref = handles.Ref{ID: types.StringValue(before.UID), Access: types.StringUnknown()}.Object()
		r.provider.Run.StayingHosts.Store(before.UID, members.Settled)
	}
	if plan.Members.IsUnknown() || plan.Healthy.IsUnknown() {
		plan.planEndpoints(members)
	}
	warnOfRoll(*plan, members, before.Members, preview, diags)
	warnOfReplacement(*plan, members, before.Members, diags)
}

func checkIdentity(ctx context.Context, plan, state clusterModel, diags *diag.Diagnostics) {
	if !plan.Name.IsUnknown() && !plan.Name.Equal(state.Name) {
		diags.AddAttributeError(path.Root("name"), "A cluster's name cannot be changed",
			fmt.Sprintf("Its hosts and its backups know it as %s. Put that name back. "+
				"For a cluster of another name, declare a new etcd_cluster on its own hosts.", state.Name))
	}
	sameCA := handles.AuthorityFrom(ctx, plan.PKI, diags).ID.Equal(handles.AuthorityFrom(ctx, state.PKI, diags).ID)
	changeForbidden := !plan.AllowPKIChange.ValueBool() && !plan.AllowPKIChange.IsUnknown()
	if !sameCA && !plan.PKI.IsUnknown() && changeForbidden {
		diags.AddAttributeError(path.Root("pki"), "Refusing to move "+plan.describe()+" to an unrelated CA",
			"pki is no longer the etcd_pki that the cluster was made with, "+
				"and the move would lock out every client of the old one. "+
				"If the etcd_pki is tainted, run terraform untaint; if the state has lost it and you have its key, "+
				"import it. To rotate the CA, raise its generation. To move all the same, set allow_pki_change = true.")
	}
}

// previewUpdate forecasts with earlier values in the place of unknown ones.
// If there were any, it is uncertain: its refusals count, but not its steps.
func (r *clusterResource) previewUpdate(
	ctx context.Context, plan, state clusterModel, private tfkit.PrivateData, diags *diag.Diagnostics,
) (preview ops.Preview, uncertain bool) {
	before := state.wanted(ctx, diags)
	wanted, members := before, hosts.OfMembers(ctx, plan.Members, diags)
	if !plan.Members.IsUnknown() &&
		!slices.ContainsFunc(slices.Collect(maps.Values(plan.Members.Elements())), attr.Value.IsUnknown) {
		wanted.Members = members.OrAsBefore(before.Members)
	}
	// checkIdentity and refuseOldState see to that
	wanted.Settings, wanted.MayChangePKI = plan.settings(ctx, before.Settings, diags), true
	wanted.Restore = plan.restoreRequest(ctx, state, diags)
	wanted.Adopt = blocks.AdoptRequest(ctx, plan.Adopt, diags)
	var trustUnknown bool
	wanted.Trust, trustUnknown = r.plannedTrust(handles.AuthorityFrom(ctx, plan.PKI, diags),
		handles.AuthorityFrom(ctx, state.PKI, diags), before.Trust, diags)

	assumed := ops.Assume(before)
	observed, refreshed := tfkit.Load[cluster.Observed](ctx, private, tfkit.ObservedKey)
	if !refreshed {
		observed = assumed
	}
	preview = ops.PreviewUpdate(wanted, plan.changesCluster(ctx, state, diags), observed, assumed)
	argumentsKnown := tfkit.Known(ctx, plan.settingValues(ctx, forUpdate, plan.Restore, plan.Adopt)...)
	return preview, members.HidesSteps(before.Members) || trustUnknown || !argumentsKnown
}

func (r *clusterResource) plannedTrust(
	after, before handles.Authority, trust certs.Trust, diags *diag.Diagnostics,
) (planned certs.Trust, unknown bool) {
	switch sameID := after.ID.Equal(before.ID); {
	case sameID && after.Revision.Equal(before.Revision):
		return trust, false
	case sameID && len(trust.CAs) == 1 && after.Revision.ValueInt64() == before.Revision.ValueInt64()+1:
		return ops.WithNewCA(trust), false // with no earlier CA to go back to or retire, it is a rotation
	}
	public, known := r.provider.ForeseenPublic(after, diags)
	if !known {
		return trust, true
	}
	return ops.TrustOf(public), false
}

func (r *clusterResource) checkRelease(
	ctx context.Context, plan clusterModel, members hosts.MemberHosts, diags *diag.Diagnostics,
) {
	version, err := cluster.ParseVersion(plan.Version.ValueString())
	downloads := slices.ContainsFunc(members.Specs,
		func(spec cluster.MemberSpec) bool { return spec.Host.BinaryDir == "" })
	inputsKnown := !members.Uncertain && !r.provider.MirrorUnknown
	if err == nil && downloads && inputsKnown {
		tfkit.AddInvalid(diags, path.Root("version"), r.provider.Ops.CheckVersion(ctx, version))
	}
}

// checkSafeToRun only warns of a release that a cluster runs already, so that it can still be repaired or destroyed.
func checkSafeToRun(plan, state clusterModel, diags *diag.Diagnostics) {
	version, err := cluster.ParseVersion(plan.Version.ValueString())
	if err != nil {
		return // it is unknown, or has been reported
	}
	beginsRestore := !plan.Restore.IsNull() && !plan.Restore.Equal(state.Restore)
	switch err := version.CheckSafeToRun(); {
	case err == nil:
	case plan.Version.Equal(state.Version) && !beginsRestore:
		diags.AddAttributeWarning(path.Root("version"), "An unsafe etcd release in "+plan.describe(), tfkit.Sentence(err))
	default:
		tfkit.AddInvalid(diags, path.Root("version"), err)
	}
}
