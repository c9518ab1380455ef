package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// secondLooks is how often Observe looks again at a member that runs but does not serve, which an election explains.
const secondLooks = 2

// Observe finds a cluster from any hosts that it has had, and changes nothing.
func (e *Engine) Observe(ctx context.Context, uid string, known []cluster.Host) cluster.Observed {
	s := e.newSurvey(uid, nil, known)
	observed := s.observe(ctx)
	for range secondLooks {
		if !unsettled(observed) || e.Clock.Pause(ctx, time.Second) != nil {
			break
		}
		s.leads = slices.Concat(known, s.leads) // the survey drops a host that has left, but the caller asked about it
		observed = s.observe(ctx)
	}
	return observed
}

func unsettled(o cluster.Observed) bool {
	return slices.ContainsFunc(o.Hosts, func(status cluster.HostStatus) bool {
		m := o.Member(status.AnswersAs)
		return status.Running && status.Marker != nil && status.Marker.Roster.UID == o.Roster.UID && (m == nil || !m.Serving)
	})
}

// Create founds a cluster, or resumes the one that an unfinished Create left. The result's roster gives its UID.
func (e *Engine) Create(ctx context.Context, wanted cluster.Wanted) (cluster.Observed, error) {
	wanted.UID, wanted.MayFound = e.resume(ctx, wanted), true
	return e.Converge(ctx, wanted, nil)
}

func (e *Engine) resume(ctx context.Context, wanted cluster.Wanted) string {
	return cmp.Or(plan.Resume(wanted, e.newSurvey("", seatHosts(wanted), nil).observe(ctx)), wanted.UID)
}

// Converge takes steps until the cluster is as wanted. It returns the last observation, also with an error.
func (e *Engine) Converge(ctx context.Context, wanted cluster.Wanted, known []cluster.Host) (cluster.Observed, error) {
	r := e.newRun(e.surveyFor(wanted, known), true)
	first := true
	return r.loop(ctx, func(o cluster.Observed) plan.Decision {
		if first { // once the repair is done, nothing shows that there was one
			first, r.learned.Backups.Repairing = false, plan.Repairs(wanted, o)
			o.ThisRun = r.learned
		}
		return plan.Next(wanted, o)
	})
}

// Destroy stops a cluster for good and sets its data aside.
func (e *Engine) Destroy(ctx context.Context, wanted cluster.Wanted, known []cluster.Host) (cluster.Observed, error) {
	r := e.newRun(e.newSurvey(wanted.UID, nil, slices.Concat(seatHosts(wanted), known)), false)
	wanted.Members, r.survey.destroying = nil, true
	observed, err := r.loop(ctx, func(o cluster.Observed) plan.Decision {
		if leaving := plan.Withdraw(wanted, o); !leaving.Done() {
			return leaving
		}
		return plan.Destroy(wanted, o)
	})
	if err == nil && observed.Roster.Phase == cluster.Destroyed {
		e.leaveBalancers(ctx, observed.Roster)
	}
	return observed, err
}

// Release makes a host safe to delete, or refuses. The roster is the last one that named the host, and may be empty.
func (e *Engine) Release(ctx context.Context, h cluster.Host, remembered cluster.Roster) error {
	uid, known := remembered.UID, remembered.Hosts()
	found, err := e.Hosts.Inspect(ctx, h)
	unmounted := found.Volume.Unmounted || found.DeclaredMount != "" && found.Marker == nil
	if err == nil && unmounted && !found.Enabled && !remembered.Needs(h.ID) {
		return nil
	} else if err == nil && found.Marker != nil {
		own := found.Marker.PinnedBy(h)
		if own {
			uid, known = found.Marker.Roster.UID, append(known, found.Marker.Roster.Hosts()...)
		}
		moved := slices.ContainsFunc(known, func(other cluster.Host) bool { return other.ID == h.ID && other.Location() != h.Location() })
		if (!own || found.Marker.Retired) && !moved {
			return nil
		}
	}
	r := e.newRun(e.newSurvey(uid, []cluster.Host{h}, known), true)
	if remembered.UID == uid {
		r.survey.lastSeen = r.survey.lastSeen.Including(cluster.Observed{Roster: remembered})
	}
	_, err = r.loop(ctx, func(o cluster.Observed) plan.Decision { return plan.Abandon(h, o) })
	return err
}

func seatHosts(wanted cluster.Wanted) []cluster.Host {
	hosts := make([]cluster.Host, len(wanted.Members))
	for i, spec := range wanted.Members {
		hosts[i] = spec.Host
	}
	return hosts
}
