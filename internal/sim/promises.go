package sim

import (
	"reflect"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// checked takes an action of the provider, and holds its effect against the promises of quorum and data.
func (s *session) checked(call string, do func() error) error {
	g := s.established
	if g == nil || s.destroying {
		return do()
	}
	if s.splitInSight() && !s.race.hidSplit && !s.restoring() {
		s.violate("%q is done to a cluster that holds two histories", call)
	}
	hadQuorum, hadData, leader := s.quorate(g), s.holdsWrites(g), g.leader
	mayPause := g.voters() <= 2 && strings.HasPrefix(call, "stop") && s.releasing == nil
	// What the race took is noted first, so that it cannot answer for what the action takes.
	silenced, hadAnotherCopy := s.silencedVoters(), s.raceTookACopy()
	revived := s.revived()
	err := do()
	stopsRevived := len(s.revived()) < len(revived)
	if s.established != g {
		return err // a restore has replaced it
	}
	lostQuorum, isMeantTo := hadQuorum && !s.quorate(g), mayPause || s.restoring()
	raceIsToBlame := lostQuorum && (stopsRevived || s.quorateButForRace(silenced))
	if lostQuorum && !isMeantTo && !raceIsToBlame {
		s.violate("%q took away the quorum", call)
	}
	if hadData && !s.holdsWrites(g) && !hadAnotherCopy {
		s.violate("%q took away the last copy of acknowledged writes", call)
	}
	if leader != nil && (g.leader != leader || leader.folder.process != leader || !g.votes(leader.id)) && g.voters() > 1 {
		s.leaderMoves++
	}
	return err
}

func (w *world) holdsWrites(g *group) bool {
	return slices.ContainsFunc(w.folders(), func(f *folder) bool { return f.holdsWrites(g) })
}

func (f *folder) holdsWrites(g *group) bool {
	return f.data != nil && f.data.group == g && !f.data.corrupt && f.data.applied == g.committed
}

// checkLocked holds that two applies never interleave.
func (s *session) checkLocked(f *folder, what string) {
	if f.lock != nil && f.lock.holder != s && !f.lock.holder.killed {
		s.violate("%q acts on %s, which another apply has locked", what, f)
	} else if f.lock == nil && !s.race.tookLock(f) {
		s.violate("%q acts on %s without its lock", what, f)
	}
}

// seatAt returns the seat that the configuration puts on a folder.
func (s *session) seatAt(f *folder) *seat {
	i := slices.IndexFunc(s.config.seats, func(st seat) bool { return f.isAt(st.Host) })
	if i < 0 {
		return nil
	}
	return &s.config.seats[i]
}

// untouchable reports a healthy member that the configuration still wants where it is.
func (s *session) untouchable(p *process) bool {
	return p != nil && p.group == s.established && !s.destroying && !s.race.struck(p.folder) && s.follows(p) && p.published &&
		p.folder != s.releasing && p.folder.data != nil && !p.corrupt && s.seatAt(p.folder) != nil
}

func (s *session) checkConcerned(p *process) {
	if !s.untouchable(p) || s.restoring() || p.since.After(s.started) {
		return
	}
	st := s.seatAt(p.folder)
	losesItsVote := st.Learner && p.group.votes(p.id)
	if losesItsVote || s.finishesAnothersChange(*st, p) {
		return
	}
	if !st.Host.Maintenance && p.folder.enabled && p.folder.launch != nil && sameLaunch(p.launch, *p.folder.launch) && sameLaunch(p.launch, s.config.launch(*st)) {
		s.violate("%s is stopped, though no change concerns it", p.folder)
	}
}

// finishesAnothersChange reports an etcd_member whose failed apply has recorded another address or port.
// The cluster comes first, and cannot know that the change has been reverted since.
func (s *session) finishesAnothersChange(st seat, p *process) bool {
	return st.owner != s.wanted.Owner && slices.ContainsFunc(s.roster.Entries, func(e cluster.Entry) bool {
		return e.MemberID == p.id && !sameLaunch(p.launch, p.launch.On(e.Name, e.Host))
	})
}

func (s *session) checkRemovable(g *group, id cluster.ID) {
	if strings.Contains(g.member(id).PeerURL, strangerDomain) {
		s.violate("the stranger %s is removed", id)
	}
	if p := s.processOf(g, id); s.untouchable(p) && g.votes(id) && !s.seatAt(p.folder).Learner {
		s.violate("the voter on %s is removed, though it serves and is wanted", p.folder)
	}
}

func (s *session) checkErasable(f *folder) {
	g, marker := f.data.group, f.marker
	switch {
	case s.race.changedMarker(f):
	case marker == nil || marker.ClusterID != g.id || marker.MemberID != f.data.id:
		s.violate("the data on %s is erased, though its marker does not account for it", f)
	case g.parent != nil && f.data.applied <= g.forkedAt: // a fork that has taken no write holds nothing of its own
	case s.established != nil && g != s.established && !s.race.struck(f):
		s.violate("the data on %s is erased, though it is of another history", f)
	case g.member(f.data.id) != nil:
		s.violate("the data on %s is erased, though its member is listed", f)
	case !s.quorate(g) && !s.quorateButForRace(s.silencedVoters()):
		s.violate("the data on %s is erased while the cluster has no quorum", f)
	}
}

// destroyReleased does what Terraform does once Release has agreed.
func (s *session) destroyReleased(m *machine, keepsDisk bool) {
	g := s.established
	if g == nil {
		m.destroy()
		return
	}
	for _, p := range s.running(g) {
		if p.folder.machine == m && s.follows(p) && g.votes(p.id) && !s.disturbed {
			s.violate("%s is released while it runs a voter", m.id)
		}
	}
	hadData, couldRecover := s.holdsWrites(g), s.recoverable(g)
	m.destroy()
	if !keepsDisk && !s.disturbed && (hadData && !s.holdsWrites(g) || couldRecover && !s.recoverable(g)) {
		s.violate("%s is released while the cluster needs its data", m.id)
	}
}

// recoverable reports whether a majority of the voters still have their data, or at least their process.
func (w *world) recoverable(g *group) bool {
	intact := filter(g.members, func(m cluster.Member) bool {
		return !m.Learner && (w.processOf(g, m.ID) != nil || slices.ContainsFunc(w.folders(), func(f *folder) bool {
			return f.data != nil && f.data.group == g && f.data.id == m.ID && !f.data.corrupt
		}))
	})
	return len(intact) >= majority(g.voters())
}

func sameLaunch(a, b cluster.ProcessConfig) bool {
	a.Name = b.Name
	return reflect.DeepEqual(a, b)
}
