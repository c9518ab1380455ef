package sim

import (
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

const (
	electionTime = 1200 * time.Millisecond
	catchUpTime  = 150 * time.Millisecond
	// settleTime is how long etcd wants voters connected before it counts them.
	settleTime = 5 * time.Second
	// versionTime is how often the leader looks at the members' versions.
	versionTime = 4 * time.Second
)

// group is one etcd cluster. A writer keeps it busy: every moment with a leader commits an entry.
type group struct {
	id    cluster.ID
	token string
	// members is replaced, never changed, because stores keep old lists.
	members            []cluster.Member
	leader             *process
	electionAt         time.Time
	committed          uint64
	version, downgrade cluster.Minor
	versionCheckAt     time.Time
	// A fork shares its parent's entries up to forkedAt, and serial tells its own apart.
	parent   *group
	forkedAt uint64
	serial   cluster.ID
	// restore is the id of the restore that made the group, at firstRevision.
	restore       string
	firstRevision int64
}

func (g *group) member(id cluster.ID) *cluster.Member {
	if i := slices.IndexFunc(g.members, func(m cluster.Member) bool { return m.ID == id }); i >= 0 {
		return &g.members[i]
	}
	return nil
}

func (g *group) update(id cluster.ID, change func(*cluster.Member)) {
	g.members = slices.Clone(g.members)
	change(g.member(id))
}

func (g *group) remove(id cluster.ID) {
	g.members = filter(g.members, func(m cluster.Member) bool { return m.ID != id })
}

func (g *group) votes(id cluster.ID) bool { m := g.member(id); return m != nil && !m.Learner }

func (g *group) voters() int {
	n := 0
	for _, m := range g.members {
		if !m.Learner {
			n++
		}
	}
	return n
}

func majority(voters int) int { return (voters + 2) / 2 }

func (w *world) running(g *group) []*process {
	return filter(w.processes(), func(p *process) bool { return p.group == g })
}

func (w *world) processOf(g *group, id cluster.ID) *process {
	return find(w.running(g), func(p *process) bool { return p.id == id })
}

// linked needs only one of the two to be reachable at its listed peer URL, and each to trust the other.
func (w *world) linked(a, b *process) bool {
	return a == b || (a.dialable() || b.dialable()) && w.trusts(a, b) && w.trusts(b, a)
}

func (p *process) dialable() bool {
	m := p.group.member(p.id)
	return m != nil && m.PeerURL == peerURL(p.launch) && !p.folder.machine.peerBlocked
}

// trusts goes by the CAs that a read when it started, and the certificate that b has on disk now.
func (w *world) trusts(a, b *process) bool {
	c := b.folder.certificates
	return c != nil && c.NotAfter.After(time.Now()) && w.vouchedFor(a, c.Issuer)
}

func (w *world) vouchedFor(p *process, issuer certs.Fingerprint) bool {
	return slices.ContainsFunc(p.launch.Trust, func(ca certs.Fingerprint) bool {
		return ca == issuer || slices.Contains(w.crossSigners[issuer], ca)
	})
}

func (w *world) canLead(p *process, running []*process) bool {
	votes := 0
	for _, other := range running {
		if !other.hung && p.group.votes(other.id) && other.applied <= p.applied && w.linked(p, other) {
			votes++
		}
	}
	// A log that lacks committed entries wins only by the member list that it remembers, which is for fork to judge.
	if w.wentBack && p.applied < p.group.committed {
		return false
	}
	return p.folder.process == p && !p.hung && p.group.votes(p.id) && votes >= majority(p.group.voters())
}

// quorate reports whether the group has a leader, or will after an election.
func (w *world) quorate(g *group) bool {
	running := w.running(g)
	return slices.ContainsFunc(running, func(p *process) bool { return w.canLead(p, running) })
}

// follows reports a member that hears from a leader.
func (w *world) follows(p *process) bool {
	return p != nil && p.group.leader != nil && !p.hung && p.group.member(p.id) != nil && w.linked(p, p.group.leader)
}

// advance lets every group do what it would have done by now.
func (w *world) advance() {
	for _, g := range w.groups {
		if w.wentBack {
			w.fork(g)
		}
		running := w.running(g)
		w.elect(g, running)
		if g.leader == nil {
			continue
		}
		if g.leader.applied < g.committed && (g == w.established || w.established == nil) {
			w.violate("acknowledged writes are lost: the leader %s has %d of %d", g.leader.folder, g.leader.applied, g.committed)
		}
		g.committed++
		w.moveVersion(g)
		for _, p := range running {
			w.replicate(p)
		}
	}
}

func (w *world) elect(g *group, running []*process) {
	if g.leader != nil && w.canLead(g.leader, running) {
		return
	}
	g.leader = nil
	candidates := filter(running, func(p *process) bool { return w.canLead(p, running) })
	switch {
	case len(candidates) == 0:
		g.electionAt = time.Time{}
	case g.electionAt.IsZero():
		g.electionAt = time.Now().Add(electionTime)
	case time.Now().After(g.electionAt):
		g.leader, g.electionAt = candidates[int(g.committed+uint64(g.id))%len(candidates)], time.Time{}
		w.logf("%s is elected", g.leader.folder)
	}
}

func (w *world) replicate(p *process) {
	g := p.group
	switch {
	case g.member(p.id) == nil && !p.hung:
		p.folder.exit("the member has been permanently removed from the cluster", false)
	case !w.follows(p), p != g.leader && !g.votes(p.id) && time.Since(p.since) < catchUpTime:
	case p.launch.Version.Minor < g.version:
		p.folder.exit("the cluster version is newer than this binary", false)
	default:
		if !p.published {
			p.published = true
			g.update(p.id, func(m *cluster.Member) {
				m.Name, m.ClientURL = p.launch.Name, "https://"+p.launch.Host().ClientAddress()
			})
		}
		p.applied, p.members, p.version, p.forgetful = g.committed, g.members, g.version, false
	}
}

// moveVersion raises the cluster's version, or ends a downgrade, only when every member can be asked.
func (w *world) moveVersion(g *group) {
	if time.Now().Before(g.versionCheckAt) {
		return
	}
	g.versionCheckAt = time.Now().Add(versionTime)
	if g.downgrade != 0 {
		g.version = g.downgrade
	}
	lowest, highest := cluster.NewestMinor, cluster.OldestMinor
	for _, m := range g.members {
		p := w.processOf(g, m.ID)
		if !w.follows(p) {
			return
		}
		lowest, highest = min(lowest, p.launch.Version.Minor), max(highest, p.launch.Version.Minor)
	}
	switch g.downgrade {
	case 0:
		g.version = max(g.version, lowest)
	case highest:
		g.downgrade = 0
	}
}

// settled counts the voters that etcd's own checks count. A hung one is among them.
func (w *world) settled(at *process) int {
	return len(filter(w.running(at.group), func(p *process) bool {
		return at.group.votes(p.id) && (p == at || w.linked(p, at) && min(time.Since(p.since), time.Since(at.since)) >= settleTime)
	}))
}
