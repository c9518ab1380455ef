// Package recovery has the rules that replace a cluster's data: from a snapshot, from a survivor,
// or with what is on the hosts.
//
// A restore makes one member, the seed, from the restored data, and switches the roster over to the cluster that it
// founds. The ordinary rules then start it, clear the other hosts and grow the cluster, so no two members can ever hold
// different histories. Until the seed is installed nothing is lost,
// and a restore that is no longer asked for is forgotten.
package recovery

import (
	"cmp"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/records"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// stragglerMemory is how long plans look for a host that was out of reach during a restore.
const stragglerMemory = 30 * 24 * time.Hour

// Restore takes a restore up to the point at which the roster describes the new cluster.
func Restore(v *view.View) rule.Decision {
	if refusal := cmp.Or(safety.CheckNoRestoreUnderWay(v), safety.CheckNamedSnapshot(v)); refusal != nil {
		return rule.Refused(refusal)
	}
	if seed := v.InstalledSeed(); seed != nil {
		return switchOver(v, seed).WithAnyLocks()
	}
	request := v.PendingRestore()
	if request == nil || request.From == cluster.FromHosts {
		return rule.Decision{}
	}
	if request.From == cluster.FromSurvivor && !needsRebuild(v, *request) {
		return rule.Decision{}
	}
	r := restore{request: *request, seed: usableHosts(v).First(func(n *view.Node) bool {
		return n.Owner == cluster.ClusterOwner
	})}
	return rule.FirstOf(
		rule.Check(r.check), clearUnfinishedCreate, stage, r.prepareSeed, r.takeSafetySnapshot, r.announce, halt,
		r.installSeed,
	)(v).WithAnyLocks()
}

// restore is a request, and the node that is to become its seed.
type restore struct {
	request cluster.Restore
	seed    *view.Node
}

// usableHosts lists the hosts on which the restored cluster can have members now.
func usableHosts(v *view.View) view.Nodes {
	return v.Where(func(n *view.Node) bool { return n.Wanted && n.Reachable() && !n.Host.Maintenance })
}

func (r restore) check(v *view.View) *cluster.Refusal {
	switch refusal := safety.CheckOldClusterCanBeStopped(v, r.request); {
	case refusal != nil:
		return refusal
	case r.seed == nil && v.Any(func(n *view.Node) bool { return n.VolumeGoesTo != nil }):
		return cluster.Refuse(cluster.Unsupported,
			"cannot restore while every volume is to move to a new machine. "+
				"Apply the restore and the new machines separately.")
	case r.seed == nil:
		return cluster.Refuse(cluster.Unreachable,
			"cannot restore: no host in members can be reached and is out of maintenance.")
	case r.request.From == cluster.FromSurvivor:
		return safety.CheckSurvivors(v, r.request)
	}
	return nil
}

func clearUnfinishedCreate(v *view.View) rule.Decision {
	return members.ClearUnfinished(v.BlankRoster(), v.Where(func(n *view.Node) bool {
		return n.Wanted && v.UnfinishedCreate(n)
	}))
}

// asRestored has no regard for the members that run now, since none of them stays.
func asRestored(v *view.View, n *view.Node) step.Process {
	config := cluster.ProcessConfig{
		Version: v.Settings().Version, Flags: v.Settings().ProcessFlags(), Trust: process.TrustedCAs(v),
	}
	return n.RunningWith(config.On(n.Name, n.Host))
}

func stage(v *view.View) rule.Decision {
	lacking := usableHosts(v).Where(func(n *view.Node) bool { return !slices.Contains(n.Staged, v.Settings().Version) })
	return rule.TakeIfAny(step.Stage{Targets: lists.Map(lacking, func(n *view.Node) step.Process {
		return asRestored(v, n)
	})})
}

func (r restore) prepareSeed(v *view.View) rule.Decision {
	if v.ThisRun.Seed.ClusterID != 0 && v.ThisRun.SeedAt == r.seed.Host.Location() {
		return rule.Decision{}
	}
	prepare := step.PrepareSeed{Process: asRestored(v, r.seed), Restore: r.request}
	if r.request.FromSnapshot() {
		return rule.Take(prepare)
	}
	prepare.Survivors = lists.Map(v.Where(v.Survives), func(n *view.Node) step.Survivor {
		passedOver := r.request.Member != "" && !safety.MayRebuildFrom(v, n, r.request.Member)
		return step.Survivor{Process: n.RunningWith(process.AsLastRun(v, n)), PassedOver: passedOver}
	})
	// The quorum may be missing only for the length of an election.
	return rule.Decision{Step: prepare, OnlyIfItLasts: true}
}

// announce records the seed's identity, by which a later run knows it once it is installed.
func (r restore) announce(v *view.View) rule.Decision {
	roster := v.Roster
	if !roster.Exists() {
		roster = v.BlankRoster()
		for _, n := range v.Where(func(n *view.Node) bool { return !n.Reachable() && !n.Wanted }) {
			leaveBehind(v, &roster, n)
		}
	}
	roster.Restoring = &cluster.Restoring{
		ID: r.request.ID, From: r.request.From, To: r.request.To, Snapshot: r.request.Snapshot,
		Seed: v.ThisRun.Seed, Safety: cmp.Or(v.ThisRun.Safety, earlierSafetySnapshot(v)), Creating: v.Wanted.MayFound,
	}
	marker := records.MarkerFor(v, r.seed, records.WithNextEpoch(v, roster))
	if r.seed.Marked && r.seed.Marker.Equal(marker) {
		return rule.Decision{}
	}
	return rule.Take(step.Record{Targets: []step.MarkerWrite{mustWrite(r.seed, marker)}})
}

// mustWrite names no member. The engine works around a member's disk that cannot be written,
// but here that is a failure.
func mustWrite(n *view.Node, marker cluster.Marker) step.MarkerWrite {
	return step.MarkerWrite{Target: step.Target{Name: n.Name, Host: n.Host}, Marker: marker}
}

func halt(v *view.View) rule.Decision {
	running := v.Where((*view.Node).MayRun).Where((*view.Node).WasEverMarked)
	return rule.TakeIfAny(step.Halt{Targets: running.Targets()})
}

func (r restore) installSeed(*view.View) rule.Decision {
	return rule.Take(step.InstallSeed{Target: r.seed.Target()})
}

// beginHistory gives the roster of the cluster that a restore has made, but for its entries.
func beginHistory(v *view.View, restoring cluster.Restoring) cluster.Roster {
	roster, seed := v.Roster, restoring.Seed
	restoring.Switched = true
	if roster.ClusterID != 0 && roster.ClusterID != seed.ClusterID {
		roster.FormerIDs = append(slices.Clone(roster.FormerIDs), roster.ClusterID)
	}
	roster.Phase, roster.ClusterID, roster.Epoch = cluster.Running, seed.ClusterID, safety.EpochAfterRestore(v)
	roster.Restoring, roster.LastRestore = &restoring, restoring.Record()
	roster.Restored = cluster.JoinRestoreIDs(seed.EarlierRestores, v.UsedRestoreIDs(), []string{restoring.ID})
	roster.RevisionFloor, roster.Ledger = seed.Revision, v.KnownLedger()
	return roster
}

// switchOver writes the new cluster's roster on the seed. The rule that records the roster spreads it from there.
func switchOver(v *view.View, seed *view.Node) rule.Decision {
	roster, ids := beginHistory(v, *v.Roster.Restoring), v.Roster.Restoring.Seed
	roster.Entries, roster.Departed, roster.Stragglers = nil, slices.Clone(roster.Departed),
		slices.Clone(roster.Stragglers)
	for _, n := range v.Nodes {
		entry := cluster.Entry{MemberSpec: n.Spec(), Owner: n.Owner, Leaving: !n.Wanted, Since: roster.Epoch}
		if n == seed {
			entry.MemberID, entry.Voter = ids.MemberID, true
		}
		if n == seed || n.OwnedAndWanted() || n.InUse() {
			roster.Entries = append(roster.Entries, entry)
		} else {
			leaveBehind(v, &roster, n)
		}
	}
	marker := cluster.Marker{HostID: seed.Host.ID, ClusterID: ids.ClusterID, MemberID: ids.MemberID, Roster: roster}
	return rule.Take(step.Record{Targets: []step.MarkerWrite{mustWrite(seed, marker)}})
}

// leaveBehind lets a host go. One that is out of reach may come back with a member of the old cluster,
// so plans look for it.
func leaveBehind(v *view.View, roster *cluster.Roster, n *view.Node) {
	if slices.Contains(roster.Departed, n.Host.ID) {
		return
	}
	roster.Departed = append(roster.Departed, n.Host.ID)
	if !n.Reachable() {
		roster.Stragglers = append(roster.Stragglers,
			cluster.Straggler{Name: n.Name, Host: n.Host, Until: v.At.Add(stragglerMemory)})
	}
}

// CompareHashes ends a restore by proving that all members hold the same data.
func CompareHashes(v *view.View) rule.Decision {
	if !v.Regrowing() || v.ThisRun.HashesAgree {
		return rule.Decision{}
	}
	return rule.Take(step.CompareHashes{Targets: v.Where((*view.Node).ServingVoter).Targets()})
}
