package actions

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/keyrestore"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// NewRestoreKeys returns the action etcd_restore_keys.
func NewRestoreKeys(p *configured.Provider) action.Action {
	return clusterAction[restoreKeysModel]{p, "restore_keys", "restore keys in"}
}

type restoreKeysModel struct {
	actionModel
	Prefixes   types.List   `tfsdk:"prefixes"`
	From       types.String `tfsdk:"from"`
	ToTime     types.String `tfsdk:"to_time"`
	ToRevision types.Int64  `tfsdk:"to_revision"`
	Overwrite  types.Bool   `tfsdk:"overwrite"`
	Preview    types.Bool   `tfsdk:"preview"`
}

func (restoreKeysModel) schema(ctx context.Context) schema.Schema {
	return actionSchema(ctx, "Brings keys back from a snapshot or a moment in the past, while the cluster serves. "+
		"The action shows the difference, and then adds the keys that are missing. It deletes nothing, and leaves "+
		"out keys that have a lease. See [Bring back some keys](../guides/continuous-backup.md#bring-back-some-keys).",
		map[string]schema.Attribute{
			"prefixes": schema.ListAttribute{
				Required: true, ElementType: types.StringType,
				Validators: []validator.List{
					listvalidator.SizeAtLeast(1), listvalidator.NoNullValues(),
					listvalidator.ValueStringsAre(tfkit.CheckedBy(keyrestore.CheckPrefix)...),
				},
				MarkdownDescription: "The beginnings of the keys' names, such as `/registry/secrets/shop/`.",
			},
			"from": schema.StringAttribute{
				Required: true, Validators: tfkit.ParsedBy(snapshot.ParseLocation),
				MarkdownDescription: "One snapshot, or a place with backups: a folder, `s3://bucket/prefix` or " +
					"`host_backups`. For a place, also set `to_time` or `to_revision`. Paths are on the machine that " +
					"runs Terraform.",
			},
			"to_time": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(snapshot.ParseTime),
				MarkdownDescription: "The moment to take the keys from, in RFC 3339 form. Without a continuous " +
					"backup, they come from the last snapshot before it.",
			},
			"to_revision": schema.Int64Attribute{
				Optional: true,
				Validators: []validator.Int64{
					int64validator.AtLeast(1), int64validator.ConflictsWith(path.MatchRoot("to_time")),
				},
				MarkdownDescription: "The revision to take the keys from. Without a continuous backup, " +
					"they come from the last snapshot at or below it.",
			},
			"overwrite": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Also gives keys that exist their earlier value. Defaults to `false`. A key " +
					"that a client writes while the action runs keeps the client's value.",
			},
			"preview": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Only shows the difference, and writes nothing. Defaults to `false`.",
			},
		})
}

func (m restoreKeysModel) work(diags *diag.Diagnostics) ops.Action {
	return ops.Action{Action: cluster.Action{RestoreKeys: true}, Keys: ops.KeysOrder{
		Request: keyrestore.Request{Prefixes: tfkit.StringsOf(m.Prefixes.Elements()), Overwrite: m.Overwrite.ValueBool()},
		From:    m.From.ValueString(), Preview: m.Preview.ValueBool(),
		To: cluster.RestorePoint{
			Time:     tfkit.ParseAt(diags, path.Root("to_time"), m.ToTime, snapshot.ParseTime),
			Revision: m.ToRevision.ValueInt64(),
		},
	}}
}
