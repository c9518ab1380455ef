package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
)

// The real loop of healing runs here, on every instance of a shared group at once, beside the real loop of an apply.

func (c groupClient) engine() *engine.Engine {
	e := c.session.engine()
	e.Hosts, e.Etcd, e.Agents, e.Signer, e.Cloud = c, c, c, c, c
	return e
}

// groupLife is a cluster in one group, and what happens to it.
type groupLife struct {
	*scalingGroup
	t          *testing.T
	size       int
	background sync.WaitGroup
	// agentActs, if set, is called before each change that an agent makes.
	agentActs func(on *instance)
}

// inGroup creates a cluster, and runs the group and the agents for as long as the test does.
func inGroup(t *testing.T, size int, seed uint64, test func(*groupLife)) {
	synctest.Test(t, func(t *testing.T) {
		l := &groupLife{t: t, size: size, scalingGroup: &scalingGroup{user: newUser(), version: 1, dice: rand.New(rand.NewPCG(seed, 0))}}
		l.machines, l.config.seats, l.reusesAddresses = nil, nil, seed%3 == 2
		ctx, stop := context.WithCancel(t.Context())
		l.background.Go(func() { l.keepTime(ctx) })
		defer func() {
			stop()
			l.background.Wait()
			if len(l.violations) > 0 || t.Failed() {
				t.Errorf("broken promises: %q\n%s", l.violations, strings.Join(l.trace, "\n"))
			}
		}()
		created, err := l.runner().engine().Create(ctx, l.wanted())
		if err != nil {
			t.Fatal(err)
		}
		l.locked(func() {
			l.uid, l.established = created.Roster.UID, l.groups[0]
			if seed%2 == 1 {
				l.staleness, l.refusals = 30*time.Second, 0.3
			}
		})
		time.Sleep(time.Minute + time.Duration(seed)*1700*time.Millisecond)
		test(l)
	})
}

func (l *groupLife) locked(do func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	do()
}

// keepTime also starts each agent that is installed and does not run.
func (l *groupLife) keepTime(ctx context.Context) {
	for (wait.SystemClock{}).Pause(ctx, time.Second) == nil {
		l.locked(func() {
			l.tick()
			for _, i := range filter(l.alive(), func(i *instance) bool { return i.hasAgent && l.established != nil }) {
				if i.agentProcess == nil || i.agentProcess.killed {
					own, cancel := context.WithCancel(ctx)
					process := &session{user: l.user, cancel: cancel, wanted: cluster.Wanted{Trust: l.config.trust}}
					i.agentProcess = process
					pause := 5*time.Second + time.Duration(l.dice.Int64N(int64(15*time.Second)))
					l.background.Go(func() { l.heal(own, groupClient{session: process, group: l.scalingGroup, on: i}, pause) })
				}
			}
		})
	}
}

// heal is harsher than a real agent, of which only the leader's looks this often.
func (l *groupLife) heal(ctx context.Context, c groupClient, pause time.Duration) {
	defer c.cancel()
	c.beforeAction = func() {
		if l.agentActs != nil {
			l.agentActs(c.on)
		}
	}
	var healer engine.Healer
	for c.Pause(ctx, pause) == nil {
		var marker *cluster.Marker
		l.locked(func() { marker = c.on.folder("/data").marker })
		if marker == nil || marker.Retired {
			continue
		}
		for _, entry := range marker.Roster.Entries {
			if entry.Host.MachineID == c.on.ID {
				err := healer.Round(ctx, c.engine(), marker.Roster.UID, entry.Host)
				if err != nil && strings.Contains(err.Error(), "bug") {
					l.locked(func() { l.violate("the gate had to stop the agent on %s: %s", c.on.ID, err) })
				}
			}
		}
	}
}

func (l *groupLife) runner() groupClient {
	return groupClient{group: l.scalingGroup, session: &session{user: l.user, wanted: l.wanted(), started: time.Now()}}
}

// hosts are as Terraform's state has them, which is with no instance.
func (l *groupLife) hosts() (hosts []cluster.Host) {
	for _, name := range "abcde"[:l.size] {
		h := cluster.Host{ID: "host-" + string(name), ClientPort: 2379, PeerPort: 2380, DataDir: "/data"}
		h.Group = cloud.GroupRef{ID: sharedGroupID, Version: l.version, Shared: true}
		hosts = append(hosts, h)
	}
	return hosts
}

func (l *groupLife) wanted() cluster.Wanted {
	w := cluster.Wanted{
		UID: "uid", Name: "main", Token: "token", Owner: cluster.ClusterOwner, MayFound: l.established == nil,
		Settings: l.config.settings, Trust: l.config.trust, StateTrust: l.config.trust, InstallsAgent: true,
	}
	for _, h := range l.hosts() {
		w.Members = append(w.Members, cluster.MemberSpec{Name: strings.TrimPrefix(h.ID, "host-"), Host: h})
		w.Applied = append(w.Applied, h.ID)
	}
	return w
}

