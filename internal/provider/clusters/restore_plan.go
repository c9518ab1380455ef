package clusters

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/clusters/blocks"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// restorePlan is what a plan found out about the restore block.
type restorePlan struct {
	// choice is zero unless the plan names a snapshot.
	choice ops.Choice
	// deferred means that the snapshot is chosen when Terraform plans again during the apply.
	deferred bool
}

// planRestore names the snapshot in last_restore, from where the apply takes it.
//
// Terraform plans again during the apply, without showing the provider its first answer, and stops if the two differ.
// That is what keeps a saved plan from restoring a snapshot that has arrived or changed since. The choice is not tied
// to the time of the last refresh instead, because a plan with -refresh=false would then pass over the newest backups.
func (r *clusterResource) planRestore(
	ctx context.Context, plan *clusterModel, state clusterModel, observed cluster.Observed, diags *diag.Diagnostics,
) restorePlan {
	if !plan.mayRestore(ctx, state, diags) {
		return restorePlan{}
	}
	plan.RestoreIDs, plan.LastRestore = types.ListUnknown(types.StringType), types.ObjectUnknown(lastRestoreTypes())
	request := plan.restoreRequest(ctx, state, diags)
	if request == nil || plan.Name.IsUnknown() {
		return restorePlan{deferred: true}
	}
	if !request.FromSnapshot() || ops.RestoreHasRun(request.ID, observed) {
		return restorePlan{}
	}
	if location, _ := snapshot.ParseLocation(request.From); location.IsS3() && r.provider.S3Unknown {
		return restorePlan{deferred: true}
	}
	target := ops.RestoreTarget{
		UID: handles.RefFrom(ctx, state.Ref, diags).ID.ValueString(), Name: plan.Name.ValueString(), Observed: observed,
	}
	target.Version, _ = cluster.ParseVersion(plan.Version.ValueString())
	if _, onHosts := cluster.HostBackupName(request.From); onHosts {
		var allKnown bool
		target.Hosts, allKnown = backupHosts(ctx, *plan, state, observed, diags)
		if !allKnown || r.provider.SSHUnknown {
			return restorePlan{deferred: true}
		}
	}
	choice, err := r.provider.Ops.ChooseSnapshot(ctx, *request, target)
	switch {
	case errors.Is(err, snapshot.ErrWrongKey) && r.provider.IdentitiesUnknown:
		return restorePlan{deferred: true}
	case err != nil:
		diags.AddAttributeError(path.Root("restore"), "Cannot restore "+plan.describe(), tfkit.Sentence(err))
		return restorePlan{}
	}
	plan.LastRestore = plannedRestore(request.ID, choice.Snapshot).object(ctx, diags)
	return restorePlan{choice: choice}
}

// backupHosts are those that may hold a cluster's backups. Hosts that an update adds are left out,
// because they may be unknown now and known during the apply, when the choice has to come out the same.
func backupHosts(
	ctx context.Context, plan, state clusterModel, observed cluster.Observed, diags *diag.Diagnostics,
) (candidates []cluster.Host, allKnown bool) {
	if state.Members.IsNull() {
		return ops.HostsOf(hosts.OfMembers(ctx, plan.Members, diags).Specs), tfkit.Known(ctx, plan.Members)
	}
	for _, status := range observed.Hosts {
		if !status.Gone {
			candidates = append(candidates, status.Host)
		}
	}
	if len(observed.Hosts) == 0 {
		candidates = ops.HostsOf(hosts.OfMembers(ctx, state.Members, diags).Specs)
	}
	return candidates, true
}

// planFirstRestore is planRestore for a Create, which may be resuming one that failed.
func (r *clusterResource) planFirstRestore(
	ctx context.Context, plan *clusterModel, members hosts.MemberHosts, diags *diag.Diagnostics,
) restorePlan {
	if plan.Restore.IsNull() {
		return restorePlan{}
	}
	candidates := slices.DeleteFunc(ops.HostsOf(members.Specs), func(h cluster.Host) bool {
		return h.ID == "" || h.Address == "" || r.provider.CannotLogInYet(h)
	})
	planned := r.planRestore(ctx, plan, clusterModel{},
		r.provider.Ops.UnfinishedCreate(ctx, plan.Name.ValueString(), candidates), diags)
	if planned.deferred || planned.choice.Description != "" {
		diags.AddAttributeWarning(path.Root("restore"), "The new "+plan.describe()+" starts from a snapshot",
			planned.describe(ctx, *plan, diags))
	}
	return planned
}

