package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// A disk can go back to any state that it has had. Members that have forgotten the same entries then elect a leader
// among themselves if they can, and become a fork: a group of its own, with the cluster ID of the one that it left.

// disk is what a data_dir held at one moment.
type disk struct {
	marker       *cluster.Marker
	data         store
	launch       *cluster.ProcessConfig
	certificates *certs.Leaves
	appliedTrust *certs.AppliedTrust
}

// rememberDisks adds to each folder's past, whenever it has changed in more than the length of its log, or always.
func (w *world) rememberDisks(always bool) {
	for _, f := range w.folders() {
		if f.data == nil || f.marker == nil {
			continue
		}
		now := disk{f.marker, *f.data, f.launch, f.certificates, f.appliedTrust}
		if n := len(f.past); always || n == 0 || f.past[n-1].marker != f.marker || f.past[n-1].launch != f.launch {
			f.past = append(f.past, now)
		}
	}
}

// rollBack takes the victim from the last digit of n. The tens say how far into its past it goes: 0 is its first state.
func (u *user) rollBack(n int) *folder {
	f := u.victim(n % 10)
	if len(f.past) == 0 || u.established == nil {
		return &folder{}
	}
	then := f.past[len(f.past)*(n/10%10)/10]
	f.exit("stopped", false)
	then.data.forgetful = true
	f.marker, f.data, f.launch, f.certificates, f.appliedTrust = then.marker, &then.data, then.launch, then.certificates, then.appliedTrust
	u.wentBack = true
	return f
}

func (u *user) rollBackAndBoot(n int) {
	if f := u.rollBack(n); f.enabled && !f.machine.down {
		f.startedByProvider = false
		u.boot(f, cluster.Bootstrap{})
	}
}

// fork lets members that lack committed entries hold an election by the member list that they remember.
func (w *world) fork(g *group) {
	stale := filter(w.running(g), func(p *process) bool { return !p.hung && p.applied < g.committed })
	for _, candidate := range stale {
		remembered := &group{members: candidate.members}
		supporters := filter(stale, func(p *process) bool {
			linked := p == candidate || w.trusts(p, candidate) && w.trusts(candidate, p)
			return remembered.votes(p.id) && p.applied <= candidate.applied && linked
		})
		hearsLeader := w.follows(candidate) && remembered.voters() > 1
		forgot := slices.ContainsFunc(supporters, func(p *process) bool { return p.forgetful })
		if hearsLeader || !forgot || !slices.Contains(supporters, candidate) || len(supporters) < majority(remembered.voters()) {
			continue
		}
		fork := &group{id: g.id, members: candidate.members, committed: candidate.applied, version: candidate.version, parent: g, forkedAt: candidate.applied, serial: w.newID()}
		w.groups = append(w.groups, fork)
		w.logf("%s forks the history at %d of %d", candidate.folder, candidate.applied, g.committed)
		// The provider cannot read the log on a host that it cannot reach.
		allInSight := !slices.ContainsFunc(supporters, func(p *process) bool { return p.folder.machine.noSSH })
		for _, p := range supporters {
			if p.group = fork; p.folder.startedByProvider && allInSight && g == w.established && time.Since(p.since) < time.Second {
				w.violate("%s is started, and serves an older history", p.folder)
			}
		}
		return
	}
}

// entry is the same in a fork as in its parent, up to where they part. The model's writer is always busy, so each is a write.
func (g *group) entry(index uint64) cluster.LogEntry {
	if g.parent != nil && index <= g.forkedAt {
		return g.parent.entry(index)
	}
	return cluster.LogEntry{Term: 1, Sum: uint32(g.serial), Write: true}
}

func (s *session) ReadLog(ctx context.Context, h cluster.Host, _ uint64) (log cluster.RaftLog, err error) {
	err = s.read(ctx, "read the log", h, func(f *folder) error {
		if f.data == nil || f.data.corrupt {
			return errors.New("the write-ahead log is missing or damaged")
		}
		data := f.data
		log.LogHead = cluster.LogHead{ClusterID: data.group.id, MemberID: data.id, End: cluster.LogEnd{Term: 1, Index: data.applied}, Committed: data.applied}
		for _, m := range filter(data.members, func(m cluster.Member) bool { return !m.Learner }) {
			log.Voters = append(log.Voters, m.ID)
		}
		for index := range data.applied {
			log.Entries = append(log.Entries, data.group.entry(index+1))
		}
		return nil
	})
	return log, err
}

// inSight lists the folders with sound data that the configuration or the state leads to, on hosts that can be reached.
func (u *user) inSight() []*folder {
	return filter(u.folders(), func(f *folder) bool {
		named := slices.ContainsFunc(slices.Concat(u.config.seats, u.applied.seats), func(s seat) bool {
			return f.isAt(s.Host) && u.clusterKnowsOf(s)
		})
		return named && !f.machine.down && !f.machine.noSSH && f.data != nil && !f.data.corrupt && f.marker != nil
	})
}

// clusterKnowsOf is false for an etcd_member that joined after every marker of the cluster's own hosts was written.
// Only that resource's state leads to it, and its own apply then finds the two histories.
func (u *user) clusterKnowsOf(s seat) bool {
	own := config{seats: slices.Concat(u.config.owned(cluster.ClusterOwner), u.applied.owned(cluster.ClusterOwner))}
	return s.owner == cluster.ClusterOwner || slices.ContainsFunc(own.hosts(), func(h cluster.Host) bool {
		marker := u.folderOf(h).marker
		return marker != nil && marker.Roster.Mentions(s.Host.ID)
	})
}

// newestInSight is a folder that holds every acknowledged write, or nil.
func (u *user) newestInSight() *folder {
	return find(u.inSight(), func(f *folder) bool {
		return f.data.group == u.established && f.data.applied == u.established.committed
	})
}

// holdsThePast reports data that went back in time, and has neither caught up nor been set aside.
func (w *world) holdsThePast() bool {
	return slices.ContainsFunc(w.folders(), func(f *folder) bool { return f.data != nil && (f.data.forgetful || f.data.group.parent != nil) })
}

// checkEvidence ends a life in which a rollback has left no newer data in sight. The model's writer soon passes
// any revision that the state has seen, and then no provider could tell.
func (u *user) checkEvidence() {
	if u.established != nil && u.holdsThePast() && u.newestInSight() == nil && !u.undetectable {
		u.logf("no newer data is in sight, so the life ends here")
		u.undetectable = true
	}
	if u.abandonedASeed() && !u.undetectable {
		u.logf("only a host that has left the configuration knows of the restore, so the life ends here")
		u.undetectable = true
	}
}

// abandonedASeed reports an unfinished restore onto a new host that neither the state nor the configuration leads to.
// The provider then goes on as if there had been none, while the model takes the old cluster for replaced.
func (u *user) abandonedASeed() bool {
	g := u.established
	if g == nil || g.restore == "" || u.lastSeen.ClusterID == g.id {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(u.config.hosts(), u.applied.hosts()), func(h cluster.Host) bool {
		f := u.folderOf(h)
		return f.data != nil && f.data.group == g || f.marker != nil && f.marker.Roster.ClusterID == g.id
	})
}

// splitInSight reports that the provider can see both a fork and the history that it left.
func (u *user) splitInSight() bool { return u.split() && u.newestInSight() != nil }

// split reports a fork in sight that has taken writes of its own.
func (u *user) split() bool {
	return slices.ContainsFunc(u.inSight(), func(f *folder) bool {
		g := f.data.group
		return g.parent != nil && g.id == u.established.id && f.data.applied > g.forkedAt
	})
}
