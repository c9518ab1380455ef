package advice

import (
	"fmt"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// NoQuorum describes each member, and gives the mildest way out that could work. A restore comes last.
func NoQuorum(v *view.View) *cluster.Refusal {
	listed := v.Where(func(n *view.Node) bool { return n.Entry != nil })
	return cluster.Refuse(cluster.NoQuorum,
		"cluster %q has no quorum, as far as the provider can see:\n%s\n%s",
		v.Roster.Name, v.Describe(listed), wayToQuorum(v))
}

// NoQuorumBeforePlan is NoQuorum for a refresh, which cannot see whether the configuration has a restore block by now.
func NoQuorumBeforePlan(v *view.View) string {
	message := NoQuorum(v).Message
	if strings.HasSuffix(message, restore(v)) {
		message += "\n\nThis is how the cluster was before the plan. If you have added a restore block already, keep yours."
	}
	return message
}

func wayToQuorum(v *view.View) string {
	unmounted := v.First(func(n *view.Node) bool { return n.MissingMount != "" && !n.Gone })
	inMaintenance := v.First(func(n *view.Node) bool {
		return n.Host.Maintenance && !n.Running && n.Data == cluster.WholeData
	})
	switch trust := mendTrust(v); {
	case v.Any(clientPortIsBlocked):
		return "The members may well be serving. " + OpenClientPort
	case unmounted != nil:
		return fmt.Sprintf(
			"The data of %q is probably still on the disk of %s. %s", unmounted.Name, unmounted.MissingMount, Mount)
	case inMaintenance != nil:
		return fmt.Sprintf(
			"Bring back a majority of its voters with their data, "+
				"for example by clearing maintenance on the host of %q, then apply again.", inMaintenance.Name)
	case trust != "":
		return trust
	case allHaveMoved(v):
		return "The members have their data, but each looks for the others at an address that they have left. " +
			"Give one of them its old address back, and apply again. " + restore(v)
	}
	return "Bring back a majority of its voters with their data, then apply again. " + restore(v)
}

// allHaveMoved reports that every member that runs has come to a new address, where only a quorum could have listed it.
func allHaveMoved(v *view.View) bool {
	running := v.Where(func(n *view.Node) bool { return n.Running && v.Survives(n) })
	isWhereRecorded := func(n *view.Node) bool { return n.Entry != nil && n.Entry.MemberID == v.DataOwner(n) }
	return len(running) > 1 && !running.Any(isWhereRecorded)
}

// mendTrust is for a cluster that may only seem to have no quorum, and that a restore would harm for nothing.
// Otherwise it is empty.
func mendTrust(v *view.View) string {
	voters := v.Where((*view.Node).RecordedVoter)
	returning := voters.Where(func(n *view.Node) bool { return v.Survives(n) && !n.Host.Maintenance })
	withoutList := v.Where(func(n *view.Node) bool { return n.Marked && n.Running && n.BrokenRevocationList })
	distrustOwnCertificates := v.Where(v.DistrustsSigner).Where(func(n *view.Node) bool {
		hasNewCertificates := n.Certificates != nil && n.Certificates.Issuer == v.Wanted.Trust.Signer
		return hasNewCertificates && (n.AnswersAs == 0 || n.RefusesPeers())
	})
	expired := v.Where(func(n *view.Node) bool {
		return n.Marked && (n.RefusesProvider(v.Wanted.Trust) || n.RefusesPeers())
	})
	switch {
	case len(returning) < quorum.Majority(len(voters)): // no certificate would bring a quorum back
	case len(withoutList) > 0:
		return fmt.Sprintf(
			"The revocation list of %s is missing or damaged, so they accept no new connection. "+
				"That needs no restore: apply, which writes it again.", withoutList.Names())
	case len(distrustOwnCertificates) > 0:
		return fmt.Sprintf(
			"The certificates of %s come from a CA that their processes do not trust yet, "+
				"which is enough to keep them from answering, and needs no restore. "+
				"They may still be serving clients, so the provider does not stop them. %s%s",
			distrustOwnCertificates.Names(), StopAll, aboutMissingMembers(v))
	case len(expired) > 0:
		return fmt.Sprintf(
			"The CA that %s trust has expired, so they accept no new connection. "+
				"That needs no restore: give the etcd_pki a new CA, and apply.", expired.Names())
	}
	return ""
}

// restore names the best survivor, and the block to add.
func restore(v *view.View) string {
	survivors := v.Where(v.Survives)
	if len(survivors) == 0 {
		return "No host that can be reached has a member's data. " +
			"If the others are lost for good, restore a snapshot. " +
			RestoreBlock(v, `"`+cloud.ExampleBucket+`/" # or a folder, or one snapshot`) + aboutMissingMembers(v)
	}
	text := "If the others are lost for good, rebuild the cluster from the most advanced survivor"
	if best := v.FullestLog(survivors); best != nil {
		text += fmt.Sprintf(", %q, whose log ends at index %d", best.Name, best.Log.End.Index)
		if seen := v.LastSeen.Position.Committed; best.Log.End.Index < seen {
			text += fmt.Sprintf(". That loses writes: Terraform's state has seen index %d", seen)
		}
	}
	return text + ". " + RestoreBlock(v, `"survivor"`) + aboutMissingMembers(v)
}

func aboutMissingMembers(v *view.View) string {
	if missing := v.MissingMembers(); len(missing) > 0 {
		return "\n\n" + DeclareAllGone(missing)
	}
	return ""
}
