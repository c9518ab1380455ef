package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

const (
	// defragLimit frees the host's lock if etcd hangs.
	defragLimit = time.Hour
	// failurePause keeps a defragmentation that fails from stopping the member at every tick.
	failurePause = time.Hour
	// leaderPatience is how long the leader waits for followers, whose agents may never act.
	leaderPatience = 15 * time.Minute
	// turnsTried lets a run go on after handing over leadership has used up its turn.
	turnsTried = 3
)

// postponement is a reason to try again at the next tick. It is no failure.
type postponement struct{ error }

func postpone(format string, args ...any) error { return postponement{fmt.Errorf(format, args...)} }

// defragRun is one look at whether to defragment this host's member.
type defragRun struct {
	*member
	engine *engine.Engine
	setup  record.DefragSetup
	status cluster.DefragStatus
}

// Defrag defragments the member in dir, if that is due, worthwhile and safe, and records how things stand.
func Defrag(ctx context.Context, dir string) error {
	setup, err := record.DefragSchedule.Read(dir)
	if err != nil {
		return fmt.Errorf("reading the schedule: %w. An apply sets it up again", err)
	}
	before, _ := record.DefragStatus.Read(dir) // there is none before the first run
	run := &defragRun{setup: setup, status: before}
	if run.member, err = findMember(dir); err == nil {
		defer run.etcd.Close()
		run.engine = &engine.Engine{
			Etcd: run.etcd, Maintenance: run.etcd, Space: run, Clock: wait.SystemClock{}, Progress: func(line string) {
				log.Print(line)
			},
		}
		err = run.look(ctx)
	}
	switch _, postponed := errors.AsType[postponement](err); {
	case ctx.Err() != nil:
		err = nil // a shutdown is no failure
	case postponed:
		log.Printf("postponed: %v", err)
		run.status.Postponed, err = err.Error(), nil
	case err != nil:
		run.status.Failure, run.status.FailedAt = err.Error(), time.Now().UTC()
	}
	if run.status == before {
		return err
	}
	return errors.Join(err, write(dir, record.DefragStatus, run.status))
}

func (r *defragRun) look(ctx context.Context) error {
	if r.marker.Retired || r.marker.Roster.Phase != cluster.Running || r.marker.Roster.Restoring != nil {
		return nil
	}
	// Most looks end here, so only this host's member is asked at first.
	own, err := r.probe(ctx)
	if err != nil || own.Unreadable != "" {
		log.Print(cmp.Or(err, errors.New(own.Unreadable))) // a plan tells of a member that is down
		return nil
	}
	own.Space.Quota = cmp.Or(own.Space.Quota, r.config.Flags.Quota()) // etcd 3.5 does not tell it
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
	if err := r.CheckDefragRoom(ctx, cluster.Host{}, own.Space.InUse); err != nil {
		return err
	}
	for range turnsTried {
		if err = r.attempt(ctx, own.MemberID); !errors.Is(err, errTurnOver) {
			return err
		}
	}
	return postponement{err}
}

// due waives the period under NOSPACE, since the cluster takes no writes until there is room.
func (r *defragRun) due(own cluster.Probe, now time.Time) bool {
	pause := r.setup.Schedule.Every
	if r.status.Failure != "" {
		pause = min(pause, failurePause)
	} else if slices.Contains(own.Alarms, cluster.NoSpaceAlarm) {
		pause = 0
	}
	// An attempt in the future was dated by a wrong clock.
	return r.setup.Schedule.Window.Holds(now) && now.Sub(r.status.LastAttempt).Abs() >= pause
}

// CheckDefragRoom implements engine.Space for this host.
func (r *defragRun) CheckDefragRoom(_ context.Context, _ cluster.Host, size int64) error {
	if free, known := freeBytes(filepath.Join(r.dir, "data")); known && free < size+diskReserve {
		return fmt.Errorf(
			"a second copy of the database would leave etcd too little room: its disk has %s free, and needs %s. "+
				"Free space under %s, or enlarge the disk",
			cluster.Mebibytes(free), cluster.Mebibytes(size+diskReserve), r.dir)
	}
	return nil
}

