package host

import (
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// mountEscapes undoes the kernel's quoting of mount points.
var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\134`, `\`)

// mountsInspectScript is empty for a host with a volume, which the provider mounts itself.
func (n *Node) mountsInspectScript() string {
	if n.host.Volume.Exists() {
		return ""
	}
	return script("inspect-mounts")
}

// readMounts finds the mount point that has the member's log,
// and one that is declared above the folder or the log but is not mounted.
// Both are empty on a machine that cannot tell.
func readMounts(found sections) (holding, declared string) {
	paths := strings.Split(strings.TrimSpace(found["real-paths"]), "\n")
	mounted := strings.Split(mountEscapes.Replace(strings.TrimSpace(found["mounted"])), "\n")
	if len(paths) < 2 || mounted[0] == "" {
		return "", ""
	}
	folder, log := paths[0], paths[1]
	holding = "/"
	for _, point := range mounted {
		if cluster.Within(log, point) && len(point) > len(holding) {
			holding = point
		}
	}
	for _, point := range paths[2:] {
		coversData := cluster.Within(log, point) || cluster.Within(folder, point)
		if coversData && point != "/" && !slices.Contains(mounted, point) {
			return holding, point
		}
	}
	return holding, ""
}
