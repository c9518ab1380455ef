// Package actions owns the actions etcd_snapshot, etcd_defragment, etcd_restart and etcd_restore_keys.
package actions

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/action/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// actionModel is what every action takes.
type actionModel struct {
	Cluster  types.Object   `tfsdk:"cluster"`
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

// actionSchema adds what every action takes.
func actionSchema(ctx context.Context, description string, attributes map[string]schema.Attribute) schema.Schema {
	attributes["cluster"] = schema.SingleNestedAttribute{
		Required:            true,
		MarkdownDescription: "The cluster to act on. Pass the `ref` of an `etcd_cluster`, from this state or another.",
		Attributes: map[string]schema.Attribute{
			"id": schema.StringAttribute{Required: true, MarkdownDescription: handles.RefIDDescription},
			// An action has no sensitive attributes, and a write-only one is kept out of the plan.
			"access": schema.StringAttribute{
				Required: true, WriteOnly: true, MarkdownDescription: handles.RefAccessDescription,
			},
		},
	}
	return schema.Schema{
		MarkdownDescription: description + "\n\n" +
			"The action takes the same lock as an apply, so the two never run at once. Actions need Terraform 1.14 " +
			"or later.",
		Attributes: attributes,
		Blocks: map[string]schema.Block{
			"timeouts": tfkit.ActionWithDurations(timeouts.BlockWithOpts(ctx, timeouts.Opts{
				InvokeDescription: "How long the action may take. Defaults to `60m`.",
			})),
		},
	}
}

func allowPauseAttribute() schema.Attribute {
	return schema.BoolAttribute{
		Optional: true,
		MarkdownDescription: "Lets the action run on a cluster of one or two voters. Defaults to `false`. Such a " +
			"cluster has no quorum while a member is out of service, so its clients wait until the member is back.",
	}
}

func (m actionModel) common() actionModel { return m }

// actionConfig is the model of one action.
type actionConfig interface {
	common() actionModel
	schema(ctx context.Context) schema.Schema
	// work converts the arguments, and reports those that contradict each other.
	work(diags *diag.Diagnostics) ops.Action
}

// clusterAction is the course that all actions share.
type clusterAction[Config actionConfig] struct {
	provider *configured.Provider
	name     string
	// verb completes "Cannot ... cluster".
	verb string
}

func (a clusterAction[Config]) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + a.name
}

func (clusterAction[Config]) Schema(ctx context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = (*new(Config)).schema(ctx)
}

func (a clusterAction[Config]) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	diags := &resp.Diagnostics
	config := tfkit.Decode[Config](ctx, req.Config, diags)
	work, ref := config.work(diags), handles.RefFrom(ctx, config.common().Cluster, diags)
	access := ref.Decode(diags)
	ctx, cancel := tfkit.WithTimeout(ctx, config.common().Timeouts.Object, "invoke", tfkit.ChangeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	work.Progress = func(line string) { resp.SendProgress(action.InvokeProgressEvent{Message: line}) }
	findings, err := a.provider.Ops.Act(ctx, a.provider.RequestFor(ref, access), work)
	tfkit.AddFindings(diags, findings)
	tfkit.Failed(diags, fmt.Sprintf("Cannot %s cluster %q", a.verb, access.Name), err)
}
