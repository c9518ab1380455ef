package safety

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety/advice"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// A folder whose mount is missing looks blank, or shows whatever lay there before the mount covered it.
// Taken at face value, its member would be rebuilt on the wrong disk, or started on an old copy.

// MissingMount gives the mount point on which a host's data belongs while that is not mounted, and how that is known.
// It is empty for a mount that the user has given up on purpose.
func MissingMount(o cluster.Observed, status cluster.HostStatus, seen cluster.LastSeen) (point, evidence string) {
	last := seen.KnownMounts(o.Roster)[status.Host.DiskKey()]
	point, evidence = status.DeclaredMount, "is declared in /etc/fstab or a mount unit"
	if point == "" && status.Lacks(last) {
		point, evidence = last, "had the member's data"
	}
	// A member that no peer keeps current, or that is behind what the cluster was seen to have, may serve an old copy.
	behind := status.Answer.ClusterID == seen.ClusterID && status.Answer.Revision < seen.Position.Revision
	mayBeOutOfDate := behind || o.Tally().Voters == 1
	mayServeOldCopy := status.Lacks(last) && status.Answer.HasQuorum && mayBeOutOfDate
	if ServesInPlace(o, status) && !mayServeOldCopy {
		return "", ""
	}
	return point, evidence
}

// ServesInPlace reports a member that serves from the folder as it is now, as after a mount was given up on purpose.
func ServesInPlace(o cluster.Observed, status cluster.HostStatus) bool {
	m := o.Member(status.AnswersAs)
	serves := status.Answer.HasQuorum || m != nil && m.Serving
	marked := status.Marker != nil && status.Marker.Roster.UID == o.Roster.UID
	return serves && marked && status.Data == cluster.WholeData
}

// lacksMount reports a host that is to keep its member, but whose mount is missing.
// One that is being replaced is merely dead.
func lacksMount(n *view.Node) bool { return n.MissingMount != "" && n.OwnedAndWanted() && !n.Gone }

// CheckMountsBeforeWriting ends a run that could write in a missing mount's place.
// A host that is merely down for it can wait for CheckMounts.
func CheckMountsBeforeWriting(v *view.View) *cluster.Refusal {
	return refuseMounts(v.Where(lacksMount).Where(func(n *view.Node) bool {
		// A copy from beneath the mount point can look like a disk that went back in time.
		// The mount explains it better.
		dataIsInQuestion := v.Founding() || v.PendingRestore() != nil || FindDispute(v) != nil
		isNew := !slices.Contains(v.Wanted.Applied, n.Host.ID)
		return dataIsInQuestion || isNew || n.Reachable()
	}))
}

// CheckMounts ends a run in which a mount is missing. Maintenance excuses that, since it may be for work on that disk.
func CheckMounts(v *view.View) *cluster.Refusal {
	return refuseMounts(v.Where(func(n *view.Node) bool { return lacksMount(n) && !n.Host.Maintenance }))
}

func refuseMounts(lacking view.Nodes) *cluster.Refusal {
	if len(lacking) == 0 {
		return nil
	}
	lines := lists.Map(lacking, func(n *view.Node) string {
		cause := n.Unreachable
		if n.Reachable() {
			cause = "the mount " + n.MissingMount + " is not mounted, and the member serves what may be an older " +
				"copy. Stop it before you mount that"
		}
		return fmt.Sprintf("cannot use %s: %s.", folderOf(n), cause)
	})
	return cluster.Refuse(cluster.OutOfHistory, "%s\n%s", strings.Join(lines, "\n"), advice.Mount)
}
