package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// automation is what acts on a group without showing in its description.
type automation struct {
	refresh             types.InstanceRefreshStatus
	policies, schedules []string
	// denied has the IAM actions that it would have taken to know more.
	denied []string
	until  time.Time
}

// automation never fails: a warning that cannot be given must not stop a repair.
func (g group) automation(ctx context.Context) automation {
	found, _ := g.client.automation.get(g.arn)
	if time.Now().Before(found.until) {
		return found
	}
	found = automation{until: time.Now().Add(g.client.pace.automation)}
	bounded, cancel := context.WithTimeout(ctx, g.client.pace.call)
	defer cancel()
	var refreshErr, policiesErr, schedulesErr error
	found.refresh, refreshErr = g.refresh(bounded)
	found.policies, policiesErr = g.policies(bounded)
	found.schedules, schedulesErr = g.schedules(bounded)
	for action, err := range map[string]error{"DescribeInstanceRefreshes": refreshErr, "DescribePolicies": policiesErr,
		"DescribeScheduledActions": schedulesErr} {
		if denied(err) {
			found.denied = append(found.denied, "autoscaling:"+action)
		}
	}
	slices.Sort(found.denied)
	if ctx.Err() == nil {
		g.client.automation.set(g.arn, found)
	}
	return found
}

// refresh gives the status of one that has not ended. There is at most one, and AWS lists the newest first.
func (g group) refresh(ctx context.Context) (types.InstanceRefreshStatus, error) {
	pages := autoscaling.NewDescribeInstanceRefreshesPaginator(g.scaling,
		&autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &g.groupName})
	for pages.HasMorePages() {
		// Servers that imitate AWS answer an unknown action with status 500, which is not worth the pauses of a retry.
		page, err := pages.NextPage(ctx, func(o *autoscaling.Options) { o.RetryMaxAttempts = 1 })
		if err != nil {
			return "", err
		}
		if len(page.InstanceRefreshes) == 0 {
			continue
		}
		switch status := page.InstanceRefreshes[0].Status; status {
		case types.InstanceRefreshStatusPending, types.InstanceRefreshStatusInProgress, types.InstanceRefreshStatusBaking,
			types.InstanceRefreshStatusCancelling, types.InstanceRefreshStatusRollbackInProgress:
			return status, nil
		}
		break
	}
	return "", nil
}

func (g group) policies(ctx context.Context) (names []string, err error) {
	pages := autoscaling.NewDescribePoliciesPaginator(g.scaling,
		&autoscaling.DescribePoliciesInput{AutoScalingGroupName: &g.groupName})
	err = eachPage(ctx, pages, func(page *autoscaling.DescribePoliciesOutput) {
		for _, policy := range page.ScalingPolicies {
			if policy.Enabled == nil || *policy.Enabled {
				names = append(names, aws.ToString(policy.PolicyName))
			}
		}
	})
	return names, err
}

func (g group) schedules(ctx context.Context) (names []string, err error) {
	pages := autoscaling.NewDescribeScheduledActionsPaginator(g.scaling,
		&autoscaling.DescribeScheduledActionsInput{AutoScalingGroupName: &g.groupName})
	err = eachPage(ctx, pages, func(page *autoscaling.DescribeScheduledActionsOutput) {
		for _, action := range page.ScheduledUpdateGroupActions {
			names = append(names, aws.ToString(action.ScheduledActionName))
		}
	})
	return names, err
}

