package clusters

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/words"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
)

// warnOfLayout points out voters that buy less safety than they seem to.
func warnOfLayout(plan clusterModel, specs []cluster.MemberSpec, diags *diag.Diagnostics) {
	voters := len(specs)
	if voters > 0 && voters%2 == 0 {
		diags.AddAttributeWarning(path.Root("members"), "An even number of voters in "+plan.describe(), fmt.Sprintf(
			"%d voters tolerate no more failures than %d do, "+
				"and need one more of them for a quorum. Use an odd number.", voters, voters-1))
	}
	inZone := map[string]int{}
	for _, spec := range specs {
		inZone[spec.Host.Zone]++
	}
	for _, zone := range slices.Sorted(maps.Keys(inZone)) {
		if zone != "" && cluster.LosesQuorumWithout(voters, inZone[zone]) {
			diags.AddAttributeWarning(path.Root("members"),
				fmt.Sprintf("Losing one zone would lose quorum: %q in %s", zone, plan.describe()), fmt.Sprintf(
					"Zone %q holds %d of the %d voters of %s. Spread them over at least three zones.", zone, inZone[zone], voters, plan.describe()))
		}
	}
}

// warnOfRoll shows the steps that the attribute cannot, because it must stay unknown for as long as the version is.
func warnOfRoll(
	plan clusterModel, members hosts.MemberHosts, before []cluster.MemberSpec, preview ops.Preview,
	diags *diag.Diagnostics,
) {
	switch steps := strings.Join(words.Numbered(preview.Steps), "\n  "); {
	case steps == "":
	case members.MayRollGroups():
		diags.AddWarning("A new launch template version replaces the instances of "+plan.describe(),
			"The version is not known until the apply. If it is new, the steps are:\n  "+steps)
	case members.MayMoveWithinGroups(before):
		diags.AddWarning("Members of "+plan.describe()+" move to new hosts",
			"Some of the hosts' values are not known until the apply. If they are new, the steps are:\n  "+steps)
	}
}

// warnOfReplacement points out what new hosts mean for clients, and where they mean nothing.
func warnOfReplacement(
	plan clusterModel, members hosts.MemberHosts, before []cluster.MemberSpec, diags *diag.Diagnostics,
) {
	if members.Uncertain && !members.MayRollGroups() {
		return
	}
	for _, spec := range members.Located() {
		if _, same := ops.SameMachine(spec, before); same {
			diags.AddWarning(fmt.Sprintf("The host of %q is replaced, but not its machine", spec.Name),
				"steps lists what a new machine would take. "+
					"The apply will find the member where it is, and leave it a member.")
		}
	}
	kept := slices.ContainsFunc(members.Specs, func(spec cluster.MemberSpec) bool {
		return slices.ContainsFunc(before, func(old cluster.MemberSpec) bool {
			followsInstance := old.Host.InGroup() && !old.Host.Group.FixedAddress
			return old.Host.ClientURL() == spec.Host.ClientURL() &&
				(!followsInstance || old.Host.Group == spec.Host.Group)
		})
	})
	if !kept && plan.StableEndpoint.IsNull() {
		diags.AddWarning("Every endpoint of "+plan.describe()+" is replaced",
			"Whatever depends on endpoints changes only after the old members have left, "+
				"so a client that does not follow the member list is cut off until then. "+
				"Give clients a load balancer or DNS name, and set stable_endpoint to it.")
	}
}
