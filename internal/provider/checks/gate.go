package checks

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

const gateKey = "guarded"

// gateEphemeral relies on Terraform closing an ephemeral resource after everything that depends on it has been planned.
type gateEphemeral struct{ provider *configured.Provider }

var _ ephemeral.EphemeralResourceWithClose = (*gateEphemeral)(nil)

type gateModel struct {
	Applying types.Bool   `tfsdk:"applying"`
	Cluster  types.String `tfsdk:"cluster"`
	Member   types.String `tfsdk:"member"`
}

type guarded struct{ Cluster, Member string }

// NewGateEphemeral returns the ephemeral resource etcd_gate.
func NewGateEphemeral(p *configured.Provider) ephemeral.EphemeralResource { return &gateEphemeral{p} }

func (g *gateEphemeral) Metadata(_ context.Context, req ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_gate"
}

func (g *gateEphemeral) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Refuses a plan that includes a cluster's machines but leaves out the cluster. " +
			"`-target` and `-exclude` can make such a plan. Terraform would then destroy machines without first " +
			"deleting each `etcd_host`, which is the step that protects the quorum.\n\n" +
			"Name the gate in the `depends_on` of the machines. Use the same provider configuration for the gate as " +
			"for the cluster. That provider configuration must not refer to the machines.",
		Attributes: map[string]schema.Attribute{
			"applying": schema.BoolAttribute{
				Required: true,
				MarkdownDescription: "Tells the gate whether Terraform is planning or applying. Always set it to " +
					"`terraform.applying`.",
			},
			"cluster": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(cluster.CheckName),
				MarkdownDescription: "The `name` of the `etcd_cluster` that a plan must include whenever it includes " +
					"the machines. Write the name as a string, because a reference to the cluster would be a " +
					"dependency cycle.",
			},
			"member": schema.StringAttribute{
				Optional: true,
				Validators: append(tfkit.CheckedBy(cluster.CheckName),
					stringvalidator.AtLeastOneOf(path.MatchRoot("cluster"))),
				MarkdownDescription: "The `name` of the `etcd_member` that a plan must include whenever it includes " +
					"that member's machine.",
			},
		},
	}
}

func (g *gateEphemeral) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	config := tfkit.Decode[gateModel](ctx, req.Config, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.Result.Set(ctx, config)...)
	if !config.Applying.ValueBool() {
		names, _ := json.Marshal(guarded{config.Cluster.ValueString(), config.Member.ValueString()}) // two strings
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, gateKey, names)...)
	}
}

func (g *gateEphemeral) Close(ctx context.Context, req ephemeral.CloseRequest, resp *ephemeral.CloseResponse) {
	stored, _ := req.Private.GetKey(ctx, gateKey)
	var names guarded
	if json.Unmarshal(stored, &names) != nil {
		return // applying
	}
	require := func(what configured.FactKind, resourceType, name string) {
		if name != "" && !g.provider.Run.Saw(what, name, "") {
			resp.Diagnostics.AddError(fmt.Sprintf("This plan leaves out the %s %q", resourceType, name), fmt.Sprintf(
				"It includes machines behind an etcd_gate but not the %s named %q, "+
					"so it could destroy machines that the quorum needs.\n\n"+
					"Run without -target or -exclude, or add that %[1]s as a target. "+
					"If the plan had neither, check the name in the gate; "+
					"if another error stopped the plan, fix that one.", resourceType, name))
		}
	}
	require(configured.ClusterPlanned, "etcd_cluster", names.Cluster)
	require(configured.MemberPlanned, "etcd_member", names.Member)
}
