// Package step owns the things that can be done to a cluster. Each is a type that holds all that is needed to do it,
// describes itself, says whom it disrupts, and predicts its own effect. It does no I/O: the engine runs the steps.
package step

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// Step is one thing to do, as data.
type Step interface {
	// String names the step in errors and logs. It uses no value that is unknown when Terraform plans.
	// Explain makes a plan's line of it.
	String() string
	// On lists the hosts on which the step acts. A step gets this method from the Target or Targets that it embeds.
	On() []Target
	// Disrupts says whom the step can take away from the quorum. The gate in package safety goes by nothing else.
	Disrupts() Disruption
	// predict changes a state as if the step had succeeded.
	predict(*Prediction)
}

// Target is a host on which a step acts.
type Target struct {
	// Name is that of the member that the host has, or is to have.
	Name string
	Host cluster.Host
	// Member is zero if etcd lists none for the host.
	Member cluster.ID
}

// On implements Step.
func (t Target) On() []Target { return []Target{t} }

// Whom is the target itself, without the details that a step has added to it.
func (t Target) Whom() Target { return t }

func (t Target) who() string { return strconv.Quote(t.Name) }

// Targeted is a Target, or a type that embeds one to add what a step needs to know about that host.
type Targeted interface{ Whom() Target }

// Targets are several hosts, on which a step acts at once.
type Targets[T Targeted] []T

// On implements Step.
func (targets Targets[T]) On() []Target { return lists.Map(targets, T.Whom) }

// Hosts lists the targets' hosts.
func (targets Targets[T]) Hosts() []cluster.Host {
	return lists.Map(targets, func(t T) cluster.Host { return t.Whom().Host })
}

// Locations lists where the targets are.
func (targets Targets[T]) Locations() []cluster.Location {
	return lists.Map(targets.Hosts(), cluster.Host.Location)
}

func (targets Targets[T]) who() string {
	return words.Quoted(lists.Map(targets, func(t T) string { return t.Whom().Name }))
}

// wholeCluster is embedded by the steps that act on no host in particular.
type wholeCluster struct{}

func (wholeCluster) On() []Target { return nil }

// Process is a target, and how its member is to run.
type Process struct {
	Target
	Config cluster.ProcessConfig
}

// MarkerWrite is a target, and the marker to write there.
type MarkerWrite struct {
	Target
	Marker cluster.Marker
}

// because completes a description with the reason that the rule gave, if any.
func because(action, why string) string { return strings.TrimSpace(action + " " + why) }

// StartsOrStops gives the IDs of the hosts whose members a step starts, restarts or stops.
// An apply fails if its plan listed such a step, and the host then went out of reach.
func StartsOrStops(s Step) []string {
	switch s.(type) {
	case Start, Restart, Stop, UpdateHost:
		return lists.Map(s.On(), func(t Target) string { return t.Host.ID })
	}
	return nil
}

// Identity is equal for two attempts at the same thing, by which the engine notices a step that never has its effect.
func Identity(s Step) string {
	var epoch uint64
	if writer, writes := s.(interface{ epoch() uint64 }); writes {
		epoch = writer.epoch() // a newer roster is something else to write
	}
	return fmt.Sprint(s, Targets[Target](s.On()).Locations(), epoch)
}
