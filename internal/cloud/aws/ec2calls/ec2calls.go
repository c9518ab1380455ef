// Package ec2calls has the few calls to EC2 that the provider and the agent make.
//
// The SDK's client has some 700 methods. Once a value that holds it is put in an interface, Go's linker keeps them all,
// which adds over 30 MB to the provider and to the agent. Terraform hashes the one in every command, and the other is
// uploaded to every host. So only functions leave this package, and never the client.
package ec2calls

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

type call[Input, Output any] = func(context.Context, *Input, ...func(*ec2.Options)) (*Output, error)

// Client has a field for each method of the SDK's client that is used.
type Client struct {
	AttachVolume              call[ec2.AttachVolumeInput, ec2.AttachVolumeOutput]
	CreateTags                call[ec2.CreateTagsInput, ec2.CreateTagsOutput]
	DescribeInstanceAttribute call[ec2.DescribeInstanceAttributeInput, ec2.DescribeInstanceAttributeOutput]
	DescribeSubnets           call[ec2.DescribeSubnetsInput, ec2.DescribeSubnetsOutput]
	DescribeVolumes           call[ec2.DescribeVolumesInput, ec2.DescribeVolumesOutput]
	DetachVolume              call[ec2.DetachVolumeInput, ec2.DetachVolumeOutput]
	ModifyInstanceAttribute   call[ec2.ModifyInstanceAttributeInput, ec2.ModifyInstanceAttributeOutput]

	DescribeLaunchTemplateVersions call[ec2.DescribeLaunchTemplateVersionsInput, ec2.DescribeLaunchTemplateVersionsOutput]

	// The SDK's paginators want these two as methods.
	describeInstances call[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	describeEndpoints call[ec2.DescribeInstanceConnectEndpointsInput, ec2.DescribeInstanceConnectEndpointsOutput]
}

// New takes what the SDK's NewFromConfig does.
func New(config aws.Config, options func(*ec2.Options)) *Client {
	sdk := ec2.NewFromConfig(config, options)
	return &Client{
		AttachVolume:                   sdk.AttachVolume,
		CreateTags:                     sdk.CreateTags,
		DescribeInstanceAttribute:      sdk.DescribeInstanceAttribute,
		DescribeSubnets:                sdk.DescribeSubnets,
		DescribeVolumes:                sdk.DescribeVolumes,
		DetachVolume:                   sdk.DetachVolume,
		ModifyInstanceAttribute:        sdk.ModifyInstanceAttribute,
		DescribeLaunchTemplateVersions: sdk.DescribeLaunchTemplateVersions,
		describeInstances:              sdk.DescribeInstances,
		describeEndpoints:              sdk.DescribeInstanceConnectEndpoints,
	}
}

// DescribeInstances implements ec2.DescribeInstancesAPIClient.
func (c *Client) DescribeInstances(
	ctx context.Context, input *ec2.DescribeInstancesInput, options ...func(*ec2.Options),
) (*ec2.DescribeInstancesOutput, error) {
	return c.describeInstances(ctx, input, options...)
}

// DescribeInstanceConnectEndpoints implements ec2.DescribeInstanceConnectEndpointsAPIClient.
func (c *Client) DescribeInstanceConnectEndpoints(
	ctx context.Context, input *ec2.DescribeInstanceConnectEndpointsInput, options ...func(*ec2.Options),
) (*ec2.DescribeInstanceConnectEndpointsOutput, error) {
	return c.describeEndpoints(ctx, input, options...)
}
