package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const mountAdvice = "Mount it, and apply again. If its disk is lost for good, mount an empty one there. " +
	"To do without the mount, take it out of /etc/fstab and apply with -replace on the etcd_host, which goes on from whatever data_dir holds now."

// lacksMount reports a host that is to keep its member, but whose own mount is missing. One that is being replaced is merely dead.
func (p *place) lacksMount() bool { return p.MissingMount != "" && p.mine && p.wanted && !p.Gone }

// refuseMissingMountsEarly ends a run that could write in the mount's place, or that has no stopped members to start first.
func refuseMissingMountsEarly(v *view) Decision {
	if v.first((*place).lacksMount) == nil {
		return Decision{}
	}
	// A copy from beneath the mount point can look like a disk that went back in time, and the mount is the better explanation.
	urgent := v.founding() || v.pendingRestore() != nil || v.dispute() != nil
	return v.refuseMounts(func(p *place) bool { return urgent || p.Reachable() || !slices.Contains(v.wanted.Applied, p.Host.ID) })
}

// refuseMissingMounts follows the start of stopped members, which may bring back a quorum. Maintenance may well be for work on that disk.
func refuseMissingMounts(v *view) Decision {
	return v.refuseMounts(func(p *place) bool { return !p.Host.Maintenance })
}

func (v *view) refuseMounts(concerns func(*place) bool) Decision {
	var lines []string
	for _, p := range v.where(func(p *place) bool { return p.lacksMount() && concerns(p) }) {
		cause := p.Unreachable
		if p.Reachable() {
			cause = "the mount " + p.MissingMount + " is not mounted, and the member serves what may be an older copy. Stop it before you mount that"
		}
		lines = append(lines, fmt.Sprintf("cannot use data_dir %s of %q on %s: %s.", p.Host.DataDir, p.name, p.Host.Address, cause))
	}
	if len(lines) == 0 {
		return Decision{}
	}
	return refuse(cluster.OutOfHistory, "%s\n%s", strings.Join(lines, "\n"), mountAdvice)
}

// mountFor is the mount point that the roster records for a place. A host that cannot be seen keeps the one it had.
func (p *place) mountFor() string {
	switch {
	case p.Mount != "" && p.MissingMount == "":
		return p.Mount
	case p.entry != nil && p.entry.Host.DiskKey() == p.Host.DiskKey():
		return p.entry.Mount
	}
	return ""
}
