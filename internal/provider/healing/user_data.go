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
		MarkdownDescription: "Builds the user data for a launch template. With it, a new instance attaches a " +
			"member's EBS volume and starts the member again, with no apply. The user data holds no secret, and " +
			"depends on no cluster, host or Auto Scaling group.",
		Attributes: map[string]schema.Attribute{
			"agent": schema.SingleNestedAttribute{
				Required:            true,
				MarkdownDescription: "The agent that the instance downloads. Pass a whole `etcd_agent`.",
				Attributes: map[string]schema.Attribute{
					"urls": schema.MapAttribute{
						Required: true, ElementType: types.StringType,
						MarkdownDescription: "The `urls` of the `etcd_agent`.",
					},
					"sha256": schema.MapAttribute{
						Required: true, ElementType: types.StringType,
						MarkdownDescription: "The `sha256` of the `etcd_agent`.",
					},
				},
			},
			"ebs_id": schema.StringAttribute{
				Required: true, Validators: tfkit.CheckedBy(hosts.CheckVolumeID),
				MarkdownDescription: "The ID of the member's EBS volume. Give the same value as in the `volume` " +
					"block of the `etcd_host`.",
			},
			"address": schema.StringAttribute{
				Required: true, Validators: tfkit.ParsedBy(cluster.ParseAddress),
				MarkdownDescription: "The member's fixed address. Give the same value as on the `etcd_host`. An " +
					"instance that does not have this address leaves the volume alone.",
			},
			"data_dir": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(parseVolumeDir),
				MarkdownDescription: "The member's folder. Set it only if the `etcd_host` sets `data_dir`, and give " +
					"the same value.",
			},
			"script": tfkit.ComputedString(
				"The user data, as a shell script. The script returns at once, so you can add other commands after " +
					"it."),
			"script_base64": tfkit.ComputedString("The script in base64, for the `user_data` of a launch template."),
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
