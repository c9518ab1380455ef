package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// stragglerMemory is how long plans look for a host that was out of reach during a restore.
const stragglerMemory = 30 * 24 * time.Hour

// A restore makes one member, the seed, from the restored data, and switches the roster over to the
// cluster that it founds. The other phases then start it, clear the other hosts and grow the cluster,
// so no two members can ever hold different histories. Until the seed is installed nothing is
// lost, and a restore that is no longer asked for is simply forgotten.
func restore(v *view) Decision {
	decision := v.restoreStep()
	if decision.Step != nil {
		decision.Step.Unilateral = true
	}
	return decision
}

// pendingRestore is the restore that is asked for and has not switched over yet, or nil.
func (v *view) pendingRestore() *cluster.Restore {
	if request := v.wanted.Restore; request != nil && !slices.Contains(v.usedRestoreIDs(), request.ID) {
		return request
	}
	return nil
}

// usedRestoreIDs includes those that only Terraform's state remembers, as after the loss of every machine.
func (v *view) usedRestoreIDs() []string {
	return cluster.JoinRestoreIDs(v.LastSeen.Restored, v.Roster.Restored)
}

// checkNamedSnapshot refuses to report as restored a snapshot that is not, because the plan did not know that its id was spent.
func (v *view) checkNamedSnapshot() Decision {
	request, last := v.wanted.Restore, v.Roster.LastRestore
	if request == nil || request.Snapshot.URL == "" {
		return Decision{}
	}
	if v.installedSeed() != nil {
		last = v.Roster.Restoring.Record()
	}
	switch {
	case last.ID == request.ID && last.Snapshot.SHA256 == request.Snapshot.SHA256:
		return Decision{}
	case last.ID == request.ID && last.Snapshot.URL != "":
		return refuse(cluster.Unsupported, "the plan names %s, but an earlier apply has restored %s under the id %q. To go on with that one, name it in from. To restore another, give a new id.",
			request.Snapshot, last.Snapshot, request.ID)
	case last.ID == request.ID || v.pendingRestore() == nil:
		return refuse(cluster.Unsupported, "the plan names %s, but an earlier apply has used the id %q. To keep the present data, take the restore block out. To replace it, give a new id.",
			request.Snapshot, request.ID)
	}
	return Decision{}
}

// installedSeed is the place that holds the restored data while the roster does not say so yet, or nil.
func (v *view) installedSeed() *place {
	restoring := v.Roster.Restoring
	return v.first(func(p *place) bool {
		return restoring != nil && !restoring.Switched && p.marked && p.RestoredFor == restoring.Seed.ClusterID
	})
}

// regrowing reports that the cluster is to bring back every member after a restore, those of etcd_members too.
func (v *view) regrowing() bool {
	return v.ownsSettings() && v.Roster.Restoring != nil && v.Roster.Restoring.Switched
}

func (v *view) restoreStep() Decision {
	if !v.ownsSettings() && v.Roster.Restoring != nil {
		return refuse(cluster.Unsupported, "cluster %q is in the middle of a restore. Apply the cluster first.", v.wanted.Name)
	}
	if decision := v.checkNamedSnapshot(); !decision.Done() {
		return decision
	}
	if seed := v.installedSeed(); seed != nil {
		return v.switchOver(seed)
	}
	request := v.pendingRestore()
	if request == nil || request.From == cluster.FromHosts || request.From == cluster.FromSurvivor && !v.needsRebuild(request) {
		return Decision{}
	}
	seed := v.first(func(p *place) bool {
		return p.wanted && p.owner == cluster.ClusterOwner && p.Reachable() && !p.Host.Maintenance
	})
	for _, phase := range []func(*cluster.Restore, *place) Decision{v.checkRestore, v.checkSurvivors, v.clearAttempts, v.stageRestore, v.prepareSeed, v.keepPresent, v.announceRestore} {
		if decision := phase(request, seed); !decision.Done() {
			return decision
		}
	}
	if running := v.where(func(p *place) bool { return (p.marked || p.claimed()) && (p.Running || p.Enabled) }); len(running) > 0 {
		return take(Step{Kind: Halt, Targets: targets(running, nil)})
	}
	return take(Step{Kind: InstallSeed, Targets: []Target{seed.target()}})
}

// missingVoters are those that may still be running somewhere. Without a roster, any host may be one.
func (v *view) missingVoters() []*place {
	return v.where(func(p *place) bool {
		return v.mayRunUnseen(p) && (p.entry != nil && p.entry.Voter || !v.Roster.Exists())
	})
}

