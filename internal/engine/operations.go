package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/backups"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// Observe finds a cluster from any hosts that it has had, and changes nothing.
func (e *Engine) Observe(ctx context.Context, uid string, known []cluster.Host) cluster.Observed {
	return e.world().Survey(uid, nil, known).ObserveSettled(ctx)
}

// Locate gives the machines that a host stands for: itself,
// or its group's instances and those that the roster lists for it.
func (e *Engine) Locate(ctx context.Context, h cluster.Host, roster cluster.Roster) ([]cluster.Host, error) {
	return e.world().Locate(ctx, h, roster)
}

// ProbeAdoption looks at what a create with an adopt block would find, and changes nothing.
// It returns the UID that the cluster would have.
func (e *Engine) ProbeAdoption(ctx context.Context, wanted cluster.Wanted) (string, cluster.Observed) {
	wanted = e.asCreate(ctx, wanted)
	return wanted.UID, e.world().SurveyFor(wanted, nil).Observe(ctx)
}

// Create founds a cluster, or resumes the one that an unfinished create left. The result's roster gives its UID.
func (e *Engine) Create(ctx context.Context, wanted cluster.Wanted) (cluster.Observed, error) {
	return e.Converge(ctx, e.asCreate(ctx, wanted), nil)
}

func (e *Engine) asCreate(ctx context.Context, wanted cluster.Wanted) cluster.Wanted {
	found := e.world().Survey("", wanted.Hosts(), nil).Observe(ctx)
	wanted.UID, wanted.MayFound = cmp.Or(members.UnfinishedUID(wanted, found), wanted.UID), true
	return wanted
}

// Converge takes steps until the cluster is as wanted. It returns the last observation, also with an error.
func (e *Engine) Converge(ctx context.Context, wanted cluster.Wanted, known []cluster.Host) (cluster.Observed, error) {
	r := e.newRun(e.world().SurveyFor(wanted, known))
	r.forecast = func(o cluster.Observed) []string { return forecast.From(step.Predict(o), wanted).Steps }
	first := true
	return r.loop(ctx, func(o cluster.Observed) plan.Decision {
		if first { // once the repair is done, nothing shows that there was one
			first, r.memory.Backups.Repairing = false, backups.IsARepair(safety.Examine(wanted, o))
			o.ThisRun = r.memory
		}
		return plan.Next(wanted, o)
	})
}

// RunAction runs an action on the loop, and so under its lock.
func (e *Engine) RunAction(
	ctx context.Context, action cluster.Action, wanted cluster.Wanted, known []cluster.Host,
) (cluster.Observed, error) {
	r := e.newRun(e.world().Survey(wanted.UID, nil, known))
	return r.loop(ctx, func(o cluster.Observed) plan.Decision { return plan.Act(action, wanted, o) })
}

// Destroy stops a cluster for good and sets its data aside.
func (e *Engine) Destroy(ctx context.Context, wanted cluster.Wanted, known []cluster.Host) (cluster.Observed, error) {
	r := e.newRun(e.world().Survey(wanted.UID, nil, slices.Concat(wanted.Hosts(), known)))
	wanted.Members, r.survey.Destroying = nil, true
	observed, err := r.loop(ctx, func(o cluster.Observed) plan.Decision {
		return plan.Destroy(wanted, o).WithAnyLocks()
	})
	if err == nil && observed.Roster.Phase == cluster.Destroyed {
		// A destroy must not depend on the cloud, so this may fail.
		if err := inEachGroup(ctx, observed.Roster.BalancerTargets, e.deregister); err != nil {
			e.Progress("the members are left in their target groups: " + err.Error())
		}
	}
	return observed, err
}

// Release makes a host safe to delete, or refuses. The roster is the last one that named the host, and may be empty.
func (e *Engine) Release(ctx context.Context, h cluster.Host, remembered cluster.Roster) error {
	uid, known := remembered.UID, remembered.Hosts()
	if found, err := e.Hosts.Inspect(ctx, h); err == nil {
		if safety.MayHostGoUnasked(h, found, remembered) {
			return nil
		}
		if found.Marker != nil && found.Marker.PinnedBy(h) {
			uid, known = found.Marker.Roster.UID, append(known, found.Marker.Roster.Hosts()...)
		}
	}
	r := e.newRun(e.world().Survey(uid, []cluster.Host{h}, known))
	if remembered.UID == uid {
		r.survey.Remember(remembered)
	}
	_, err := r.loop(ctx, func(o cluster.Observed) plan.Decision { return plan.ReleaseHost(h, o) })
	return err
}

// FreeMachine undoes what a released host did to its machine, but for what another host there still needs.
func (e *Engine) FreeMachine(ctx context.Context, h cluster.Host, roster cluster.Roster) error {
	if !h.Volume.Exists() && !h.Instance.Protect {
		return nil
	}
	status := e.world().Survey("", nil, nil).Inspect(ctx, h)
	volumeIsNeeded, protectionIsNeeded := safety.StillNeededOn(h, roster, status.Marker)
	if status.Answers() && !volumeIsNeeded {
		if err := e.freeVolume(ctx, h); err != nil { // that is no reason to keep the machine
			e.Progress(fmt.Sprintf("the volume on %s is left as it is: %s", h.Address, err))
		}
	}
	if !h.Instance.Protect || protectionIsNeeded {
		return ctx.Err()
	}
	if err := e.Cloud.Protect(ctx, h.MachineID, false); err != nil {
		return fmt.Errorf("cannot lift the protection of %s: %w", h.MachineID, err)
	}
	return nil
}

// ObserveFromHost is how an agent sees its cluster: its own host in full,
// and of the others only what their members say.
func (e *Engine) ObserveFromHost(ctx context.Context, own cluster.HostStatus) cluster.Observed {
	return e.world().ObserveFromHost(ctx, own)
}

// Take runs one step that the planner has decided on for this observation.
// It is for an agent, which cannot reach the other hosts' locks. The caller has to keep applies and other agents away.
func (e *Engine) Take(ctx context.Context, s step.Step, observed cluster.Observed) error {
	r := e.newRun(e.world().Survey(observed.Roster.UID, nil, nil))
	r.observed = observed
	return r.execute(ctx, s)
}
