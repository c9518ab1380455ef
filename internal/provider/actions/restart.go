package actions

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
)

// NewRestart returns the action etcd_restart.
func NewRestart(p *configured.Provider) action.Action {
	return clusterAction[restartActionModel]{p, "restart", "restart"}
}

type restartActionModel struct {
	actionModel
	AllowPause types.Bool `tfsdk:"allow_pause"`
}

func (restartActionModel) schema(ctx context.Context) schema.Schema {
	return actionSchema(ctx, "Restarts every running member, one at a time, with the leader last. The members keep "+
		"their settings. The action refuses a restart that would cost the cluster its quorum.",
		map[string]schema.Attribute{"allow_pause": allowPauseAttribute()})
}

func (m restartActionModel) work(*diag.Diagnostics) ops.Action {
	return ops.Action{Action: cluster.Action{Restart: true, AllowPause: m.AllowPause.ValueBool()}}
}
