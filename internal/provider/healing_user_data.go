package provider

import (
	"context"
	"encoding/base64"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

type userDataDataSource struct{}

type userDataModel struct {
	Agent        agentBuildsModel `tfsdk:"agent"`
	EBSID        types.String     `tfsdk:"ebs_id"`
	Address      types.String     `tfsdk:"address"`
	DataDir      types.String     `tfsdk:"data_dir"`
	Script       types.String     `tfsdk:"script"`
	ScriptBase64 types.String     `tfsdk:"script_base64"`
}

var parseVolumeDir = checked(checked(remotePath, checkDataDir), ops.CheckVolumeDir)

func newUserDataDataSource() datasource.DataSource { return userDataDataSource{} }

func (userDataDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_user_data"
}

func (userDataDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "User data with which a new instance attaches a member's EBS volume and revives the member, with no apply. " +
			"It holds no secret, and depends on no cluster, host or group.",
		Attributes: map[string]schema.Attribute{
			"agent": schema.SingleNestedAttribute{
				Required: true, MarkdownDescription: "An `etcd_agent`, as a whole.",
				Attributes: map[string]schema.Attribute{
					"urls":   schema.MapAttribute{Required: true, ElementType: types.StringType, MarkdownDescription: "Its `urls`."},
					"sha256": schema.MapAttribute{Required: true, ElementType: types.StringType, MarkdownDescription: "Its `sha256`."},
				},
			},
			"ebs_id": schema.StringAttribute{Required: true, Validators: checkedBy(checkVolumeID), MarkdownDescription: "The volume, as on the `etcd_host`."},
			"address": schema.StringAttribute{
				Required: true, Validators: parsedBy(cluster.ParseAddress),
				MarkdownDescription: "The member's fixed address, as on the `etcd_host`. An instance that does not have it leaves the volume alone.",
			},
			"data_dir":      schema.StringAttribute{Optional: true, Validators: parsedBy(parseVolumeDir), MarkdownDescription: "Give it if the `etcd_host` does, with the same value."},
			"script":        schema.StringAttribute{Computed: true, MarkdownDescription: "A shell script. It returns at once, so other commands may follow it."},
			"script_base64": schema.StringAttribute{Computed: true, MarkdownDescription: "The script in base64, as a launch template's `user_data` takes it."},
		},
	}
}

func (userDataDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	var config userDataModel
	if diags.Append(req.Config.Get(ctx, &config)...); diags.HasError() {
		return
	}
	addInvalid(diags, path.Root("ebs_id"), checkVolumeID(config.EBSID.ValueString()))
	address, err := cluster.ParseAddress(config.Address.ValueString())
	addInvalid(diags, path.Root("address"), err)
	var dataDir string
	if !config.DataDir.IsNull() {
		dataDir, err = parseVolumeDir(config.DataDir.ValueString())
		addInvalid(diags, path.Root("data_dir"), err)
	}
	script, err := ops.UserData(config.Agent.builds(), config.EBSID.ValueString(), address, dataDir)
	if addInvalid(diags, path.Root("agent"), err); diags.HasError() {
		return
	}
	config.Script, config.ScriptBase64 = types.StringValue(script), types.StringValue(base64.StdEncoding.EncodeToString([]byte(script)))
	diags.Append(resp.State.Set(ctx, config)...)
}
