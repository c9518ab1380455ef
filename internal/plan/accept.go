package plan

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// acceptHosts makes the data that is on the hosts the cluster's own, on the user's word. It only writes markers, so no member stops.
// Like a restore, it begins a new history, and ends by comparing the members' hashes.
func acceptHosts(v *view) Decision {
	request := v.pendingRestore()
	if request == nil || request.From != cluster.FromHosts {
		return Decision{}
	}
	if v.founding() {
		return refuse(cluster.Unsupported, `cannot restore from "hosts": no host that can be reached holds cluster %q. Restore from a snapshot.`, v.wanted.Name)
	}
	d := v.dispute()
	if d == nil || len(d.acceptable) == 0 {
		return Decision{}
	}
	if missing := v.missingVoters(); len(missing) >= cluster.Majority(len(v.Roster.Voters())) {
		return refuse(cluster.Pinned, "cannot accept the data on the hosts while these may still be running on other data, with a quorum between them:\n%s\n%s",
			v.describeAll(missing), goneAdvice(missing...))
	}
	givenUp := v.where(func(p *place) bool { return v.survives(p) && !slices.Contains(d.acceptable, p) })
	if len(givenUp) > 0 && !slices.ContainsFunc(givenUp, v.outlastsApply) {
		return refuse(cluster.Pinned, "cannot accept the data on the hosts while the machine of %q at %s leaves: it holds the data that is given up, which would be destroyed with it. "+
			"Keep its host in members for this apply, and that data is set aside there.", givenUp[0].name, givenUp[0].Host.Address)
	}
	roster := v.acceptedRoster(*request, d.acceptable)
	return take(Step{Kind: Accept, Unilateral: true, Targets: targets(d.acceptable, func(p *place, t *Target) {
		t.Member = 0 // a marker that cannot be written is a failure
		t.Marker = cluster.Marker{HostID: p.Host.ID, ClusterID: roster.ClusterID, MemberID: v.ownerOfAccepted(p), Roster: roster}
	})})
}

func (v *view) ownerOfAccepted(p *place) cluster.ID {
	if p.Log != nil {
		return p.Log.MemberID
	}
	return v.dataOwner(p)
}

func (v *view) acceptedRoster(request cluster.Restore, accepted []*place) cluster.Roster {
	roster, seed := v.Roster, cluster.Seed{ClusterID: v.ClusterID, Source: "the hosts"}
	for _, p := range accepted {
		if seed.Revision = max(seed.Revision, p.Answer.Revision); p.Log != nil {
			seed.ClusterID = p.Log.ClusterID
		}
	}
	seed.Floor = max(roster.HighestRevision(), v.LastSeen.HighestRevision)
	roster.Restoring = &cluster.Restoring{ID: request.ID, From: request.From, Seed: seed, Switched: true}
	// Stopped members do not tell their revision, but no snapshot of this cluster is beyond the highest one seen.
	roster.ClusterID, roster.RevisionFloor = seed.ClusterID, cmp.Or(seed.Revision, seed.Floor)
	roster.Restored, roster.LastRestore = append(v.usedRestoreIDs(), request.ID), roster.Restoring.Record()
	roster.Ledger = v.knownLedger()
	roster.Epoch = max(v.LastSeen.Epoch+1, uint64(max(0, v.At.Unix())))
	if seed.ClusterID == v.ClusterID {
		return roster
	}
	roster.Entries, roster.FormerIDs = nil, append(slices.Clone(roster.FormerIDs), v.ClusterID)
	for _, p := range v.where(func(p *place) bool { return p.entry != nil || slices.Contains(accepted, p) }) {
		entry := v.entryFor(p)
		entry.MemberID, entry.Voter = 0, false
		if slices.Contains(accepted, p) {
			entry.MemberID, entry.Voter = p.Log.MemberID, p.Log.Voters == nil || slices.Contains(p.Log.Voters, p.Log.MemberID)
		}
		roster.Entries = append(roster.Entries, entry)
	}
	return roster
}
