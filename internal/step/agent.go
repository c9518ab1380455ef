package step

import (
	"fmt"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The steps in this file install the agent, and take machines out of service in turn.

// InstallAgent installs, repairs or upgrades the agent's service.
type InstallAgent struct {
	disruptsNobody
	Targets[Target]
	// Settings say where it serves its gauges.
	Settings cluster.Settings
	Why      string
}

func (s InstallAgent) String() string { return because("install the agent on "+s.who(), s.Why) }

func (s InstallAgent) predict(p *Prediction) {
	for _, t := range s.Targets {
		p.StatusOf(t.Host).Agent = &cluster.AgentState{MetricsAt: s.Settings.AgentMetricsAt(t.Host)}
	}
}

// UpdateHost has one machine run a host update. Its targets are the cluster's hosts on that machine.
type UpdateHost struct {
	Targets[Target]
	Update cluster.HostUpdate
}

func (s UpdateHost) String() string {
	parts := []string{"stop " + s.who()}
	if s.Update.Command != "" {
		parts = append(parts, "run the command")
	}
	if s.Update.Reboot {
		parts = append(parts, "reboot")
	}
	return fmt.Sprintf("run host update %s: %s, and wait until it has caught up", s.Update.ID, strings.Join(parts, ", "))
}

// Disrupts implements Step.
func (s UpdateHost) Disrupts() Disruption {
	return Disruption{Effect: StopsMember, Whom: s.On(), Brief: true}
}

func (s UpdateHost) costs(before cluster.Observed) []string { return s.Targets[0].dropsClients(before) }

func (s UpdateHost) predict(p *Prediction) {
	p.ThisRun.UpdatedAHost = true
	for _, t := range s.Targets {
		status := p.StatusOf(t.Host)
		status.Updates = status.Updates.With(s.Update, cluster.UpdateRecord{ClusterUID: p.Roster.UID, Stage: cluster.UpdateDone})
	}
}

// AwaitHostUpdate waits for machines that an update has taken out of service, or is about to.
// An earlier apply began it, or that of another cluster.
type AwaitHostUpdate struct {
	disruptsNobody
	Targets[Target]
}

func (s AwaitHostUpdate) String() string {
	return "wait for the host update that is under way on " + s.who()
}

// predict does not suppose that the update is this cluster's, or that it succeeds. At worst, a plan lists it again.
func (s AwaitHostUpdate) predict(p *Prediction) {
	for _, t := range s.Targets {
		status := p.StatusOf(t.Host)
		if status.Updating = false; status.Enabled && status.Process != nil && status.Marker != nil {
			status.Running = true
			p.answersAgain(status, t.Name, status.Marker)
		}
	}
}

// StopForTurn is what an agent does to its machine's members when their turn has come.
type StopForTurn struct{ Targets[Target] }

func (s StopForTurn) String() string { return "stop " + s.who() }

// Disrupts implements Step.
func (s StopForTurn) Disrupts() Disruption {
	return Disruption{Effect: StopsMember, Whom: s.On(), Brief: true}
}

func (s StopForTurn) predict(p *Prediction) {
	for _, t := range s.Targets {
		p.stop(p.StatusOf(t.Host), t.Member)
	}
}
