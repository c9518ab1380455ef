package cluster

import (
	"cmp"
	"time"
)

// AgentState is the agent's service on one host.
type AgentState struct {
	// Broken is set when its program or unit is missing or edited, or the service is off.
	Broken bool `json:"broken,omitempty"`
	// Outdated is set when its program or unit is that of another release of the provider.
	Outdated bool `json:"outdated,omitempty"`
	// MetricsAt is the address and port at which it serves its gauges, if it does.
	MetricsAt string `json:"metrics_at,omitempty"`
}

// Works reports an agent that needs no repair. The state may be nil.
func (s *AgentState) Works() bool { return s != nil && !s.Broken && !s.Outdated }

// Reboots lets machines reboot by themselves, one at a time, when their operating system asks for it.
type Reboots struct {
	Window     Window `json:"window,omitzero"`
	AllowPause bool   `json:"allow_pause,omitempty"`
}

const (
	// DefaultRebootWait lets four slow machines reboot before a fifth.
	DefaultRebootWait = 20 * time.Minute
	// LongestRebootWait stays clear of the 30 minutes after which systemd forces a reboot.
	LongestRebootWait = 25 * time.Minute
	// NoRebootWait stands for a wait of zero, since zero in Settings means the default.
	NoRebootWait time.Duration = -1
)

// RebootPatience is how long a plain reboot waits for its turn.
func (s Settings) RebootPatience() time.Duration {
	return max(0, cmp.Or(s.RebootWait, DefaultRebootWait))
}

// NeedsAgent reports settings that only an agent can carry out.
func (s Settings) NeedsAgent() bool {
	hasScheduledWork := s.Backup != nil || s.Defrag != nil || s.Reboots != nil
	servesGauges := s.AgentMetricsPort != 0
	return hasScheduledWork || servesGauges || s.HostUpdate != nil
}

// AgentMetricsAt is where the agent on a host is to serve its gauges: beside the member's client port, or nowhere.
func (s Settings) AgentMetricsAt(h Host) string {
	if s.AgentMetricsPort == 0 {
		return ""
	}
	return hostPort(h.ListensAt(h.ClientPort).String(), s.AgentMetricsPort)
}