// observe sees the cluster from this host.
func (r *defragRun) observe(ctx context.Context) cluster.Observed {
	own := cluster.HostStatus{Inspection: cluster.Inspection{Marker: &r.marker, Process: &r.config, Running: true,
		Data: cluster.WholeData}}
	entry := lists.Find(r.marker.Roster.Entries, func(e cluster.Entry) bool {
		return e.Host.ID == r.marker.HostID
	})
	if entry != nil {
		own.Host = entry.Host
	}
	return r.engine.ObserveFromHost(ctx, own)
}

// decide asks the planner what to do now. A refusal postpones.
func (r *defragRun) decide(ctx context.Context, own cluster.ID) (step.Step, cluster.Observed, error) {
	observed := r.observe(ctx)
	request := upkeep.OwnDefrag{Member: own, Schedule: r.setup.Schedule,
		WaitsForFollowers: time.Since(r.status.DueSince) < leaderPatience}
	decision := plan.DefragmentOwn(request, observed)
	if decision.Refusal != nil {
		return nil, observed, postponement{decision.Refusal}
	}
	return decision.Step, observed, nil
}

// attempt asks before the wait for its turn, to save that wait, and again once no other agent and no apply can act.
func (r *defragRun) attempt(ctx context.Context, own cluster.ID) error {
	next, observed, err := r.decide(ctx, own)
	if next == nil {
		return err
	}
	turnEnds, err := r.awaitTurn(ctx, observed.Voters(), own)
	if err != nil {
		return err
	}
	unlock, err := lockHost(r.dir)
	if err != nil {
		return err
	}
	defer unlock()
	release, err := r.claimDefrag(ctx, observed, own)
	if err != nil {
		return err
	}
	defer release()
	return r.takeTurn(ctx, own, turnEnds)
}

// takeTurn takes the planner's steps: a leader hands over, and then the member is defragmented.
func (r *defragRun) takeTurn(ctx context.Context, own cluster.ID, turnEnds time.Time) error {
	for {
		next, observed, err := r.decide(ctx, own)
		handOver, handsOver := next.(step.MoveLeader)
		switch {
		case next == nil:
			return err
		case time.Now().After(turnEnds) || ctx.Err() != nil:
			return errTurnOver
		case !handsOver:
			return r.defragment(ctx, next, observed)
		}
		if err := r.engine.Take(ctx, handOver, observed); err != nil {
			return postpone("leadership could not be moved to %q: %w", handOver.Name, err)
		}
		log.Printf("moved leadership to %q", handOver.Name)
	}
}

// defragment waits for etcd even during a shutdown, because the lock has to last as long as the work.
func (r *defragRun) defragment(ctx context.Context, s step.Step, observed cluster.Observed) error {
	working, cancel := context.WithTimeout(context.WithoutCancel(ctx), defragLimit)
	defer cancel()
	r.status.LastAttempt = time.Now().UTC()
	log.Print("step started: ", s)
	if err := r.engine.Take(working, s, observed); err != nil {
		return fmt.Errorf("etcd could not defragment: %w", err)
	}
	log.Printf("defragmented in %s", time.Since(r.status.LastAttempt).Round(time.Millisecond))
	r.status = cluster.DefragStatus{LastAttempt: r.status.LastAttempt}
	r.tryToDisarm(ctx)
	return nil
}

// tryToDisarm records no failure: the next tick tries again, and a plan shows an alarm that is left.
func (r *defragRun) tryToDisarm(ctx context.Context) {
	observed := r.observe(ctx)
	if disarm := plan.DisarmUnattended(observed).Step; disarm != nil {
		log.Print("every member has room: disarming NOSPACE")
		if err := r.engine.Take(ctx, disarm, observed); err != nil {
			log.Printf("NOSPACE is left as it is: %v", err)
		}
	}
}
