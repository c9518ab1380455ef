package provider

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

const scoutTimeout = 2 * time.Minute

// notePlannedCA lets the first plan reach a cluster with a CA that is not yet in state. Nil stands for one that is not known.
func (s *sightings) notePlannedCA(authority *pki.Authority) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plannedCAs = append(s.plannedCAs, authority)
}

// authoritiesFor gives what the cluster's pki may turn out to be, or nothing if that cannot be told.
func (d *providerData) authoritiesFor(authority authorityModel) []*pki.Authority {
	candidates := []*pki.Authority{d.openIfPossible(authority)}
	if authority.Material.IsUnknown() {
		d.sightings.mu.Lock()
		defer d.sightings.mu.Unlock()
		candidates = slices.Clone(d.sightings.plannedCAs)
		if id := authority.ID; !id.IsUnknown() {
			candidates = slices.DeleteFunc(candidates, func(a *pki.Authority) bool { return a != nil && a.Public().ID != id.ValueString() })
		}
	}
	if slices.Contains(candidates, nil) {
		return nil
	}
	return candidates
}

// scoutAdoption looks at the running cluster. It warns or refuses, and shapes no planned value.
func (r *clusterResource) scoutAdoption(ctx context.Context, plan clusterModel, wanted cluster.Wanted, diags *diag.Diagnostics) {
	if !plan.Restore.IsNull() {
		diags.AddAttributeError(path.Root("adopt"), "Both adopt and restore", "A new etcd_cluster either takes over a running cluster or starts from a snapshot. Remove one of the two blocks.")
		return
	}
	authorities := r.provider.authoritiesFor(authorityFromObject(ctx, plan.PKI, diags))
	if len(authorities) == 0 || r.provider.accessUnknown || plan.Members.IsUnknown() ||
		!known(ctx, plan.Name, plan.Adopt, plan.Version, plan.Flags, plan.ExtraSANs, plan.StableEndpoint, plan.ClientListeners, plan.MetricsListeners, plan.Backup, plan.Defragment) {
		diags.AddWarning("Cannot look at the cluster to adopt yet", "Some of the arguments are not known until the apply, which makes every check before it touches anything.")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, scoutTimeout)
	defer cancel()
	wanted.Settings.TargetGroups = nil
	preview := r.provider.app.ScoutAdoption(ctx, wanted, existingMachines(ctx, plan.Members), r.provider.sightings.hostsInState(), authorities)
	if addFindings(diags, preview.Warnings); preview.Refusal != nil {
		diags.AddError("Refusing to adopt "+plan.describe(), sentence(preview.Refusal))
	}
}

// existingMachines names the members whose machine is there already, and can be looked at without AWS.
func existingMachines(ctx context.Context, members types.Map) []string {
	var names []string
	for name, element := range members.Elements() {
		object, _ := element.(types.Object)
		h := objectAs[hostModel](ctx, object, &diag.Diagnostics{}) // seatingOf has reported any fault
		if !object.IsUnknown() && h.Group.IsNull() && h.Volume.IsNull() &&
			known(ctx, h.Address, h.MachineID, h.ClientPort, h.PeerPort, h.MetricsPort, h.DataDir, h.BinaryDir, h.SSH, h.Local) {
			names = append(names, name)
		}
	}
	return names
}

// warnOfIdleAdopt points out a block that is added to a cluster that has nothing to adopt.
func warnOfIdleAdopt(plan, state clusterModel, observed cluster.Observed, diags *diag.Diagnostics) {
	if !plan.Adopt.IsNull() && state.Adopt.IsNull() && observed.Roster.Exists() && observed.Roster.Adoption == nil {
		diags.AddAttributeWarning(path.Root("adopt"), "Nothing will be adopted by "+plan.describe(), "The block takes effect when an etcd_cluster is created, and "+plan.describe()+" exists already.")
	}
}
