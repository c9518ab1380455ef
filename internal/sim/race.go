package sim

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// race is what faults have changed since the provider last finished a step, which it may not have seen yet.
// It excuses a broken promise only if the action would have kept the promise without those changes.
// The zero value excuses nothing.
type race struct {
	// before holds each folder that a fault has changed, as it was until then.
	before map[*folder]condition
	// removed and added are the voters that were changed by hand. The value says whether the voter was running.
	removed, added map[cluster.ID]bool
	// hidSplit is set if no two histories were in sight before a fault.
	hidSplit bool
}

// condition is as much of a folder as the promises depend on.
type condition struct {
	process *process
	data    *store
	marker  *cluster.Marker
	lock    *lock
	// reachable is for SSH. The others are for the established cluster. A learner that is fit would vote once promoted.
	reachable, fit, voting, holdsWrites bool
}

func (u *user) conditionOf(f *folder) condition {
	g, p := u.established, f.process
	fit := p != nil && p.group == g && !p.hung && !p.forgetful
	return condition{
		process: p, data: f.data, marker: f.marker, lock: f.lock,
		reachable:   !f.machine.down && !f.machine.noSSH,
		fit:         fit,
		voting:      fit && g.votes(p.id),
		holdsWrites: g != nil && !f.machine.destroyed && f.holdsWrites(g),
	}
}

// strike lets a fault happen during a run, and notes what it changed.
func (u *user) strike(fault func()) {
	if u.race.before == nil {
		u.race = race{before: map[*folder]condition{}, removed: map[cluster.ID]bool{}, added: map[cluster.ID]bool{}}
	}
	g, before := u.established, map[*folder]condition{}
	for _, f := range u.folders() {
		before[f] = u.conditionOf(f)
	}
	u.race.hidSplit = u.race.hidSplit || g == nil || !u.splitInSight()
	votersBefore := u.voterStates()

	fault()

	for f, was := range before {
		if !u.race.struck(f) && u.conditionOf(f) != was {
			u.race.before[f] = was
		}
	}
	for _, f := range u.folders() { // a fork may now be the fault's doing
		f.startedByProvider = f.startedByProvider && !u.race.changedMembers()
	}
	votersAfter := u.voterStates()
	for id, running := range votersBefore {
		if _, stays := votersAfter[id]; !stays {
			u.race.removed[id] = running
		}
	}
	for id, running := range votersAfter {
		if _, known := votersBefore[id]; !known {
			u.race.added[id] = running
		}
	}
}

// voterStates says of each voter whether it is running.
func (u *user) voterStates() map[cluster.ID]bool {
	states := map[cluster.ID]bool{}
	if g := u.established; g != nil {
		for _, m := range filter(g.members, func(m cluster.Member) bool { return !m.Learner }) {
			p := u.processOf(g, m.ID)
			states[m.ID] = p != nil && u.conditionOf(p.folder).voting
		}
	}
	return states
}

func (r race) struck(f *folder) bool {
	_, struck := r.before[f]
	return struck
}

func (r race) tookLock(f *folder) bool { return r.before[f].lock != nil }

func (r race) changedMarker(f *folder) bool { return r.struck(f) && r.before[f].marker != f.marker }

// struckMember reports a fault on the member's running process.
func (r race) struckMember(id cluster.ID) bool {
	for _, was := range r.before {
		if was.process != nil && was.process.id == id {
			return true
		}
	}
	return false
}

// changedMembers reports a fault on any process or data. Together they decide who can be elected.
func (r race) changedMembers() bool {
	for f, was := range r.before {
		if was.process != f.process || was.data != f.data || was.process != nil && was.process.hung {
			return true
		}
	}
	return len(r.removed)+len(r.added) > 0
}

// silencedVoters lists the members that could still vote but for the race.
func (u *user) silencedVoters() []cluster.ID {
	var silenced []cluster.ID
	for f, was := range u.race.before {
		if was.voting && !u.conditionOf(f).voting || was.fit && !u.conditionOf(f).fit {
			silenced = append(silenced, was.process.id)
		}
	}
	slices.Sort(silenced)
	return silenced
}

// revived lists the folders whose members run only because of the race.
func (u *user) revived() []*folder {
	return filter(u.folders(), func(f *folder) bool {
		return u.race.struck(f) && u.race.before[f].process == nil && f.process != nil
	})
}

// quorateButForRace counts the quorum with the race undone: the silenced voters run, and the member list is as it was.
func (u *user) quorateButForRace(silenced []cluster.ID) bool {
	if len(silenced)+len(u.race.removed)+len(u.race.added) == 0 {
		return false
	}
	voters, running := u.voterStates(), 0
	for id, wasRunning := range u.race.removed {
		voters[id] = wasRunning
	}
	for id := range u.race.added {
		delete(voters, id)
	}
	for id, runs := range voters {
		if runs || slices.Contains(silenced, id) {
			running++
		}
	}
	return running >= majority(len(voters))
}

// raceTookACopy reports a folder that would still hold every acknowledged write but for the race.
func (u *user) raceTookACopy() bool {
	for f, was := range u.race.before {
		if was.holdsWrites && !u.conditionOf(f).holdsWrites {
			return true
		}
	}
	return false
}
