package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// dispute is evidence that going on would put older data in the place of newer. Until the user has said which data
// to keep, nothing is started, removed or released.
type dispute struct {
	// summary completes a sentence that begins with the cluster.
	summary          string
	evidence, advice string
	// acceptable are the places whose data from = "hosts" would keep. It is empty where the hosts disagree among themselves.
	acceptable []*place
}

func (v *view) dispute() *dispute {
	if v.founding() {
		return nil
	}
	for _, find := range []func() *dispute{v.disputeOverRestoreByHand, v.disputeAmongLogs, v.disputeWithState} {
		if found := find(); found != nil {
			return found
		}
	}
	return nil
}

func (v *view) refusalOf(d *dispute) *cluster.Refusal {
	return cluster.Refuse(cluster.OutOfHistory, "cluster %q %s.\n%s\n%s", v.Roster.Name, d.summary, d.evidence, d.advice)
}

// CheckHistory refuses a cluster of which it is not certain which data it holds.
func CheckHistory(observed cluster.Observed) *cluster.Refusal {
	return refuseDispute(newView(cluster.Wanted{UID: observed.Roster.UID, Owner: bystander}, observed)).Refusal
}

// refuseDispute comes after the phases of a restore, which is how the user settles a dispute.
func refuseDispute(v *view) Decision {
	if d := v.dispute(); d != nil {
		return Decision{Refusal: v.refusalOf(d)}
	}
	return Decision{}
}

// unlessDisputed holds back an early phase that trusts the member list of whichever quorum it sees.
func unlessDisputed(phase func(*view) Decision) func(*view) Decision {
	return func(v *view) Decision {
		if v.dispute() != nil {
			return Decision{}
		}
		return phase(v)
	}
}

// quorumDependsOn reports that the other voters are too few to bring the cluster back.
func (v *view) quorumDependsOn(unusable []*place) bool {
	voters := v.where(func(p *place) bool { return p.entry != nil && p.entry.Voter })
	usable := filter(voters, func(p *place) bool {
		// Data that moved to another data_dir may have left a stale copy in the roster's.
		moved := v.first(func(other *place) bool {
			return !slices.Contains(unusable, other) && v.survives(other) && v.dataOwner(other) == p.entry.MemberID
		})
		return !slices.Contains(unusable, p) || moved != nil
	})
	return len(unusable) > 0 && !v.HasQuorum() && len(usable) < cluster.Majority(len(voters))
}

func anyServes(places []*place) bool {
	return slices.ContainsFunc(places, func(p *place) bool { return p.Answer.HasQuorum })
}

// disputeAmongLogs is nil where the rolled-back members can simply rejoin the others, which loses no write.
func (v *view) disputeAmongLogs() *dispute {
	h := v.history
	if !h.conflict && !anyServes(h.overtaken) && !v.quorumDependsOn(h.overtaken) {
		return nil
	}
	newer, older := v.sides()
	found := &dispute{
		summary:  "has members whose disks have gone back in time",
		evidence: fmt.Sprintf("The newest data is on:\n%s\nThese lack committed entries that it holds:\n%s", v.describeData(newer), v.describeData(older)),
		advice:   "The provider starts and deletes nothing. To keep every write that a disk still holds, rebuild the cluster from the newest data. " + v.restoreBlock(`"survivor"`),
	}
	if h.conflict {
		found.summary = "holds two histories"
		found.evidence = fmt.Sprintf("A disk has gone back in time, and its member has served since, so neither side is sure to have all writes. One side:\n%s\nThe other side:\n%s", v.describeData(newer), v.describeData(older))
		found.advice = "The provider starts and deletes nothing. Name a member of the side to keep. The other side's data is set aside on its hosts. " +
			v.restoreBlock(`"survivor"`, fmt.Sprintf("member = %q # or %q", v.labelOf(h.newest), v.labelOf(older[0])))
	}
	if anyServes(newer) && anyServes(older) {
		found.advice = fmt.Sprintf("BOTH SIDES TAKE WRITES. Stop the side that you do not want, such as %s, and plan again: "+
			"if it has taken no write of its own, an apply has it rejoin.\n", quotedNames(older)) + found.advice
	}
	return found
}