func (l *groupLife) plan() forecast.Outlook {
	return forecast.Of(l.wanted(), l.runner().engine().Observe(l.t.Context(), l.uid, l.hosts()))
}

// apply tries again while an agent has the locks, as a person would.
func (l *groupLife) apply() {
	l.t.Helper()
	for range 20 {
		ctx, cancel := context.WithTimeout(l.t.Context(), applyTimeout)
		_, err := l.runner().engine().Converge(ctx, l.wanted(), l.hosts())
		cancel()
		if _, busy := errors.AsType[*cluster.LockedError](err); !busy {
			if err != nil {
				l.t.Errorf("the apply failed: %v", err)
			}
			return
		}
		time.Sleep(20 * time.Second)
	}
	l.t.Error("the agents never let the apply in")
}

// byRank lists the instances of the voters, the leader's first.
func (l *groupLife) byRank() (ranked []*instance) {
	l.advance()
	for _, p := range l.running(l.established) {
		if i := l.instance(p.folder.machine.id); p == l.established.leader {
			ranked = slices.Insert(ranked, 0, i)
		} else if l.established.votes(p.id) {
			ranked = append(ranked, i)
		}
	}
	return ranked
}

func (l *groupLife) terminate(ranks ...int) {
	l.locked(func() {
		ranked := l.byRank()
		for _, rank := range ranks {
			l.end(ranked[rank])
		}
	})
}

func (l *groupLife) setCutOff(i *instance, cutOff bool) {
	l.strike(func() {
		i.cutOff, i.noSSH = cutOff, cutOff
		for _, f := range i.folders {
			f.lock, f.process.hung = nil, cutOff
		}
	})
}

func (l *groupLife) memberIDs() (ids []cluster.ID) {
	l.locked(func() {
		for _, m := range l.established.members {
			ids = append(ids, m.ID)
		}
	})
	return ids
}

func (l *groupLife) isWhole() (whole bool) {
	l.locked(func() {
		ready := filter(l.byRank(), func(i *instance) bool {
			f := i.folder("/data")
			return i.Lifecycle == cloud.InService && i.Protected && i.hasAgent && !f.process.hung && f.lock == nil
		})
		whole = len(ready) == l.size && len(l.established.members) == l.size && len(l.alive()) == l.size
	})
	return whole
}

func (l *groupLife) requireWhole(within time.Duration) {
	l.t.Helper()
	for began := time.Now(); !l.isWhole(); time.Sleep(5 * time.Second) {
		if time.Since(began) > within {
			l.t.Fatalf("the cluster is not whole after %s", within)
		}
	}
}

// requireHealed also holds that no write is lost, and that an apply would have nothing to do.
func (l *groupLife) requireHealed(within time.Duration) {
	l.t.Helper()
	l.requireWhole(within)
	time.Sleep(time.Minute)
	outlook := l.plan()
	l.locked(func() {
		if outlook.Work || outlook.Refusal != nil || len(l.groups) != 1 || !l.holdsWrites(l.established) {
			l.t.Errorf("there are %d clusters, and the next plan is %+v", len(l.groups), outlook)
		}
	})
}

// requireLeftAlone holds that the agents change nothing, however long they have.
func (l *groupLife) requireLeftAlone(lasting time.Duration) {
	l.t.Helper()
	before := l.memberIDs()
	l.locked(func() { l.agentActs = func(on *instance) { l.violate("the agent on %s makes a change", on.ID) } })
	time.Sleep(lasting)
	l.locked(func() { l.agentActs = nil })
	if after := l.memberIDs(); !slices.Equal(before, after) || len(l.groups) != 1 {
		l.t.Errorf("the members went from %v to %v, and there are %d clusters", before, after, len(l.groups))
	}
}

const (
	// quickly is too soon for any instance to have been given up.
	quickly    = 6 * time.Minute
	eventually = time.Hour
	// launchTime is long enough for the group to list a successor, and too short for it to boot.
	launchTime = 2 * time.Second
)

