// Package rule owns what all the planner's rules share: the form of a decision, and the care for the leader.
package rule

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Decision is one step, a refusal, or neither when nothing is left to do.
type Decision struct {
	Step    step.Step
	Refusal *cluster.Refusal
	// OnlyIfItLasts is set where the step answers a condition that often passes by itself, such as a member's silence.
	// The engine then takes it only if it is still proposed some seconds later.
	OnlyIfItLasts bool
	// WithoutLockMajority is set for a step that has to work when most hosts are lost.
	// It takes the locks of those that are left.
	WithoutLockMajority bool
	// WithoutLocks is set for a step that only waits for whoever has a lock.
	WithoutLocks bool
	// NotWorthAnApply is set for a step that is worth taking during an apply, but should not make a plan show a change.
	NotWorthAnApply bool
}

// Done reports whether nothing is left to do.
func (d Decision) Done() bool { return d.Step == nil && d.Refusal == nil }

// Or gives the other decision if this one has nothing to do.
func (d Decision) Or(other Decision) Decision {
	if d.Done() {
		return other
	}
	return d
}

// WithAnyLocks sets WithoutLockMajority, if there is a step.
func (d Decision) WithAnyLocks() Decision {
	d.WithoutLockMajority = d.Step != nil
	return d
}

// Take decides on a step.
func Take(s step.Step) Decision { return Decision{Step: s} }

// TakeIfAny decides on a step, unless it has no target.
func TakeIfAny(s step.Step) Decision {
	if len(s.On()) == 0 {
		return Decision{}
	}
	return Take(s)
}

// Refused passes on the outcome of a check, which may be nil.
func Refused(refusal *cluster.Refusal) Decision { return Decision{Refusal: refusal} }

// Refuse decides on a refusal.
func Refuse(reason cluster.Reason, format string, args ...any) Decision {
	return Refused(cluster.Refuse(reason, format, args...))
}

// Rule looks after one thing. It is done if that is as it should be.
type Rule func(*view.View) Decision

// FirstOf asks rules in order, and goes by the first that has work.
func FirstOf(rules ...Rule) Rule {
	return func(v *view.View) Decision {
		for _, rule := range rules {
			if decision := rule(v); !decision.Done() {
				return decision
			}
		}
		return Decision{}
	}
}

// Check makes a rule of checks, which can only refuse.
func Check(checks ...func(*view.View) *cluster.Refusal) Rule {
	return FirstOf(lists.Map(checks, func(check func(*view.View) *cluster.Refusal) Rule {
		return func(v *view.View) Decision { return Refused(check(v)) }
	})...)
}
