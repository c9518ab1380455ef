package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

const neverReplaced = "A replacement would be an empty cluster. Every change is made in place, so none needs one. " +
	"Run again without -replace or replace_triggered_by; if the cluster is tainted, run terraform untaint."

// identities are what an object shares with one that would replace it: its name and PKI, or any of its hosts.
func (m clusterModel) identities(ctx context.Context, diags *diag.Diagnostics) []string {
	ids := slices.DeleteFunc(hostIDs(seatingOf(ctx, m.Members, diags).seats), func(id string) bool { return id == "" })
	return append(ids, m.Name.ValueString()+" "+authorityFromObject(ctx, m.PKI, diags).ID.ValueString())
}

func refuseSecondObject(diags *diag.Diagnostics) {
	diags.AddError("An etcd_cluster cannot be replaced", "The state already holds a cluster on these hosts, or with this name and pki. "+neverReplaced+
		" If the resource was renamed, add a moved block. A second cluster needs its own name and its own etcd_hosts.")
}

// refuseSecondCluster asks the hosts that this plan replaces. Only they know of a cluster that the state has lost,
// or that is tainted and was not refreshed.
func (r *clusterResource) refuseSecondCluster(ctx context.Context, name, pkiID string, members seating, diags *diag.Diagnostics) {
	reachable := slices.DeleteFunc(r.provider.sightings.hostsInState(), r.provider.cannotLogInYet)
	holders := r.provider.app.Holders(ctx, name, pkiID, reachable)
	kept := func(h cluster.Host) bool { return slices.Contains(hostIDs(members.seats), h.ID) }
	if len(holders) > 0 && !slices.ContainsFunc(holders, kept) {
		diags.AddError(fmt.Sprintf("Refusing to create a second cluster %q", name), fmt.Sprintf(
			"A cluster with this name and pki already runs on %s, and this plan would found an empty one on other hosts. "+
				"If the etcd_cluster is tainted, run terraform untaint. If the state has lost it, import it, or first apply with its hosts as they were, which records it again.", holders[0].Address))
	}
}

func (r *clusterResource) PlanDestroy(ctx context.Context, state clusterModel, call *resourceCall[clusterModel], diags *diag.Diagnostics) {
	seen, identities := &r.provider.sightings, state.identities(ctx, diags)
	seen.note(clusterPlanned, state.Name.ValueString())
	if seen.saw(created, refFromObject(ctx, state.Ref, diags).ID.ValueString()) {
		return // during the apply in which its replacement took the cluster over
	}
	if seen.note(inState, identities...); seen.saw(toBeCreated, identities...) {
		refuseSecondObject(diags)
		return
	}
	checkProtection(ctx, state, call.Private, diags)
}

func checkProtection(ctx context.Context, state clusterModel, private privateData, diags *diag.Diagnostics) {
	observed := lastObserved(ctx, private)
	superseded := observed.Roster.Exists() && observed.Roster.Token != state.ID.ValueString()
	if state.DeletionProtection.ValueBool() && !superseded {
		diags.AddError("Refusing to destroy "+state.describe(), "It has deletion_protection. To destroy it, apply deletion_protection = false first. "+
			"To rename the resource, use a moved block; to stop managing the cluster, a removed block with destroy = false.")
	}
}

// stateTrust is what the state says was last applied. An imported cluster has no word of its own, and takes its etcd_pki's.
func stateTrust(state, planned certs.Trust) certs.Trust {
	if state.Revision == unknownRevision {
		return planned
	}
	return state
}

// refuseOldState fails the plan even if the configuration has not changed, since the plan would also hand out certificates of the old CA.
// The forecast cannot do this, because it has only a placeholder for a CA that is not yet known.
func (r *clusterResource) refuseOldState(ctx context.Context, plan, state clusterModel, observed cluster.Observed, diags *diag.Diagnostics) {
	wanted := state.wanted(ctx, diags)
	planned, foreseen := r.foreseeTrust(authorityFromObject(ctx, plan.PKI, diags), wanted.Trust, diags)
	if !foreseen || plan.AllowPKIChange.IsUnknown() {
		return // the apply checks before its first step
	}
	wanted.Trust, wanted.StateTrust, wanted.MayChangePKI = planned, stateTrust(wanted.Trust, planned), plan.AllowPKIChange.ValueBool()
	if refusal := ops.CheckState(wanted, observed); refusal != nil {
		diags.AddError("Refusing to apply an old state to "+plan.describe(), sentence(refusal))
	}
}

// foreseeTrust gives the CAs that the apply will have. One that is yet to be generated has a stand-in, which no member trusts either.
func (r *clusterResource) foreseeTrust(after authorityModel, before certs.Trust, diags *diag.Diagnostics) (planned certs.Trust, foreseen bool) {
	switch {
	case !after.Material.IsUnknown():
		return after.trust(diags), true
	case after.ID.ValueString() != before.PKI || after.Revision.IsUnknown():
		return planned, false
	case after.Revision.ValueInt64() == before.Revision:
		return before, true
	}
	rehearsed := r.provider.authoritiesFor(after)
	if len(rehearsed) == 0 {
		return planned, false
	}
	planned = ops.TrustOf(rehearsed[0].Public())
	planned.Revision = after.Revision.ValueInt64()
	return planned, true
}
