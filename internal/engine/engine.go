// Package engine owns the loop: observe, plan, take one step, observe again. It also has the lock that keeps two runs
// apart, and the code that runs each step. It does no I/O of its own: world.go declares what it needs.
//
// The folder survey observes, and the folder wait has the one way to wait.
package engine

import (
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/survey"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

// Engine runs the loop. It keeps nothing between calls.
type Engine struct {
	Hosts       Hosts
	Etcd        Etcd
	Maintenance Maintenance
	Recovery    Recovery
	Keys        Keys
	Adoption    Adoption
	Agents      Agents
	Logins      Logins
	Volumes     Volumes
	Space       Space
	Signer      Signer
	Cloud       cloud.Cloud
	Clock       wait.Clock
	// Progress receives what an operator wants to see: the numbered steps, long waits, and notes on a step.
	Progress func(line string)
	// Trace receives the start and the end of every step, bookkeeping included.
	Trace func(line string)

	// GoneMachines are the machines that the user says will never run again.
	GoneMachines []string
	// LastSeen is what Terraform's state remembers of the cluster, if anything.
	LastSeen cluster.LastSeen
	// Promised holds the IDs of the hosts whose members the plan said would be started, restarted or stopped.
	Promised []string
	// NewFlags are the flags to start members with, if they are not those in Terraform's state.
	NewFlags cluster.Flags
}

// world is what a survey may use. Nothing in it changes anything.
func (e *Engine) world() survey.World {
	return survey.World{
		Hosts: e.Hosts, Etcd: e.Etcd, Alarms: e.Maintenance, Adoption: e.Adoption, Cloud: e.Cloud, Clock: e.Clock,
		Auth: e.Logins, GoneMachines: e.GoneMachines, LastSeen: e.LastSeen,
	}
}

// poll is how the engine waits.
func (e *Engine) poll(every, patience time.Duration) wait.Poll {
	return wait.Poll{Clock: e.Clock, Every: every, Patience: patience}
}

func (e *Engine) since(t time.Time) time.Duration { return e.Clock.Now().Sub(t) }
