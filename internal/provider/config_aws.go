package provider

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type awsModel struct {
	Region     types.String `tfsdk:"region"`
	Profile    types.String `tfsdk:"profile"`
	Endpoint   types.String `tfsdk:"endpoint"`
	AssumeRole types.Object `tfsdk:"assume_role"`
}

type assumeRoleModel struct {
	RoleARN     types.String `tfsdk:"role_arn"`
	ExternalID  types.String `tfsdk:"external_id"`
	SessionName types.String `tfsdk:"session_name"`
	Duration    types.String `tfsdk:"duration"`
}

func awsBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Sets how the machine that runs Terraform reaches AWS. The provider finds credentials, " +
			"and any setting that you leave out, where the AWS CLI finds them. It does not read the `aws` provider's " +
			"configuration. Nothing is looked up until a host or a cluster names something in AWS.",
		Attributes: map[string]schema.Attribute{
			"region": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(checkRegion),
				MarkdownDescription: "The region of the instances and volumes. Auto Scaling groups and target groups " +
					"are looked up in the region of their ARN.",
			},
			"profile": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The profile to use from the shared AWS configuration.",
			},
			"endpoint": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(ops.CheckAWSEndpoint),
				MarkdownDescription: "The URL to use for every AWS service. Defaults to `AWS_ENDPOINT_URL`, and to " +
					"its variants for single services.",
			},
		},
		Blocks: map[string]schema.Block{"assume_role": schema.SingleNestedBlock{
			MarkdownDescription: "An IAM role that the provider assumes with the credentials that it finds.",
			Attributes: map[string]schema.Attribute{
				"role_arn": schema.StringAttribute{
					Optional: true, Validators: tfkit.CheckedBy(ops.CheckRoleARN),
					MarkdownDescription: "The role's ARN. Required.",
				},
				"external_id": schema.StringAttribute{
					Optional: true, MarkdownDescription: "The external ID that the role's trust policy asks for.",
				},
				"session_name": schema.StringAttribute{
					Optional:            true,
					MarkdownDescription: "The name of the role session. Defaults to `terraform-provider-etcd`.",
				},
				"duration": schema.StringAttribute{
					Optional: true, Validators: tfkit.ParsedBy(parseSessionLength),
					MarkdownDescription: "How long a role session lasts, from `15m` to `12h`. Defaults to `15m`. The " +
						"provider renews a session before it ends.",
				},
			},
		}},
	}
}

var regionName = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

func checkRegion(text string) error {
	if !regionName.MatchString(text) {
		return fmt.Errorf("%q is not a region, such as eu-west-1", text)
	}
	return nil
}

func parseSessionLength(text string) (time.Duration, error) {
	length, err := tfkit.ParseDuration(text)
	if err != nil {
		return 0, err
	}
	return length, ops.CheckSessionLength(length)
}

// addAWSSettings takes what is known of the aws block, for S3 too.
func (m providerModel) addAWSSettings(ctx context.Context, config *ops.Config, diags *diag.Diagnostics) {
	aws := tfkit.ObjectAs[awsModel](ctx, m.AWS, diags)
	role := tfkit.ObjectAs[assumeRoleModel](ctx, aws.AssumeRole, diags)
	if tfkit.IsSet(aws.AssumeRole) && role.RoleARN.IsNull() {
		tfkit.AddInvalid(diags, path.Root("aws").AtName("assume_role"),
			errors.New("role_arn is missing. Give it, or leave the block out"))
	}
	length, _ := parseSessionLength(role.Duration.ValueString())
	config.AWS = ops.AWSConfig{
		Region: aws.Region.ValueString(), Profile: aws.Profile.ValueString(), Endpoint: aws.Endpoint.ValueString(),
		Role: ops.AWSRole{
			ARN:         role.RoleARN.ValueString(),
			ExternalID:  role.ExternalID.ValueString(),
			SessionName: role.SessionName.ValueString(),
			Duration:    length,
		},
	}
	config.S3.Account = config.AWS
}
