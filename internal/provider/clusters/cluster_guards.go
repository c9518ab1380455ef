package clusters

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

const neverReplaced = "A replacement would be an empty cluster. Every change is made in place, so none needs one. " +
	"Run again without -replace or replace_triggered_by; if the cluster is tainted, run terraform untaint."

// identities are what an object shares with one that would replace it: its name and PKI, or any of its hosts.
func (m clusterModel) identities(ctx context.Context, diags *diag.Diagnostics) []string {
	ids := slices.DeleteFunc(ops.HostIDs(hosts.OfMembers(ctx, m.Members, diags).Specs),
		func(id string) bool { return id == "" })
	return append(ids, m.Name.ValueString()+" "+handles.AuthorityFrom(ctx, m.PKI, diags).ID.ValueString())
}

func refuseSecondObject(diags *diag.Diagnostics) {
	diags.AddError("An etcd_cluster cannot be replaced",
		"The state already holds a cluster on these hosts, or with this name and pki. "+neverReplaced+
			" If the resource was renamed, add a moved block. "+
			"A second cluster needs its own name and its own etcd_hosts.")
}

// refuseSecondCluster asks the hosts that this plan replaces. Only they know of a cluster that the state has lost,
// or that is tainted and was not refreshed.
func (r *clusterResource) refuseSecondCluster(
	ctx context.Context, name, pkiID string, members hosts.MemberHosts, diags *diag.Diagnostics,
) {
	reachable := slices.DeleteFunc(r.provider.Run.HostsInState(), r.provider.CannotLogInYet)
	holders := r.provider.Ops.Holders(ctx, name, pkiID, reachable)
	kept := func(h cluster.Host) bool { return slices.Contains(ops.HostIDs(members.Specs), h.ID) }
	if len(holders) > 0 && !slices.ContainsFunc(holders, kept) {
		diags.AddError(fmt.Sprintf("Refusing to create a second cluster %q", name), fmt.Sprintf(
			"A cluster with this name and pki already runs on %s, "+
				"and this plan would found an empty one on other hosts. "+
				"If the etcd_cluster is tainted, run terraform untaint. "+
				"If the state has lost it, import it, or first apply with its hosts as they were, "+
				"which records it again.", holders[0].Address))
	}
}

func (r *clusterResource) PlanDestroy(
	ctx context.Context, state clusterModel, call *tfkit.Call[clusterModel], diags *diag.Diagnostics,
) {
	seen, identities := &r.provider.Run, state.identities(ctx, diags)
	seen.Note(configured.ClusterPlanned, state.Name.ValueString())
	if seen.Saw(configured.Created, handles.RefFrom(ctx, state.Ref, diags).ID.ValueString()) {
		return // during the apply in which its replacement took the cluster over
	}
	if seen.Note(configured.InState, identities...); seen.Saw(configured.ToBeCreated, identities...) {
		refuseSecondObject(diags)
		return
	}
	checkProtection(ctx, state, call.Private, diags)
}

func checkProtection(ctx context.Context, state clusterModel, private tfkit.PrivateData, diags *diag.Diagnostics) {
	observed := configured.LastObserved(ctx, private)
	superseded := observed.Roster.Exists() && observed.Roster.Token != state.ID.ValueString()
	if state.DeletionProtection.ValueBool() && !superseded {
		diags.AddError("Refusing to destroy "+state.describe(),
			"It has deletion_protection. To destroy it, apply deletion_protection = false first. "+
				"To rename the resource, use a moved block; to stop managing the cluster, "+
				"a removed block with destroy = false.")
	}
}

// stateTrust is what the state says was last applied.
// An imported cluster has no word of its own, and takes its etcd_pki's.
func stateTrust(state, planned certs.Trust) certs.Trust {
	if state.Revision == unknownRevision {
		return planned
	}
	return state
}

// refuseOldState fails the plan even if the configuration has not changed,
// since the plan would also hand out certificates of the old CA.
// The forecast cannot do this, because it has only a placeholder for a CA that is not yet known.
func (r *clusterResource) refuseOldState(
	ctx context.Context, plan, state clusterModel, observed cluster.Observed, diags *diag.Diagnostics,
) {
	wanted := state.wanted(ctx, diags)
	planned, foreseen := r.foreseeTrust(handles.AuthorityFrom(ctx, plan.PKI, diags), wanted.Trust, diags)
	if !foreseen || plan.AllowPKIChange.IsUnknown() {
		return // the apply checks before its first step
	}
	wanted.Trust, wanted.StateTrust, wanted.MayChangePKI = planned, stateTrust(wanted.Trust, planned),
		plan.AllowPKIChange.ValueBool()
	if refusal := ops.CheckState(wanted, observed); refusal != nil {
		diags.AddError("Refusing to apply an old state to "+plan.describe(), tfkit.Sentence(refusal))
	}
}

// foreseeTrust gives the CAs that the apply will have.
// One that is yet to be generated has a stand-in, which no member trusts either.
func (r *clusterResource) foreseeTrust(
	after handles.Authority, before certs.Trust, diags *diag.Diagnostics,
) (planned certs.Trust, foreseen bool) {
	switch {
	case !after.Material.IsUnknown():
		return after.Trust(diags), true
	case after.ID.ValueString() != before.PKI || after.Revision.IsUnknown():
		return planned, false
	case after.Revision.ValueInt64() == before.Revision:
		return before, true
	}
	rehearsed := r.provider.AuthoritiesFor(after)
	if len(rehearsed) == 0 {
		return planned, false
	}
	planned = ops.TrustOf(rehearsed[0].Public())
	planned.Revision = after.Revision.ValueInt64()
	return planned, true
}
