package soak

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// soakConfig is all that a soak varies in the configuration.
type soakConfig struct {
	images        map[string]string
	version       string
	snapshotCount int
	generation    int
	retired       bool
	// snapshots and restores count those asked for so far.
	snapshots, restores int
}

// A soakEdit is a change to the configuration, and the faults for the apply that follows.
type soakEdit struct {
	change  changeKind
	config  soakConfig
	strikes []strike
}

func (e soakEdit) String() string {
	return fmt.Sprintf("%s %+v under %v", e.change, e.config, e.strikes)
}

type changeKind string

const (
	changeCreate     changeKind = "create"
	changeGrow       changeKind = "scale out"
	changeShrink     changeKind = "scale in"
	changeReplaceOne changeKind = "replace one"
	changeReplaceAll changeKind = "replace all"
	changeUpgrade    changeKind = "upgrade"
	changeDowngrade  changeKind = "downgrade"
	changeFlags      changeKind = "flags"
	changeRotate     changeKind = "rotate the CA"
	changeRetire     changeKind = "retire the old CA"
	changeSnapshot   changeKind = "snapshot"
	changeRestore    changeKind = "restore"
	changeRevert     changeKind = "revert"
)

var (
	soakNames    = []string{"a", "b", "c", "d", "e"}
	soakVersions = []string{mirror.V35, mirror.V36Previous, mirror.V36, mirror.V37}
	soakChanges  = []changeKind{
		changeGrow, changeShrink, changeReplaceOne, changeReplaceAll, changeUpgrade, changeDowngrade,
		changeFlags, changeRotate, changeRetire, changeSnapshot, changeRestore, changeRevert,
	}
)

// soakScript draws a life's edits. It never hears how an apply went, so a seed always gives the same ones.
type soakScript struct {
	random *rand.Rand
	config soakConfig
	images int
	// snapshotVersion is that of the latest snapshot.
	snapshotVersion string
}

// nextRound returns edits that follow one another whether or not their applies succeed, and with faults left unhealed.
func (s *soakScript) nextRound() []soakEdit {
	if s.config.images == nil {
		s.config = soakConfig{images: map[string]string{"a": "v0", "b": "v0", "c": "v0"}, version: pick(s.random, soakVersions), snapshotCount: 10_000, generation: 1}
		return []soakEdit{{changeCreate, s.config, s.strikes(changeCreate)}}
	}
	var round []soakEdit
	previous := s.config
	for length := 2 + s.random.IntN(3); len(round) < length; {
		change := pick(s.random, soakChanges)
		next, possible := s.edited(change, previous)
		if possible && mayFollow(change, round) {
			previous, s.config = s.config, next
			round = append(round, soakEdit{change, next, s.strikes(change)})
		}
	}
	if slices.ContainsFunc(round, func(e soakEdit) bool { return e.change == changeSnapshot }) {
		s.snapshotVersion = s.config.version
	}
	return round
}

// mayFollow leaves out what the provider rightly refuses after an unfinished apply, and what would make a history ambiguous.
func mayFollow(change changeKind, round []soakEdit) bool {
	if change == changeRevert {
		return len(round) > 0 && !slices.Contains([]changeKind{changeRotate, changeRetire, changeSnapshot, changeRestore, changeRevert}, round[len(round)-1].change)
	}
	for _, exclusive := range [][]changeKind{{changeUpgrade, changeDowngrade, changeSnapshot, changeRestore}, {changeRotate, changeRetire}} {
		if slices.Contains(exclusive, change) && slices.ContainsFunc(round, func(e soakEdit) bool { return slices.Contains(exclusive, e.change) }) {
			return false
		}
	}
	return true
}