func hazards(g types.AutoScalingGroup, next template, acting automation) []string {
	var found []string
	add := func(applies bool, format string, args ...any) {
		if applies {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	checks := slices.DeleteFunc(strings.Split(strings.ReplaceAll(aws.ToString(g.HealthCheckType), " ", ""), ","),
		func(check string) bool {
			// An EBS check fails for one instance at a time, whatever the state of the cluster.
			return check == "EC2" || check == "EBS" || check == ""
		})
	policy := g.InstanceMaintenancePolicy

	add(acting.refresh != "", "An instance refresh is %s, and replaces instances with no regard for quorum. "+
		"Cancel it, and remove instance_refresh from the group.", acting.refresh)
	add(len(checks) > 0, `Its health checks include %s, so it would terminate the survivors when quorum is lost. `+
		`Set health_check_type = "EC2".`, strings.Join(checks, " and "))
	add(aws.ToInt32(g.MaxInstanceLifetime) > 0, "It replaces an instance after %d seconds, "+
		"about when the other groups do. Remove max_instance_lifetime.", aws.ToInt32(g.MaxInstanceLifetime))
	add(aws.ToInt32(g.DesiredCapacity) != 1, "Its desired capacity is %d, and a member needs exactly one instance. "+
		"Set desired_capacity = 1.", aws.ToInt32(g.DesiredCapacity))
	add(len(acting.policies) > 0, "Scaling policies change its size (%s). Remove them.",
		strings.Join(acting.policies, ", "))
	add(len(acting.schedules) > 0 && !suspended(g, "ScheduledActions"),
		"Scheduled actions change its size (%s). Remove them.", strings.Join(acting.schedules, ", "))
	add(aws.ToBool(g.CapacityRebalance), "Capacity Rebalancing replaces instances at any time. Remove capacity_rebalance.")
	add(next.spot || launchesSpot(g.MixedInstancesPolicy), "It launches Spot or other interruptible instances, "+
		"which AWS may take back from every member at once. Use On-Demand instances.")
	add(g.WarmPoolConfiguration != nil, "It has a warm pool, whose instances boot before they are needed and may "+
		"come from an older template. Remove warm_pool.")
	add(len(g.AvailabilityZones) > 1 && !suspended(g, "AZRebalance"),
		"It spans %d zones, so it may move its instance to rebalance them, and a volume cannot follow. "+
			"Give it one subnet.", len(g.AvailabilityZones))
	add(next.fixedInterface && policy != nil && aws.ToInt32(policy.MinHealthyPercentage) >= 100,
		"Its maintenance policy launches before it terminates, "+
			"but a failed instance keeps the network interface until it is terminated. "+
			"Set min_healthy_percentage = 0 and max_healthy_percentage = 100.")
	add(suspended(g, "Launch"), "Its Launch process is suspended, so it launches no instance. "+
		"Take that out of suspended_processes.")
	for _, process := range []string{"Terminate", "HealthCheck", "ReplaceUnhealthy"} {
		add(suspended(g, process), "Its %s process is suspended, so it does not replace a failed instance. "+
			"Take that out of suspended_processes.", process)
	}
	add(len(g.LoadBalancerNames)+len(g.TargetGroupARNs)+len(g.TrafficSources) > 0,
		"A load balancer is attached to the group itself, "+
			"which drops an instance in standby while its member still serves. "+
			"Give the target group to etcd_cluster's target_group_arns instead.")
	add(templateSpec(g) == nil, "It has a launch configuration, so a stale instance cannot be told from a new one. "+
		"Use a launch template.")
	add(next.deleted, "Its launch template, or that version of it, no longer exists, so it launches no instance. "+
		"Name one that does.")
	add(overridesImage(g.MixedInstancesPolicy), "Its mixed instances policy overrides the launch template or the "+
		"image, which launch_template_version does not follow. Override only instance types.")
	add(aws.ToString(g.Status) != "", "It is being deleted (%s), and its instance with it. "+
		"Give the host another group.", aws.ToString(g.Status))
	add(len(acting.denied) > 0, "Whether anything else replaces its instances is not known. "+
		"Allow these credentials %s.", strings.Join(acting.denied, ", "))
	return found
}

func suspended(g types.AutoScalingGroup, process string) bool {
	return slices.ContainsFunc(g.SuspendedProcesses, func(p types.SuspendedProcess) bool {
		return aws.ToString(p.ProcessName) == process
	})
}

func cannotLaunch(g types.AutoScalingGroup, next template) bool {
	wantsNone := aws.ToString(g.Status) != "" || aws.ToInt32(g.DesiredCapacity) == 0
	return wantsNone || next.deleted || suspended(g, "Launch")
}

// launchesSpot is about the first instance, which is the only one.
func launchesSpot(mixed *types.MixedInstancesPolicy) bool {
	if mixed == nil || mixed.InstancesDistribution == nil {
		return false
	}
	shares := mixed.InstancesDistribution
	return aws.ToInt32(shares.OnDemandBaseCapacity) == 0 && shares.OnDemandPercentageAboveBaseCapacity != nil &&
		*shares.OnDemandPercentageAboveBaseCapacity < 100
}

func overridesImage(mixed *types.MixedInstancesPolicy) bool {
	return mixed != nil && mixed.LaunchTemplate != nil &&
		slices.ContainsFunc(mixed.LaunchTemplate.Overrides, func(o types.LaunchTemplateOverrides) bool {
			return o.LaunchTemplateSpecification != nil || o.ImageId != nil
		})
}
