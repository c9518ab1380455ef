// Package shipper owns the continuous backup on a host: it stores the member's committed log entries as they come.
//
// One host ships at a time, chosen by a lease, so no key is written. Nothing is queued: entries wait in the
// member's own log, and a host that takes over reads on from where the stored chain ends. Only if no host's log
// reaches back that far is there a gap, and a new chain begins with a new snapshot.
package shipper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/backup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
	"github.com/quorumkeep/terraform-provider-etcd/internal/wal"
)

const (
	// gapPatience leaves another host, whose log may be longer, the time to go on with the chain.
	gapPatience = 10 * time.Second
	// failurePause leaves another host, which may reach the store, the time to take over.
	failurePause = 5 * time.Second
	// logPatience is how long an applied entry may take to show in the member's log.
	logPatience = 30 * time.Second
)

type shipper struct {
	dir        string
	schedule   cluster.Backup
	recipients []age.Recipient
	watch      *watch
	report     *report
	// stuckSince is since when no host has shipped, and this one could not go on with the chain.
	stuckSince time.Time
	// deadEnd is a chain and an index that this member's log has, but does not go on from.
	deadEnd string
}

// Run ships the log of the member in dir whenever no other host does, until the context ends.
func Run(ctx context.Context, dir string) error {
	setup, err := record.BackupSetup.Read(dir)
	if err != nil {
		return err
	}
	s := shipper{dir: dir, schedule: setup.Schedule, report: newReport(dir)}
	if s.recipients, err = snapshot.ParseRecipients(s.schedule.Recipients...); err != nil {
		return err
	}
	s.watch = &watch{dir: dir, schedule: s.schedule, looked: make(chan struct{}, 1)}
	go s.watch.run(ctx)
	for {
		seen, stopped := s.watch.next(ctx)
		if stopped != nil {
			return nil //nolint:nilerr // a shutdown is no failure
		}
		if seen.failure != nil || !seen.leaseIsFree {
			s.stuckSince = time.Time{}
			s.report.standingBy()
		} else if err := s.takeTurn(ctx, seen); err != nil && ctx.Err() == nil {
			s.report.failed(err)
			_ = wait.SystemClock{}.Pause(ctx, failurePause) // the next look notices a shutdown
		}
	}
}

// takeTurn returns nil if it is not this host's turn, or no longer.
func (s *shipper) takeTurn(ctx context.Context, seen look) error {
	m, err := local.Open(s.dir)
	if err != nil {
		return err
	}
	defer m.Close()
	// Under NOSPACE no lease can be granted, so the leader ships.
	withoutLease := slices.Contains(seen.probe.Alarms, cluster.NoSpaceAlarm)
	if !m.InService() || m.Marker.Roster.ClusterID != seen.probe.ClusterID || withoutLease && !seen.leads() {
		return nil
	}
	store, err := backup.OpenStore(ctx, s.dir, s.schedule)
	if err != nil {
		return err
	}
	writer, err := s.openChain(ctx, m, store, seen)
	if writer == nil || err != nil {
		return err
	}
	defer writer.Close()
	t := turn{
		shipper: s, member: m, store: store, writer: writer, chain: writer.Chain(), began: seen, withoutLease: withoutLease,
	}
	if !withoutLease {
		var release func()
		if ctx, release, err = hold(ctx, m, leaseFor(s.schedule, seen.probe.ClusterID)); err != nil {
			return nil //nolint:nilerr // another host was quicker
		}
		defer release()
	}
	switch err := t.ship(ctx); {
	case errors.Is(err, wal.ErrGone):
		s.deadEnd = endOf(writer)
		log.Print("this host cannot ship further: ", err)
	case ctx.Err() == nil:
		return err
	}
	return nil
}

func (l look) leads() bool { return l.probe.Leader == l.probe.MemberID }

func endOf(w *chain.Writer) string { return fmt.Sprint(w.Chain(), w.Last()) }

// openChain gives no writer while another host may yet go on with the chain.
func (s *shipper) openChain(ctx context.Context, m *local.Member, store snapshot.Store, seen look) (*chain.Writer, error) {
	catalog, err := chain.List(ctx, store)
	if err != nil {
		return nil, err
	}
	member := backup.LogOf(m, seen.probe.ClusterID, seen.applied)
	writer, err := catalog.Resume(ctx, member, s.recipients)
	if err == nil && endOf(writer) == s.deadEnd {
		writer.Close()
		err = fmt.Errorf("entry %d: %w", writer.Last()+1, wal.ErrGone)
	}
	switch {
	case errors.Is(err, wal.ErrGone), errors.Is(err, chain.ErrNotYet):
		if s.stuckSince = cmp.Or(s.stuckSince, time.Now()); time.Since(s.stuckSince) < gapPatience {
			return nil, nil
		}
		log.Printf("no host can go on with the stored log (%v), so it has a gap. A new chain begins", err)
	case !errors.Is(err, chain.ErrNoChain):
		return writer, err
	}
	return catalog.Begin(member, seen.Moment, s.recipients)
}

// turn is the time for which this host ships.
type turn struct {
	*shipper
	member *local.Member
	store  snapshot.Store
	writer *chain.Writer
	// chain is the writer's, for the goroutines that must not touch that.
	chain        string
	began        look
	withoutLease bool
}

func (t turn) ship(ctx context.Context) error {
	if err := t.writer.Flush(ctx); err != nil {
		return err
	}
	log.Printf("shipping the log from entry %d on, as chain %s", t.writer.Last(), t.writer.Chain())
	t.stuckSince = time.Time{}
	ctx, end := context.WithCancel(ctx)
	var keeping sync.WaitGroup
	defer t.report.standingBy()
	defer keeping.Wait()
	defer end()
	keeping.Go(func() { t.keepBase(ctx) })
	keeping.Go(func() { t.keepMerging(ctx) })
	for progressed := time.Now(); ; {
		seen, err := t.watch.next(ctx)
		if err != nil || t.hasEnded(seen) {
			return err
		}
		before := t.writer.Last()
		switch caughtUp, err := t.shipUpTo(ctx, seen); {
		case err != nil:
			return err
		case caughtUp:
			t.report.shipped(seen.Time)
			fallthrough
		case t.writer.Last() > before:
			progressed = time.Now()
		case time.Since(progressed) > logPatience:
			return fmt.Errorf("the member has applied entry %d, but its log cannot be read beyond %d", seen.index, before)
		}
	}
}

func (t turn) hasEnded(seen look) bool {
	leadsUnderAlarm := seen.leads() && slices.Contains(seen.probe.Alarms, cluster.NoSpaceAlarm)
	return seen.failure != nil || seen.probe.MemberID != t.began.probe.MemberID || t.withoutLease && !leadsUnderAlarm
}

func (t turn) shipUpTo(ctx context.Context, seen look) (caughtUp bool, err error) {
	if err := backup.CheckRoomForLog(t.member, t.store); err != nil {
		return false, err
	}
	for _, s := range t.watch.upTo(seen, t.writer.Last()) {
		if s.indexBefore > t.writer.Last() {
			s.Since = time.Time{} // some of the entries are from before this host kept watch
		}
		if caughtUp, err = t.writer.Take(ctx, s.index, s.Moment, seen.applied); err != nil || !caughtUp {
			break
		}
	}
	if err != nil && !errors.Is(err, wal.ErrGone) && !errors.Is(err, wal.ErrUnknownFormat) {
		return false, err
	}
	return caughtUp && err == nil, cmp.Or(t.writer.Flush(ctx), err)
}
