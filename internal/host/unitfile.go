package host

import (
	"io"
	"slices"
	"strings"

	systemd "github.com/coreos/go-systemd/v22/unit"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/mount"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
)

var (
	pathEscaper     = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`)
	argumentEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`, `$`, `$$`)
)

func quotePath(path string) string { return `"` + pathEscaper.Replace(path) + `"` }

func quoteArgument(word string) string { return `"` + argumentEscaper.Replace(word) + `"` }

// sandbox is what every member's unit gives up.
var sandbox = []string{
	"NoNewPrivileges=true", "ProtectSystem=strict", "PrivateDevices=true", "ProtectKernelTunables=true", "ProtectKernelModules=true",
	"ProtectKernelLogs=true", "ProtectControlGroups=true", "ProtectClock=true", "ProtectHostname=true", "RestrictNamespaces=true",
	"RestrictRealtime=true", "RestrictSUIDSGID=true", "LockPersonality=true", "MemoryDenyWriteExecute=true",
	"RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK", "SystemCallArchitectures=native", "UMask=0077",
}

// definition renders the unit file. Every value that a user chose is quoted, and holds no control character.
func (u unit) definition(process cluster.ProcessConfig, argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = quoteArgument(word)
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
		"ReadWritePaths=" + quotePath(u.path("data")),
	}
	service = append(service, sandbox...)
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
		"RequiresMountsFor=" + quotePath(u.host.DataDir), "StartLimitIntervalSec=0",
	}
	if u.host.Volume.Exists() {
		// The condition lets a boot pass quietly, and the volume's unit starts the member later. The check turns another disk away.
		general = append(general, "ConditionPathIsMountPoint="+strings.ReplaceAll(u.host.DataDir, "%", "%%")+"/")
		service = append(service, "ExecStartPre="+mount.Check(u.host))
	}
	return unitFile(
		unitSection("Unit", general...),
		unitSection("Service", service...),
		unitSection("Install", "WantedBy=multi-user.target"))
}

func unitFile(sections ...*systemd.UnitSection) string {
	text, _ := io.ReadAll(systemd.SerializeSections(sections)) // it reads from memory
	return scripts.UnitHeading + string(text)
}

// needsLowPort goes by the process and not by the host, whose ports are others while a change is being undone.
func needsLowPort(process cluster.ProcessConfig) bool {
	const firstFreePort = 1024
	clients, metrics := process.Listeners()
	return process.PeerPort < firstFreePort || slices.ContainsFunc(slices.Concat(clients, metrics), func(l cluster.Listener) bool { return l.At.Port() < firstFreePort })
}

func unitSection(name string, assignments ...string) *systemd.UnitSection {
	section := &systemd.UnitSection{Section: name}
	for _, assignment := range assignments {
		key, value, _ := strings.Cut(assignment, "=")
		section.Entries = append(section.Entries, &systemd.UnitEntry{Name: key, Value: value})
	}
	return section
}
