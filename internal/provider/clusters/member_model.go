package clusters

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type memberModel struct {
	Cluster  types.Object   `tfsdk:"cluster"`
	Name     types.String   `tfsdk:"name"`
	Host     types.Object   `tfsdk:"host"`
	Learner  types.Bool     `tfsdk:"learner"`
	Timeouts timeouts.Value `tfsdk:"timeouts"`

	ID       types.String `tfsdk:"id"`
	MemberID types.String `tfsdk:"member_id"`
	Endpoint types.String `tfsdk:"endpoint"`
	Healthy  types.Bool   `tfsdk:"healthy"`
	Steps    types.List   `tfsdk:"steps"`
}

func (*memberResource) Schema(ctx context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Adds one member to a cluster that is declared elsewhere. The member is a voter, or a " +
			"learner that is never promoted. This resource decides only whether the member exists, and on which " +
			"host. The member's version, flags and certificates follow the `etcd_cluster`.\n\n" +
			"The resource is never replaced. Give it its own `lifecycle { create_before_destroy = true }`, because " +
			"the cluster's does not cover this member's machine. The provider configuration needs the cluster's " +
			"`state_key`, and SSH access to a majority of the cluster's hosts.",
		Attributes: map[string]schema.Attribute{
			"cluster": handles.RefInputAttribute(),
			"name": schema.StringAttribute{
				Required: true, Validators: tfkit.CheckedBy(cluster.CheckName),
				MarkdownDescription: "The member's name. It must be unique in the cluster.",
			},
			"host": schema.SingleNestedAttribute{
				Required: true, Attributes: hosts.InputAttributes(),
				MarkdownDescription: "Where the member runs. Pass a whole `etcd_host`. Giving another host moves the " +
					"member there.",
			},
			"learner": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(false),
				MarkdownDescription: "Keeps the member a learner, which has a copy of the data but no vote. Defaults " +
					"to `false`. etcd cannot demote a voter, so a voter that you make a learner leaves the cluster " +
					"and joins again. etcd 3.5 allows only one learner, and every new member joins as a learner. On " +
					"3.5, this member therefore keeps any other from joining.",
			},

			"id":        tfkit.ComputedString("The name under which the cluster's hosts record this resource."),
			"member_id": tfkit.ComputedString("etcd's member ID, in hexadecimal."),
			"endpoint":  tfkit.ComputedString("The member's client URL."),
			"healthy":   tfkit.ComputedBool("Whether the member served, and its host answered, at the last refresh."),
			"steps": schema.ListAttribute{
				Computed: true, ElementType: types.StringType, MarkdownDescription: stepsDescription,
			},
		},
		Blocks: map[string]schema.Block{"timeouts": changeTimeouts(ctx)},
	}
}

func (m memberModel) describe() string { return "member " + m.Name.String() }

func (m memberModel) memberHosts(ctx context.Context, diags *diag.Diagnostics) hosts.MemberHosts {
	s := hosts.MemberHosts{Uncertain: !tfkit.Known(ctx, m.Name, m.Learner)}
	s.Add(ctx, m.Name.ValueString(), m.Host, path.Root("host"), diags)
	for i := range s.Specs {
		s.Specs[i].Learner = m.Learner.ValueBool()
	}
	return s
}

// wanted converts a model whose arguments are all known.
func (m memberModel) wanted(ctx context.Context, diags *diag.Diagnostics) (cluster.Wanted, handles.Access) {
	ref := handles.RefFrom(ctx, m.Cluster, diags)
	access := ref.Decode(diags)
	if diags.HasError() {
		return cluster.Wanted{}, access
	}
	public, _ := access.PKI().Public(diags)
	members := m.memberHosts(ctx, diags)
	specs := members.Specs
	return cluster.Wanted{
		InstallsAgent: members.CanRunAgents(),
		UID:           ref.ID.ValueString(),
		Name:          access.Name,
		Owner:         cluster.Owner(m.ID.ValueString()),
		Members:       specs,
		Applied:       ops.HostIDs(specs),
		Trust:         ops.TrustOf(public),
	}, access
}

func (m *memberModel) setStatus(report cluster.Report) {
	status := report.Members[0]
	m.MemberID, m.Healthy, m.Endpoint = tfkit.IDValue(status.MemberID), types.BoolValue(report.Healthy),
		types.StringValue(status.Spec.Host.ClientURL())
}
