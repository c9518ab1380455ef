package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// drainPatience outlasts the longest deregistration delay that AWS allows.
const drainPatience = 65 * time.Minute

func byTargetGroup(balancerTargets []cloud.BalancerTarget, do func(arn string, targets []cloud.Target) error) error {
	var arns []string
	targets := map[string][]cloud.Target{}
	for _, l := range balancerTargets {
		if targets[l.TargetGroup] == nil {
			arns = append(arns, l.TargetGroup)
		}
		targets[l.TargetGroup] = append(targets[l.TargetGroup], l.Target)
	}
	return errors.Join(inParallel(arns, func(arn string) error { return do(arn, targets[arn]) })...)
}

func (r *run) changeTargets(ctx context.Context, step plan.Step) error {
	return byTargetGroup(step.Listings, func(arn string, targets []cloud.Target) error {
		if step.Kind == plan.Register {
			if err := r.Cloud.Register(ctx, arn, targets); err != nil {
				return err
			}
			return r.awaitTargets(ctx, arn, endpointPatience, func(g cloud.TargetGroup) error { return notHealthy(g, targets) })
		}
		if err := r.Cloud.Deregister(ctx, arn, targets); err != nil || step.Kind == plan.Deregister {
			return err
		}
		return r.awaitTargets(ctx, arn, drainPatience, func(g cloud.TargetGroup) error {
			if i := slices.IndexFunc(g.Targets, func(r cloud.Registration) bool { return slices.Contains(targets, r.Target) }); i >= 0 {
				return fmt.Errorf("%s is still %s. Lower the target group's deregistration_delay, or raise the cluster's timeouts", g.Targets[i].ID, g.Targets[i].Health)
			}
			return nil
		})
	})
}

// notHealthy accepts a target that nothing checks only where no other takes traffic, as in a target group that has no listener yet.
func notHealthy(g cloud.TargetGroup, targets []cloud.Target) error {
	inUse := slices.ContainsFunc(g.Targets, func(r cloud.Registration) bool { return r.Health == cloud.Healthy || r.Health == cloud.Unproven })
	for _, target := range targets {
		i := slices.IndexFunc(g.Targets, func(r cloud.Registration) bool { return r.Target == target })
		if i < 0 {
			return fmt.Errorf("%s is not registered", target.ID)
		}
		if found := g.Targets[i]; found.Health != cloud.Healthy && (inUse || found.Health != cloud.Unchecked) {
			return fmt.Errorf("%s is %s (%s). No member was taken away for it. Check the health check, the security groups and the load balancer's zones", target.ID, found.Health, found.Reason)
		}
	}
	return nil
}

func (r *run) awaitTargets(ctx context.Context, arn string, patience time.Duration, problem func(cloud.TargetGroup) error) error {
	for begun := r.Clock.Now(); ; {
		group, err := r.Cloud.TargetGroup(ctx, arn)
		if err == nil {
			err = problem(group)
		} else if !errors.Is(err, cluster.ErrTransient) {
			return err
		}
		if err == nil {
			return nil
		}
		if r.outOfTime(ctx, begun, patience) {
			return fmt.Errorf("in %s, %s", arn, err.Error())
		}
		if err := r.Clock.Pause(ctx, cloudPause); err != nil {
			return err
		}
	}
}

// leaveBalancers follows a destroy, which must not depend on AWS.
func (e *Engine) leaveBalancers(ctx context.Context, roster cluster.Roster) {
	err := byTargetGroup(roster.BalancerTargets, func(arn string, targets []cloud.Target) error { return e.Cloud.Deregister(ctx, arn, targets) })
	if err != nil {
		e.Progress("the members are left in their target groups: " + err.Error())
	}
}