func (v *view) checkRestore(request *cluster.Restore, seed *place) Decision {
	survivor, missing := request.From == cluster.FromSurvivor, v.missingVoters()
	if survivor {
		missing = v.missingMembers()
	}
	voters := v.where(func(p *place) bool { return p.entry != nil && p.entry.Voter })
	if p := v.first(func(p *place) bool { return !p.Reachable() && p.member != nil && p.member.Version.Minor != 0 }); p != nil {
		return refuse(cluster.Unreachable, "cannot restore: %q is running and has to be stopped, but its host cannot be reached: %s", p.name, p.Unreachable)
	}
	strangers := slices.DeleteFunc(slices.Clone(v.strangers), func(m cluster.Member) bool { return m.Version.Minor == 0 })
	switch {
	case v.wanted.MayFound && !v.founding() && (v.Roster.Restoring == nil || !v.Roster.Restoring.Creating):
		return refuse(cluster.Occupied, "these hosts already run cluster %q, and a restore would replace its data. Apply once without the restore block to take it over.", v.wanted.Name)
	case len(strangers) > 0:
		return refuse(cluster.Unsupported, "cannot restore: the provider does not run member %q, so it cannot stop it. Stop or remove that member first.", v.nameOf(strangers[0]))
	case len(missing) > 0 && len(v.missingVoters()) == 0:
		return refuse(cluster.Pinned, "cannot restore from a survivor while a learner is out of reach, since it may hold writes that the others lack:\n%s\n%s", v.describeAll(missing), goneAdvice(missing...))
	case len(missing) > 0 && (survivor || len(missing) >= cluster.Majority(len(voters))):
		return refuse(cluster.Pinned, "cannot restore while these may still be running, and even have a quorum between them:\n%s\n%s", v.describeAll(missing), goneAdvice(missing...))
	case v.first(func(p *place) bool { return p.heir != nil }) != nil && seed == nil:
		return refuse(cluster.Unsupported, "cannot restore while every volume is to move to a new machine. Apply the restore and the new machines separately.")
	case seed == nil:
		return refuse(cluster.Unreachable, "cannot restore: no host in members can be reached and is out of maintenance.")
	}
	return Decision{}
}

func (v *view) clearAttempts(*cluster.Restore, *place) Decision {
	return v.abandon(v.where(func(p *place) bool { return p.wanted && v.unfinishedAttempt(p) }), v.blankRoster())
}

// seedLaunch has no regard for the members that run now, since none of them stays.
func (v *view) seedLaunch(p *place) cluster.ProcessConfig {
	return cluster.ProcessConfig{Version: v.settings().Version, Flags: v.settings().ProcessFlags(), Trust: v.trusted()}.On(p.name, p.Host)
}

func (v *view) stageRestore(*cluster.Restore, *place) Decision {
	bare := v.where(func(p *place) bool {
		return p.wanted && p.Reachable() && !p.Host.Maintenance && !slices.Contains(p.Staged, v.settings().Version)
	})
	if len(bare) == 0 {
		return Decision{}
	}
	return take(Step{Kind: Stage, Targets: targets(bare, func(p *place, t *Target) { t.Launch = v.seedLaunch(p) })})
}

func (v *view) prepareSeed(request *cluster.Restore, seed *place) Decision {
	if v.ThisRun.Seed.ClusterID != 0 && v.ThisRun.SeedAt == seed.Host.Location() {
		return Decision{}
	}
	step := Step{Kind: PrepareSeed, Why: "from " + request.From, Restore: *request, Targets: []Target{seed.target()}}
	step.Targets[0].Launch = v.seedLaunch(seed)
	if !request.FromSnapshot() {
		return take(v.fromSurvivors(step))
	}
	if request.Snapshot.URL != "" {
		step.Why = "from " + request.Snapshot.String()
	}
	return take(step)
}

// announceRestore records the seed's identity, by which a later run knows it once it is installed.
func (v *view) announceRestore(request *cluster.Restore, seed *place) Decision {
	roster := v.Roster
	if !roster.Exists() {
		roster = v.blankRoster()
		for _, p := range v.where(func(p *place) bool { return !p.Reachable() && !p.wanted }) {
			v.leaveBehind(&roster, p)
		}
	}
	roster.Restoring = &cluster.Restoring{
		ID: request.ID, From: request.From, To: request.To, Snapshot: request.Snapshot,
		Seed: v.ThisRun.Seed, Safety: cmp.Or(v.ThisRun.Safety, v.earlierSafetySnapshot()), Creating: v.wanted.MayFound,
	}
	if !roster.Equal(v.Roster) {
		roster.Epoch = v.Roster.Epoch + 1
	}
	if seed.marked && seed.Marker.Equal(v.markerFor(seed, roster)) {
		return Decision{}
	}
	target := seed.target()
	target.Marker = v.markerFor(seed, roster)
	target.Member = 0 // a seed whose disk cannot be written is a failure
	return take(Step{Kind: Record, Targets: []Target{target}})
}

