package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

type restartAction struct{ actor }

type restartActionModel struct {
	actionModel
	AllowPause types.Bool `tfsdk:"allow_pause"`
}

func (a *restartAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_restart"
}

func (a *restartAction) Schema(ctx context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = actionSchema(ctx, "Restarts every running member with the settings that it has: one at a time, the leader last, and never at the cost of quorum.",
		map[string]schema.Attribute{"allow_pause": allowPauseAttribute()})
}

func (a *restartAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var config restartActionModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	a.act(ctx, config.actionModel, "restart", ops.Action{Action: cluster.Action{Restart: true, AllowPause: config.AllowPause.ValueBool()}}, resp)
}
