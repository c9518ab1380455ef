package safety

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety/advice"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// The rules in this file keep an adoption from harming the cluster that it takes over.

// CheckOldMembersAreStopped keeps a restore from making a second cluster beside old members that are only out of reach.
func CheckOldMembersAreStopped(v *view.View) *cluster.Refusal {
	mayRun := lists.Map(v.Roster.Adoption.Old, func(m cluster.OldMember) string { return m.Name })
	if v.Wanted.Adopt != nil {
		mayRun = lists.Without(mayRun, v.Wanted.Adopt.Drop)
	}
	voters := len(v.Roster.Adoption.Old) + len(v.Where((*view.Node).RecordedVoter))
	mayHaveQuorum := len(mayRun) > 0 && len(mayRun)+len(v.MissingVoters()) >= quorum.Majority(voters)
	// With a quorum in sight, the old members that answer are refused by name.
	if v.HasQuorum() || !mayHaveQuorum {
		return nil
	}
	return cluster.Refuse(cluster.Pinned,
		"cannot restore while the old members may still have a quorum between them. "+
			"Stop them for good, and say so in the adopt block:\n\n  drop = [%s]", words.Quoted(mayRun))
}

// CheckCAStaysForOldMembers refuses a change of CA that would cut our members off from the old ones.
func CheckCAStaysForOldMembers(v *view.View) *cluster.Refusal {
	adoption, trust := v.Roster.Adoption, v.Wanted.Trust
	// The roster may still list members that were removed by hand, or that a restore has left behind.
	mayBeLeftUnseen := adoption.HasOld() && !v.HasQuorum() && v.Roster.Restoring == nil
	anyAreLeft := len(v.OldMembers()) > 0 || mayBeLeftUnseen
	changesCA := trust.Signer != adoption.Signer || trust.PeerSigner != adoption.PeerSigner
	if !anyAreLeft || !changesCA {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		"cannot change the CA while cluster %q has old members, which the provider cannot make trust another. "+
			"Retire them first, or if the old CA's key is lost, remove them with etcdctl.", v.Wanted.Name)
}

// CheckHealthyEnoughToAdopt refuses to begin on a cluster that is in trouble already.
// An adoption could only add to that.
func CheckHealthyEnoughToAdopt(v *view.View) *cluster.Refusal {
	switch {
	case !v.NothingAdoptedYet():
	case len(v.Members) == 0 || !v.AllServing():
		return cluster.Refuse(cluster.QuorumAtRisk,
			"cannot adopt a cluster that is not healthy:\n%s\n"+
				"Bring its members back, or remove those that are gone, first.", v.DescribeMembers(v.Members))
	case len(v.Alarms()) > 0:
		return cluster.Refuse(cluster.Unsupported,
			"cannot adopt a cluster that is not healthy: it has the alarm %s. "+
				"Deal with its cause, and disarm it, first.", strings.Join(v.Alarms(), ", "))
	}
	return nil
}

// CheckInPlace refuses a host on which our member would not be the same member as the old one, on the same data,
// or on which the old one could not safely be started again.
func CheckInPlace(v *view.View, n *view.Node) *cluster.Refusal {
	old, m, walDir := n.Predecessor, v.OldMemberOn(n), n.Predecessor.Flags["wal-dir"]
	cannot := func(why string) *cluster.Refusal { return advice.CannotTakeOver(n, why) }
	switch {
	case !n.OtherToolsData || len(v.Members) == 0:
	case walDir != "" && walDir != n.Host.DataDir+"/member/wal": // without its log, the folder does not say whose it is
		return cannot("it keeps its log apart, in " + walDir +
			". Have the old tool move that to member/wal, or adopt the cluster onto new hosts.")
	case m == nil:
		return cannot(fmt.Sprintf(
			"%s holds the data of an etcd that is not a member of the cluster with ID %s. "+
				"Choose another data_dir, or move that data away.", n.Host.DataDir, v.ClusterID))
	case !old.Running && m.Serving:
		return cannot(fmt.Sprintf(
			"member %s serves, but no process has its database in %s open, so that is only a copy. "+
				"Give the data_dir that it runs on.", m.ID, n.Host.DataDir))
	case !old.Running:
		return cluster.Refuse(cluster.QuorumAtRisk,
			"cannot take over %q on %s: its old member is not running. Start it first.", n.Name, n.Host.Address)
	case old.Hindrance != "":
		return cannot(old.Hindrance + ". Adopt the cluster onto new hosts, if that cannot be changed.")
	case n.HasData():
		return cannot(n.Host.DataDir + " holds both member and data. Move data away.")
	case n.Host.Maintenance:
		return cannot("its host has maintenance set.")
	case old.Flags.IsOn("force-new-cluster"):
		return cannot("it runs with force-new-cluster, so it would expel the others if it had to be started again. " +
			"Take that flag out and restart it.")
	case !samePeerURL(m.PeerURL, n.Host):
		listed, _ := url.Parse(m.PeerURL)
		return cannot(fmt.Sprintf(
			"the others know it as %s. Put this in its etcd_host, with an ssh block if SSH needs another address:\n\n"+
				"  address   = %q\n  peer_port = %s", m.PeerURL, listed.Hostname(), listed.Port()))
	}
	return nil
}

// samePeerURL allows for another spelling of the address.
// What cannot be read is refused elsewhere: as plaintext, or when its peer port is tried.
func samePeerURL(listed string, h cluster.Host) bool {
	address, err := cluster.ParseEndpoint(listed)
	return err != nil || address == h.PeerAddress()
}

// CheckTakeOver lets a member be taken over only while all serve: one that is down may be the last take-over's doing.
func CheckTakeOver(v *view.View, s step.TakeOver) *cluster.Refusal {
	if v.AllServing() {
		return nil
	}
	return cluster.Refuse(cluster.QuorumAtRisk,
		"cannot %s: that needs every member serving, but %s. Bring the cluster back to health first.",
		s, advice.MembersDown(v))
}

// CheckOursCanCarryOn keeps the old members until every one of ours votes.
func CheckOursCanCarryOn(v *view.View, removal step.Remove) *cluster.Refusal {
	unready := v.Where(func(n *view.Node) bool { return n.OwnedAndWanted() && !n.ServingVoter() })
	if len(unready) == 0 {
		return nil
	}
	return cluster.Refuse(cluster.QuorumAtRisk,
		"cannot %s until every one of members serves:\n%s", removal, v.Describe(unready))
}
