package soak

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// soakConfig is all that a soak varies in the configuration.
type soakConfig struct {
	images map[string]string
	// extras are the members that an etcd_member declares.
	extras        fixture.ExtraMembers
	version       string
	snapshotCount int
	generation    int
	retired       bool
	// These count how often each was asked for so far.
	rolls, snapshots, restores, rebuilds, patches int
}

// era rises whenever the cluster is to get a new ID.
func (c soakConfig) era() int { return c.restores + c.rebuilds }

// A soakEdit is a change to the configuration, and the faults for the apply that follows.
type soakEdit struct {
	change  changeKind
	config  soakConfig
	strikes []strike
	// retries has the faults for each further apply of the same configuration, for as long as the last was cut short.
	retries [][]strike
}

func (e soakEdit) String() string {
	return fmt.Sprintf("%s %+v under %v", e.change, e.config, e.strikes)
}

// A round is edits that follow one another whether or not their applies succeed, and with faults left unhealed.
type round struct {
	// mishap, if there is one, comes first. victim picks the machines for it, or for a rebuild.
	mishap mishapKind
	victim int
	edits  []soakEdit
}

func (r round) has(changes ...changeKind) bool {
	return slices.ContainsFunc(r.edits, func(e soakEdit) bool { return slices.Contains(changes, e.change) })
}

type changeKind string

const (
	changeCreate       changeKind = "create"
	changeAdopt        changeKind = "adopt"
	changeGrow         changeKind = "scale out"
	changeShrink       changeKind = "scale in"
	changeReplaceOne   changeKind = "replace one"
	changeReplaceAll   changeKind = "replace all"
	changeUpgrade      changeKind = "upgrade"
	changeDowngrade    changeKind = "downgrade"
	changeFlags        changeKind = "flags"
	changeRotate       changeKind = "rotate the CA"
	changeRetire       changeKind = "retire the old CA"
	changeSnapshot     changeKind = "snapshot"
	changeRestore      changeKind = "restore"
	changeRebuild      changeKind = "rebuild from a survivor"
	changePatch        changeKind = "patch and reboot"
	changeRevert       changeKind = "revert"
	changeAddExtra     changeKind = "add an etcd_member"
	changeDropExtra    changeKind = "drop an etcd_member"
	changeReplaceExtra changeKind = "replace an etcd_member"
	changeRoleOfExtra  changeKind = "change the role of an etcd_member"
)

var (
	soakNames  = []string{"a", "b", "c", "d", "e"}
	extraNames = []string{"x", "y"}
)

// soakScript draws a life's edits. It never hears how an apply went, so a seed always gives the same ones.
type soakScript struct {
	style
	random *rand.Rand
	config soakConfig
	images int
	// snapshotVersion is that of the latest snapshot.
	snapshotVersion string
}

func (s *soakScript) nextRound() round {
	if s.config.images == nil {
		return s.firstRound()
	}
	if s.continuous {
		s.snapshotVersion = s.config.version
	}
	r, previous := round{victim: s.random.IntN(60)}, s.config
	for length := 2 + s.random.IntN(3); len(r.edits) < length; {
		change := pick(s.random, s.changes)
		if next, possible := s.edited(change, previous); possible && s.mayFollow(change, r) {
			previous, s.config = s.config, next
			r.edits = append(r.edits, s.edit(change))
		}
	}
	if r.has(changeSnapshot) {
		s.snapshotVersion = s.config.version
	}
	if len(s.mishaps) > 0 && !r.has(changeRebuild) && s.random.IntN(3) > 0 {
		r.mishap = pick(s.random, s.mishaps)
	}
	return r
}

func (s *soakScript) firstRound() round {
	s.config = soakConfig{
		images: map[string]string{"a": "v0", "b": "v0", "c": "v0"}, extras: fixture.ExtraMembers{},
		version: pick(s.random, s.versions), snapshotCount: 10_000, generation: 1,
	}
	if s.begins == changeAdopt {
		s.config.version = adoptedVersion
	}
	return round{edits: []soakEdit{s.edit(s.begins)}}
}

