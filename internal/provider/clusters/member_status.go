package clusters

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

var memberStatusType = types.ObjectType{AttrTypes: map[string]attr.Type{
	"id":         types.StringType,
	"condition":  types.StringType,
	"version":    types.StringType,
	"client_url": types.StringType,
	"peer_url":   types.StringType,
}}

func memberStatusOf(status cluster.MemberReport) map[string]attr.Value {
	return map[string]attr.Value{
		"id":         tfkit.IDValue(status.MemberID),
		"condition":  types.StringValue(string(status.Condition)),
		"version":    tfkit.VersionValue(status.Version),
		"client_url": types.StringValue(status.Spec.Host.ClientURL()),
		"peer_url":   types.StringValue(status.Spec.Host.PeerURL()),
	}
}

// plannedMemberStatus shows in a plan only what the apply changes. Terraform would print an unknown map as every line
// of the old one going to null. undisturbed says that the members which keep their hosts also keep their IDs.
func plannedMemberStatus(plan, state clusterModel, specs []cluster.MemberSpec, undisturbed bool) types.Map {
	if plan.Members.IsUnknown() {
		return types.MapUnknown(memberStatusType)
	}
	version, err := cluster.ParseVersion(plan.Version.ValueString())
	statuses := map[string]attr.Value{}
	for _, spec := range specs {
		fields := map[string]attr.Value{}
		for field := range memberStatusType.AttrTypes {
			fields[field] = types.StringUnknown()
		}
		before, hasStatus := state.MemberStatus.Elements()[spec.Name].(types.Object)
		keepsHost := plan.Members.Elements()[spec.Name].Equal(state.Members.Elements()[spec.Name])
		// A group's instance can be replaced with no change to its host.
		if undisturbed && hasStatus && keepsHost && !spec.Host.InGroup() && err == nil {
			fields = before.Attributes()
			fields["version"] = tfkit.VersionValue(version)
		}
		statuses[spec.Name] = types.ObjectValueMust(memberStatusType.AttrTypes, fields)
	}
	return types.MapValueMust(memberStatusType, statuses)
}

// memberStatusAfter fills in what the plan left unknown. Terraform forbids an apply to change a planned value,
// so a member that failed during the apply shows in healthy and in a warning, and here from the next refresh on.
func memberStatusAfter(planned types.Map, report cluster.Report) types.Map {
	statuses := map[string]attr.Value{}
	for _, status := range report.Members {
		fields := memberStatusOf(status)
		promised, _ := planned.Elements()[status.Spec.Name].(types.Object)
		for field, value := range promised.Attributes() {
			if !value.IsUnknown() {
				fields[field] = value
			}
		}
		statuses[status.Spec.Name] = types.ObjectValueMust(memberStatusType.AttrTypes, fields)
	}
	return types.MapValueMust(memberStatusType, statuses)
}
