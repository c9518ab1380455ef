package host

import (
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/unitfile"
)

// agentSettings are those under which the agent does everything, on its schedule or for the provider.
// Its files are not confined, because backups and metrics go wherever the user says.
func (f folder) agentSettings() []string {
	// The member's key and the metrics folder belong to other users.
	capabilities := "CAP_DAC_OVERRIDE"
	if f.host.Group.Shared {
		capabilities += " CAP_NET_BIND_SERVICE" // the other agents accept only calls from a port that is root's
	}
	return slices.Concat([]string{
		// Naming the user sets HOME, which leads to /root/.aws.
		"User=root",
		"Nice=10", "IOSchedulingClass=best-effort", "IOSchedulingPriority=7", "OOMScoreAdjust=500",
		"CapabilityBoundingSet=" + capabilities,
	}, unitfile.Sandbox)
}

func (f folder) agentCommand(program, job string) string {
	return unitfile.QuoteArgument(program) + " job " + job + " " + unitfile.QuoteArgument(f.host.DataDir)
}

// agentUnit depends on no setting of the cluster, and the member's unit does not depend on it.
func (f folder) agentUnit(program string) string {
	general := []string{
		"Description=etcd agent", "StartLimitIntervalSec=0",
		// At a shutdown the order is reversed, so the member and the network stay up while a reboot waits for its turn.
		"After=network-online.target remote-fs.target " + scripts.MemberUnit(f.host.DataDir) + ".service",
	}
	service := []string{
		"Type=notify",
		"RuntimeDirectory=" + scripts.AgentUnit(f.host.DataDir),
		f.labelProgram(program),
		"ExecStart=" + f.agentCommand(program, "service"),
		"ExecStop=-" + f.agentCommand(program, "before-shutdown"),
		"TimeoutStopSec=" + unitfile.Milliseconds(cluster.LongestRebootWait+2*time.Minute),
		"Restart=always", "RestartSec=5", "WatchdogSec=3min",
		// The service passes SIGTERM on to its jobs, and does not wait long for them. A job that is killed ends only itself.
		"KillMode=mixed", "OOMPolicy=continue",
	}
	return unitfile.Render(
		unitfile.Section("Unit", general...),
		unitfile.Section("Service", append(service, f.agentSettings()...)...),
		unitfile.Section("Install", "WantedBy=multi-user.target"))
}

// jobUnit runs one of the agent's jobs once, with the rights and the credentials that the service has.
func (f folder) jobUnit(program, job string) string {
	service := []string{"Type=oneshot", f.labelProgram(program), "ExecStart=" + f.agentCommand(program, job)}
	return unitfile.Render(
		unitfile.Section("Unit", "Description=etcd agent ("+job+")", "StartLimitIntervalSec=0"),
		unitfile.Section("Service", append(service, f.agentSettings()...)...))
}
