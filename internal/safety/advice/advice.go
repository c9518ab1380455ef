// Package advice owns the ways out that several refusals share. It decides nothing.
package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// Advice that is always the same.
const (
	OpenClientPort = "Allow TCP forwarding in sshd_config, or open the client port to the machine that runs " +
		"Terraform, then apply again."
	Mount = "Mount it, and apply again. If its disk is lost for good, mount an empty one there. " +
		"To do without the mount, take it out of /etc/fstab and apply with -replace on the etcd_host, which goes on " +
		"from whatever data_dir holds now."
	OneMachineAtATime = "Change one machine in each apply: give each its own image, for example from a map by member " +
		"name, and change one entry at a time. Do not use -target for this: it can destroy machines without asking " +
		"their etcd_host."
	// StopAll is left to the user, since the members may still be serving over the connections that are open.
	StopAll = "Stop every member yourself (over SSH, its unit is etcd-member-*), and apply again: " +
		"that starts them all on their data, with the new CA."
)

const createBeforeDestroy = `Nothing was destroyed. Terraform has to create the new machines and update the cluster before it destroys the old ones. Add this to the etcd_cluster (or etcd_member) and apply again:

  lifecycle {
    create_before_destroy = true
  }

If this apply takes hosts out of the configuration, put them back, apply once with that line, and then take them out: Terraform follows what it last recorded for a resource that is gone.
For machines that cannot exist twice, set host_replacement = "destroy_before_create" instead, in an apply of its own.`

// Pinned is for a host that Terraform deletes while it holds a member.
func Pinned(n *view.Node) string {
	if n.Entry == nil || n.Entry.Owner == cluster.ClusterOwner {
		return createBeforeDestroy
	}
	// The hosts cannot tell whether Terraform knows an etcd_member that did finish joining.
	return fmt.Sprintf(
		"If Terraform's state has no etcd_member %q because its create was interrupted or failed, put that block and "+
			"its host back in the configuration and apply. Then take them out again. Otherwise:\n\n%s",
		n.Name, createBeforeDestroy)
}

// DeclareGone says how to tell the provider that machines will never run again.
func DeclareGone(hosts ...cluster.Host) string {
	return "If a machine is only out of reach, restore access to it. If it will never run again, " +
		"say so in the provider block, or in TF_ETCD_GONE_MACHINES:\n\n" +
		"  gone_machines = [" + words.Quoted(lists.Map(hosts, cluster.Host.Machine)) + "]"
}

// DeclareAllGone is DeclareGone for nodes.
func DeclareAllGone(nodes view.Nodes) string {
	return DeclareGone(lists.Map(nodes, func(n *view.Node) cluster.Host { return n.Host })...)
}

func down(members []cluster.Member) []cluster.Member {
	return lists.Filter(members, func(m cluster.Member) bool { return !m.Serving })
}

// VotersDown says which voters are not serving, and why.
func VotersDown(v *view.View) string {
	return strings.Join(lists.Map(down(v.Voters()), func(m cluster.Member) string {
		return fmt.Sprintf("%q is not serving (%s)", v.NameOf(m), m.Problem)
	}), " and ")
}

// MembersDown completes "that needs every member serving, but".
func MembersDown(v *view.View) string {
	return strings.Join(lists.Map(down(v.Members), func(m cluster.Member) string {
		return fmt.Sprintf("%q is not (%s)", v.NameOf(m), m.Problem)
	}), " and ")
}

func clientPortIsBlocked(n *view.Node) bool { return n.ClientPortBlocked }

// Repair names the members that are down, since a refusal also names the one that the step is for.
func Repair(v *view.View) string {
	names := lists.Map(down(v.Members), v.NameOf)
	inMaintenance := v.First(func(n *view.Node) bool { return n.Host.Maintenance && n.Member != nil && !n.Serving() })
	switch {
	case v.Any(clientPortIsBlocked):
		return OpenClientPort
	case inMaintenance != nil:
		return fmt.Sprintf("End the maintenance of %q first.", inMaintenance.Name)
	case len(names) > 1:
		return fmt.Sprintf("Bring %s back or replace their hosts first.", words.Quoted(names))
	}
	return fmt.Sprintf("Bring %s back or replace its host first.", words.Quoted(names))
}

// MidRestore is the refusal of anything but the apply that finishes a restore.
func MidRestore(v *view.View) *cluster.Refusal {
	return cluster.Refuse(cluster.Unsupported,
		"cluster %q is in the middle of a restore. Apply the cluster first.", v.Wanted.Name)
}

// CannotTakeOver is the refusal of an adoption in place.
func CannotTakeOver(n *view.Node, why string) *cluster.Refusal {
	return cluster.Refuse(cluster.Occupied, "cannot take over %q on %s in place: %s", n.Name, n.Host.Address, why)
}

// RestoreBlock spells out the block to add, with an id that has not been used.
func RestoreBlock(v *view.View, from string, more ...string) string {
	id := "recovery-" + v.At.UTC().Format("2006-01-02-1504")
	for slices.Contains(v.LastSeen.Restored, id) {
		id += "-again"
	}
	lines := append([]string{fmt.Sprintf("id   = %q", id), "from = " + from}, more...)
	return "Add this to the etcd_cluster:\n\n  restore {\n    " + strings.Join(lines, "\n    ") + "\n  }"
}
