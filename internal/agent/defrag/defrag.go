// Package defrag owns the defragmentation that a host does of its own member, and the alarm that it may end.
package defrag

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

const (
	// defragLimit frees the host's lock if etcd hangs.
	defragLimit = time.Hour
	// failurePause keeps a defragmentation that fails from stopping the member at every tick.
	failurePause = time.Hour
	// leaderPatience is how long the leader waits for followers, whose agents may never act.
	leaderPatience = 15 * time.Minute
	// slotsTried lets a run go on after handing over leadership has used up its time slot.
	slotsTried = 3
)

var errSlotOver = errors.New("the members answered too slowly for it to begin within its time slot")

// run is one look at whether to defragment this host's member.
type run struct {
	*local.Member
	// byHand is set for a person, who need not wait for the followers.
	byHand bool
	setup  record.DefragSetup
	status cluster.DefragStatus
}

// Scheduled defragments the member in dir, if that is due, worthwhile and safe, and records how things stand.
func Scheduled(ctx context.Context, dir string) error {
	setup, err := record.DefragSchedule.Read(dir)
	if err != nil {
		return fmt.Errorf("reading the schedule: %w. An apply sets it up again", err)
	}
	r := &run{setup: setup}
	defer func() { r.Close() }()
	r.Member, err = local.Open(dir) // it fills in what it can, also when it fails
	if hasMember := r.Started.Config.Name != "" && r.InService(); !hasMember {
		return err // a restore takes the member's files away for a while, which is no failure for plans to warn of
	}
	before, _ := record.DefragStatus.Read(dir) // there is none before the first run
	r.status = before
	if err == nil {
		err = r.look(ctx)
	}
	switch {
	case ctx.Err() != nil:
		err = nil // a shutdown is no failure
	case local.IsPostponement(err):
		log.Printf("postponed: %v", err)
		r.status.Postponed, err = err.Error(), nil
	case err != nil:
		r.status.Failure, r.status.FailedAt = err.Error(), time.Now().UTC()
	}
	if r.status == before {
		return err
	}
	return errors.Join(err, local.Write(dir, record.DefragStatus, r.status))
}

func (r *run) look(ctx context.Context) error {
	// Most looks end here, so only this host's member is asked at first.
	own, err := r.Probe(ctx)
	if err != nil || own.Unreadable != "" {
		log.Print(cmp.Or(err, errors.New(own.Unreadable))) // a plan tells of a member that is down
		return nil
	}
	own.Space.Quota = cmp.Or(own.Space.Quota, r.Started.Config.Flags.Quota()) // etcd 3.5 does not tell it
	if own.Learner || !r.setup.Schedule.Worthwhile(own.Space) {
		r.status = cluster.DefragStatus{LastAttempt: r.status.LastAttempt}
		if slices.Contains(own.Alarms, cluster.NoSpaceAlarm) {
			r.tryToDisarm(ctx) // the try that followed the last defragmentation may have failed
		}
		return nil
	}
	now := time.Now().UTC()
	if !r.due(own, now) {
		return nil
	}
	if r.status.DueSince.IsZero() {
		r.status.DueSince = now
	}
	return r.attemptInSlots(ctx, own)
}

func (r *run) attemptInSlots(ctx context.Context, own cluster.Probe) error {
	err := r.CheckDefragRoom(ctx, cluster.Host{}, own.Space.InUse)
	if err != nil {
		return err
	}
	for range slotsTried {
		if err = r.attempt(ctx, own.MemberID); !errors.Is(err, errSlotOver) {
			return err
		}
	}
	return local.Postponement{Reason: err}
}

// due waives the period under NOSPACE, since the cluster takes no writes until there is room.
func (r *run) due(own cluster.Probe, now time.Time) bool {
	pause := r.setup.Schedule.Every
	if r.status.Failure != "" {
		pause = min(pause, failurePause)
	} else if slices.Contains(own.Alarms, cluster.NoSpaceAlarm) {
		pause = 0
	}
	// An attempt in the future was dated by a wrong clock.
	return r.setup.Schedule.Window.Holds(now) && now.Sub(r.status.LastAttempt).Abs() >= pause
}

// decide asks the planner what to do now. A refusal postpones.
func (r *run) decide(ctx context.Context, own cluster.ID) (step.Step, cluster.Observed, error) {
	observed := r.Observe(ctx)
	request := upkeep.OwnDefrag{Member: own, Schedule: r.setup.Schedule,
		WaitsForFollowers: !r.byHand && time.Since(r.status.DueSince) < leaderPatience}
	decision := plan.DefragmentOwn(request, observed)
	if decision.Refusal != nil {
		return nil, observed, local.Postponement{Reason: decision.Refusal}
	}
	return decision.Step, observed, nil
}

// attempt asks before the wait for its slot, to save that wait, and again once no other agent and no apply can act.
func (r *run) attempt(ctx context.Context, own cluster.ID) error {
	next, observed, err := r.decide(ctx, own)
	if next == nil {
		return err
	}
	slotEnds, err := r.AwaitSlot(ctx, observed)
	if err != nil {
		return err
	}
	holder := "the scheduled defragmentation"
	if r.byHand {
		holder = "etcd-agent defrag"
	}
	unlock, err := r.Lock(holder)
	if err != nil {
		return err
	}
	defer unlock()
	release, err := r.ClaimTurn(ctx, observed)
	if err != nil {
		return err
	}
	defer release()
	return r.takeTurn(ctx, own, slotEnds)
}

// takeTurn takes the planner's steps: a leader hands over, and then the member is defragmented.
func (r *run) takeTurn(ctx context.Context, own cluster.ID, slotEnds time.Time) error {
	for {
		next, observed, err := r.decide(ctx, own)
		handOver, handsOver := next.(step.MoveLeader)
		switch {
		case next == nil:
			return err
		case time.Now().After(slotEnds) || ctx.Err() != nil:
			return errSlotOver
		case !handsOver:
			return r.defragment(ctx, next, observed)
		}
		if err := r.Take(ctx, handOver, observed); err != nil {
			return local.Postpone("leadership could not be moved to %q: %w", handOver.Name, err)
		}
		log.Printf("moved leadership to %q", handOver.Name)
	}
}

// defragment waits for etcd even during a shutdown, because the lock has to last as long as the work.
func (r *run) defragment(ctx context.Context, s step.Step, observed cluster.Observed) error {
	working, cancel := context.WithTimeout(context.WithoutCancel(ctx), defragLimit)
	defer cancel()
	r.status.LastAttempt = time.Now().UTC()
	log.Print("step started: ", s)
	if err := r.Take(working, s, observed); err != nil {
		return fmt.Errorf("etcd could not defragment: %w", err)
	}
	log.Printf("defragmented in %s", time.Since(r.status.LastAttempt).Round(time.Millisecond))
	r.status = cluster.DefragStatus{LastAttempt: r.status.LastAttempt}
	r.tryToDisarm(ctx)
	return nil
}

// tryToDisarm records no failure: the next tick tries again, and a plan shows an alarm that is left.
func (r *run) tryToDisarm(ctx context.Context) {
	observed := r.Observe(ctx)
	if disarm := plan.DisarmUnattended(observed).Step; disarm != nil {
		log.Print("every member has room: disarming NOSPACE")
		if err := r.Take(ctx, disarm, observed); err != nil {
			log.Printf("NOSPACE is left as it is: %v", err)
		}
	}
}
