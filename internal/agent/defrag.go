package agent

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"time"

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
	own, err := r.ask(ctx, r.at)
	if err != nil {
		log.Print(err) // a plan tells of a member that is down
		return nil
	}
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
	if free, known := freeBytes(filepath.Join(r.dir, "data")); known && free < own.Space.InUse+diskReserve {
		return fmt.Errorf("a second copy of the database would leave etcd too little room: its disk has %s free, and needs %s. Free space under %s, or enlarge the disk",
			cluster.Mebibytes(free), cluster.Mebibytes(own.Space.InUse+diskReserve), r.dir)
	}
	for range turnsTried {
		if err = r.attempt(ctx); !errors.Is(err, errTurnOver) {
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

// attempt checks before the wait, to save it, and again once no other agent and no apply can act.
func (r *defragRun) attempt(ctx context.Context) error {
	found, err := r.clearance(ctx)
	if err != nil {
		return err
	}
	turnEnds, err := r.awaitTurn(ctx, found)
	if err != nil {
		return err
	}
	unlock, err := lockHost(r.dir)
	if err != nil {
		return err
	}
	defer unlock()
	release, err := r.claimDefrag(ctx, found)
	if err != nil {
		return err
	}
	defer release()
	if found, err = r.clearance(ctx); err != nil {
		return err
	}
	if !r.setup.Schedule.Worthwhile(found.own.Space) {
		return nil // an action has done it meanwhile
	}
	if err := r.handOver(ctx, found); err != nil {
		return err
	}
	if time.Now().After(turnEnds) || ctx.Err() != nil {
		return errTurnOver
	}
	return r.defragment(ctx, found.own.Space)
}

// defragment waits for etcd even during a shutdown, because the lock has to last as long as the work.
func (r *defragRun) defragment(ctx context.Context, before cluster.Space) error {
	working, cancel := context.WithTimeout(context.WithoutCancel(ctx), defragLimit)
	defer cancel()
	r.status.LastAttempt = time.Now().UTC()
	log.Printf("defragmenting: %s of %s is in use", cluster.Mebibytes(before.InUse), cluster.Mebibytes(before.Size))
	if err := r.etcd.Defragment(working, r.at); err != nil {
		return fmt.Errorf("etcd could not defragment: %w", err)
	}
	log.Printf("defragmented in %s", time.Since(r.status.LastAttempt).Round(time.Millisecond))
	r.status = cluster.DefragStatus{LastAttempt: r.status.LastAttempt}
	r.tryToDisarm(ctx)
	return nil
}

// tryToDisarm records no failure: the next tick tries again, and a plan shows an alarm that is left.
func (r *defragRun) tryToDisarm(ctx context.Context) {
	if err := r.disarmIfRoom(ctx); err != nil {
		log.Printf("NOSPACE is left as it is: %v", err)
	}
}

func (r *defragRun) disarmIfRoom(ctx context.Context) error {
	found, err := r.survey(ctx)
	if err != nil || !found.alarmed(cluster.NoSpaceAlarm) || slices.ContainsFunc(found.all, func(p peer) bool { return !p.Space.HasRoom() }) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	log.Print("every member has room: disarming NOSPACE")
	return r.etcd.Disarm(ctx, r.at, cluster.NoSpaceAlarm)
}
