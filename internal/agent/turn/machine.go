package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

const (
	// machineLock keeps two turns of one machine apart, whichever clusters ask for them.
	machineLock = scripts.RuntimeDir + "/turn.lock"
	// rebootingFlag tells an apply that the members are stopped for a reboot. It lies in memory, so the reboot removes it.
	rebootingFlag = scripts.RuntimeDir + "/rebooting"
	// catchUpPatience is how long a member may take to serve again.
	catchUpPatience = 10 * time.Minute
	// rebootPatience is how long the machine may take to begin shutting down.
	rebootPatience = 5 * time.Minute
	stopPatience   = 45 * time.Second
	look           = 200 * time.Millisecond
)

// members implements Cluster with the real units and the real etcd. The first member speaks for all.
type members struct {
	all []*local.Member
	// duringShutdown is set if systemd is about to stop the members anyway.
	duringShutdown bool
}

func stoppedFlag(m *local.Member) string {
	return scripts.RuntimeDir + "/" + m.Unit() + ".stopped-for-turn"
}

func (c members) Name() string { return c.all[0].Marker.Roster.Name }

// Observe reads the folder again, since an apply may have changed the cluster while the turn was waited for.
func (c members) Observe(ctx context.Context) cluster.Observed {
	if fresh, err := local.Open(c.all[0].Dir); err == nil && !fresh.Marker.Equal(c.all[0].Marker) {
		c.all[0].Close()
		*c.all[0] = *fresh
	} else {
		fresh.Close()
	}
	return c.all[0].Observe(ctx)
}

func (c members) Take(ctx context.Context, s step.Step, observed cluster.Observed) error {
	log.Print(s)
	return c.all[0].Take(ctx, s, observed)
}

func (c members) Lock(holder string) (func(), error) {
	var locks undoStack
	for _, m := range c.all {
		unlock, err := m.Lock(holder)
		if err != nil {
			locks.run()
			return nil, err
		}
		locks = append(locks, unlock)
	}
	return locks.run, nil
}

func (c members) Claim(ctx context.Context, observed cluster.Observed) (release func(), until time.Time, err error) {
	if observed.Alarmed(cluster.NoSpaceAlarm) {
		if until, err = c.all[0].AwaitSlot(ctx, observed); err != nil {
			return nil, until, err
		}
	}
	release, err = c.all[0].ClaimTurn(ctx, observed)
	return release, until, err
}

// Stop goes on after an interrupt, so that whoever cleans up finds the members stopped, and starts them.
func (c members) Stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopPatience)
	defer cancel()
	return errors.Join(lists.InParallel(c.all, func(m *local.Member) error {
		if err := local.Touch(stoppedFlag(m)); err != nil {
			return err
		}
		log.Printf("stopping %q of cluster %q", m.Name(), c.Name())
		if !c.duringShutdown {
			_, err := local.Systemctl(ctx, "stop", m.Unit())
			return err
		}
		// The member's stop is queued behind this very process, so it gets the signal directly.
		_, _ = local.Systemctl(ctx, "kill", m.Unit()) // it may have exited already
		return wait.Poll{Every: look}.Until(ctx, func() error {
			if m.Running(ctx) {
				return wait.NotYet(errors.New("it still runs"))
			}
			return nil
		})
	})...)
}

// Machine is the members on this machine that run, or are about to.
type Machine struct {
	clusters []members
	lock     *flock.Flock
	unlock   func()
}

// Options say how to ask for a turn.
type Options struct {
	Holder   string
	Patience time.Duration
	// Wish gives the terms for a cluster, from its settings.
	Wish    func(cluster.Settings) upkeep.Turn
	Waiting func(reason string)
	// IsNeedless, if it is set, is asked once no other turn of this machine can be under way.
	IsNeedless func() bool
}

var errNeedless = errors.New("another turn has done the work meanwhile")

// Begin waits for this machine's turn, and stops its members. The caller has to call End.
func Begin(ctx context.Context, options Options) (*Machine, error) {
	began, m := time.Now(), &Machine{lock: flock.New(machineLock), unlock: func() {}}
	err := m.lockMachine(ctx, options)
	if err != nil {
		return nil, err
	}
	if options.IsNeedless != nil && options.IsNeedless() {
		return nil, errors.Join(errNeedless, m.End(ctx))
	}
	request := Request{
		Holder: options.Holder, Patience: options.Patience - time.Since(began), Clock: wait.SystemClock{},
		Waiting: options.Waiting,
	}
	if request.Wishes, err = m.find(ctx, options.Wish); err == nil {
		var unlock func()
		if unlock, err = Take(ctx, request); err == nil {
			m.unlock = unlock
			return m, nil
		}
	}
	return nil, errors.Join(err, m.End(ctx))
}

func (m *Machine) lockMachine(ctx context.Context, options Options) error {
	if err := local.MakeFolder(scripts.RuntimeDir); err != nil {
		return err
	}
	busy := local.Postpone("this machine is having another turn")
	tell := sync.OnceFunc(func() { options.Waiting(busy.Error()) })
	return wait.Poll{Every: look, Patience: max(options.Patience, time.Nanosecond)}.Until(ctx, func() error {
		if taken, err := m.lock.TryLock(); err != nil || taken {
			return err
		}
		tell()
		return wait.NotYet(busy)
	})
}

