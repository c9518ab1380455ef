package mount

import (
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
)

// commandLine runs the script that Mount leaves on the machine. Units that one release kept on a volume
// meet the script of another, so its path and arguments can never change.
func commandLine(h cluster.Host, verb string) string {
	dir := strings.ReplaceAll(h.DataDir, "%", "%%") // CheckDir has refused all else that needs escaping
	return "/bin/sh /etc/etcd-member/etcd-volume-" + scripts.Suffix(h.DataDir) + `.sh "` + dir + `" ` + verb
}

// Check is a unit's command line that fails unless the host's own volume is mounted.
func Check(h cluster.Host) string { return commandLine(h, "check") }

func (p Point) bootScript() string {
	return scripts.Prelude(p.Host) + scripts.Text("volume-find", "volume-mount", "volume-boot")
}

// bootUnit is a service that nothing waits for.
// A mount unit would need a name for the device that holds across reboots.
func (p Point) bootUnit() string {
	return scripts.UnitHeading + `[Unit]
Description=Mount an etcd member's volume
StartLimitIntervalSec=0

[Service]
ExecStart=` + commandLine(p.Host, "boot") + `
Restart=on-failure
RestartSec=5

[Install]
WantedBy=multi-user.target
`
}
