package safety

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety/advice"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// Dispute is evidence that going on would put older data in the place of newer. Until the user has said which data
// to keep, nothing is started, removed or released.
type Dispute struct {
	// Summary completes a sentence that begins with the cluster.
	Summary          string
	Evidence, Advice string
	// Acceptable are the nodes whose data from = "hosts" would keep.
	// It is empty where the hosts disagree among themselves.
	Acceptable view.Nodes
}

const (
	nothingIsTouched = "The provider starts and deletes nothing. "
	goOnWithOlder    = "If you have a newer snapshot, restore it. To go on with the older data, say so. "
)

// FindDispute is nil for a cluster of which it is certain which data it holds.
func FindDispute(v *view.View) *Dispute {
	if v.Founding() {
		return nil
	}
	return cmp.Or(disputeOverRestoreByHand(v), disputeAmongLogs(v), disputeWithState(v))
}

// Refusal is nil for a nil dispute.
func (d *Dispute) Refusal(v *view.View) *cluster.Refusal {
	if d == nil {
		return nil
	}
	return cluster.Refuse(cluster.OutOfHistory,
		"cluster %q %s.\n%s\n%s", v.Roster.Name, d.Summary, d.Evidence, d.Advice)
}

// CheckOneHistory refuses a cluster over whose data there is a dispute.
func CheckOneHistory(v *view.View) *cluster.Refusal { return FindDispute(v).Refusal(v) }

// quorumDependsOn reports that the other voters are too few to bring the cluster back.
func quorumDependsOn(v *view.View, unusable view.Nodes) bool {
	if len(unusable) == 0 || v.HasQuorum() {
		return false
	}
	return !MajorityOfVoters(v, func(n *view.Node) bool {
		// Data that moved to another data_dir may have left a stale copy in the roster's.
		hasSoundCopy := v.Any(func(other *view.Node) bool {
			return !unusable.Has(other) && v.Survives(other) && v.DataOwner(other) == n.Entry.MemberID
		})
		return !unusable.Has(n) || hasSoundCopy
	})
}

// canBeSetAside reports data that does not serve, and that the cluster can do without. Nobody has to be asked about it.
func canBeSetAside(v *view.View, doubtful view.Nodes) bool {
	return !doubtful.Any((*view.Node).TakesWrites) && !quorumDependsOn(v, doubtful)
}

// disputeAmongLogs is nil where the rolled-back members can simply rejoin the others, which loses no write.
func disputeAmongLogs(v *view.View) *Dispute {
	if !v.History.Conflict && canBeSetAside(v, v.History.Overtaken) {
		return nil
	}
	newer, older := sides(v)
	found := &Dispute{
		Summary: "has members whose disks have gone back in time",
		Evidence: fmt.Sprintf(
			"The newest data is on:\n%s\nThese lack committed entries that it holds:\n%s",
			v.DescribeData(newer), v.DescribeData(older)),
		Advice: nothingIsTouched +
			"To keep every write that a disk still holds, rebuild the cluster from the newest data. " +
			advice.RestoreBlock(v, `"survivor"`),
	}
	if v.History.Conflict {
		choice := fmt.Sprintf("member = %q # or %q", v.LabelOf(v.History.Newest), v.LabelOf(older[0]))
		found = &Dispute{
			Summary: "holds two histories",
			Evidence: fmt.Sprintf(
				"A disk has gone back in time, and its member has served since, "+
					"so neither side is sure to have all writes. One side:\n%s\nThe other side:\n%s",
				v.DescribeData(newer), v.DescribeData(older)),
			Advice: nothingIsTouched +
				"Name a member of the side to keep. The other side's data is set aside on its hosts. " +
				advice.RestoreBlock(v, `"survivor"`, choice),
		}
	}
	if newer.Any((*view.Node).TakesWrites) && older.Any((*view.Node).TakesWrites) {
		found.Advice = fmt.Sprintf(
			"BOTH SIDES TAKE WRITES. Stop the side that you do not want, such as %s, and plan again: "+
				"if it has taken no write of its own, an apply has it rejoin.\n%s", older.Names(), found.Advice)
	}
	return found
}

// sides splits the members into those that share the newest history, and those that do not.
func sides(v *view.View) (newer, older view.Nodes) {
	logIsOlder := func(n *view.Node) bool { return v.History.Overtaken.Has(n) || v.History.Newest.Lacks(n).Writes > 0 }
	// One log is read for all the members that follow the quorum's leader.
	quorumIsOlder := v.Where(v.HasOwnLog).Any(func(n *view.Node) bool { return n.Log.ForQuorum && logIsOlder(n) })
	compared := v.Where(func(n *view.Node) bool { return v.HasOwnLog(n) || n.Log == nil && n.TakesWrites() })
	older = compared.Where(func(n *view.Node) bool {
		if n.Log == nil {
			return quorumIsOlder
		}
		return logIsOlder(n)
	})
	return lists.Without(compared, older), older
}