// edit gives the present configuration its faults. Those of a retry come early, since less is left to do.
func (s *soakScript) edit(change changeKind) soakEdit {
	const earlySteps, mostRetries = 4, 3
	e := soakEdit{change: change, config: s.config, strikes: s.strikes(s.expectedSteps(change))}
	for range s.random.IntN(mostRetries + 1) {
		e.retries = append(e.retries, s.strikes(earlySteps))
	}
	return e
}

// mayFollow leaves out what the provider rightly refuses after an unfinished apply, and what would make a history ambiguous.
func (s *soakScript) mayFollow(change changeKind, r round) bool {
	takesMachinesFirst := s.destroysFirst && (change == changeReplaceOne || change == changeShrink)
	if change == changeRebuild || takesMachinesFirst {
		return len(r.edits) == 0
	}
	if change == changeRevert {
		final := []changeKind{changeRotate, changeRetire, changeSnapshot, changeRestore, changeRebuild, changePatch, changeRevert}
		return len(r.edits) > 0 && !slices.Contains(final, r.edits[len(r.edits)-1].change)
	}
	for _, exclusive := range [][]changeKind{
		{changeUpgrade, changeDowngrade, changeSnapshot, changeRestore, changeRebuild}, {changeRotate, changeRetire},
	} {
		if slices.Contains(exclusive, change) && r.has(exclusive...) {
			return false
		}
	}
	return true
}

func (s *soakScript) edited(change changeKind, previous soakConfig) (c soakConfig, possible bool) {
	c = s.config
	c.images, c.extras = maps.Clone(c.images), maps.Clone(c.extras)
	members := slices.Sorted(maps.Keys(c.images))
	switch change {
	case changeGrow:
		s.giveNewMachines(c, s.oneOrTwo(lists.Without(soakNames, members))...)
		return c, len(members) <= 3
	case changeShrink:
		leaving := s.oneOrTwo(members)
		for _, name := range leaving {
			delete(c.images, name)
		}
		isTooMuch := s.keepsThree && len(c.images) < 3 || s.destroysFirst && len(leaving) > 1
		return c, len(members) >= 3 && !isTooMuch
	case changeReplaceOne:
		s.giveNewMachines(c, pick(s.random, members))
	case changeReplaceAll:
		c.rolls++
		s.giveNewMachines(c, members...)
	case changeUpgrade, changeDowngrade:
		c.version = pick(s.random, s.versions)
		rises := slices.Index(s.versions, c.version) > slices.Index(s.versions, s.config.version)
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
	case changeRebuild:
		c.rebuilds++
		return c, len(members) >= 2
	case changePatch:
		c.patches++
	case changeRevert:
		return previous, true
	default:
		return c, s.editExtras(change, c)
	}
	return c, true
}

func (s *soakScript) editExtras(change changeKind, c soakConfig) (possible bool) {
	name := pick(s.random, extraNames)
	extra, exists := c.extras[name]
	switch change {
	case changeDropExtra:
		delete(c.extras, name)
		return exists
	case changeAddExtra:
		c.extras[name] = fixture.ExtraMember{Image: s.newImage(), Learner: s.random.IntN(2) == 0}
		return !exists
	case changeReplaceExtra:
		c.extras[name] = fixture.ExtraMember{Image: s.newImage(), Learner: extra.Learner}
	default:
		c.extras[name] = fixture.ExtraMember{Image: extra.Image, Learner: !extra.Learner}
	}
	return exists
}

func (s *soakScript) canRestore() bool {
	return s.snapshotVersion != "" && slices.Contains([]int{0, 1}, minorOf(s.config.version)-minorOf(s.snapshotVersion))
}

func (s *soakScript) newImage() string {
	s.images++
	return fmt.Sprint("v", s.images)
}

func (s *soakScript) giveNewMachines(c soakConfig, names ...string) {
	image := s.newImage()
	for _, name := range names {
		c.images[name] = image
	}
}

func (s *soakScript) oneOrTwo(names []string) []string {
	s.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names[:min(len(names), 1+s.random.IntN(2))]
}

func minorOf(version string) int { return int(strings.Split(version, ".")[1][0] - '0') }

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }
