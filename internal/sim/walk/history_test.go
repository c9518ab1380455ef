package walk

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// present is the index and revision of every log that has not gone back in time. Earlier moments count up from 1.
const present = 1000

// moment is an earlier state of the world, on the way that has no fault.
type moment struct {
	age int
	world
	// seen is all that refreshes up to then have left in the state.
	seen cluster.LastSeen
}

func (m *moment) voters() (ids []cluster.ID) {
	for _, member := range m.list() {
		if !member.learner {
			ids = append(ids, member.id)
		}
	}
	return ids
}

// rollbacks gives every world in which disks have gone back to an earlier moment: one disk, or a majority together.
// Their members stay stopped or boot, and the others run on or have all stopped.
func (k *walker) rollbacks(last *moment) iter.Seq2[string, world] {
	w := &last.world
	return func(yield func(string, world) bool) {
		if last.seen.Position == (cluster.Position{}) || last.seen.ClusterID != w.cluster {
			return // nothing has been written since the cluster was founded or restored
		}
		for _, back := range k.waysBack(w) {
			for _, othersStop := range []bool{false, true} {
				for _, boots := range []bool{false, true} {
					after := *w
					after.faulted, after.lastSeen = true, &last.seen
					after.newRun()
					for i := range after.nodes {
						if othersStop {
							after.halt(i)
						}
					}
					for _, i := range back.nodes {
						after.rollBack(i, back.to, boots)
					}
					event := fmt.Sprintf("the disks of %v go back to moment %d (they boot: %t, the others stop: %t)", back.nodes, back.to.age, boots, othersStop)
					if after.elect(); !yield(event, after) {
						return
					}
				}
			}
		}
	}
}

type wayBack struct {
	nodes []int
	to    *moment
}

// waysBack takes one of the moments in which a disk was the same but for its marker and the length of its log.
func (k *walker) waysBack(w *world) (ways []wayBack) {
	seen := map[string]bool{}
	add := func(to *moment, nodes ...int) {
		likeness := fmt.Sprint(nodes, to.voters())
		for _, i := range nodes {
			then := to.diskOf(i)
			likeness += fmt.Sprintf("%s %p %p", then.data, then.launch, then.certificates)
		}
		if !seen[likeness] {
			seen[likeness], ways = true, append(ways, wayBack{nodes, to})
		}
	}
	for _, to := range k.moments {
		var voters []int
		for i, n := range w.nodes {
			if then := to.diskOf(i); n.mounted && then.data != 0 && to.inService {
				add(to, i)
				if slices.Contains(to.voters(), then.data) {
					voters = append(voters, i)
				}
			}
		}
		if majority := len(to.voters())/2 + 1; majority > 1 && len(voters) >= majority {
			add(to, voters[:majority]...)
		}
	}
	return ways
}

func (w *world) rollBack(i int, to *moment, boots bool) {
	d, then := w.diskOf(i), *to.diskOf(i)
	then.past, then.staged = to, d.staged
	*d = then
	w.nodes[i].running = boots && w.nodes[i].enabled && d.launch != nil
	// With a certificate from a CA that another member has retired, it runs but gets nowhere.
	w.nodes[i].hung = w.nodes[i].running && slices.ContainsFunc(w.disks[:], func(other disk) bool {
		return other.launch != nil && other.past == nil && !slices.Contains(other.launch.Trust, d.certificates.Issuer)
	})
}

// fork lets rolled-back members that run elect a leader among themselves, unless they hear the true one first.
func (w *world) fork() {
	for i := range w.nodes {
		d := w.diskOf(i)
		if !w.runsOnThePast(i) || d.forked {
			continue
		}
		voters, votes := d.past.voters(), 0
		for j := range w.nodes {
			if w.runsOnThePast(j) && slices.Contains(voters, w.diskOf(j).data) {
				votes++
			}
		}
		d.forked = slices.Contains(voters, d.data) && 2*votes > len(voters)
	}
}

func (w *world) runsOnThePast(i int) bool {
	return w.nodes[i].running && !w.nodes[i].hung && w.diskOf(i).past != nil
}

// catchUp gives every member that follows the leader the present again.
func (w *world) catchUp() {
	for _, m := range w.list() {
		if i := w.runner(m.id); i >= 0 && w.quorate() {
			w.diskOf(i).past = nil
		}
	}
}

func (w *world) forks() (n int) {
	for _, d := range w.disks {
		if d.forked && d.cluster == w.cluster {
			n++
		}
	}
	return n
}

// newest is a node whose disk holds every acknowledged write of the cluster, or -1.
func (w *world) newest() int {
	for i, n := range w.nodes {
		if d := w.diskOf(i); n.mounted && d.data != 0 && d.cluster == w.cluster && d.past == nil && !d.corrupt {
			return i
		}
	}
	return -1
}

func (w *world) holdsThePast() bool {
	return slices.ContainsFunc(w.disks[:], func(d disk) bool { return d.past != nil })
}

// index is where a log ends. A fork has added writes of its own.
func (d *disk) index() uint64 {
	switch {
	case d.forked:
		return uint64(d.past.age) + present/2
	case d.past != nil:
		return uint64(d.past.age)
	}
	return present
}

// addLogs reports every log, where the provider would read only some.
func (c *change) addLogs(w *world, o *cluster.Observed) {
	for s, status := range o.Hosts {
		d := w.diskOf(c.nodeOf(status.Host))
		if status.Data != cluster.WholeData || d.corrupt || o.Roster.Phase != cluster.Running {
			continue
		}
		log := &cluster.LogReport{At: cluster.Location(status.Host.ID), Lacks: map[cluster.Location]cluster.Shortfall{}}
		log.LogHead = cluster.LogHead{ClusterID: d.cluster, MemberID: d.data, End: cluster.LogEnd{Term: 1, Index: d.index()}, Committed: d.index()}
		log.Voters = cmp.Or(d.past, &moment{world: *w}).voters()
		for _, other := range o.Hosts {
			theirs := w.diskOf(c.nodeOf(other.Host))
			if theirs.cluster == d.cluster && (theirs.forked && !d.forked || theirs.past == nil && d.past != nil) {
				log.Lacks[cluster.Location(other.Host.ID)] = cluster.Shortfall{Committed: true, Writes: 1}
			}
		}
		o.Hosts[s].Log = log
	}
}

// settle adds the restore block that a refusal over the past asks for: it keeps the newest data, if any is left.
func (w *world) settle(failure error) {
	w.restore = cluster.Restore{ID: "settled", From: cluster.FromSurvivor}
	if i := w.newest(); i >= 0 && w.forks() > 0 {
		w.restore.Member = w.diskOf(i).data.String()
	} else if strings.Contains(failure.Error(), `from = "hosts"`) {
		w.restore.From = cluster.FromHosts
	}
	w.newRun()
}
