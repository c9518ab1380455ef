package healing

import (
	"context"
	"encoding/base64"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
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

var parseVolumeDir = tfkit.ThenCheck(tfkit.ThenCheck(ops.ParseRemotePath, ops.CheckDataDir), ops.CheckVolumeDir)

// NewUserDataDataSource returns the data source etcd_user_data.
func NewUserDataDataSource(*configured.Provider) datasource.DataSource {
	return tfkit.ServeDataSource("user_data", &userDataDataSource{})
}

func (*userDataDataSource) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "User data with which a new instance attaches a member's EBS volume and revives the member, with no apply. " +
			"It holds no secret, and depends on no cluster, host or group.",
		Attributes: map[string]schema.Attribute{
			"agent": schema.SingleNestedAttribute{
				Required: true, MarkdownDescription: "An `etcd_agent`, as a whole.",
				Attributes: map[string]schema.Attribute{
					"urls": schema.MapAttribute{
						Required: true, ElementType: types.StringType, MarkdownDescription: "Its `urls`.",
					},
					"sha256": schema.MapAttribute{
						Required: true, ElementType: types.StringType, MarkdownDescription: "Its `sha256`.",
					},
				},
			},
			"ebs_id": schema.StringAttribute{
				Required: true, Validators: tfkit.CheckedBy(hosts.CheckVolumeID),
				MarkdownDescription: "The volume, as on the `etcd_host`.",
			},
			"address": schema.StringAttribute{
				Required: true, Validators: tfkit.ParsedBy(cluster.ParseAddress),
				MarkdownDescription: "The member's fixed address, as on the `etcd_host`. An instance that does not have it leaves the volume alone.",
			},
			"data_dir": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(parseVolumeDir),
				MarkdownDescription: "Give it if the `etcd_host` does, with the same value.",
			},
			"script":        tfkit.ComputedString("A shell script. It returns at once, so other commands may follow it."),
			"script_base64": tfkit.ComputedString("The script in base64, as a launch template's `user_data` takes it."),
		},
	}
}

func (*userDataDataSource) Read(_ context.Context, config *userDataModel, diags *diag.Diagnostics) {
	tfkit.AddInvalid(diags, path.Root("ebs_id"), hosts.CheckVolumeID(config.EBSID.ValueString()))
	address := tfkit.ParseAt(diags, path.Root("address"), config.Address, cluster.ParseAddress)
	dataDir := tfkit.ParseAt(diags, path.Root("data_dir"), config.DataDir, parseVolumeDir)
	script, err := ops.UserData(config.Agent.builds(), config.EBSID.ValueString(), address, dataDir)
	if tfkit.AddInvalid(diags, path.Root("agent"), err); diags.HasError() {
		return
	}
	config.Script, config.ScriptBase64 = types.StringValue(script),
		types.StringValue(base64.StdEncoding.EncodeToString([]byte(script)))
}
