package host

import (
	"fmt"
	"io"

	systemd "github.com/coreos/go-systemd/v22/unit"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// agentService renders the unit that runs one of the agent's commands.
func (f folder) agentService(setup record.Setup, command string) string {
	argument := func(word string) string { return `"` + argumentEscaper.Replace(word) + `"` }
	service := []string{
		"Type=oneshot",
		// Naming the user sets HOME, which leads to /root/.aws.
		"User=root",
		"ExecStart=" + argument(setup.Program) + " " + command + " " + argument(f.host.DataDir),
		"Nice=10", "IOSchedulingClass=best-effort", "IOSchedulingPriority=7", "OOMScoreAdjust=500",
		// The member's key and the metrics folder belong to other users.
		"CapabilityBoundingSet=CAP_DAC_OVERRIDE",
		"ProtectHome=read-only",
	}
	service = append(service, sandbox...)
	writable := func(dir, mode string) {
		service = append(service,
			// This runs outside the sandbox. If it fails, the agent still starts, and reports what it cannot write.
			"ExecStartPre=-+/bin/sh -c 'umask "+mode+"; exec mkdir -p \"$$0\"' "+argument(dir),
			`ReadWritePaths="-`+pathEscaper.Replace(dir)+`"`)
	}
	service = append(service, `ReadWritePaths="`+pathEscaper.Replace(f.path(record.Folder))+`"`)
	general := []string{"Description=etcd snapshot (" + command + ")", "After=network-online.target remote-fs.target", "StartLimitIntervalSec=0"}
	switch folder := setup.Schedule.FolderOn(f.host); {
	case setup.Schedule.OnHosts():
		service = append(service,
			// Where the member's disk is not mounted, nothing is made in its place.
			"ExecStartPre=-+/bin/sh -c '[ ! -d \"$$0\" ] || exec mkdir -p -m 700 \"$$1\"' "+argument(f.path(record.Folder))+" "+argument(folder),
			`ReadWritePaths="-`+pathEscaper.Replace(folder)+`"`)
	case !cloud.InBucket(setup.Schedule.Destination):
		// Backups meant for a network mount must not land on the disk beneath it.
		general = append(general, `RequiresMountsFor="`+pathEscaper.Replace(folder)+`"`)
		writable(folder, "077")
	}
	if setup.Schedule.MetricsDir != "" {
		writable(setup.Schedule.MetricsDir, "022")
	}
	return agentUnit(unitSection("Unit", general...), unitSection("Service", service...))
}

func (f folder) agentTimer(backup cluster.Backup) string {
	tick := record.Tick(backup.Every).Milliseconds()
	return agentUnit(
		unitSection("Unit", "Description=Scheduled etcd backups"),
		unitSection("Timer", "OnActiveSec=1s", fmt.Sprintf("OnUnitInactiveSec=%dms", tick), fmt.Sprintf("AccuracySec=%dms", tick/10)),
		unitSection("Install", "WantedBy=timers.target"))
}

func agentUnit(sections ...*systemd.UnitSection) string {
	text, _ := io.ReadAll(systemd.SerializeSections(sections)) // it reads from memory
	return scripts.UnitHeading + string(text)
}
