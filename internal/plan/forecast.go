package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// forecastLimit is far above the longest real forecast.
const forecastLimit = 1000

// Outlook is what an apply is expected to do.
type Outlook struct {
	// Steps describes the steps that users care about, each with the failures that the cluster tolerates meanwhile.
	Steps []string
	// Promised holds the IDs of the hosts whose members the steps start, restart or stop.
	Promised []string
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

// Forecast runs the planner on a predicted state.
//
// Of a host that the observation does not know by ID, it reads nothing but maintenance, protection and which
// earlier volume it has. All else may be unknown when Terraform plans, and the forecast must be the same once it is known.
// The exception is a host that moves its member within one group, where an unknown value makes the forecast uncertain.
func Forecast(wanted cluster.Wanted, observed cluster.Observed) Outlook {
	var outlook Outlook
	p := newPrediction(observed)
	wanted.Members = p.seat(wanted.Members)
	if outlook.Refusal = p.destroyFirst(wanted, &outlook); outlook.Refusal == nil {
		p.run(wanted, &outlook)
	}
	return outlook
}

// Assume predicts the healthy cluster that an apply leaves, for when no observation can be had.
func Assume(wanted cluster.Wanted) cluster.Observed {
	p := newPrediction(cluster.Observed{})
	wanted.MayFound, wanted.Restore, wanted.Adopt, wanted.Members = true, nil, nil, slices.Clone(wanted.Members)
	final := slices.Clone(wanted.Members)
	for i, spec := range wanted.Members {
		wanted.Members[i].Host.Maintenance = false
		if spec.Host.InGroup() {
			p.launch(spec.Host)
		} else {
			p.addBlank(spec.Host, "")
		}
	}
	p.run(wanted, &Outlook{})
	wanted.Members = final
	p.run(wanted, &Outlook{})
	p.ThisRun = cluster.RunMemory{}
	return p.Observed
}

func (p *prediction) run(wanted cluster.Wanted, outlook *Outlook) {
	for range forecastLimit {
		decision := Next(wanted, p.Observed)
		if decision.Step == nil {
			outlook.Refusal = decision.Refusal
			return
		}
		p.take(*decision.Step, wanted, outlook)
		if decision.Step.Kind == Mount && !p.Roster.Exists() && !wanted.MayFound && wanted.Restore == nil {
			outlook.Steps = append(outlook.Steps, "go on from what the volumes hold")
			return
		}
	}
	outlook.Refusal = cluster.Refuse(cluster.Unsupported, "the planner found no end to this change. This is a bug in the provider: please report it.")
}

func (p *prediction) take(step Step, wanted cluster.Wanted, outlook *Outlook) {
	worst, disruptive := worstCase(step, p.Observed)
	paused := pauses(step, p.Observed)
	p.apply(step, wanted)
	outlook.Work = outlook.Work || !step.Incidental
	outlook.Restores = outlook.Restores || step.Kind == InstallSeed
	outlook.Pauses = outlook.Pauses || paused
	bookkeeping := step.Kind == Record && step.Why == ""
	outlook.Repairs = outlook.Repairs || !bookkeeping && step.Kind != Stage && step.Kind != Snapshot
	outlook.Promised = append(outlook.Promised, step.StartsOrStops()...)
	if bookkeeping {
		return
	}
	if !disruptive || step.Kind == AddLearner || step.Kind == Promote {
		worst = p.Tally()
	}
	line := step.String()
	switch {
	case paused:
		line += " [the cluster pauses]"
	case worst.Voters > 0 && worst.Tolerated() >= 0:
		line += fmt.Sprintf(" [%s, tolerates %s]", count(worst.Voters, "voter"), count(worst.Tolerated(), "failure"))
	}
	outlook.Steps = append(outlook.Steps, line)
}

// seat gives every seat a site: the one observed for its host, or else a blank one.
func (p *prediction) seat(specs []cluster.MemberSpec) []cluster.MemberSpec {
	specs = slices.Clone(specs)
	for i, spec := range specs {
		status, placeholder := p.siteOf(spec.Host), "new."+spec.Name+".invalid"
		switch {
		case status == nil && p.movesWithinGroup(spec):
			h := &specs[i].Host
			h.ID, h.DataDir = placeholder, cmp.Or(h.DataDir, placeholder)
			if h.Group.FixedAddress {
				h.Address = cmp.Or(h.Address, placeholder)
			}
			p.seatGroup(*h)
		case status == nil:
			specs[i].Host = cluster.Host{
				ID: placeholder, Address: placeholder, MachineID: placeholder, ClientPort: 1, PeerPort: 2, Maintenance: spec.Host.Maintenance,
				Placement: cloud.Placement{Instance: cloud.InstanceRef{Protect: spec.Host.Instance.Protect || spec.Host.InGroup()}, Volume: spec.Host.Volume},
			}
			p.addBlank(specs[i].Host, "")
		case spec.Host.InGroup():
			p.seatGroup(spec.Host)
		case status.Host.DataDir != spec.Host.DataDir:
			p.addBlank(spec.Host, status.Machine)
			p.Hosts[len(p.Hosts)-1].Staged = status.Staged
		default:
			status.Aliases, status.Host = append(slices.Clone(status.Aliases), status.Host.Location()), spec.Host
			status.BusyPorts = slices.DeleteFunc(slices.Clone(status.BusyPorts), func(port int) bool { return !slices.Contains(spec.Host.Ports(), port) })
		}
	}
	return specs
}

// movesWithinGroup reports a new host that names its member's group, but another folder or address.
func (p *prediction) movesWithinGroup(spec cluster.MemberSpec) bool {
	return spec.Host.InGroup() && slices.ContainsFunc(p.Roster.Entries, func(e cluster.Entry) bool {
		return e.Name == spec.Name && e.Host.Group.ID == spec.Host.Group.ID && e.Host.Location() != spec.Host.OnMachineOf(e.Host).Location()
	})
}

// siteOf finds a host by its ID. One whose data_dir is changing has two sites, and the one with that data_dir is meant.
func (p *prediction) siteOf(h cluster.Host) *cluster.HostStatus {
	var found *cluster.HostStatus
	for i, status := range p.Hosts {
		listed := slices.ContainsFunc(p.Roster.Entries, func(e cluster.Entry) bool { return e.Host.ID == h.ID && status.Is(e.Host) })
		if h.ID != "" && (status.Host.ID == h.ID || listed) && (found == nil || found.Host.DataDir != h.DataDir && status.Host.DataDir == h.DataDir) {
			found = &p.Hosts[i]
		}
	}
	return found
}

// destroyFirst predicts what the etcd_hosts do before the cluster is called, under destroy_before_create.
func (p *prediction) destroyFirst(wanted cluster.Wanted, outlook *Outlook) *cluster.Refusal {
	v := newView(wanted, p.Observed)
	departing := v.where(func(q *place) bool {
		kept := slices.ContainsFunc(wanted.Members, func(s cluster.MemberSpec) bool { return s.Host.ID == q.Host.ID })
		return q.mine && q.member != nil && !kept
	})
	if len(departing) == 0 || v.founding() {
		return nil
	}
	recorded := v.Roster.Settings.Replacement
	if v.settings().Replacement != recorded {
		return cluster.Refuse(cluster.Pinned, "this plan changes host_replacement together with the host of %q, and that host would still follow the old setting. "+
			"Apply the change of host_replacement by itself first.", departing[0].name)
	}
	if recorded != cluster.DestroyBeforeCreate {
		return nil
	}
	if refusal := v.checkDestroyFirst(departing); refusal != nil {
		return refusal
	}
	for _, old := range departing {
		if old.Running {
			p.take(Step{Kind: Stop, Why: "before its machine is destroyed", Targets: []Target{old.target()}}, wanted, outlook)
		}
		if old.holds && old.Host.Volume.CloudID == "" && slices.ContainsFunc(wanted.Members, func(s cluster.MemberSpec) bool { return s.Name == old.name }) {
			outlook.Steps = append(outlook.Steps, fmt.Sprintf("start %q on its data if the new machine has its disk; otherwise go on as follows", old.name))
		}
		status := p.StatusOf(old.Host)
		p.shelve(status)
		status.Unreachable, status.Inspection = "its machine is destroyed", cluster.Inspection{}
	}
	return nil
}
