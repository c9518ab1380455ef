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
		MarkdownDescription: "How the machine that runs Terraform reaches AWS. Credentials, and whatever is left out here, come from where the AWS CLI finds them, " +
			"not from the `aws` provider's block. Nothing is looked up until a host or a cluster names something in AWS.",
		Attributes: map[string]schema.Attribute{
			"region": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(checkRegion),
				MarkdownDescription: "The region of instances and volumes. Groups and target groups are looked up in the region of their ARN.",
			},
			"profile": schema.StringAttribute{
				Optional: true, MarkdownDescription: "A profile in the shared AWS configuration.",
			},
			"endpoint": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(ops.CheckAWSEndpoint),
				MarkdownDescription: "One URL for every service. Defaults to `AWS_ENDPOINT_URL` and its variants for single services.",
			},
		},
		Blocks: map[string]schema.Block{"assume_role": schema.SingleNestedBlock{
			MarkdownDescription: "A role to assume with the credentials found.",
			Attributes: map[string]schema.Attribute{
				"role_arn": schema.StringAttribute{
					Optional: true, Validators: tfkit.CheckedBy(ops.CheckRoleARN), MarkdownDescription: "Required.",
				},
				"external_id": schema.StringAttribute{
					Optional: true, MarkdownDescription: "The external ID that the role's trust policy asks for.",
				},
				"session_name": schema.StringAttribute{
					Optional: true, MarkdownDescription: "Defaults to `terraform-provider-etcd`.",
				},
				"duration": schema.StringAttribute{
					Optional: true, Validators: tfkit.ParsedBy(parseSessionLength),
					MarkdownDescription: "From `15m`, the default, to `12h`. A session is renewed before it ends.",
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
