package soak

import (
	"reflect"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

// A mishap befalls a sound cluster between two rounds. Unlike a fault, it is never healed: the applies have to cope.
type mishapKind string

const (
	mishapRolledBackDisk mishapKind = "a disk is rolled back"
	mishapOldState       mishapKind = "an old state is put back"
	// mishapLostMajority comes with changeRebuild.
	mishapLostMajority mishapKind = "most machines are lost"
)

const (
	// A snapshot of a disk is of one instant.
	copyDisk = `pid=$(pgrep -x etcd); kill -STOP "$pid"; trap 'kill -CONT "$pid"' EXIT
rm -rf /root/old-disk; cp -a --sparse=always "$1" /root/old-disk`
	rollDiskBack = `systemctl stop "$2" "$3"; rm -r "$1"; cp -a --sparse=always /root/old-disk "$1"; systemctl start "$2"`
)

// past is what earlier rounds have left to go back to. Each part is kept until it is used or no longer usable.
type past struct {
	copiedDisk *machines.Machine
	diskConfig soakConfig

	putStateBack  func()
	stateConfig   soakConfig
	stateMachines []*machines.Machine
	// forgotten are the machines that existed when an old state came back, and that it does not have.
	forgotten []*machines.Machine

	goneMachines []string
}

// mayRollBackDisk leaves out a disk that could serve alone, or that others could not do without. No provider can
// keep those from losing writes.
func (s *machineSite) mayRollBackDisk(c soakConfig) bool {
	p := s.past
	return slices.Contains(s.Machines.Live(), p.copiedDisk) && p.diskConfig.era() == c.era() && len(c.images) >= 3
}

// mayPutStateBack leaves out a state that the provider rightly refuses: it has another CA, or leads to no host.
// One with another etcd_snapshot would take that again.
func (s *machineSite) mayPutStateBack(c soakConfig) bool {
	old := s.past.stateConfig
	hasTheCA := old.generation == c.generation && old.retired == c.retired
	return hasTheCA && old.snapshots == c.snapshots && len(lists.Common(s.past.stateMachines, s.Machines.Live())) > 0
}

func (s *machineSite) keepThePast(c soakConfig) {
	live, mishaps := s.Machines.Live(), s.life.style.mishaps
	if slices.Contains(mishaps, mishapRolledBackDisk) && !s.mayRollBackDisk(c) && len(c.images) >= 3 {
		s.past.copiedDisk, s.past.diskConfig = live[len(live)-1], c
		testbed.Eventually(s.T, func() error { // the agent may replace a file meanwhile
			_, err := s.past.copiedDisk.Host.Exec(copyDisk, fixture.UsualFolder)
			return err
		})
	}
	if slices.Contains(mishaps, mishapOldState) && !s.mayPutStateBack(c) {
		s.past.putStateBack, s.past.stateConfig, s.past.stateMachines = s.KeepState(), c, live
	}
}

func (s *machineSite) beginRound(r round) {
	switch settled := s.life.settled; {
	case r.has(changeRebuild):
		r.mishap = mishapLostMajority
		s.loseMajority(r.victim)
	case r.mishap == mishapRolledBackDisk && s.mayRollBackDisk(settled):
		h := s.past.copiedDisk.Host
		h.Run(s.T, rollDiskBack, fixture.UsualFolder, fixture.AgentUnit, fixture.UsualUnit)
		if startsAtBoot := r.victim%2 == 0; startsAtBoot {
			h.Run(s.T, `systemctl start --no-block "$1"`, fixture.UsualUnit)
		}
		s.life.note("rolled back: %s", h.Address)
		s.past.copiedDisk = nil
	case r.mishap == mishapOldState && s.mayPutStateBack(settled) && !reflect.DeepEqual(s.past.stateConfig, settled):
		s.past.putStateBack()
		s.past.forgotten, s.past.stateMachines = lists.Without(s.Machines.Live(), s.past.stateMachines), nil
	default:
		return
	}
	s.life.note("mishap: %s", r.mishap)
	s.life.totals.add("mishap: "+string(r.mishap), 1)
}

// loseMajority leaves as many survivors as cannot form a quorum, or only one. They have every write, so none may be lost.
func (s *machineSite) loseMajority(victim int) {
	defer s.life.clients.Pause()()
	live, cluster := s.Machines.Live(), s.Cluster()
	for _, m := range live {
		s.life.nextEra = s.life.stateAt(cluster.At(m.Address+":2379"), 0)
	}
	survivors := 1 + victim%(len(live)/2)
	for i := range len(live) - survivors {
		lost := live[(victim/2+i)%len(live)]
		s.Machines.Vanish(lost)
		s.past.goneMachines = append(s.past.goneMachines, lost.ID)
	}
	s.Setenv("TF_ETCD_GONE_MACHINES", strings.Join(s.past.goneMachines, ","))
}
