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
		MarkdownDescription: "One more member, voter or lasting learner, of a cluster that is declared elsewhere. It decides only whether the member exists and on which host: " +
			"version, flags and certificates follow the `etcd_cluster`. It is never replaced, and needs its own `lifecycle { create_before_destroy = true }`. " +
			"Its provider needs SSH access to a majority of the cluster's hosts, and the cluster's `state_key`.",
		Attributes: map[string]schema.Attribute{
			"cluster": handles.RefInputAttribute(),
			"name": schema.StringAttribute{
				Required: true, Validators: tfkit.CheckedBy(cluster.CheckName),
				MarkdownDescription: "The member's name, unique in its cluster.",
			},
			"host": schema.SingleNestedAttribute{
				Required: true, Attributes: hosts.InputAttributes(),
				MarkdownDescription: "An `etcd_host`, passed whole. A change moves the member.",
			},
			"learner": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(false),
				MarkdownDescription: "Keeps the member from voting. etcd 3.5 allows one learner and every newcomer joins as one, so there a lasting learner blocks other joins. " +
					"etcd cannot demote, so a voter that becomes a learner leaves and rejoins.",
			},

			"id":        tfkit.ComputedString("The name under which the cluster's hosts record this resource."),
			"member_id": tfkit.ComputedString("etcd's member ID, in hexadecimal."),
			"endpoint":  tfkit.ComputedString("The member's client URL."),
			"healthy":   tfkit.ComputedBool("Whether, at the last refresh, its host answered and it served."),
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
	specs := m.memberHosts(ctx, diags).Specs
	return cluster.Wanted{
		UID:     ref.ID.ValueString(),
		Name:    access.Name,
		Owner:   cluster.Owner(m.ID.ValueString()),
		Members: specs,
		Applied: ops.HostIDs(specs),
		Trust:   ops.TrustOf(public),
	}, access
}

func (m *memberModel) setStatus(report cluster.Report) {
	status := report.Members[0]
	m.MemberID, m.Healthy, m.Endpoint = tfkit.IDValue(status.MemberID), types.BoolValue(report.Healthy),
		types.StringValue(status.Spec.Host.ClientURL())
}