// sides splits the members into those that share the newest history, and those that do not.
func (v *view) sides() (newer, older []*place) {
	newest := v.history.newest
	isOlder := func(p *place) bool { return slices.Contains(v.history.overtaken, p) || newest.lacks(p).Writes > 0 }
	// One log is read for all the members that follow the quorum's leader.
	quorumIsOlder := v.first(func(p *place) bool { return v.hasOwnLog(p) && p.Log.ForQuorum && isOlder(p) }) != nil
	for _, p := range v.where(func(p *place) bool { return v.hasOwnLog(p) || p.Log == nil && p.Answer.HasQuorum }) {
		if p.Log == nil && quorumIsOlder || p.Log != nil && isOlder(p) {
			older = append(older, p)
		} else {
			newer = append(newer, p)
		}
	}
	return newer, older
}

// disputeWithState finds hosts that agree with each other, but hold less than Terraform's state has seen.
func (v *view) disputeWithState() *dispute {
	seen, holders := v.LastSeen, v.where(v.survives)
	var evidence string
	switch {
	case len(holders) == 0:
		return nil
	case seen.ClusterID != v.ClusterID && seen.Epoch > v.Roster.Epoch:
		evidence = fmt.Sprintf("Terraform's state has seen it after a restore, with the cluster ID %s. These hosts hold data from before that restore:", seen.ClusterID)
	case seen.ClusterID != v.ClusterID:
		return nil
	case v.quorumIsBehindState(), v.quorumDependsOn(v.where(func(p *place) bool { return p.rolledBack })):
		evidence = fmt.Sprintf("Terraform's state has seen it with %s%s. These hosts hold older data:", count(len(seen.Voters), "voter"), describePosition(seen.Position))
	default:
		return nil
	}
	return &dispute{
		summary: "has gone back in time", evidence: evidence + "\n" + v.describeData(holders), acceptable: holders,
		advice: "The provider starts and deletes nothing. If the newer disks or machines still exist, stop these members, bring those back, and apply again. " +
			"If you have a newer snapshot, restore it. To go on with the older data, say so. " + v.restoreBlock(`"hosts"`),
	}
}

func (v *view) quorumIsBehindState() bool {
	serving := v.where(func(p *place) bool { return p.Answer.HasQuorum && p.Answer.ClusterID == v.ClusterID })
	if len(serving) == 0 {
		return false
	}
	all := func(behind func(*place) bool) bool { return len(filter(serving, behind)) == len(serving) }
	var listed []cluster.ID
	for _, m := range v.Members {
		listed = append(listed, m.ID)
	}
	// Hosts that are out of reach may have the newer roster.
	seenWhole := len(serving) >= cluster.Majority(v.Tally().Voters)
	return all(func(p *place) bool { return p.Answer.Revision < v.LastSeen.Position.Revision }) ||
		all(func(p *place) bool { return p.Answer.Term < v.LastSeen.Position.Term }) ||
		seenWhole && all(func(p *place) bool { return v.predatesAVoter(p, listed) })
}

func describePosition(at cluster.Position) string {
	if at == (cluster.Position{}) {
		return ""
	}
	return fmt.Sprintf(", at revision %d (log index %d, term %d)", at.Revision, at.Committed, at.Term)
}

