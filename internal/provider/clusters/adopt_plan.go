package clusters

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

const adoptionPreviewTimeout = 2 * time.Minute

// previewAdoption looks at the running cluster. It warns or refuses, and shapes no planned value.
func (r *clusterResource) previewAdoption(
	ctx context.Context, plan clusterModel, wanted cluster.Wanted, diags *diag.Diagnostics,
) {
	if !plan.Restore.IsNull() {
		diags.AddAttributeError(path.Root("adopt"), "Both adopt and restore",
			"A new etcd_cluster either takes over a running cluster or starts from a snapshot. "+
				"Remove one of the two blocks.")
		return
	}
	authorities := r.provider.AuthoritiesFor(handles.AuthorityFrom(ctx, plan.PKI, diags))
	argumentsKnown := !plan.Members.IsUnknown() &&
		tfkit.Known(ctx, plan.settingValues(ctx, forAdoption, plan.Name, plan.Adopt)...)
	providerKnown := !r.provider.SSHUnknown && !r.provider.Endpoints.Unknown
	if len(authorities) == 0 || !providerKnown || !argumentsKnown {
		diags.AddWarning("Cannot look at the cluster to adopt yet",
			"Some of the arguments are not known until the apply, which makes every check before it touches anything.")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, adoptionPreviewTimeout)
	defer cancel()
	wanted.Settings.TargetGroups = nil
	preview := r.provider.Ops.PreviewAdoption(ctx, wanted, existingMachines(ctx, plan.Members),
		r.provider.Run.HostsInState(), authorities)
	if tfkit.AddFindings(diags, preview.Warnings); preview.Refusal != nil {
		diags.AddError("Refusing to adopt "+plan.describe(), tfkit.Sentence(preview.Refusal))
	}
}

// existingMachines names the members whose machine is there already, and can be looked at without AWS.
func existingMachines(ctx context.Context, members types.Map) []string {
	var names []string
	for name, element := range members.Elements() {
		object, _ := element.(types.Object)
		h := tfkit.ObjectAs[hosts.Model](ctx, object, &diag.Diagnostics{}) // hosts.OfMembers has reported any fault
		plainMachine := !object.IsUnknown() && h.Group.IsNull() && h.Volume.IsNull()
		if plainMachine &&
			tfkit.Known(ctx, h.Address, h.MachineID, h.ClientPort, h.PeerPort, h.MetricsPort, h.DataDir, h.BinaryDir,
				h.ClientAddress, h.ListenAddress, h.SSH, h.Local) {
			names = append(names, name)
		}
	}
	return names
}

// warnOfIdleAdopt points out a block that is added to a cluster that has nothing to adopt.
func warnOfIdleAdopt(plan, state clusterModel, observed cluster.Observed, diags *diag.Diagnostics) {
	foundedHere := observed.Roster.Exists() && observed.Roster.Adoption == nil
	if !plan.Adopt.IsNull() && state.Adopt.IsNull() && foundedHere {
		diags.AddAttributeWarning(path.Root("adopt"), "Nothing will be adopted by "+plan.describe(),
			"The block takes effect when an etcd_cluster is created, and "+plan.describe()+" exists already.")
	}
}