// disputeWithState finds hosts that agree with each other, but hold less than Terraform's state has seen.
func disputeWithState(v *view.View) *Dispute {
	seen, holders := v.LastSeen, v.Where(v.Survives)
	var evidence string
	switch {
	case len(holders) == 0:
		return nil
	case seen.ClusterID != v.ClusterID && seen.Epoch > v.Roster.Epoch:
		evidence = fmt.Sprintf(
			"Terraform's state has seen it after a restore, with the cluster ID %s. "+
				"These hosts hold data from before that restore:", seen.ClusterID)
	case seen.ClusterID != v.ClusterID:
		return nil // it is the state that is from before a restore
	case quorumIsBehindState(v), quorumDependsOn(v, v.Where(func(n *view.Node) bool { return n.RolledBack })):
		evidence = fmt.Sprintf(
			"Terraform's state has seen it with %s%s. These hosts hold older data:",
			words.Count(len(seen.Voters), "voter"), describePosition(seen.Position))
	default:
		return nil
	}
	return &Dispute{
		Summary: "has gone back in time", Evidence: evidence + "\n" + v.DescribeData(holders), Acceptable: holders,
		Advice: nothingIsTouched +
			"If the newer disks or machines still exist, stop these members, bring those back, and apply again. " +
			goOnWithOlder + advice.RestoreBlock(v, `"hosts"`),
	}
}

// quorumIsBehindState needs every serving member to be behind, so that one corrupt member does not accuse the rest.
func quorumIsBehindState(v *view.View) bool {
	serving := v.Where(func(n *view.Node) bool { return n.TakesWrites() && n.Answer.ClusterID == v.ClusterID })
	if len(serving) == 0 {
		return false
	}
	seen, listed := v.LastSeen.Position, lists.Map(v.Members, func(m cluster.Member) cluster.ID { return m.ID })
	revisionFell := lists.All(serving, func(n *view.Node) bool { return n.Answer.Revision < seen.Revision })
	termFell := lists.All(serving, func(n *view.Node) bool { return n.Answer.Term < seen.Term })
	forgotAVoter := lists.All(serving, func(n *view.Node) bool { return predatesAVoter(v, n, listed) })
	// Hosts that are out of reach may have the newer roster.
	majorityIsInSight := len(serving) >= quorum.Majority(v.Tally().Voters)
	positionFell := revisionFell || termFell
	return positionFell || forgotAVoter && majorityIsInSight
}

func describePosition(at cluster.Position) string {
	if at == (cluster.Position{}) {
		return ""
	}
	return fmt.Sprintf(", at revision %d (log index %d, term %d)", at.Revision, at.Committed, at.Term)
}

func disputeOverRestoreByHand(v *view.View) *Dispute {
	restored := restoredByHand(v)
	if canBeSetAside(v, restored) {
		return nil
	}
	theirID := restored[0].Log.ClusterID
	areOneCluster := lists.All(restored, func(n *view.Node) bool { return n.Log.ClusterID == theirID })
	if areOneCluster && slices.Contains(v.Roster.FormerIDs, theirID) {
		return disputeOverDataFromBeforeARestore(v, restored)
	}
	found := &Dispute{
		Summary: "was restored by hand",
		Evidence: fmt.Sprintf(
			"Its cluster ID was %s, but these hosts hold data with another, as etcdutl snapshot restore makes it:\n%s",
			v.ClusterID, v.DescribeData(restored)),
	}
	toUndo := "To go back instead, stop those members, put their earlier data folders back, and apply again."
	if earlier := v.Where(v.Survives); len(earlier) > 0 {
		toUndo = `To keep the earlier data instead, restore with from = "survivor" and ` + bestMember(v, earlier) + "."
		found.Evidence += "\nThese still hold the earlier data:\n" + v.DescribeData(earlier)
	}
	switch {
	case !areOneCluster:
		found.Advice = "They are not one cluster, so they were restored with different flags. " +
			"Restore the snapshot with a restore block, which sets their data aside. " + toUndo
	case v.HasQuorum():
		found.Advice = "BOTH SIDES TAKE WRITES. Stop the members of the side that you do not want, and plan again."
	default:
		found.Acceptable = restored
		found.Advice = nothingIsTouched + toUndo + " To keep the restored data, with no outage, say so. " +
			advice.RestoreBlock(v, `"hosts"`)
	}
	return found
}

func disputeOverDataFromBeforeARestore(v *view.View, older view.Nodes) *Dispute {
	found := &Dispute{
		Summary: "has gone back in time",
		Evidence: "These hosts hold the data from before a restore, and none of the writes since:\n" +
			v.DescribeData(older),
		Advice: nothingIsTouched + goOnWithOlder + advice.RestoreBlock(v, `"hosts"`),
	}
	if !v.HasQuorum() {
		found.Acceptable = older
	}
	if newer := v.Where(v.Survives); len(newer) > 0 {
		found.Evidence += "\nThe newest data is on:\n" + v.DescribeData(newer)
		found.Advice = nothingIsTouched + "Rebuild the cluster from the newest data. " +
			advice.RestoreBlock(v, `"survivor"`, bestMember(v, newer))
	}
	return found
}

// bestMember is the line of a restore block that names the best of these survivors.
func bestMember(v *view.View, survivors view.Nodes) string {
	return fmt.Sprintf("member = %q", v.LabelOf(cmp.Or(v.FullestLog(survivors), survivors[0])))
}