// disputeOverRestoreByHand is nil where that data does not serve, and the others can do without its host. It is then set aside.
func (v *view) disputeOverRestoreByHand() *dispute {
	restored := v.where(v.restoredByHand)
	if !anyServes(restored) && !v.quorumDependsOn(restored) {
		return nil
	}
	if !slices.ContainsFunc(restored, func(p *place) bool { return p.Log.ClusterID != restored[0].Log.ClusterID }) && slices.Contains(v.Roster.FormerIDs, restored[0].Log.ClusterID) {
		return v.disputeOverDataFromBeforeARestore(restored)
	}
	found := &dispute{
		summary:  "was restored by hand",
		evidence: fmt.Sprintf("Its cluster ID was %s, but these hosts hold data with another, as etcdutl snapshot restore makes it:\n%s", v.ClusterID, v.describeData(restored)),
	}
	toUndo := "To go back instead, stop those members, put their earlier data folders back, and apply again."
	if earlier := v.where(v.survives); len(earlier) > 0 {
		toUndo = fmt.Sprintf(`To keep the earlier data instead, restore with from = "survivor" and member = %q.`, v.labelOf(cmp.Or(v.fullestLog(earlier), earlier[0])))
		found.evidence += "\nThese still hold the earlier data:\n" + v.describeData(earlier)
	}
	switch {
	case slices.ContainsFunc(restored, func(p *place) bool { return p.Log.ClusterID != restored[0].Log.ClusterID }):
		found.advice = "They are not one cluster, so they were restored with different flags. Restore the snapshot with a restore block, which sets their data aside. " + toUndo
	case v.HasQuorum():
		found.advice = "BOTH SIDES TAKE WRITES. Stop the members of the side that you do not want, and plan again."
	default:
		found.acceptable = restored
		found.advice = "The provider starts and deletes nothing. " + toUndo + " To keep the restored data, with no outage, say so. " + v.restoreBlock(`"hosts"`)
	}
	return found
}

func (v *view) disputeOverDataFromBeforeARestore(older []*place) *dispute {
	found := &dispute{
		summary:  "has gone back in time",
		evidence: "These hosts hold the data from before a restore, and none of the writes since:\n" + v.describeData(older),
		advice:   "The provider starts and deletes nothing. If you have a newer snapshot, restore it. To go on with the older data, say so. " + v.restoreBlock(`"hosts"`),
	}
	if !v.HasQuorum() {
		found.acceptable = older
	}
	if newer := v.where(v.survives); len(newer) > 0 {
		found.evidence += "\nThe newest data is on:\n" + v.describeData(newer)
		found.advice = "The provider starts and deletes nothing. Rebuild the cluster from the newest data. " +
			v.restoreBlock(`"survivor"`, fmt.Sprintf("member = %q", v.labelOf(cmp.Or(v.fullestLog(newer), newer[0]))))
	}
	return found
}

// describeData gives a line for each member, with what there is to tell its data by.
func (v *view) describeData(places []*place) string {
	lines := make([]string, len(places))
	for i, p := range places {
		state := "stopped"
		switch {
		case p.Answer.HasQuorum:
			state = fmt.Sprintf("serving, at revision %d", p.Answer.Revision)
		case p.Answer.Revision != 0:
			state = fmt.Sprintf("running, at revision %d", p.Answer.Revision)
		case p.Running:
			state = "running, but not answering"
		}
		lines[i] = fmt.Sprintf("  - %q at %s: %s", p.name, p.Host.ClientAddress(), state) + v.describeLog(p)
	}
	return strings.Join(lines, "\n")
}

func (v *view) describeLog(p *place) string {
	if p.Log == nil {
		return ""
	}
	text := fmt.Sprintf("; its log ends at index %d, term %d", p.Log.End.Index, p.Log.End.Term)
	if !v.hasOwnLog(p) {
		return text + "; cluster ID " + p.Log.ClusterID.String()
	}
	if writes := p.Log.Worst().Writes; writes > 0 {
		text += ", and lacks at least " + count(writes, "write")
	}
	return text
}

// restoreBlock spells out the block to add.
func (v *view) restoreBlock(from string, more ...string) string {
	id := "recovery-" + v.At.UTC().Format("2006-01-02-1504")
	for slices.Contains(v.LastSeen.Restored, id) {
		id += "-again"
	}
	lines := append([]string{fmt.Sprintf("id   = %q", id), "from = " + from}, more...)
	return "Add this to the etcd_cluster:\n\n  restore {\n    " + strings.Join(lines, "\n    ") + "\n  }"
}