// switchOver writes the new cluster's roster on the seed, from where the record phase spreads it.
func (v *view) switchOver(seed *place) Decision {
	roster, restoring := v.Roster, *v.Roster.Restoring
	restoring.Switched = true
	if roster.ClusterID != 0 {
		roster.FormerIDs = append(slices.Clone(roster.FormerIDs), roster.ClusterID)
	}
	roster.Phase, roster.ClusterID, roster.Restoring = cluster.Running, restoring.Seed.ClusterID, &restoring
	roster.Restored = cluster.JoinRestoreIDs(restoring.Seed.EarlierRestores, v.usedRestoreIDs(), []string{restoring.ID})
	roster.RevisionFloor, roster.LastRestore = restoring.Seed.Revision, restoring.Record()
	roster.Ledger = v.knownLedger()
	// A host that comes back may hold a roster of any earlier epoch, and the clock is above them all.
	roster.Epoch = max(roster.Epoch+1, v.LastSeen.Epoch+1, uint64(max(0, v.At.Unix())))
	roster.Entries, roster.Departed, roster.Stragglers = nil, slices.Clone(roster.Departed), slices.Clone(roster.Stragglers)
	for _, p := range v.places {
		switch {
		case p == seed || p.mine && p.wanted || p.marked && !p.Marker.Retired:
			entry := cluster.Entry{MemberSpec: cluster.MemberSpec{Name: p.name, Host: p.Host, Learner: p.lastingLearner}, Owner: p.owner, Leaving: !p.wanted, Since: roster.Epoch}
			if p == seed {
				entry.MemberID, entry.Voter = restoring.Seed.MemberID, true
			}
			roster.Entries = append(roster.Entries, entry)
		default:
			v.leaveBehind(&roster, p)
		}
	}
	marker := cluster.Marker{HostID: seed.Host.ID, ClusterID: restoring.Seed.ClusterID, MemberID: restoring.Seed.MemberID, Roster: roster}
	return take(Step{Kind: Record, Targets: []Target{{Name: seed.name, Host: seed.Host, Marker: marker}}})
}

func (v *view) leaveBehind(roster *cluster.Roster, p *place) {
	if slices.Contains(roster.Departed, p.Host.ID) {
		return
	}
	roster.Departed = append(roster.Departed, p.Host.ID)
	if !p.Reachable() {
		roster.Stragglers = append(roster.Stragglers, cluster.Straggler{Name: p.name, Host: p.Host, Until: v.At.Add(stragglerMemory)})
	}
}

// settleRestore brings the roster's account of restores up to date, once the restore phase has nothing to do.
func (v *view) settleRestore(roster *cluster.Roster) {
	if restoring := roster.Restoring; restoring != nil && (!restoring.Switched || v.ThisRun.HashesAgree) {
		roster.Restoring = nil
	}
	// With a quorum there is nothing to recover from, now or later.
	if request := v.pendingRestore(); request != nil && !request.FromSnapshot() && v.HasQuorum() {
		roster.Restored = append(slices.Clone(roster.Restored), request.ID)
	}
	roster.Stragglers = slices.DeleteFunc(slices.Clone(roster.Stragglers), func(s cluster.Straggler) bool {
		status := v.StatusOf(s.Host)
		return v.At.After(s.Until) || status != nil && status.Reachable() && v.HasQuorum()
	})
}

// finishRestore proves that all members hold the same data.
func finishRestore(v *view) Decision {
	if !v.regrowing() || v.ThisRun.HashesAgree {
		return Decision{}
	}
	return take(Step{Kind: CompareHashes, Targets: targets(v.where(func(p *place) bool { return p.voter() && p.serving() }), nil)})
}

// stragglers hold a member of the cluster as it was before a restore.
func (v *view) stragglers() []*place {
	return v.where(func(p *place) bool {
		return p.marked && p.Data != cluster.NoData && p.Marker.ClusterID != 0 && p.Marker.ClusterID != v.ClusterID && v.Roster.Restoring == nil
	})
}
