package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// CarryOrder asks that the newest backup in the folders of hosts that leave be copied to one that stays.
type CarryOrder struct {
	ClusterUID string
	Sources    []cluster.Host
	Keeper     cluster.Host
	// Folder is where the keeper is to have it.
	Folder string
}

func (r *run) checkBackup(ctx context.Context, step plan.Step) error {
	err := onEach(step.Targets, func(t plan.Target) error { return r.Recovery.CheckBackup(ctx, t.Host, *step.Backup) })
	if err = r.excuse(ctx, step, err); err != nil {
		return fmt.Errorf("%w\nPut that right, or change the backup block, and apply again. Until then, old machines stay, and backups go on as they were", err)
	}
	r.learned.Backups = r.learned.Backups.WithChecked(plan.Locations(step.Targets))
	return nil
}

func (r *run) carryBackup(ctx context.Context, step plan.Step) error {
	order := CarryOrder{ClusterUID: r.observed.Roster.UID, Keeper: step.Keepers[0], Folder: step.Backup.FolderOn(step.Keepers[0])}
	for _, t := range step.Targets {
		order.Sources = append(order.Sources, t.Host)
	}
	where, err := r.Recovery.CarryBackup(ctx, order)
	if err = r.excuse(ctx, step, err); err != nil {
		return fmt.Errorf("%w\nThe old machines stay. Put that right and apply again. To give that backup up, delete it there", err)
	}
	if where != "" {
		r.Progress("the newest backup is " + where)
	}
	r.learned.Backups = r.learned.Backups.WithCarried(plan.Locations(step.Targets))
	return nil
}

// excuse turns the failure of a step that must not hold up a repair into a line of the report.
// A broken connection is no verdict: the loop tries again, or goes on without that host.
func (r *run) excuse(ctx context.Context, step plan.Step, err error) error {
	if err == nil || !step.BestEffort || ctx.Err() != nil || errors.Is(err, cluster.ErrTransient) {
		return err
	}
	failure := fmt.Sprintf("could not %s: %v", step, err)
	r.Progress("the apply goes on, though it " + failure)
	r.learned.Backups.Excused = append(r.learned.Backups.Excused, failure)
	return nil
}
