// Package scripts owns the shell scripts that act on a member's folder, and the way they are run.
package scripts

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
)

const (
	// DefaultRoot holds the folders of members whose host sets no data_dir.
	DefaultRoot = "/var/lib/etcd-member"
	// RuntimeDir is in memory, so the lock works on a full disk and a bootstrap never outlives a reboot.
	RuntimeDir = "/run/etcd-member"
	// User runs members, and owns their data and keys.
	User = "etcd"
	// UnitHeading begins every unit file, and tells ours from the user's.
	UnitHeading = "# Written by terraform-provider-etcd. The next apply undoes changes to this file.\n"
)

//go:embed *.sh
var files embed.FS

// Text returns scripts without their comment lines, which would only lengthen the command.
func Text(names ...string) string {
	var kept strings.Builder
	for _, name := range names {
		text, err := files.ReadFile(name + ".sh")
		if err != nil {
			panic(err) // the names are constants
		}
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimLeft(line, "\t"); !strings.HasPrefix(line, "#") {
				kept.WriteString(line)
			}
		}
	}
	return kept.String()
}

var defaultDataDir = regexp.MustCompile(`^` + DefaultRoot + `/(\d+)$`)

// Suffix ends the names of a member's units.
// It depends on the folder alone, so they can be found when everything in the folder is gone.
func Suffix(dataDir string) string {
	if match := defaultDataDir.FindStringSubmatch(dataDir); match != nil {
		return match[1]
	}
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(dataDir)))
}

// MemberUnit is the name of the member's service, without its extension.
func MemberUnit(dataDir string) string { return "etcd-member-" + Suffix(dataDir) }

// AgentUnit is the name of the agent's service, without its extension.
func AgentUnit(dataDir string) string { return "etcd-agent-" + Suffix(dataDir) }

// AgentSoundFile exists while the agent's service runs with no complaint. systemd removes its folder when the service ends.
// agent-inspect.sh looks for it.
func AgentSoundFile(dataDir string) string { return "/run/" + AgentUnit(dataDir) + "/sound" }

// Prelude runs before every script, with the member's folder as the first argument.
func Prelude(h cluster.Host) string {
	if !h.Volume.Exists() {
		return Text("prelude")
	}
	return Text("prelude") + "volume_name=" + shellescape.Quote(h.Volume.Name()) + " volume_suffix=" +
		Suffix(h.DataDir) + "\n" + Text("volume-prelude")
}

// Command makes a script act on the host's folder.
func Command(h cluster.Host, text string, args ...string) machine.Command {
	return machine.Command{Script: Prelude(h) + text, Args: append([]string{h.DataDir}, args...)}
}

// Run runs a script on the host's folder.
func Run(
	ctx context.Context, m machine.Machine, h cluster.Host, text string, input io.Reader, args ...string,
) (string, error) {
	command := Command(h, text, args...)
	command.Stdin, command.Tidy = input, true
	output, err := m.Run(ctx, command)
	return string(output), Plainly(err)
}

// Plainly gives a failed script's own words. If the connection failed instead of the script, the error is transient.
func Plainly(err error) error {
	exit, exited := errors.AsType[*machine.ExitError](err)
	switch {
	case !exited:
		return cluster.Transient(err)
	case exit.Stderr == "":
		return err
	}
	return errors.New(exit.Stderr)
}