func (p restorePlan) describe(ctx context.Context, plan clusterModel, diags *diag.Diagnostics) string {
	if p.deferred {
		return "The snapshot cannot be named yet, " +
			"because the restore block or the provider's settings are not known until the apply. " +
			"The apply chooses it by the same rules, before it changes the cluster."
	}
	text := strings.TrimSpace("The snapshot is:\n\n  " + p.choice.Description + "\n\n" + p.choice.Caveat)
	typed := tfkit.ObjectAs[blocks.RestoreModel](ctx, plan.Restore, diags).From.ValueString()
	from, _ := snapshot.ParseLocation(typed)
	if from.String() != p.choice.Snapshot.URL && typed != p.choice.Snapshot.URL {
		text += "\n\nIf a newer one takes its place before the apply, " +
			"Terraform stops with \"inconsistent final plan\" and restores nothing."
		if p.choice.Snapshot.Log == "" { // a snapshot that is named is restored without its log
			text += " Naming it in from rules that out."
		}
	}
	return text
}

// warn says what an existing cluster is about to lose, or why it will lose nothing.
func (p restorePlan) warn(
	ctx context.Context, plan, state clusterModel, forecast bool, observed cluster.Observed, diags *diag.Diagnostics,
) {
	at, block := path.Root("restore"), tfkit.ObjectAs[blocks.RestoreModel](ctx, plan.Restore, diags)
	if diags.HasError() {
		return
	}
	installed := observed.InstalledRestore()
	if installed != nil {
		detail := "The data from " + installed.Seed.Source +
			" is installed already, and changing the restore block does not undo that."
		if installed.Safety.URL != "" {
			detail += " To go back, restore " + installed.Safety.String() + " under a new id."
		}
		diags.AddWarning("THIS APPLY FINISHES A RESTORE of "+plan.describe(), detail)
	}
	asksNothingNew := plan.Restore.IsNull() || plan.Restore.Equal(state.Restore)
	switch id := block.ID.ValueString(); {
	case asksNothingNew || installed != nil && installed.ID == id:
	case ops.RestoreHasRun(id, observed):
		diags.AddAttributeWarning(at, "Nothing will be restored in "+plan.describe(),
			fmt.Sprintf("The restore with id %s has been done. To restore again, give a new id.", block.ID))
	case block.Request().FromSnapshot():
		diags.AddAttributeWarning(at, "THIS APPLY REPLACES ALL DATA of "+plan.describe(), p.describe(ctx, plan, diags)+
			"\n\nEvery member is stopped, and the cluster starts again from it. "+
			"Every later write is lost to clients. "+
			"A cluster that serves is saved first, and last_restore.safety_snapshot then says where. "+
			"The members' data is set aside on their hosts.")
	case block.Request().From == cluster.FromHosts:
		diags.AddAttributeWarning(at, "THIS APPLY ACCEPTS THE DATA ON THE HOSTS of "+plan.describe(),
			"Data that was restored by hand, or that has gone back in time, becomes the cluster's own, "+
				"and the writes that it lacks are lost. "+
				"No member that runs on it is stopped, and the revision is not raised. "+
				"If there is no such data, this id is only used up.")
	case forecast && !block.Member.IsNull():
		diags.AddAttributeWarning(at,
			"THIS APPLY REBUILDS "+plan.describe()+" from the survivor "+block.Member.String(),
			"Every member is stopped, and the cluster starts again from that one. "+
				"Writes that it lacks are lost to clients. The others' data is set aside on their hosts.")
	case forecast || !observed.Roster.Exists():
		diags.AddAttributeWarning(at, "THIS APPLY REBUILDS "+plan.describe()+" from a survivor",
			"Every member is stopped, and the cluster starts again from the most advanced one. "+
				"Writes that only the lost members had are gone for good.")
	default:
		diags.AddAttributeWarning(at, "A rebuild should not be needed for "+plan.describe(),
			"The cluster has quorum, or gets it back when its stopped members start. "+
				"The apply rebuilds it from a survivor only if that fails; either way this id is then used up.")
	}
}

// warnOfLostSafetySnapshot speaks up when a later change of machines takes the way back from the last restore with it.
func warnOfLostSafetySnapshot(
	plan clusterModel, members hosts.MemberHosts, roster cluster.Roster, diags *diag.Diagnostics,
) {
	safety := roster.LastRestore.Safety
	if safety.Host == "" || plan.Members.IsUnknown() {
		return
	}
	leaves := func(e cluster.Entry) bool {
		holds := e.Owner == cluster.ClusterOwner && e.Host.Address == safety.Host &&
			strings.HasPrefix(safety.URL, e.Host.DataDir+"/")
		return holds && e.Host.Volume.CloudID == "" && !slices.Contains(ops.HostIDs(members.Specs), e.Host.ID)
	}
	if slices.ContainsFunc(roster.Entries, leaves) {
		diags.AddWarning("A safety snapshot leaves with its host in "+plan.describe(), fmt.Sprintf(
			"The way back from the restore %q is %s, and this plan takes that host out of the cluster. "+
				"If you may still need the file, copy it first.", roster.LastRestore.ID, safety))
	}
}
