package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/action/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

var _ provider.ProviderWithActions = (*etcdProvider)(nil)

func (p *etcdProvider) Actions(context.Context) []func() action.Action {
	return []func() action.Action{
		func() action.Action { return &snapshotAction{} },
		func() action.Action { return &defragmentAction{} },
		func() action.Action { return &restartAction{} },
	}
}

// actionModel is what every action takes.
type actionModel struct {
	Cluster  types.Object   `tfsdk:"cluster"`
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

// actionSchema adds what every action takes.
func actionSchema(ctx context.Context, description string, attributes map[string]schema.Attribute) schema.Schema {
	attributes["cluster"] = schema.SingleNestedAttribute{
		Required:            true,
		MarkdownDescription: "The `ref` of an `etcd_cluster`, from this state or another.",
		Attributes: map[string]schema.Attribute{
			"id": schema.StringAttribute{Required: true, MarkdownDescription: refIDDescription},
			// An action has no sensitive attributes, and a write-only one is kept out of the plan.
			"access": schema.StringAttribute{Required: true, WriteOnly: true, MarkdownDescription: refAccessDescription},
		},
	}
	return schema.Schema{
		MarkdownDescription: description + " It holds the same lock as an apply. Actions need Terraform 1.14 or later.",
		Attributes:          attributes,
		Blocks:              map[string]schema.Block{"timeouts": actionWithOurDurations(timeouts.BlockWithOpts(ctx, timeouts.Opts{InvokeDescription: "Defaults to `60m`."}))},
	}
}

func allowPauseAttribute() schema.Attribute {
	return schema.BoolAttribute{Optional: true, MarkdownDescription: "Also acts on a cluster of one or two voters, whose clients then wait until the member is back."}
}

// actor gives an action the provider's data.
type actor struct{ provider *providerData }

func (a *actor) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.provider, _ = req.ProviderData.(*providerData)
}

// act does a chore. The verb completes "Cannot ... cluster".
func (a *actor) act(ctx context.Context, config actionModel, verb string, work ops.Action, resp *action.InvokeResponse) {
	diags := &resp.Diagnostics
	ref := refFromObject(ctx, config.Cluster, diags)
	way := ref.access(diags)
	ctx, cancel := withTimeout(ctx, config.Timeouts.Object, "invoke", changeTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	work.Progress = func(line string) { resp.SendProgress(action.InvokeProgressEvent{Message: line}) }
	request := ops.Request{Wanted: cluster.Wanted{UID: ref.ID.ValueString(), Name: way.Name}, Leads: way.Hosts, Authority: a.provider.openIfPossible(way.authority())}
	findings, err := a.provider.app.Act(ctx, request, work)
	if addFindings(diags, findings); err != nil {
		diags.AddError(fmt.Sprintf("Cannot %s cluster %q", verb, way.Name), sentence(err))
	}
}