// find leaves out the members that are stopped and stay so. One that waits to be restarted by systemd counts.
func (m *Machine) find(ctx context.Context, terms func(cluster.Settings) upkeep.Turn) (wishes []Wish, err error) {
	byUID := map[string][]*local.Member{}
	for _, dir := range local.Dirs() {
		member, err := local.Open(dir)
		state, _ := local.Systemctl(ctx, "is-active", member.Unit())
		switch {
		case state == "inactive" || state == "failed" || err != nil && terms(cluster.Settings{}).Unavoidable:
			member.Close()
		case err != nil:
			return nil, fmt.Errorf("cannot tell whether the member in %s may stop: %w", dir, err)
		default:
			byUID[member.Marker.Roster.UID] = append(byUID[member.Marker.Roster.UID], member)
		}
	}
	for _, uid := range slices.Sorted(maps.Keys(byUID)) {
		wish := Wish{Turn: terms(byUID[uid][0].Marker.Roster.Settings)}
		c := members{all: byUID[uid], duringShutdown: wish.Unavoidable}
		wish.Cluster, wish.Members = c, lists.Map(c.all, func(m *local.Member) cluster.ID { return m.Marker.MemberID })
		m.clusters, wishes = append(m.clusters, c), append(wishes, wish)
	}
	return wishes, nil
}

// End starts the members again, and returns once they have caught up. It goes on after an interrupt.
// If the machine is shutting down, they start at its next boot.
func (m *Machine) End(ctx context.Context) error {
	defer func() { _ = m.lock.Close() }()
	defer m.unlock()
	var all []*local.Member
	for _, c := range m.clusters {
		all = append(all, c.all...)
	}
	return errors.Join(lists.InParallel(all, func(member *local.Member) error {
		defer member.Close()
		if started, err := startAgain(context.WithoutCancel(ctx), member); !started || err != nil {
			return err
		}
		return awaitCaughtUp(ctx, member)
	})...)
}

// startAgain starts a member that a turn has stopped.
func startAgain(ctx context.Context, m *local.Member) (started bool, err error) {
	if !local.Exists(stoppedFlag(m)) || local.PresentShutdown(ctx) != local.NoShutdown {
		return false, nil
	}
	log.Printf("starting %q of cluster %q", m.Name(), m.Marker.Roster.Name)
	if _, err := local.Systemctl(ctx, "start", m.Unit()); err != nil {
		if local.PresentShutdown(ctx) != local.NoShutdown {
			return false, nil
		}
		return false, fmt.Errorf("%q does not start: %w", m.Name(), err)
	}
	return true, os.Remove(stoppedFlag(m))
}

func awaitCaughtUp(ctx context.Context, m *local.Member) error {
	err := wait.Poll{Every: look, Patience: catchUpPatience}.Until(ctx, func() error {
		probe, err := m.Probe(ctx)
		if err == nil && probe.Unreadable != "" {
			err = errors.New(probe.Unreadable)
		}
		if local.PresentShutdown(ctx) != local.NoShutdown {
			return nil
		}
		return wait.NotYet(err)
	})
	if err != nil {
		return fmt.Errorf("%q was started, but does not serve yet: %w. See: journalctl -u %s", m.Name(), err, m.Unit())
	}
	return nil
}

// Reboot returns nil once the machine is shutting down. After an error, End starts the members again.
func (m *Machine) Reboot(ctx context.Context) error {
	log.Print("rebooting")
	err := local.Touch(rebootingFlag)
	if err == nil {
		_, err = local.Systemctl(ctx, "reboot")
	}
	// The shutdown ends this process too, and systemctl with it, so neither says anything about the reboot.
	ctx = context.WithoutCancel(ctx)
	err = wait.Poll{Every: look, Patience: rebootPatience}.Until(ctx, func() error {
		if local.PresentShutdown(ctx) != local.NoShutdown {
			return nil
		}
		return cmp.Or(err, wait.NotYet(fmt.Errorf("it has not begun to shut down within %s", rebootPatience)))
	})
	if err != nil {
		return errors.Join(fmt.Errorf("the machine does not reboot: %w", err), os.Remove(rebootingFlag))
	}
	return nil
}

// ResumeAfterKill starts a member that a turn has stopped, if the process that had the turn is gone.
func ResumeAfterKill(ctx context.Context, dir string) error {
	if !local.Exists(stoppedFlag(&local.Member{Dir: dir})) {
		return nil
	}
	machine := flock.New(machineLock)
	defer func() { _ = machine.Close() }()
	if free, err := machine.TryLock(); !free || local.PresentShutdown(ctx) != local.NoShutdown {
		return err
	}
	m, _ := local.Open(dir) // it starts without the agent's help, whatever is wrong with its files
	defer m.Close()
	unlock, err := m.Lock("the agent, after a turn that was cut short,")
	if err != nil {
		return nil //nolint:nilerr // an apply has the lock, and sees to the member
	}
	defer unlock()
	_ = os.Remove(rebootingFlag)
	if !m.Enabled() { // an apply has stopped it for good since
		return os.Remove(stoppedFlag(m))
	}
	_, err = startAgain(ctx, m)
	return err
}
