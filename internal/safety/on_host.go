package safety

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// A person on a host can recover the cluster with no Terraform. That host can neither stop the other members nor read
// their logs, so these rules ask for the person's word wherever an apply would look for itself.

const stopOnItsHost = "systemctl disable --now etcd-member-PORT"

// CheckRestoreOnHost refuses a restore beside which the old cluster could serve, or that gives up writes unasked.
func CheckRestoreOnHost(v cluster.HostView, request cluster.HostRestore) *cluster.Refusal {
	fromSurvivor := request.From == cluster.FromSurvivor
	serving := lists.Find(v.Others, cluster.Reply.HasQuorum)
	running := lists.Filter(v.Others, cluster.Reply.Answered)
	ownVoters := lists.Filter(v.Own.Members, func(m cluster.Member) bool { return !m.Learner })
	switch {
	case serving != nil && serving.ClusterID != v.Marker.Roster.ClusterID:
		return cluster.Refuse(cluster.OutOfHistory,
			"the cluster has been restored already, and %q serves. On this host, run: etcd-agent rejoin", serving.Name())
	case fromSurvivor && (serving != nil || v.Own.HasQuorum()):
		return cluster.Refuse(cluster.Unsupported,
			"the cluster has a quorum, so there is nothing to rebuild. "+
				"If this host's member has lost its data, run: etcd-agent rejoin")
	case len(running) > 0:
		return cluster.Refuse(cluster.Pinned,
			"the old cluster must not run beside the restored one. Stop %s first. On each one's host, run: %s",
			words.Quoted(lists.Map(running, cluster.Reply.Name)), stopOnItsHost)
	case v.Own.HasQuorum() && len(ownVoters) > 1:
		return cluster.Refuse(cluster.Pinned,
			"this member has a quorum, so others still run, though they do not answer here. On each host, run: %s",
			stopOnItsHost)
	case fromSurvivor && v.Log == nil:
		return cluster.Refuse(cluster.Unsupported,
			"this host has no data that can be read. Run the command on another host, or restore from a backup.").
			Because(cluster.NoSurvivor)
	case fromSurvivor && !request.AllowOlder && slices.Contains(v.Marker.Roster.FormerIDs, v.Log.ClusterID):
		return cluster.Refuse(cluster.OutOfHistory,
			"this host's data is from before an earlier restore. To go on with it all the same, give --allow-older.")
	}
	return checkSilentMembers(v, request)
}

// checkSilentMembers is checkMissingMembers for a host: a minority that may still run cannot serve,
// but any member may hold the last writes.
func checkSilentMembers(v cluster.HostView, request cluster.HostRestore) *cluster.Refusal {
	names := lists.Map(v.Others, cluster.Reply.Name)
	if unknown := lists.Without(request.Stopped, names); len(unknown) > 0 {
		return cluster.Refuse(cluster.Unsupported, "--stopped names %s, but the other members are: %s",
			words.Quoted(unknown), cmp.Or(words.Quoted(names), "none"))
	}
	inDoubt := lists.Filter(v.Others, func(r cluster.Reply) bool { return !slices.Contains(request.Stopped, r.Name()) })
	votersInDoubt := lists.Filter(inDoubt, func(r cluster.Reply) bool { return r.Entry.Voter })
	advice := fmt.Sprintf("Make sure that each is destroyed, or stop it with: %s\nThen add: --stopped %s",
		stopOnItsHost, strings.Join(names, ","))
	switch silent := words.Quoted(lists.Map(inDoubt, cluster.Reply.Name)); {
	case request.From == cluster.FromSurvivor && len(inDoubt) > 0:
		return cluster.Refuse(cluster.Pinned,
			"there is no answer from %s, and any member may hold writes that this one lacks.\n"+
				"The log on this host ends at term %d, index %d. Run this command on every host that is left, "+
				"and rebuild on the one with the highest term, and then the highest index.\n%s",
			silent, v.Log.End.Term, v.Log.End.Index, advice)
	case len(votersInDoubt) >= quorum.Majority(len(v.Marker.Roster.Voters())):
		return cluster.Refuse(cluster.Pinned,
			"there is no answer from %s, which may still run, with a quorum between them.\n%s", silent, advice)
	}
	return nil
}

// ClusterToRejoin gives a member of the cluster that this host's member may join in the place of its own data.
func ClusterToRejoin(v cluster.HostView, allowOlder bool) (cluster.Reply, *cluster.Refusal) {
	target := lists.Find(v.Others, cluster.Reply.HasQuorum)
	if target == nil {
		return cluster.Reply{}, cluster.Refuse(cluster.NoQuorum,
			"no other member has a quorum, so there is nothing to join. Run etcd-agent restore on one host first.\n%s",
			words.Bullets(lists.Map(v.Others, func(r cluster.Reply) string {
				return fmt.Sprintf("%q: %s", r.Name(), cmp.Or(r.Silence, r.Unreadable, "it is a learner"))
			})))
	}
	return *target, checkRejoin(v, *target, allowOlder)
}

func checkRejoin(v cluster.HostView, target cluster.Reply, allowOlder bool) *cluster.Refusal {
	roster := v.Marker.Roster
	rival := lists.Find(append(slices.Clone(v.Others), v.Own), func(r cluster.Reply) bool {
		return r.HasQuorum() && r.ClusterID != target.ClusterID
	})
	peerURLs := lists.Map(roster.Hosts(), cluster.Host.PeerURL)
	hasStrangers := !lists.All(target.Members, func(m cluster.Member) bool { return slices.Contains(peerURLs, m.PeerURL) })
	lacksOwnWrites := v.Log != nil && v.Log.ClusterID == target.ClusterID && v.Log.Committed > target.Committed
	switch {
	case rival != nil:
		return cluster.Refuse(cluster.OutOfHistory,
			"BOTH SIDES TAKE WRITES: %q and %q each have a quorum, in different clusters. "+
				"Stop the members of the side that you do not want, with: %s", target.Name(), rival.Name(), stopOnItsHost)
	case target.ClusterID != roster.ClusterID && hasStrangers:
		return cluster.Refuse(cluster.Occupied,
			"the cluster at the address of %q has another ID, and members that this host does not know. "+
				"Only an apply can tell whether this host belongs to it.", target.Name())
	case !allowOlder && (lacksOwnWrites || slices.Contains(roster.FormerIDs, target.ClusterID)):
		return cluster.Refuse(cluster.OutOfHistory,
			"%q serves older data than this host has had. To keep the newer data, stop the other members, and run "+
				"etcd-agent restore here. To join the older data all the same, give --allow-older.", target.Name())
	}
	return nil
}
