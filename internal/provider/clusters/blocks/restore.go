package blocks

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/objectvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

const (
	maxBump = 1 << 50
)

// RestoreModel is the restore block.
type RestoreModel struct {
	ID           types.String `tfsdk:"id"`
	From         types.String `tfsdk:"from"`
	ToTime       types.String `tfsdk:"to_time"`
	ToRevision   types.Int64  `tfsdk:"to_revision"`
	BumpRevision types.Int64  `tfsdk:"bump_revision"`
	Member       types.String `tfsdk:"member"`

	AllowMissingChecksum types.Bool `tfsdk:"allow_missing_checksum"`
}

// Restore declares the restore block.
func Restore() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Replaces the cluster's data, for example with a snapshot. On a new cluster, it " +
			"provides the data to start from. Each `id` restores only once, so the block may stay in the " +
			"configuration afterwards. The plan names the snapshot in `last_restore`, and the apply restores no " +
			"other. The replaced data is moved to `set-aside` on the hosts. See [Recovery](../guides/recovery.md).",
		Validators: []validator.Object{
			objectvalidator.AlsoRequires(path.MatchRelative().AtName("id"), path.MatchRelative().AtName("from")),
		},
		Attributes: map[string]schema.Attribute{
			"id": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(ops.CheckNotBlank),
				MarkdownDescription: "A label for this restore, such as a date. To restore again, give a label that " +
					"this cluster has not used before. Required.",
			},
			"from": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(checkRestoreSource),
				MarkdownDescription: "Where the data comes from. Paths are on the machine that runs Terraform. " +
					"Required.\n" +
					"  - The path or `s3://` URL of one snapshot restores that snapshot. It may come from this " +
					"provider or from `etcdctl snapshot save`, and may be in a gzip or zip file.\n" +
					"  - A folder or `s3://bucket/prefix` restores the newest data there, which with a continuous " +
					"backup is the last entry that was shipped. While " +
					"the cluster serves, you must also set `to_time` or `to_revision`.\n" +
					"  - `host_backups` chooses in the same way among the backups in folders on the cluster's hosts. " +
					"`host_backups/NAME` restores one of those backups.\n" +
					"  - `survivor` rebuilds a cluster that has lost quorum, from the remaining member with the " +
					"newest data.\n" +
					"  - `hosts` accepts the data that is on the hosts, after a restore by hand or after the disks " +
					"went back in time.",
			},
			"member": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(cluster.CheckName),
				MarkdownDescription: "The name or ID of the member whose data to keep, for `from = \"survivor\"`. " +
					"Defaults to the member with the newest data. You must set it if the members hold different " +
					"histories.",
			},
			"to_time": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(snapshot.ParseTime),
				MarkdownDescription: "The moment to go back to, in RFC 3339 form, such as `2027-01-15T09:41:00Z`. A " +
					"continuous backup meets it to within a second. Otherwise, the last snapshot before it is restored.",
			},
			"to_revision": schema.Int64Attribute{
				Optional: true,
				Validators: []validator.Int64{
					int64validator.AtLeast(1),
					int64validator.ConflictsWith(path.MatchRelative().AtParent().AtName("to_time")),
				},
				MarkdownDescription: "The revision to go back to. A continuous backup meets it exactly. Otherwise, the " +
					"last snapshot at or below it is restored. It cannot be set together with `to_time`.",
			},
			"allow_missing_checksum": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Set to `true` to restore a copy of a member's `member/snap/db`, which has no " +
					"checksum. `from` must name the file itself. A checksum that is present is still checked. " +
					"Defaults to `false`.",
			},
			"bump_revision": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(0, maxBump)},
				MarkdownDescription: "How far the restore raises the revision. The number is added to the highest " +
					"revision that the snapshot or the cluster is known to have had. All earlier history is marked " +
					"as compacted, so that watchers such as Kubernetes list their keys again. Defaults to " +
					"1,000,000,000. With `0`, the revision and the history stay as they are in the snapshot.",
			},
		},
	}
}

func checkRestoreSource(text string) error {
	singular := func(word string) string { return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(word)), "s") }
	for _, keyword := range []string{cluster.FromSurvivor, cluster.FromHosts} {
		if text == keyword {
			return nil
		}
		if singular(text) == singular(keyword) {
			return fmt.Errorf("write %q exactly, or ./%s for a file of that name", keyword, text)
		}
	}
	_, err := snapshot.ParseLocation(text)
	return err
}

// CheckRestoreArguments refuses arguments that from would leave without effect.
func CheckRestoreArguments(ctx context.Context, object types.Object, diags *diag.Diagnostics) {
	block := tfkit.ObjectAs[RestoreModel](ctx, object, diags)
	if !block.Member.IsNull() && tfkit.Known(ctx, block.From, block.Member) &&
		block.From.ValueString() != cluster.FromSurvivor {
		tfkit.AddInvalid(diags, path.Root("restore"),
			fmt.Errorf(`member chooses among survivors, and from is %s. Take it out, or set from = "survivor"`,
				block.From))
	}
	if block.AllowMissingChecksum.ValueBool() && !block.Request().FromSnapshot() {
		tfkit.AddInvalid(diags, path.Root("restore"),
			fmt.Errorf("allow_missing_checksum is for a file, and from = %s reads none. Take it out", block.From))
	}
	hasPoint := tfkit.Known(ctx, block.ToTime, block.ToRevision) &&
		(!block.ToTime.IsNull() || !block.ToRevision.IsNull())
	if hasPoint && !block.Request().FromSnapshot() {
		tfkit.AddInvalid(diags, path.Root("restore"),
			fmt.Errorf("to_time and to_revision choose among snapshots, "+
				"and from = %s keeps the newest data that the hosts have. "+
				"Take them out, or name a folder of snapshots in from", block.From))
	}
}

// Request converts what is known. Validators have reported what cannot be parsed.
func (m RestoreModel) Request() cluster.Restore {
	request := cluster.Restore{
		ID: m.ID.ValueString(), From: m.From.ValueString(), Bump: cluster.DefaultBump, Member: m.Member.ValueString(),
		AllowMissingChecksum: m.AllowMissingChecksum.ValueBool(),
	}
	request.To.Time, _ = snapshot.ParseTime(m.ToTime.ValueString())
	request.To.Revision = m.ToRevision.ValueInt64()
	if !m.BumpRevision.IsNull() {
		request.Bump = m.BumpRevision.ValueInt64()
	}
	return request
}
