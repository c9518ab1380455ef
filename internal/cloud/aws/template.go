package aws

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
)

// template is what matters of the launch template version that a group's next instance comes from.
type template struct {
	cloud.Template
	fixedInterface bool
	spot           bool
	// deleted is set when the group names a template or a version that does not exist.
	deleted bool
}

type templateKey struct{ region, id, version string }

func templateSpec(described types.AutoScalingGroup) *types.LaunchTemplateSpecification {
	if mixed := described.MixedInstancesPolicy; mixed != nil && mixed.LaunchTemplate != nil {
		return mixed.LaunchTemplate.LaunchTemplateSpecification
	}
	return described.LaunchTemplate
}

// template is zero for a group with a launch configuration.
func (g group) template(ctx context.Context, described types.AutoScalingGroup) (template, error) {
	spec := templateSpec(described)
	if spec == nil {
		return template{}, nil
	}
	id, version := aws.ToString(spec.LaunchTemplateId), cmp.Or(aws.ToString(spec.Version), "$Default")
	key := templateKey{g.name, id, version}
	if known, ok := g.client.templates.get(key); ok {
		return known, nil
	}
	input := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &id, Versions: []string{version}}
	if id == "" {
		input.LaunchTemplateId, input.LaunchTemplateName = nil, spec.LaunchTemplateName
	}
	found, err := find(ctx, g.client, id+" "+version, func() (template, error) {
		out, err := g.ec2.DescribeLaunchTemplateVersions(ctx, input)
		if hasCode(err, "InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateId.VersionNotFound",
			"InvalidLaunchTemplateName.NotFoundException") ||
			err == nil && len(out.LaunchTemplateVersions) == 0 {
			err = cloud.ErrNotFound
		}
		if err != nil {
			return template{}, err
		}
		return templateOf(out.LaunchTemplateVersions[0]), nil
	})
	number, _ := strconv.ParseInt(version, 10, 64)
	if errors.Is(err, cloud.ErrNotFound) {
		return template{Template: cloud.Template{ID: id, Version: number}, deleted: true}, nil
	}
	// A numbered version never changes, but $Latest and $Default may move during an apply.
	if err == nil && id != "" && number > 0 {
		g.client.templates.set(key, found)
	}
	return found, err
}

func templateOf(version ec2types.LaunchTemplateVersion) template {
	t := template{
		Template: cloud.Template{ID: aws.ToString(version.LaunchTemplateId), Version: aws.ToInt64(version.VersionNumber)},
	}
	if data := version.LaunchTemplateData; data != nil {
		t.fixedInterface = slices.ContainsFunc(data.NetworkInterfaces, exclusive)
		t.spot = data.InstanceMarketOptions != nil && data.InstanceMarketOptions.MarketType != ""
	}
	return t
}

// exclusive reports whether only one instance at a time can have the interface.
func exclusive(i ec2types.LaunchTemplateInstanceNetworkInterfaceSpecification) bool {
	fixedAddress := aws.ToString(i.PrivateIpAddress) != "" || len(i.PrivateIpAddresses) > 0 || len(i.Ipv6Addresses) > 0
	return fixedAddress || aws.ToString(i.NetworkInterfaceId) != ""
}
