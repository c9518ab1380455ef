package snapshots

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

type snapshotsDataSource struct{ provider *configured.Provider }

type snapshotsModel struct {
	Destination types.String     `tfsdk:"destination"`
	ClusterName types.String     `tfsdk:"cluster_name"`
	Snapshots   []listedSnapshot `tfsdk:"snapshots"`
	Latest      *listedSnapshot  `tfsdk:"latest"`
	Windows     []listedWindow   `tfsdk:"windows"`
	LagSeconds  types.Int64      `tfsdk:"lag_seconds"`
}

type listedWindow struct {
	ClusterName  string `tfsdk:"cluster_name"`
	FromTime     string `tfsdk:"from_time"`
	FromRevision int64  `tfsdk:"from_revision"`
	ToTime       string `tfsdk:"to_time"`
	ToRevision   int64  `tfsdk:"to_revision"`
	AfterGap     bool   `tfsdk:"after_gap"`
}

func windowsAttribute() schema.Attribute {
	return schema.ListNestedAttribute{
		Computed: true,
		MarkdownDescription: "The spans in which a [continuous backup](../guides/continuous-backup.md) can restore " +
			"every moment, with the oldest first. A gap or a restore lies between two of them.",
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"cluster_name":  tfkit.ComputedString("The name of the cluster."),
			"from_time":     tfkit.ComputedString("When the span begins, in RFC 3339 form."),
			"from_revision": tfkit.ComputedInt64("The revision at which the span begins."),
			"to_time":       tfkit.ComputedString("When the span ends, in RFC 3339 form."),
			"to_revision":   tfkit.ComputedInt64("The revision at which the span ends."),
			"after_gap":     tfkit.ComputedBool("Whether writes before this span were not recorded."),
		}},
	}
}

type listedSnapshot struct {
	snapshotFacts
	ClusterName types.String `tfsdk:"cluster_name"`
	Kind        types.String `tfsdk:"kind"`
	Encrypted   types.Bool   `tfsdk:"encrypted"`
	Verified    types.Bool   `tfsdk:"verified"`
}

func listed(s snapshot.Snapshot) listedSnapshot {
	entry := listedSnapshot{
		snapshotFacts: factsOf(s), Kind: types.StringValue("foreign"), Verified: types.BoolValue(s.Verified()),
	}
	if m := s.Manifest; m != nil {
		entry.ClusterName, entry.Kind, entry.Encrypted = types.StringValue(m.ClusterName),
			types.StringValue(string(m.Kind)), types.BoolValue(m.Encrypted)
	}
	return entry
}

// NewDataSource returns the data source etcd_snapshots.
func NewDataSource(p *configured.Provider) datasource.DataSource {
	return tfkit.ServeDataSource("snapshots", &snapshotsDataSource{p})
}

func (*snapshotsDataSource) Schema() schema.Schema {
	entry := map[string]schema.Attribute{
		"url":          tfkit.ComputedString(snapshotURLDescription),
		"revision":     tfkit.ComputedInt64(snapshotRevisionDescription),
		"sha256":       tfkit.ComputedString(snapshotSHA256Description),
		"size":         tfkit.ComputedInt64(snapshotSizeDescription),
		"etcd_version": tfkit.ComputedString(snapshotVersionDescription),
		"taken_at":     tfkit.ComputedString(snapshotTimeDescription),
		"cluster_name": tfkit.ComputedString("The name of the cluster from which the snapshot was taken."),
		"encrypted":    tfkit.ComputedBool("Whether the snapshot is encrypted with age."),
		"verified": tfkit.ComputedBool("Whether the snapshot was verified when it was stored, and still has the " +
			"size that it had then."),
		"kind": schema.StringAttribute{
			Computed: true,
			MarkdownDescription: "Why the snapshot was taken: `manual`, `scheduled`, or `safety` for one taken " +
				"before an upgrade or a restore. A file without a manifest, such as one from `etcdctl`, is " +
				"`foreign`, and most of its attributes are null.",
		},
	}
	return schema.Schema{
		MarkdownDescription: "Lists the snapshots in a folder or under an S3 prefix. It works without a cluster.",
		Attributes: map[string]schema.Attribute{
			"destination": schema.StringAttribute{
				Required: true, Validators: tfkit.ParsedBy(snapshot.ParseLocation),
				MarkdownDescription: "Where to look: `s3://bucket/prefix`, or a folder on the machine that runs " +
					"Terraform.",
			},
			"cluster_name": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "Leaves out the snapshots of clusters that have another name. By default the " +
					"snapshots of all clusters are listed.",
			},
			"snapshots": schema.ListNestedAttribute{
				Computed: true, NestedObject: schema.NestedAttributeObject{Attributes: entry},
				MarkdownDescription: "The snapshots, with the newest first. Those of one cluster are ordered by " +
					"[history](../guides/backups.md#histories), and then by revision. Otherwise they are ordered by " +
					"time.",
			},
			"windows": windowsAttribute(),
			"lag_seconds": tfkit.ComputedInt64("How long ago the last of the `windows` ends, or null if there is none. " +
				"While a cluster is idle, this reaches 60."),
			"latest": schema.SingleNestedAttribute{
				Computed: true, Attributes: entry,
				MarkdownDescription: "The snapshot with the newest data, by history and then by revision. `safety` " +
					"snapshots do not count. It is null if there is no snapshot. It is null, with a warning, if the " +
					"newest snapshot is damaged, if the snapshots are of several clusters, or if they cannot be put " +
					"in order. To put `foreign` snapshots in order, the provider reads each in full.",
			},
		},
	}
}

func (d *snapshotsDataSource) Read(ctx context.Context, config *snapshotsModel, diags *diag.Diagnostics) {
	location := tfkit.ParseAt(diags, path.Root("destination"), config.Destination, snapshot.ParseLocation)
	if location.IsS3() && d.provider.S3Unknown {
		diags.AddError("Cannot list "+location.String(),
			"The provider's s3 settings are not known until the apply. "+
				"Give this data source a depends_on on what they come from.")
	}
	if diags.HasError() {
		return
	}
	stored, err := d.provider.Ops.ListSnapshots(ctx, location, config.ClusterName.ValueString())
	if tfkit.Failed(diags, "Cannot list "+location.String(), err) {
		return
	}
	config.Windows, config.LagSeconds = []listedWindow{}, types.Int64Null()
	for _, w := range stored.Windows {
		config.LagSeconds = types.Int64Value(max(0, int64(time.Since(w.To)/time.Second)))
		config.Windows = append(config.Windows, listedWindow{
			ClusterName: w.Bases[0].Origin().ClusterName, AfterGap: w.AfterGap,
			FromTime: w.From().UTC().Format(time.RFC3339), FromRevision: w.FromRevision(),
			ToTime: w.To.UTC().Format(time.RFC3339Nano), ToRevision: w.ToRevision,
		})
	}
	config.Snapshots = make([]listedSnapshot, len(stored.All))
	for i, s := range stored.All {
		config.Snapshots[i] = listed(s)
	}
	if stored.NoLatest == nil {
		config.Latest = new(listed(stored.Latest))
	} else if !errors.Is(stored.NoLatest, snapshot.ErrNoSnapshots) {
		diags.AddWarning("No snapshot counts as the latest", tfkit.Sentence(stored.NoLatest))
	}
}
