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
	return actionSchema(ctx, "Defragments the voters one at a time, with the leader last. The action goes on only "+
		"while every voter serves. It keeps all old revisions, unless you set `compact` or `keep_revisions`. If "+
		"every member has room afterwards, the action disarms a NOSPACE alarm.", map[string]schema.Attribute{
		"compact": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Discards old revisions before defragmenting. Keys keep their present values. " +
				"Defaults to `false`, or to `true` if `keep_revisions` is set. A compaction cannot be undone, and a " +
				"watcher that is behind must read its keys again.",
		},
		"keep_revisions": schema.Int64Attribute{
			Optional: true, Validators: []validator.Int64{int64validator.AtLeast(0)},
			MarkdownDescription: "How many revisions before the present one the compaction keeps. Setting this turns " +
				"`compact` on. By default, a compaction keeps none.",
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
