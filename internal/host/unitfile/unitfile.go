// Package unitfile renders systemd's unit files, and quotes what users chose for them.
package unitfile

import (
	"fmt"
	"io"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/unit"

	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
)

var (
	pathEscaper     = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`)
	pathUnescaper   = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `%%`, `%`)
	argumentEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`, `$`, `$$`)
)

// QuotePath is for a setting that takes paths.
func QuotePath(path string) string { return `"` + pathEscaper.Replace(path) + `"` }

// UnescapePath reads what QuotePath put between the quotes.
func UnescapePath(escaped string) string { return pathUnescaper.Replace(escaped) }

// QuoteArgument is for a word of a command line, where systemd would expand variables too.
func QuoteArgument(word string) string { return `"` + argumentEscaper.Replace(word) + `"` }

// Sandbox is what the units of members and agents give up.
var Sandbox = []string{
	"NoNewPrivileges=true",
	"PrivateDevices=true",
	"ProtectKernelTunables=true",
	"ProtectKernelModules=true",
	"ProtectKernelLogs=true",
	"ProtectControlGroups=true",
	"ProtectClock=true",
	"ProtectHostname=true",
	"RestrictNamespaces=true",
	"RestrictRealtime=true",
	"RestrictSUIDSGID=true",
	"LockPersonality=true",
	"MemoryDenyWriteExecute=true",
	"RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK",
	"SystemCallArchitectures=native",
	"UMask=0077",
}

// Render gives the text of a unit file.
func Render(sections ...*systemd.UnitSection) string {
	text, _ := io.ReadAll(systemd.SerializeSections(sections)) // it reads from memory
	return scripts.UnitHeading + string(text)
}

// Section takes assignments of the form Key=value.
func Section(name string, assignments ...string) *systemd.UnitSection {
	section := &systemd.UnitSection{Section: name}
	for _, assignment := range assignments {
		key, value, _ := strings.Cut(assignment, "=")
		section.Entries = append(section.Entries, &systemd.UnitEntry{Name: key, Value: value})
	}
	return section
}

// Milliseconds is a duration in systemd's notation.
func Milliseconds(d time.Duration) string { return fmt.Sprintf("%dms", d.Milliseconds()) }
