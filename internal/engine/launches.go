package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const (
	// launchPatience covers a group that waits for an interface to be free, backs off, and then boots a machine.
	launchPatience   = 15 * time.Minute
	activitiesQuoted = 3
)

// awaitInstance waits until a host's group has an instance in service that accepts a login.
func (r *run) awaitInstance(ctx context.Context, h cluster.Host) error {
	arn := h.Group.ID
	earlier, _ := r.Cloud.Activities(ctx, arn) // without them, the wait only lasts longer
	for begun := r.Clock.Now(); ; {
		problem := r.instanceProblem(ctx, h)
		if problem == nil || errors.Is(problem, cloud.ErrNotFound) {
			return problem
		}
		activities, _ := r.Cloud.Activities(ctx, arn)
		if launchFails(earlier, activities) || r.outOfTime(ctx, begun, launchPatience) {
			return errors.New(problem.Error() + quoteActivities(activities) + "\nFix or revert the launch template, and apply again")
		}
		if err := r.Clock.Pause(ctx, cloudPause); err != nil {
			return err
		}
	}
}

func (r *run) instanceProblem(ctx context.Context, h cluster.Host) error {
	group, err := r.Cloud.Group(ctx, h.Group.ID)
	if err != nil {
		return err
	}
	problem := fmt.Errorf("the group %s has no new instance in service", group.Name)
	for _, instance := range group.Live() {
		if instance.Lifecycle != cloud.InService {
			continue
		}
		_, err := r.Hosts.Inspect(ctx, r.survey.withPins(h.OnInstance(instance)))
		if err == nil {
			return nil
		}
		problem = fmt.Errorf("the group %s launched %s from version %d, but it accepts no login: %s", group.Name, instance.ID, instance.Template.Version, err.Error())
	}
	return errors.New(strings.Join(append([]string{problem.Error()}, group.Hazards...), "\n"))
}

// launchFails reports that the newest activity failed during this wait, and not merely for an interface that will soon be free.
// One that had failed before may be from the version that has just been reverted.
func launchFails(earlier, now []cloud.Activity) bool {
	if len(now) == 0 || !now[0].Failed || now[0].InUse {
		return false
	}
	return !slices.ContainsFunc(earlier, func(a cloud.Activity) bool { return a.ID == now[0].ID })
}

func quoteActivities(activities []cloud.Activity) string {
	if len(activities) == 0 {
		return "\nThe group shows no scaling activity."
	}
	text := "\nIts latest scaling activities:"
	for _, activity := range activities[:min(len(activities), activitiesQuoted)] {
		text += fmt.Sprintf("\n  - %s: %s", activity.Started.UTC().Format(time.RFC3339), activity.Text)
	}
	return text
}