func (s *soakScript) edited(change changeKind, previous soakConfig) (c soakConfig, possible bool) {
	c = s.config
	c.images = maps.Clone(c.images)
	members := slices.Sorted(maps.Keys(c.images))
	switch change {
	case changeGrow:
		free := slices.DeleteFunc(slices.Clone(soakNames), func(name string) bool { return slices.Contains(members, name) })
		s.giveNewMachines(c, s.oneOrTwo(free)...)
		return c, len(members) <= 3
	case changeShrink:
		for _, name := range s.oneOrTwo(members) {
			delete(c.images, name)
		}
		return c, len(members) >= 3
	case changeReplaceOne:
		s.giveNewMachines(c, pick(s.random, members))
	case changeReplaceAll:
		s.giveNewMachines(c, members...)
	case changeUpgrade, changeDowngrade:
		c.version = pick(s.random, soakVersions)
		rises := slices.Index(soakVersions, c.version) > slices.Index(soakVersions, s.config.version)
		distance := minorOf(c.version) - minorOf(s.config.version)
		return c, c.version != s.config.version && rises == (change == changeUpgrade) && distance >= -1 && distance <= 1
	case changeFlags:
		// The low counts make members write raft snapshots during a life.
		c.snapshotCount = pick(s.random, []int{50, 200, 10_000})
		return c, c.snapshotCount != s.config.snapshotCount
	case changeRotate:
		c.generation, c.retired = c.generation+1, false
		return c, s.config.generation == 1 || s.config.retired
	case changeRetire:
		c.retired = true
		return c, c.generation > 1 && !s.config.retired
	case changeSnapshot:
		c.snapshots++
		return c, !s.canRestore() || s.random.IntN(3) == 0
	case changeRestore:
		c.restores++
		return c, s.canRestore()
	case changeRevert:
		return previous, true
	}
	return c, true
}

func (s *soakScript) canRestore() bool {
	return s.snapshotVersion != "" && slices.Contains([]int{0, 1}, minorOf(s.config.version)-minorOf(s.snapshotVersion))
}

func (s *soakScript) giveNewMachines(c soakConfig, names ...string) {
	s.images++
	for _, name := range names {
		c.images[name] = fmt.Sprint("v", s.images)
	}
}

func (s *soakScript) oneOrTwo(names []string) []string {
	s.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names[:min(len(names), 1+s.random.IntN(2))]
}

func minorOf(version string) int { return int(strings.Split(version, ".")[1][0] - '0') }

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// A strike is a fault at a point in an apply.
type strike struct {
	fault faultKind
	// step counts the steps that the apply has started, and delay is the time into that one.
	step  int
	delay time.Duration
	// victim picks among the machines that exist then.
	victim int
	// length may outlast the apply, and then the next begins under the fault.
	length time.Duration
}

func (s strike) String() string {
	return fmt.Sprintf("(%s, victim %d, %s into step %d, for %s)", s.fault, s.victim, s.delay, s.step, s.length)
}

// strikes draws one fault, or two that overlap.
func (s *soakScript) strikes(change changeKind) (strikes []strike) {
	step := 1 + s.random.IntN(s.expectedSteps(change))
	for range 1 + s.random.IntN(3)/2 {
		strikes = append(strikes, strike{
			fault: pick(s.random, soakFaults), step: step, victim: s.random.IntN(60),
			delay:  time.Duration(pick(s.random, []int{0, 0, 20, 100, 400})) * time.Millisecond,
			length: time.Duration(pick(s.random, []int{1, 2, 2, 4, 4, 8, 15, 40})) * time.Second,
		})
		step += s.random.IntN(3)
	}
	return strikes
}

// expectedSteps need not be right: a strike that comes too late is not counted.
func (s *soakScript) expectedSteps(change changeKind) int {
	members := len(s.config.images)
	switch change {
	case changeSnapshot:
		return 1
	case changeCreate, changeShrink, changeRevert:
		return 4
	case changeGrow:
		return 8
	case changeReplaceOne:
		return 11
	case changeReplaceAll:
		return 3 + 8*members
	case changeRestore:
		return 3 + 4*members
	default:
		return 2 + members
	}
}
