// Package forecast owns the list of steps that a plan shows. It runs the planner on a predicted state, step by step.
package forecast

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// MaxSteps is far above the longest real forecast.
const MaxSteps = 1000

// Outlook is what an apply is expected to do.
type Outlook struct {
	// Steps describes the steps that users care about, each with the failures that the cluster tolerates meanwhile.
	Steps []string
	// Promised holds the IDs of the hosts whose members the steps start, restart or stop.
	Promised []string
	// Certified names the members that need new certificates, and Renewed those that get them ahead of need.
	Certified, Renewed []string
	// Work reports that an apply is needed, even if only for bookkeeping.
	Work bool
	// Repairs reports a step that leaves the cluster better off even if a refusal follows.
	Repairs bool
	// Restores reports that the cluster's data is to be replaced.
	Restores bool
	// Pauses reports a step during which the cluster cannot serve.
	Pauses bool
	// Refusal is what would end the apply after Steps.
	Refusal *cluster.Refusal
}

// forecaster is a forecast under way.
type forecaster struct {
	state   *step.Prediction
	wanted  cluster.Wanted
	outlook Outlook
}

// Of forecasts an apply.
//
// Of a host that the observation does not know by ID, it reads nothing but maintenance, protection and which earlier
// volume it has. All else may be unknown when Terraform plans, and the forecast must be the same once it is known.
// The exception is a host that moves its member within one group, where an unknown value makes the forecast uncertain.
func Of(wanted cluster.Wanted, observed cluster.Observed) Outlook {
	f := forecaster{state: step.Predict(observed), wanted: wanted}
	f.wanted.Members = lists.Map(wanted.Members, f.supposeHost)
	if f.outlook.Refusal = f.destroyFirst(); f.outlook.Refusal == nil {
		f.run()
	}
	return f.outlook
}

// From forecasts from a state in which every wanted host is known, and leaves that state as the apply would.
func From(state *step.Prediction, wanted cluster.Wanted) Outlook {
	f := forecaster{state: state, wanted: wanted}
	f.run()
	return f.outlook
}

// Assume predicts the healthy cluster that an apply leaves, for when no observation can be had.
func Assume(wanted cluster.Wanted) cluster.Observed {
	state := step.Predict(cluster.Observed{})
	wanted.MayFound, wanted.Restore, wanted.Adopt = true, nil, nil
	// A cluster is founded with all its members, and maintenance begins after that.
	founding := wanted
	founding.Members = slices.Clone(wanted.Members)
	for i, spec := range wanted.Members {
		if founding.Members[i].Host.Maintenance = false; spec.Host.InGroup() {
			state.SupposeInstance(spec.Host)
		} else {
			state.AddBlankHost(spec.Host, "")
		}
	}
	From(state, founding)
	From(state, wanted)
	state.ThisRun = cluster.RunMemory{}
	return state.Observed
}

func (f *forecaster) run() {
	for range MaxSteps {
		decision := plan.Next(f.wanted, f.state.Observed)
		if decision.Step == nil {
			f.outlook.Refusal = decision.Refusal
			return
		}
		f.take(decision)
		_, mounts := decision.Step.(step.Mount)
		dataIsOnVolumes := !f.state.Roster.Exists() && !f.wanted.MayFound && f.wanted.Restore == nil
		if mounts && dataIsOnVolumes {
			f.outlook.Steps = append(f.outlook.Steps, "go on from what the volumes hold")
			return
		}
	}
	f.outlook.Refusal = cluster.Refuse(cluster.Unsupported,
		"the planner found no end to this change. This is a bug in the provider: please report it.")
}

func (f *forecaster) take(decision plan.Decision) {
	s, outlook := decision.Step, &f.outlook
	tally, disruptive := safety.TallyDuring(s, f.state.Observed)
	pauses := safety.Pauses(s, f.state.Observed)
	line := step.Explain(s, f.state.Observed)
	f.state.Apply(s, f.wanted.Trust)
	outlook.Work, outlook.Pauses = outlook.Work || !decision.NotWorthAnApply, outlook.Pauses || pauses
	outlook.Promised = append(outlook.Promised, step.StartsOrStops(s)...)
	outlook.Restores = outlook.Restores || s.Disrupts().Effect == step.ReplacesData
	if certify, certifies := s.(step.Certify); certifies {
		for _, t := range certify.Targets {
			if t.Renewal {
				outlook.Renewed = append(outlook.Renewed, t.Name)
			} else {
				outlook.Certified = append(outlook.Certified, t.Name)
			}
		}
	}
	if step.IsBookkeeping(s) {
		return
	}
	switch s.(type) {
	case step.Stage, step.Snapshot: // they only prepare for another step
	default:
		outlook.Repairs = true
	}
	// The gate supposes that a newcomer fails. Users are told what the cluster tolerates once the step has succeeded.
	if !disruptive || s.Disrupts().Effect == step.AddsVoter {
		tally = f.state.Tally()
	}

	switch {
	case pauses:
		line += " [the cluster pauses, and all clients wait]"
	case tally.HasMajority():
		line += fmt.Sprintf(
			" [%s, tolerates %s]", words.Count(tally.Voters, "voter"), words.Count(tally.Tolerated(), "failure"))
	}
	outlook.Steps = append(outlook.Steps, line)
}
