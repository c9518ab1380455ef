package host

import (
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/mount"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/unitfile"
)

// definition renders the unit file. Every value that a user chose is quoted, and holds no control character.
func (u unit) definition(process cluster.ProcessConfig, argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = unitfile.QuoteArgument(word)
	}
	uses := func(roots ...string) bool {
		return slices.ContainsFunc(roots, func(root string) bool {
			return strings.HasPrefix(u.host.DataDir, root) || strings.HasPrefix(argv[0], root)
		})
	}
	service := []string{
		"User=" + u.user(),
		"Environment=" + noBootstrap,
		// Members would send their traffic to a proxy that systemd's DefaultEnvironment names.
		"Environment=NO_PROXY=* no_proxy=*",
		"EnvironmentFile=-" + u.runtimeFile("bootstrap"),
		"ExecStart=" + strings.Join(words, " \\\n  "),
		// A member that was removed exits with status 0, and must stay down.
		"Restart=on-failure",
		"RestartSec=3",
		"TimeoutStopSec=30",
		"LimitNOFILE=65536",
		"OOMScoreAdjust=-900",
		// A member that waits for the disk or the CPU misses heartbeats. The first two are from etcd's tuning guide.
		// Weights stand in for Nice=, which keeps a service from starting in a container that may not use it.
		"IOSchedulingClass=best-effort", "IOSchedulingPriority=0", "IOWeight=1000", "CPUWeight=1000",
		"ProtectSystem=strict",
		"ReadWritePaths=" + unitfile.QuotePath(u.path("data")),
	}
	service = append(service, unitfile.Sandbox...)
	if !uses("/home/", "/root/", "/run/user/") {
		service = append(service, "ProtectHome=true")
	}
	if !uses("/tmp/", "/var/tmp/") {
		service = append(service, "PrivateTmp=true")
	}
	if needsLowPort(process) {
		service = append(service, "CapabilityBoundingSet=CAP_NET_BIND_SERVICE", "AmbientCapabilities=CAP_NET_BIND_SERVICE")
	} else {
		service = append(service, "CapabilityBoundingSet=")
	}
	general := []string{
		"Description=etcd member " + process.Name, "Wants=network-online.target", "After=network-online.target",
		"RequiresMountsFor=" + unitfile.QuotePath(u.host.DataDir), "StartLimitIntervalSec=0",
	}
	if u.host.Volume.Exists() {
		// The condition lets a boot pass quietly, and the volume's unit starts the member later.
		// The check turns another disk away.
		general = append(general, "ConditionPathIsMountPoint="+strings.ReplaceAll(u.host.DataDir, "%", "%%")+"/")
		service = append(service, "ExecStartPre="+mount.Check(u.host))
	}
	if process.BinaryDir == "" {
		service = append(service, u.labelProgram(argv[0]))
	}
	return unitfile.Render(
		unitfile.Section("Unit", general...),
		unitfile.Section("Service", service...),
		unitfile.Section("Install", "WantedBy=multi-user.target"))
}

// labelProgram gives a program its SELinux label before each start. Without the label systemd may not run it,
// and it is lost when the machine is relabelled, or never set when a volume comes from a machine without SELinux.
func (f folder) labelProgram(program string) string {
	if f.host.Volume.Exists() {
		program = f.path("programs") // the way to it leads through a link there
	}
	return `ExecStartPre=-+/bin/sh -c 'chcon -hR -t bin_t "$$0" 2>/dev/null' ` + unitfile.QuoteArgument(program)
}

// needsLowPort goes by the process and not by the host, whose ports are others while a change is being undone.
func needsLowPort(process cluster.ProcessConfig) bool {
	const firstFreePort = 1024
	clients, metrics := process.Listeners()
	return process.PeerPort < firstFreePort || slices.ContainsFunc(slices.Concat(clients, metrics),
		func(l cluster.Listener) bool { return l.At.Port() < firstFreePort })
}
