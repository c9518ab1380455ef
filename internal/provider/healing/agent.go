// Package healing owns etcd_agent and etcd_user_data, with which a new instance revives a member with no apply.
package healing

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/mapplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

const agentCheckTimeout = time.Minute

// agentResource leaves the objects when it is destroyed, for launch templates that still name them.
type agentResource struct {
	tfkit.Defaults[agentModel]
	provider *configured.Provider
}

type agentModel struct {
	Destination types.String `tfsdk:"destination"`
	Triggers    types.Map    `tfsdk:"triggers"`
	agentBuildsModel
}

// NewAgentResource returns etcd_agent.
func NewAgentResource(p *configured.Provider) resource.Resource {
	return tfkit.Serve("agent", &agentResource{provider: p})
}

func (*agentResource) Schema(context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Uploads the program `etcd-agent` to S3. On a new instance, the script from " +
			"`etcd_user_data` downloads the agent, which starts the member again with no apply. See [Volumes and " +
			"healing](../guides/volumes.md).\n\n" +
			"Upgrading the provider uploads nothing until you change `triggers`. The S3 objects are named after " +
			"their content. The provider never deletes them, because a launch template may still name them.",
		Attributes: map[string]schema.Attribute{
			"destination": schema.StringAttribute{
				Required:      true,
				Validators:    tfkit.ParsedBy(parseAgentDestination),
				PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()},
				MarkdownDescription: "Where to upload the agent, as `s3://bucket/prefix`. Make sure that no " +
					"lifecycle rule expires the objects there.",
			},
			"triggers": schema.MapAttribute{
				Optional:      true,
				ElementType:   types.StringType,
				PlanModifiers: []planmodifier.Map{mapplanmodifier.RequiresReplace()},
				MarkdownDescription: "Any values. Changing them uploads the agent of the provider version in use. If " +
					"that agent is a different build, the user data changes, and so the instance of each Auto " +
					"Scaling group is replaced.",
			},
			"urls": schema.MapAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The URL of each gzipped build, by architecture: `amd64` and `arm64`.",
			},
			"sha256": schema.MapAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The SHA-256 of each gzipped build, by architecture.",
			},
		},
	}
}

func parseAgentDestination(text string) (snapshot.Location, error) {
	location, err := snapshot.ParseLocation(text)
	if err == nil && !location.IsS3() {
		err = errors.New("instances fetch the agent from S3: give s3://bucket/prefix")
	}
	return location, err
}

// ownBuilds are this provider's, which need not be the ones in the state.
func (m agentModel) ownBuilds(diags *diag.Diagnostics) (builds map[string]ops.AgentBuild) {
	prefix, err := parseAgentDestination(m.Destination.ValueString())
	if err == nil {
		builds, err = ops.AgentBuilds(prefix)
	}
	tfkit.Failed(diags, "Cannot upload etcd-agent", err)
	return builds
}

// Plan shows the builds of a new resource, which includes the second half of a replacement.
func (r *agentResource) Plan(
	ctx context.Context, plan *agentModel, _ agentModel, call *tfkit.Call[agentModel], diags *diag.Diagnostics,
) {
	if call.Creating && !plan.Destination.IsUnknown() {
		plan.agentBuildsModel = agentBuildsModelOf(plan.ownBuilds(diags))
	}
}

func (r *agentResource) Create(
	ctx context.Context, plan agentModel, call *tfkit.Call[agentModel], diags *diag.Diagnostics,
) {
	builds := plan.ownBuilds(diags)
	if diags.HasError() || tfkit.Failed(diags, "Cannot upload etcd-agent", r.provider.Ops.UploadAgents(ctx, builds)) {
		return
	}
	plan.agentBuildsModel = agentBuildsModelOf(builds)
	call.Save(ctx, plan)
}

// Read drops the resource when a build is known to be gone, so that the next apply uploads again.
func (r *agentResource) Read(
	ctx context.Context, state agentModel, call *tfkit.Call[agentModel], diags *diag.Diagnostics,
) {
	if r.provider.S3Unknown {
		return
	}
	checking, cancel := context.WithTimeout(ctx, agentCheckTimeout)
	defer cancel()
	switch err := r.provider.Ops.CheckAgents(checking, state.builds()); {
	case errors.Is(err, snapshot.ErrNotFound):
		diags.AddWarning("A build of etcd-agent is missing from "+state.Destination.ValueString(),
			"New instances cannot heal: "+err.Error()+
				". An apply uploads the builds of the provider in use. "+
				"If those are newer, the user data changes, and so each group's instance is replaced.")
		call.State.RemoveResource(ctx)
	case err != nil:
		diags.AddWarning("Cannot check that etcd-agent is in "+state.Destination.ValueString(), tfkit.Sentence(err))
	}
}

// Update changes nothing, since every new value replaces the resource.
// Terraform calls it when one only becomes sensitive.
func (r *agentResource) Update(
	ctx context.Context, _, state agentModel, call *tfkit.Call[agentModel], _ *diag.Diagnostics,
) {
	call.Save(ctx, state)
}
