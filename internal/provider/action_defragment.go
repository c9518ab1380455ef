package provider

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
)

type defragmentAction struct{ actor }

var _ action.ActionWithValidateConfig = (*defragmentAction)(nil)

type defragmentActionModel struct {
	actionModel
	Compact       types.Bool  `tfsdk:"compact"`
	KeepRevisions types.Int64 `tfsdk:"keep_revisions"`
	AllowPause    types.Bool  `tfsdk:"allow_pause"`
}

func (a *defragmentAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_defragment"
}

func (a *defragmentAction) Schema(ctx context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = actionSchema(ctx, "Defragments every voter: one at a time, the leader last, and only while all of them serve. It discards no history unless asked. "+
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

func (m defragmentActionModel) chore(diags *diag.Diagnostics) cluster.Action {
	compact := m.Compact.ValueBool() || m.Compact.IsNull() && !m.KeepRevisions.IsNull()
	if m.Compact.Equal(types.BoolValue(false)) && !m.KeepRevisions.IsNull() && !m.KeepRevisions.IsUnknown() {
		addInvalid(diags, path.Root("keep_revisions"), errors.New("it limits a compaction, and compact is false. Remove one of the two"))
	}
	return cluster.Action{Defragment: true, Compact: compact, KeepRevisions: m.KeepRevisions.ValueInt64(), AllowPause: m.AllowPause.ValueBool()}
}

func (a *defragmentAction) ValidateConfig(ctx context.Context, req action.ValidateConfigRequest, resp *action.ValidateConfigResponse) {
	var config defragmentActionModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	config.chore(&resp.Diagnostics)
}

func (a *defragmentAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var config defragmentActionModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	a.act(ctx, config.actionModel, "defragment", ops.Action{Action: config.chore(&resp.Diagnostics)}, resp)
}
