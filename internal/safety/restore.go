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

// A restore gives up data on purpose. The rules in this file see to it that it gives up only what the user has named,
// and that the old cluster cannot go on beside the restored one.

// CheckNamedSnapshot refuses to report a snapshot as restored when it is not,
// because the plan did not know that its id was spent.
func CheckNamedSnapshot(v *view.View) *cluster.Refusal {
	request, last := v.Wanted.Restore, v.Roster.LastRestore
	if request == nil || request.Snapshot.URL == "" {
		return nil
	}
	if v.InstalledSeed() != nil {
		last = v.Roster.Restoring.Record()
	}
	switch sameID := last.ID == request.ID; {
	case sameID && last.Snapshot.SHA256 == request.Snapshot.SHA256:
	case sameID && last.Snapshot.URL != "":
		return cluster.Refuse(cluster.Unsupported,
			"the plan names %s, but an earlier apply has restored %s under the id %q. "+
				"To go on with that one, name it in from. To restore another, give a new id.",
			request.Snapshot, last.Snapshot, request.ID)
	case sameID || v.PendingRestore() == nil:
		return cluster.Refuse(cluster.Unsupported,
			"the plan names %s, but an earlier apply has used the id %q. "+
				"To keep the present data, take the restore block out. To replace it, give a new id.",
			request.Snapshot, request.ID)
	}
	return nil
}

// CheckNoRestoreUnderWay keeps an etcd_member from acting on a cluster that is half restored.
func CheckNoRestoreUnderWay(v *view.View) *cluster.Refusal {
	if v.OwnsSettings() || v.Roster.Restoring == nil {
		return nil
	}
	return advice.MidRestore(v)
}

// CheckOldClusterCanBeStopped refuses a restore after which members of the old cluster could still take writes.
func CheckOldClusterCanBeStopped(v *view.View, request cluster.Restore) *cluster.Refusal {
	if n := v.First(answersFromAfar); n != nil {
		return cluster.Refuse(cluster.Unreachable,
			"cannot restore: %q is running and has to be stopped, but its host cannot be reached: %s",
			n.Name, n.Unreachable)
	}
	resumesCreate := v.Roster.Restoring != nil && v.Roster.Restoring.Creating
	if v.Wanted.MayFound && !v.Founding() && !resumesCreate {
		// The state was lost, and its restore block is from long ago.
		return cluster.Refuse(cluster.Occupied,
			"these hosts already run cluster %q, and a restore would replace its data. "+
				"Apply once without the restore block to take it over.", v.Wanted.Name)
	}
	if m := lists.Find(v.Unmanaged, cluster.Member.Answered); m != nil {
		return cluster.Refuse(cluster.Unsupported,
			"cannot restore: the provider does not run member %q, so it cannot stop it. "+
				"Stop or remove that member first.", v.NameOf(*m)).
			Because(cluster.UnmanagedMember)
	}
	return checkMissingMembers(v, request.From == cluster.FromSurvivor)
}

// checkMissingMembers lets a snapshot be restored while a minority is out of reach, since that cannot serve.
// A rebuild from a survivor needs all of them in sight or declared gone, since any may hold the last writes.
func checkMissingMembers(v *view.View, fromSurvivor bool) *cluster.Refusal {
	missing := v.MissingVoters()
	mayHaveQuorum := len(missing) >= quorum.Majority(len(v.Where((*view.Node).RecordedVoter)))
	problem := "cannot restore while these may still be running, and even have a quorum between them"
	if fromSurvivor {
		if len(missing) == 0 {
			problem = "cannot restore from a survivor while a learner is out of reach, since it may hold writes that " +
				"the others lack"
		}
		missing = v.MissingMembers()
	}
	if mayHaveQuorum || fromSurvivor && len(missing) > 0 {
		return cluster.Refuse(cluster.Pinned,
			"%s:\n%s\n%s", problem, v.Describe(missing), advice.DeclareAllGone(missing))
	}
	return nil
}

// MayRebuildFrom reports a survivor whose data a rebuild may use. Overtaken data is used only if the user names it.
func MayRebuildFrom(v *view.View, n *view.Node, named string) bool {
	if named != "" {
		return v.SurvivorsCalled(named).Has(n)
	}
	return v.Survives(n) && !v.History.Overtaken.Has(n)
}

// CheckSurvivors refuses a rebuild that has nothing to start from, or that would give up writes unasked.
func CheckSurvivors(v *view.View, request cluster.Restore) *cluster.Refusal {
	anySurvives := v.Any(v.Survives)
	wasSwappingData := v.Roster.Restoring != nil && !v.Roster.Restoring.Switched
	ranNewerEtcd := v.First(func(n *view.Node) bool {
		isNewer := n.Process != nil && n.Process.Version.Minor > v.Settings().Version.Minor
		return isNewer && MayRebuildFrom(v, n, request.Member)
	})
	switch {
	case wasSwappingData && !anySurvives:
		return cluster.Refuse(cluster.Unsupported,
			"a restore was cut short while it swapped the data. "+
				"In the data_dir of the first member, move restore/seed/data to data, and apply again.")
	case v.Founding() || !anySurvives:
		return cluster.Refuse(cluster.Unsupported,
			"cannot restore from a survivor: no host that can be reached has a member's data. "+
				"Restore from a snapshot.").
			Because(cluster.NoSurvivor)
	case ranNewerEtcd != nil:
		return cluster.Refuse(cluster.Unsupported,
			"cannot restore from a survivor: %q ran etcd %s, which is newer than version. "+
				"Recover at that version first.", ranNewerEtcd.Name, ranNewerEtcd.Process.Version).
			Because(cluster.NewerSurvivor)
	case request.Member != "":
		return checkNamedSurvivor(v, request.Member)
	case v.History.Conflict, restoredByHand(v).Any((*view.Node).TakesWrites):
		return CheckOneHistory(v) // only the user can say which side's writes to give up
	}
	return nil
}

