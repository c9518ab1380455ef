package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/turn"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	rules "github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// The real protocol of turns runs here, on the model's machines, beside the real loop of an apply.

// agent is one machine's, in one cluster.
type agent struct {
	*session
	host cluster.Host
	// lease is the cluster's, and is set while an agent has it.
	lease *bool
}

func (a agent) Name() string { return a.host.MachineID }

func (a agent) Lock(string) (unlock func(), err error) {
	held, err := a.session.Lock(context.Background(), a.host)
	if err != nil {
		return nil, local.Postponement{Reason: err}
	}
	return held.Release, nil
}

func (a agent) Claim(ctx context.Context, _ cluster.Observed) (release func(), _ time.Time, err error) {
	err = a.look(ctx, "lease for "+a.Name(), func() error {
		if *a.lease {
			return local.Postpone("it is another member's turn")
		}
		*a.lease = true
		return nil
	})
	return func() { a.locked(func() { *a.lease = false }) }, time.Time{}, err
}

func (a agent) locked(do func()) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	do()
}

func (a agent) Observe(ctx context.Context) cluster.Observed {
	found, _ := a.Inspect(ctx, a.host) // no fault strikes an agent's own machine here
	return a.engine().ObserveFromHost(ctx, cluster.HostStatus{Host: a.host, Inspection: found})
}

func (a agent) Take(ctx context.Context, s step.Step, observed cluster.Observed) error {
	return a.engine().Take(ctx, s, observed)
}

// Stop goes through act, which holds it against the promise of quorum.
func (a agent) Stop(ctx context.Context) error {
	return a.act(ctx, "a turn stops "+a.Name(), func() error {
		a.folderOf(a.host).exit("stopped", false)
		return nil
	})
}

func (a agent) memberID() (id cluster.ID) {
	a.locked(func() { id = a.folderOf(a.host).data.id })
	return id
}

// defragment asks the planner under the lock and the lease, as the real agent does, and has the member hang meanwhile.
func (a agent) defragment(ctx context.Context) (done bool) {
	unlock, err := a.Lock("")
	if err != nil {
		return false
	}
	defer unlock()
	release, _, err := a.Claim(ctx, cluster.Observed{})
	if err != nil {
		return false
	}
	defer release()
	observed := a.Observe(ctx)
	for i := range observed.Members {
		observed.Members[i].Space = cluster.Space{Size: 1 << 30, InUse: 1 << 20}
	}
	next := plan.DefragmentOwn(rules.OwnDefrag{Member: a.memberID()}, observed).Step
	if _, defragments := next.(step.Defragment); !defragments {
		if next != nil {
			_ = a.Take(ctx, next, observed) // the next try sees whether leadership has moved
		}
		return false
	}
	var p *process
	_ = a.act(ctx, "defragment "+a.Name(), func() error {
		p = a.folderOf(a.host).process
		p.hung = true
		return nil
	})
	time.Sleep(20 * time.Second)
	a.locked(func() { p.hung = false })
	return true
}

// reboot takes a machine's turn in all of its clusters, and brings it back after a while.
func reboot(ctx context.Context, agents []agent, terms rules.Turn, downFor time.Duration) error {
	request := turn.Request{Patience: time.Hour, Clock: wait.SystemClock{}, Waiting: func(string) {}}
	for _, a := range agents {
		terms.Members = []cluster.ID{a.memberID()}
		request.Wishes = append(request.Wishes, turn.Wish{Cluster: a, Turn: terms})
	}
	if _, err := turn.Take(ctx, request); err != nil {
		return err
	}
	for _, a := range agents {
		a.locked(a.machineOf(a.host).powerOff) // which ends its locks
	}
	time.Sleep(downFor)
	for _, a := range agents {
		a.locked(func() { a.powerOn(a.machineOf(a.host)) })
	}
	return nil
}

// playedCluster is a cluster of that size with an edit that is yet to be applied, and an agent for each machine.
func playedCluster(t *testing.T, voters int) (*rig, []agent) {
	script, err := Parse(fmt.Sprintf("scale:%d apply flags", voters))
	if err != nil {
		t.Fatal(err)
	}
	u, lease := newUser(), new(bool)
	for _, e := range script {
		u.play(e)
	}
	open := func() *session {
		s := &session{user: u, started: time.Now()}
		s.want(cluster.ClusterOwner)
		return s
	}
	s := open()
	if len(s.wanted.Members) != voters {
		t.Fatalf("the script made %d voters, want %d", len(s.wanted.Members), voters)
	}
	return &rig{s, t, s.engine()}, lists.Map(s.wanted.Hosts(), func(h cluster.Host) agent { return agent{open(), h, lease} })
}

func TestTurnsBesideAppliesAndDefragmentation(t *testing.T) {
	lives := uint64(24)
	if os.Getenv("ETCD_SOAK") != "" {
		lives = 2000
	}
	for seed := range lives {
		synctest.Test(t, func(t *testing.T) { liveWithTurns(t, seed) })
	}
}

// liveWithTurns has two clusters share machines. Each machine reboots once, each member is defragmented,
// and each cluster gets new flags, all at moments that are drawn at random.
func liveWithTurns(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	soon := func() time.Duration { return time.Duration(random.Int64N(int64(time.Second) << random.IntN(7))) }
	voters := 3 + 2*random.IntN(2)
	first, firstAgents := playedCluster(t, voters)
	second, secondAgents := playedCluster(t, voters)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
	defer cancel()
	var running sync.WaitGroup
	keepTrying := func(what string, delay time.Duration, try func() error) {
		time.Sleep(delay)
		poll := wait.Poll{Every: 7 * time.Second, Jitter: 0.5, Patience: time.Hour}
		if err := poll.Until(ctx, func() error { return wait.NotYet(try()) }); err != nil {
			t.Errorf("seed %d: %s never got through: %v", seed, what, err)
		}
	}
	for i := range voters {
		agents, delay, downFor := []agent{firstAgents[i], secondAgents[i]}, soon(), soon()
		terms := []rules.Turn{{}, {Unattended: true}, {Unavoidable: true}}[random.IntN(3)]
		running.Go(func() {
			time.Sleep(delay)
			if err := reboot(ctx, agents, terms, downFor); err != nil {
				t.Errorf("seed %d: the turn of machine %d never came: %v", seed, i, err)
			}
			for _, a := range agents {
				keepTrying("a defragmentation", delay, func() error {
					if !a.defragment(ctx) {
						return errors.New("it was put off")
					}
					return nil
				})
			}
		})
	}
	for _, r := range []*rig{first, second} {
		delay := soon()
		running.Go(func() { keepTrying("an apply", delay, r.update) })
	}
	running.Wait()
	for _, r := range []*rig{first, second} {
		if len(r.violations) > 0 {
			t.Fatalf("seed %d: %q\n%s", seed, r.violations, strings.Join(r.trace, "\n"))
		}
	}
}