var groupMishaps = map[string]func(*groupLife){
	"each instance is terminated in turn": func(l *groupLife) {
		for range l.size + 1 {
			l.terminate(0)
			l.requireHealed(quickly)
		}
	},
	"as many as it tolerates are terminated at once": func(l *groupLife) {
		l.terminate([]int{0, 1}[:l.size/2]...)
		l.requireHealed(quickly)
	},
	"a majority is terminated at once": func(l *groupLife) {
		l.terminate([]int{1, 2, 3}[:l.size/2+1]...)
		l.requireLeftAlone(2 * cloud.DefaultReplaceAfter)
	},
	"all instances launch together": func(l *groupLife) {
		l.terminate([]int{0, 1, 2, 3, 4}[:l.size]...)
		l.requireLeftAlone(2 * cloud.DefaultReplaceAfter)
	},
	"a partition heals": func(l *groupLife) {
		var minority []*instance
		l.locked(func() { minority = l.byRank()[:l.size/2] })
		for _, cutOff := range []bool{true, false} {
			l.locked(func() {
				for _, i := range minority {
					l.setCutOff(i, cutOff)
				}
			})
			l.requireLeftAlone(cloud.DefaultReplaceAfter - time.Minute)
		}
		l.requireHealed(0)
	},
	"members stay dead": func(l *groupLife) {
		l.locked(func() {
			for _, i := range l.byRank()[:l.size/2] {
				l.setCutOff(i, true)
			}
		})
		l.requireHealed(eventually)
	},
	"successors cannot start": func(l *groupLife) {
		l.locked(func() { l.spoilt = 2 })
		l.terminate(1)
		l.requireHealed(eventually)
	},
	"the group terminates every instance through its hook": func(l *groupLife) {
		l.locked(func() {
			for _, i := range l.alive() {
				l.dismiss(i)
			}
		})
		l.requireHealed(hookTimeout - time.Minute)
	},
	"a stranger has joined": func(l *groupLife) {
		l.locked(func() { l.addStranger(1) })
		l.terminate(1)
		time.Sleep(2 * cloud.DefaultReplaceAfter)
		l.locked(func() {
			if len(l.established.strangers()) != 1 || len(l.established.strangers()[0].Name) > 0 {
				l.t.Errorf("the stranger has been removed or started: %v", l.established.members)
			}
		})
	},
	"an apply rolls the group meanwhile": func(l *groupLife) {
		l.terminate(0)
		var delay time.Duration
		l.locked(func() { l.version, delay = 2, time.Duration(l.dice.Int64N(int64(2*bootTime))) })
		time.Sleep(delay)
		l.apply()
		l.requireHealed(quickly)
	},
	"an apply rolls the group while the successor boots": func(l *groupLife) {
		l.terminate(0)
		l.locked(func() { l.version = 2 })
		time.Sleep(launchTime)
		if refusal := l.plan().Refusal; refusal != nil {
			l.t.Errorf("the plan is refused: %v", refusal)
		}
		l.apply()
		l.requireHealed(quickly)
	},
	"an apply changes the size meanwhile": func(l *groupLife) {
		l.terminate(0)
		time.Sleep(bootTime + 5*time.Second)
		l.size = 8 - l.size
		l.apply()
		l.requireHealed(quickly)
	},
}

// groupSeeds gives odd seeds a stale and throttling cloud, and every third successors at a freed address.
func groupSeeds() uint64 {
	if os.Getenv("ETCD_SOAK") != "" {
		return 30
	}
	return 3
}

func TestASharedGroupSurvives(t *testing.T) {
	sizes, seeds := []int{3, 5}, groupSeeds()
	if testing.Short() {
		sizes, seeds = []int{3}, 1
	}
	for name, mishap := range groupMishaps {
		for _, size := range sizes {
			for seed := range seeds {
				t.Run(fmt.Sprintf("%s/%d members/seed %d", name, size, seed), func(t *testing.T) {
					t.Parallel()
					inGroup(t, size, seed, mishap)
				})
			}
		}
	}
}

func TestASharedGroupHealsWhereverItsAgentDies(t *testing.T) {
	if testing.Short() {
		t.Skip("this sweep is too long for the race detector")
	}
	deaths := map[string]func(*groupLife, *instance){
		"its process":  func(_ *groupLife, on *instance) { mishaps["kill"](on.agentProcess) },
		"its instance": (*groupLife).end,
	}
	for name, die := range deaths {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			action := 0
			for died := true; died && !t.Failed(); action++ {
				died = false
				inGroup(t, 5, uint64(action), func(l *groupLife) {
					done := 0
					l.locked(func() {
						l.agentActs = func(on *instance) {
							if done++; done == action+1 {
								died = true
								die(l, on)
							}
						}
					})
					l.terminate(0)
					l.requireHealed(quickly)
				})
			}
			if action < 10 {
				t.Errorf("a healing took only %d changes", action)
			}
		})
	}
}

// The agents need the roster's word on which instance a dead member was on, so an apply must not leave them without it.
func TestASharedGroupHealsWhereverAnApplyDies(t *testing.T) {
	if testing.Short() {
		t.Skip("this sweep is too long for the race detector")
	}
	for _, seed := range []uint64{0, 2} { // the successor gets a new address, or the freed one
		action := 0
		for died := true; died && !t.Failed(); action++ {
			died = false
			inGroup(t, 3, seed, func(l *groupLife) {
				l.terminate(0)
				time.Sleep(launchTime)
				ctx, cancel := context.WithTimeout(l.t.Context(), applyTimeout)
				defer cancel()
				apply, done := l.runner(), 0
				apply.cancel, apply.beforeAction = cancel, func() {
					if done++; done == action+1 {
						died = true
						mishaps["kill"](apply.session)
					}
				}
				if _, err := apply.engine().Converge(ctx, l.wanted(), l.hosts()); err != nil && !died {
					l.t.Errorf("the apply failed: %v", err)
				}
				l.requireWhole(quickly)
				l.apply() // only an apply checks that the successor could heal in turn
				l.requireHealed(quickly)
			})
		}
		if action < 10 {
			t.Errorf("with seed %d, the sweep ended after only %d changes", seed, action)
		}
	}
}
