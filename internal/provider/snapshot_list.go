package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

type snapshotsDataSource struct{ provider *providerData }

var _ datasource.DataSourceWithConfigure = (*snapshotsDataSource)(nil)

type snapshotsModel struct {
	Destination types.String     `tfsdk:"destination"`
	ClusterName types.String     `tfsdk:"cluster_name"`
	Snapshots   []listedSnapshot `tfsdk:"snapshots"`
	Latest      *listedSnapshot  `tfsdk:"latest"`
}

type listedSnapshot struct {
	snapshotFacts
	ClusterName types.String `tfsdk:"cluster_name"`
	Kind        types.String `tfsdk:"kind"`
	Encrypted   types.Bool   `tfsdk:"encrypted"`
	Verified    types.Bool   `tfsdk:"verified"`
}

func listed(s snapshot.Snapshot) listedSnapshot {
	entry := listedSnapshot{snapshotFacts: factsOf(s), Kind: types.StringValue("foreign"), Verified: types.BoolValue(s.Verified())}
	if m := s.Manifest; m != nil {
		entry.ClusterName, entry.Kind, entry.Encrypted = types.StringValue(m.ClusterName), types.StringValue(string(m.Kind)), types.BoolValue(m.Encrypted)
	}
	return entry
}

func newSnapshotsDataSource() datasource.DataSource { return &snapshotsDataSource{} }

func (d *snapshotsDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_snapshots"
}

func (d *snapshotsDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.provider, _ = req.ProviderData.(*providerData)
}

func (d *snapshotsDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	entry := map[string]schema.Attribute{
		"url":          schema.StringAttribute{Computed: true, MarkdownDescription: snapshotURLDescription},
		"revision":     schema.Int64Attribute{Computed: true, MarkdownDescription: snapshotRevisionDescription},
		"sha256":       schema.StringAttribute{Computed: true, MarkdownDescription: snapshotSHA256Description},
		"size":         schema.Int64Attribute{Computed: true, MarkdownDescription: snapshotSizeDescription},
		"etcd_version": schema.StringAttribute{Computed: true, MarkdownDescription: snapshotVersionDescription},
		"taken_at":     schema.StringAttribute{Computed: true, MarkdownDescription: snapshotTimeDescription},
		"cluster_name": schema.StringAttribute{Computed: true, MarkdownDescription: "The cluster that it is of."},
		"encrypted":    schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether it is encrypted with age."},
		"verified":     schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether it was verified when it was stored, and still has that size."},
		"kind": schema.StringAttribute{
			Computed:            true,
			MarkdownDescription: "`manual`, `scheduled`, `safety` (taken before an upgrade or a restore), or `foreign` (it has no manifest, so most attributes are null).",
		},
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Lists the snapshots in a folder or under an S3 prefix. It needs no cluster.",
		Attributes: map[string]schema.Attribute{
			"destination":  schema.StringAttribute{Required: true, Validators: parsedBy(snapshot.ParseLocation), MarkdownDescription: "`s3://bucket/prefix`, or a folder on the machine that runs Terraform."},
			"cluster_name": schema.StringAttribute{Optional: true, MarkdownDescription: "Leaves out the snapshots of clusters with other names."},
			"snapshots":    schema.ListNestedAttribute{Computed: true, NestedObject: schema.NestedAttributeObject{Attributes: entry}, MarkdownDescription: "All of them, newest first: by history and revision within a cluster, and otherwise by time."},
			"latest": schema.SingleNestedAttribute{
				Computed: true, Attributes: entry,
				MarkdownDescription: "The one with the newest data, by history and then revision, that is not a `safety` snapshot. Null if there is none. " +
					"Null with a warning if it is damaged, or the snapshots are of several clusters or cannot be put in order. Ordering `foreign` snapshots reads each in full.",
			},
		},
	}
}

func (d *snapshotsDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	var config snapshotsModel
	diags.Append(req.Config.Get(ctx, &config)...)
	location, err := snapshot.ParseLocation(config.Destination.ValueString())
	if addInvalid(diags, path.Root("destination"), err); location.IsS3() && d.provider.s3Unknown {
		diags.AddError("Cannot list "+location.String(), "The provider's s3 settings are not known until the apply. Give this data source a depends_on on what they come from.")
	}
	if diags.HasError() {
		return
	}
	all, latest, noLatest, err := d.provider.app.ListSnapshots(ctx, location, config.ClusterName.ValueString())
	if err != nil {
		diags.AddError("Cannot list "+location.String(), sentence(err))
		return
	}
	config.Snapshots = make([]listedSnapshot, len(all))
	for i, s := range all {
		config.Snapshots[i] = listed(s)
	}
	if noLatest == nil {
		config.Latest = new(listed(latest))
	} else if !errors.Is(noLatest, snapshot.ErrNoSnapshots) {
		diags.AddWarning("No snapshot counts as the latest", sentence(noLatest))
	}
	diags.Append(resp.State.Set(ctx, config)...)
}