// checkNamedSurvivor lets the user give up committed writes, but sees to it that they are set aside and not destroyed.
func checkNamedSurvivor(v *view.View, named string) *cluster.Refusal {
	chosen := v.SurvivorsCalled(named)
	if len(chosen) != 1 {
		choices := lists.Map(v.Where(v.Survives), func(n *view.Node) string {
			return fmt.Sprintf("member = %q, at %s", v.LabelOf(n), n.Host.ClientAddress())
		})
		return cluster.Refuse(cluster.Unsupported,
			"cannot restore from the member %q: "+
				"that names no single member whose data can be reached. Choose one of:\n%s",
			named, words.Bullets(choices))
	}
	// A member that serves has its log read only if it stands for the quorum.
	logs := v.Where(v.HasOwnLog)
	kept := cmp.Or(v.FullestLog(chosen), logs.First(func(n *view.Node) bool { return n.Log.ForQuorum }))
	holdMore := logs.Where(func(n *view.Node) bool { return kept != nil && kept.Lacks(n).Writes > 0 })
	if len(holdMore) == 0 || holdMore.Any(v.Stays) {
		return nil
	}
	return cluster.Refuse(cluster.Pinned,
		"cannot restore from %q while the machine of %q at %s leaves: "+
			"it holds writes that would be destroyed with it. Keep its host in members for this apply, "+
			"and they are set aside there. Or stop that member, and move its data folder to a machine that stays.",
		named, holdMore[0].Name, holdMore[0].Host.Address).
		Because(cluster.DisputedData)
}

// FullestLogs gives the indexes of the logs that hold every committed write of the others, and are equally good.
// It gives none if each lacks something, since only the user may choose which writes to give up.
func FullestLogs(logs []cluster.LogReport) (fullest []int) {
	best := slices.MinFunc(logs, cluster.LogReport.CompareWrites)
	for i, log := range logs {
		if best.Worst().Writes == 0 && log.CompareWrites(best) == 0 {
			fullest = append(fullest, i)
		}
	}
	return fullest
}

// CheckOneSnapshotSavesAll refuses to let machines go in a restore during a dispute,
// when no one member has all the data.
func CheckOneSnapshotSavesAll(v *view.View, leaving view.Nodes) *cluster.Refusal {
	if len(leaving) == 0 || FindDispute(v) == nil {
		return nil
	}
	return cluster.Refuse(cluster.Pinned,
		"cannot restore while the machine of %q leaves: "+
			"it is not clear which member has the cluster's newest data, so one snapshot may not save it. "+
			"Keep the old hosts in members for this apply, and their data is set aside there.", leaving[0].Name).
		Because(cluster.DisputedData)
}

// MayRestoreWithoutSnapshot is for a cluster that is down, and may be too damaged to give one.
// That must not bar its restore, as long as some member's data is set aside on a machine that stays.
func MayRestoreWithoutSnapshot(v *view.View) bool {
	return !v.HasQuorum() && v.Where(v.Survives).Any(v.OutlastsApply)
}

// CheckSnapshotOutlastsApply refuses a restore whose way back would be destroyed by the same apply.
func CheckSnapshotOutlastsApply(keepers, sources view.Nodes) *cluster.Refusal {
	if len(keepers) > 0 || sources.Any(func(n *view.Node) bool { return n.BacksUpToBucket() }) {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		"cannot restore while every machine is to be replaced: a snapshot of the present data would be destroyed "+
			"with them. Apply the restore and the new machines separately.")
}

// CheckAcceptance is for from = "hosts", which makes the data on the accepted nodes the cluster's own.
// The other data must neither serve beside it, nor be destroyed.
func CheckAcceptance(v *view.View, accepted view.Nodes) *cluster.Refusal {
	if missing := v.MissingVoters(); len(missing) >= quorum.Majority(len(v.Roster.Voters())) {
		return cluster.Refuse(cluster.Pinned,
			"cannot accept the data on the hosts while these may still be running on other data, "+
				"with a quorum between them:\n%s\n%s", v.Describe(missing), advice.DeclareAllGone(missing))
	}
	givenUp := lists.Without(v.Where(v.Survives), accepted)
	if len(givenUp) == 0 || slices.ContainsFunc(givenUp, v.OutlastsApply) {
		return nil
	}
	return cluster.Refuse(cluster.Pinned,
		"cannot accept the data on the hosts while the machine of %q at %s leaves: "+
			"it holds the data that is given up, which would be destroyed with it. "+
			"Keep its host in members for this apply, and that data is set aside there.",
		givenUp[0].Name, givenUp[0].Host.Address)
}

// EpochAfterRestore is above that of every roster which a lost host may come back with,
// since the clock is above them all.
// With a lower one, that host's roster would be followed, and the restored members taken for another tool's.
func EpochAfterRestore(v *view.View) uint64 {
	return max(v.Roster.Epoch+1, v.LastSeen.Epoch+1, uint64(max(0, v.At.Unix())))
}
