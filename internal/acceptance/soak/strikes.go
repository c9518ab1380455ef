package soak

import (
	"fmt"
	"time"
)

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

// strikes draws one fault, or two that overlap, for an apply of about that many steps.
func (s *soakScript) strikes(steps int) (strikes []strike) {
	step := 1 + s.random.IntN(steps)
	for range 1 + s.random.IntN(3)/2 {
		strikes = append(strikes, strike{
			fault: pick(s.random, s.faults), step: step, victim: s.random.IntN(60),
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
	case changeDropExtra, changeRoleOfExtra:
		return 3
	case changeCreate, changeShrink, changeRevert:
		return 4
	case changeGrow, changeAddExtra, changeAdopt:
		return 8
	case changeReplaceOne, changeReplaceExtra:
		return 11
	case changeReplaceAll:
		return 3 + 8*members
	case changeRestore, changeRebuild:
		return 3 + 4*members
	default:
		return 2 + members
	}
}
