package clusters

import (
	"context"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/clusters/blocks"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type clusterModel struct {
	settingsModel
	Name               types.String   `tfsdk:"name"`
	PKI                types.Object   `tfsdk:"pki"`
	Members            types.Map      `tfsdk:"members"`
	DeletionProtection types.Bool     `tfsdk:"deletion_protection"`
	AllowPKIChange     types.Bool     `tfsdk:"allow_pki_change"`
	Restore            types.Object   `tfsdk:"restore"`
	Adopt              types.Object   `tfsdk:"adopt"`
	Timeouts           timeouts.Value `tfsdk:"timeouts"`

	ID            types.String `tfsdk:"id"`
	ClusterID     types.String `tfsdk:"cluster_id"`
	Endpoints     types.List   `tfsdk:"endpoints"`
	ScrapeTargets types.Object `tfsdk:"scrape_targets"`
	Healthy       types.Bool   `tfsdk:"healthy"`
	Problems      types.List   `tfsdk:"problems"`
	Steps         types.List   `tfsdk:"steps"`
	Ref           types.Object `tfsdk:"ref"`
	MemberStatus  types.Map    `tfsdk:"member_status"`
	LastRestore   types.Object `tfsdk:"last_restore"`
	RestoreIDs    types.List   `tfsdk:"restore_ids"`
}

// wanted converts a model whose arguments are all known.
func (m clusterModel) wanted(ctx context.Context, diags *diag.Diagnostics) cluster.Wanted {
	trust := handles.AuthorityFrom(ctx, m.PKI, diags).Trust(diags)
	members := hosts.OfMembers(ctx, m.Members, diags)
	specs := members.Specs
	return cluster.Wanted{
		InstallsAgent: members.CanRunAgents(),
		UID:           handles.RefFrom(ctx, m.Ref, diags).ID.ValueString(), Name: m.Name.ValueString(), Token: m.ID.ValueString(),
		Members: specs, Applied: ops.HostIDs(specs), Settings: m.settings(ctx, cluster.Settings{}, diags),
		Trust:        trust,
		StateTrust:   trust,
		MayChangePKI: m.AllowPKIChange.ValueBool(),
		Adopt:        blocks.AdoptRequest(ctx, m.Adopt, diags),
	}
}

// changesCluster reports whether the arguments ask anything new of the cluster itself.
func (m clusterModel) changesCluster(ctx context.Context, state clusterModel, diags *diag.Diagnostics) bool {
	after, before := handles.AuthorityFrom(ctx, m.PKI, diags), handles.AuthorityFrom(ctx, state.PKI, diags)
	sameCAs := after.ID.Equal(before.ID) && after.Revision.Equal(before.Revision)
	sameArguments := slices.EqualFunc(
		m.settingValues(ctx, forUpdate, m.Members, m.Restore),
		state.settingValues(ctx, forUpdate, state.Members, state.Restore),
		attr.Value.Equal,
	)
	return !sameCAs || !sameArguments || blocks.BeginsRetirement(ctx, m.Adopt, state.Adopt, diags)
}

func (m clusterModel) describe() string { return "cluster " + m.Name.String() }

// setAddresses fills in what follows from the arguments alone.
func (m *clusterModel) setAddresses(
	ctx context.Context, uid string, specs []cluster.MemberSpec, diags *diag.Diagnostics,
) {
	if !tfkit.Known(ctx, m.Endpoints, m.ScrapeTargets) {
		m.setEndpoints(specs)
	}
	m.Ref = handles.NewRef(uid, handles.Access{
		Name:      m.Name.ValueString(),
		Hosts:     ops.HostsOf(specs),
		Authority: handles.AuthorityFrom(ctx, m.PKI, diags).Material.ValueString(),
	}).Object()
}

func endpointsOf(specs []cluster.MemberSpec) types.List {
	urls := make([]attr.Value, len(specs))
	for i, spec := range specs {
		urls[i] = types.StringValue(spec.Host.ClientURL())
		if spec.Host.Address == "" || spec.Host.ClientPort == 0 {
			urls[i] = types.StringUnknown()
		}
	}
	return types.ListValueMust(types.StringType, urls)
}

func (m *clusterModel) setStatus(report cluster.Report) {
	specs := lists.Map(report.Members, func(status cluster.MemberReport) cluster.MemberSpec { return status.Spec })
	// Only an observation tells where a group's instance is.
	if !slices.ContainsFunc(specs, func(spec cluster.MemberSpec) bool {
		return spec.Host.InGroup() && spec.Host.MachineID == ""
	}) {
		m.setEndpoints(specs)
	}
	if m.Problems.IsUnknown() {
		m.Problems = tfkit.StringList(lists.Map(report.NeedingAttention(), func(f cluster.Finding) string {
			return f.Summary
		}))
	}
	m.Healthy, m.MemberStatus = types.BoolValue(report.Healthy), memberStatusAfter(m.MemberStatus, report)
}
