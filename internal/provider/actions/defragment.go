package actions

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type defragmentAction struct {
	clusterAction[defragmentActionModel]
}

// NewDefragment returns the action etcd_defragment.
func NewDefragment(p *configured.Provider) action.Action {
	return defragmentAction{clusterAction[defragmentActionModel]{p, "defragment", "defragment"}}
}

var _ action.ActionWithValidateConfig = defragmentAction{}

type defragmentActionModel struct {
	actionModel
	Compact       types.Bool  `tfsdk:"compact"`
	KeepRevisions types.Int64 `tfsdk:"keep_revisions"`
	AllowPause    types.Bool  `tfsdk:"allow_pause"`
}

func (defragmentActionModel) schema(ctx context.Context) schema.Schema {
	return actionSchema(ctx, "Defragments every voter: one at a time, the leader last, and only while all of them serve. It discards no history unless asked. "+
		"If that leaves every member with room, it disarms a NOSPACE alarm.", map[string]schema.Attribute{
		"compact": schema.BoolAttribute{
			Optional:            true,
			MarkdownDescription: "Discards old revisions first, for good. Keys keep their present values, and a watcher that is behind has to read them again. Defaults to `false`, unless `keep_revisions` is set.",
		},
		"keep_revisions": schema.Int64Attribute{
			Optional: true, Validators: []validator.Int64{int64validator.AtLeast(0)},
			MarkdownDescription: "Compacts, and leaves this many revisions before the present one. With `compact` alone, none is left.",
		},
		"allow_pause": allowPauseAttribute(),
	})
}

func (m defragmentActionModel) work(diags *diag.Diagnostics) ops.Action {
	compact := m.Compact.ValueBool() || m.Compact.IsNull() && !m.KeepRevisions.IsNull()
	if m.Compact.Equal(types.BoolValue(false)) && tfkit.IsSet(m.KeepRevisions) {
		tfkit.AddInvalid(diags, path.Root("keep_revisions"),
			errors.New("it limits a compaction, and compact is false. Remove one of the two"))
	}
	return ops.Action{
		Action: cluster.Action{
			Defragment:    true,
			Compact:       compact,
			KeepRevisions: m.KeepRevisions.ValueInt64(),
			AllowPause:    m.AllowPause.ValueBool(),
		},
	}
}

func (defragmentAction) ValidateConfig(
	ctx context.Context, req action.ValidateConfigRequest, resp *action.ValidateConfigResponse,
) {
	tfkit.Decode[defragmentActionModel](ctx, req.Config, &resp.Diagnostics).work(&resp.Diagnostics)
}
