package host

import (
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/host/unitfile"
)

// neighboursInspectScript continues the inspection where the provider ends machines itself.
func (u unit) neighboursInspectScript() string {
	if !u.host.InGroup() {
		return ""
	}
	return script("inspect-members")
}

// readNeighbours lists the folders of the other members that have a unit on the machine.
func (n *Node) readNeighbours(found sections) (dirs []string) {
	for line := range strings.Lines(found["members"]) {
		if dir := unitfile.UnescapePath(strings.TrimSuffix(line, "\n")); dir != "" && dir != n.host.DataDir {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
