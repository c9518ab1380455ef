package walk

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

const (
	firstCluster cluster.ID = 0xc1
	validity                = 90 * 24 * time.Hour
	// Five members, and a successor for each.
	maxNodes = 10
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// node is a machine with one host.
type node struct {
	off, vanished, noSSH, hung bool
	running, enabled           bool
	// disk indexes world.disks. It differs from the node's own index for a volume that moves.
	disk    int
	mounted bool
	trail   *cluster.Marker
}

// disk is a data_dir. Equal contents share a pointer, so that worlds can be compared.
type disk struct {
	data, cluster   cluster.ID
	corrupt, seeded bool
	// past is the moment that the data has gone back to. It is forked once it has served from there.
	past         *moment
	forked       bool
	launch       *cluster.ProcessConfig
	certificates *certs.Leaves
	marker       *cluster.Marker
	staged       [8]bool
}

type member struct {
	id               cluster.ID
	peerURL          string
	learner, started bool
	// name and clientURL are what it last published.
	name, clientURL string
}

// world is one state. It is a value: a step works on a copy.
type world struct {
	nodes   [maxNodes]node
	disks   [maxNodes]disk
	members [maxNodes]member
	listed  int
	cluster cluster.ID
	// seeds counts the restores that were prepared, and restore is the block that the user added after a refusal.
	seeds     int
	restore   cluster.Restore
	leader    cluster.ID
	version   cluster.Minor
	downgrade cluster.Minor
	// lastSeen is what the state remembers from before a rollback.
	lastSeen *cluster.LastSeen
	// joins counts each node's members so far, so that no ID comes twice.
	joins [maxNodes]uint8
	// inService is set once the roster says that founding is over.
	inService bool

	// These last one run of the provider.
	damaged, removed           [maxNodes]cluster.ID
	snapshotTaken, hashesAgree bool
	endpointAwaitedFor         uint8
	seedAt                     cluster.Location

	// faulted is set once the one fault has happened, and reverted when that was a change of mind.
	faulted, reverted bool
	// oldState is a revert after the change has succeeded, together with the state from before it.
	oldState bool
}

var seed = maphash.MakeSeed()

func (w *world) key() uint64 { return maphash.Comparable(seed, *w) }

func (w *world) diskOf(i int) *disk { return &w.disks[w.nodes[i].disk] }

func (w *world) list() []member { return w.members[:w.listed] }

func (w *world) member(id cluster.ID) *member {
	if i := slices.IndexFunc(w.list(), func(m member) bool { return m.id == id }); i >= 0 {
		return &w.members[i]
	}
	return nil
}

func (w *world) add(i int, peerURL string, learner bool) cluster.ID {
	w.joins[i]++
	id := cluster.ID(0x100*(i+1)) + cluster.ID(w.joins[i])
	w.members[w.listed], w.listed = member{id: id, peerURL: peerURL, learner: learner}, w.listed+1
	slices.SortFunc(w.list(), func(a, b member) int { return int(a.id) - int(b.id) })
	return id
}

// runner is the node on which a member's process runs and answers, or -1.
func (w *world) runner(id cluster.ID) int {
	for i, n := range w.nodes {
		if n.running && !n.hung && w.diskOf(i).data == id && !w.diskOf(i).forked {
			return i
		}
	}
	return -1
}

func (w *world) count(match func(member) bool) (matching, voters int) {
	for _, m := range w.list() {
		if !m.learner {
			if voters++; match(m) {
				matching++
			}
		}
	}
	return matching, voters
}

func (w *world) up() (up, voters int) {
	return w.count(func(m member) bool { return w.runner(m.id) >= 0 })
}

// quorate needs a majority, and among it a member that has not gone back in time.
func (w *world) quorate() bool {
	up, voters := w.up()
	current, _ := w.count(w.canLead)
	return 2*up > voters && current > 0
}

func (w *world) canLead(m member) bool {
	i := w.runner(m.id)
	return !m.learner && i >= 0 && w.diskOf(i).past == nil
}

func (w *world) hasData(m member) bool {
	return slices.ContainsFunc(w.disks[:], func(d disk) bool { return d.data == m.id && !d.corrupt })
}

// recoverable reports that a majority of the voters still has its data.
func (w *world) recoverable() bool { intact, voters := w.count(w.hasData); return 2*intact > voters }

// elect keeps a leader that can lead, and otherwise picks the first voter that can. A fault covers the other choices.
func (w *world) elect() {
	w.fork()
	w.catchUp()
	if m := w.member(w.leader); m != nil && w.runner(m.id) >= 0 && w.quorate() {
		return
	}
	w.leader = 0
	if i := slices.IndexFunc(w.list(), w.canLead); i >= 0 && w.quorate() {
		w.leader = w.members[i].id
	}
}

func (w *world) halt(i int) { w.nodes[i].running, w.nodes[i].hung = false, false }

// observe gives what the provider would find: of the hosts in its configuration and state, and of those that their rosters name.
func (c *change) observe(w *world) cluster.Observed {
	o := c.findHosts(w)
	w.addMembers(&o)
	if w.holdsThePast() {
		c.addLogs(w, &o)
	}
	o.LastSeen = cmp.Or(w.lastSeen, &cluster.LastSeen{}).Including(o)
	return o
}

func (c *change) findHosts(w *world) cluster.Observed {
	someIDs := func(ids [maxNodes]cluster.ID) []cluster.ID {
		return slices.DeleteFunc(ids[:], func(id cluster.ID) bool { return id == 0 })
	}
	o := cluster.Observed{At: now, ThisRun: cluster.RunMemory{
		SnapshotTaken: w.snapshotTaken, EndpointAwaitedFor: int(w.endpointAwaitedFor), HashesAgree: w.hashesAgree,
		Damaged: someIDs(w.damaged), Removed: someIDs(w.removed), Seed: w.seed(), SeedAt: w.seedAt,
	}}
	var seen [maxNodes]bool
	for hosts := c.known(w); len(hosts) > 0; {
		for _, h := range hosts {
			if i := c.nodeOf(h); !seen[i] {
				status := w.site(i, h)
				if w.oldState && status.Process != nil {
					status.AppliedTrust = new(c.after.Trust.Applied())
				}
				seen[i], o.Hosts = true, append(o.Hosts, status)
				if status.Marker != nil && status.Marker.Roster.Epoch > o.Roster.Epoch {
					o.Roster = status.Marker.Roster
				}
			}
		}
		hosts = o.Roster.Hosts()
		for _, status := range o.Hosts {
			if status.LeftBehindMarker != nil && !o.Roster.Exists() {
				hosts = append(hosts, status.LeftBehindMarker.Roster.Hosts()...)
			}
		}
		hosts = slices.DeleteFunc(hosts, func(h cluster.Host) bool { return seen[c.nodeOf(h)] })
	}
	return o
}

// addMembers gives the list of the true cluster if that has a quorum, and otherwise that of a fork that serves.
func (w *world) addMembers(o *cluster.Observed) {
	o.ClusterID = cmp.Or(o.Roster.ClusterID, w.cluster)
	for i, status := range o.Hosts {
		if status.Answer.ClusterID != o.ClusterID {
			o.Hosts[i].AnswersAs = 0
		}
	}
	serving := *w
	for i := range w.nodes {
		if d := w.diskOf(i); d.forked && w.nodes[i].running && d.cluster == o.ClusterID && (!w.quorate() || w.cluster != o.ClusterID) {
			serving.cluster, serving.members, serving.listed = d.cluster, d.past.members, d.past.listed
			for j := range serving.nodes {
				serving.nodes[j].running = w.nodes[j].running && w.diskOf(j).forked
				serving.diskOf(j).forked, serving.diskOf(j).past = false, nil
			}
			serving.elect()
		}
	}
	if answering, _ := serving.up(); answering == 0 || !o.Roster.Exists() || serving.cluster != o.ClusterID {
		o.ClusterID = o.Roster.ClusterID
		return
	}
	if o.Leader = serving.leader; serving.quorate() {
		o.ClusterVersion, o.Downgrade = w.version, w.downgrade
	}
	for _, m := range serving.list() {
		found := cluster.Member{ID: m.id, Name: m.name, PeerURL: m.peerURL, ClientURL: m.clientURL, Learner: m.learner, Problem: "it does not answer"}
		if i := serving.runner(m.id); i >= 0 {
			found.Version, found.Storage, found.Serving = w.diskOf(i).launch.Version, w.version, serving.quorate()
		}
		o.Members = append(o.Members, found)
	}
}

func (w *world) site(i int, h cluster.Host) cluster.HostStatus {
	n, d := w.nodes[i], w.diskOf(i)
	status := cluster.HostStatus{Host: h, Gone: n.vanished}
	if n.off || n.noSSH {
		status.Unreachable = "no route to host"
		return status
	}
	status.Machine, status.Folder = h.MachineID, h.DataDir
	if !n.mounted {
		status.Unreachable, status.Volume.Unmounted, status.LeftBehindMarker = "its volume is not mounted", true, n.trail
		return status
	}
	status.Marker, status.Process, status.Certificates, status.Running, status.Enabled = d.marker, d.launch, d.certificates, n.running, n.enabled
	if d.data != 0 {
		status.Data = cluster.WholeData
	}
	if d.seeded {
		status.RestoredFor = d.cluster
	}
	if m := w.member(d.data); n.running && !n.hung {
		position := cluster.Position{Term: 1, Committed: d.index(), Revision: int64(d.index())}
		status.Answer = cluster.Answer{ClusterID: d.cluster, MemberID: d.data, Position: position, HasQuorum: d.forked || m != nil && !m.learner && w.quorate()}
		status.AnswersAs = d.data
	}
	for minor, staged := range d.staged {
		if staged {
			status.Staged = append(status.Staged, release(cluster.Minor(minor)))
		}
	}
	return status
}

func release(minor cluster.Minor) cluster.Version { return cluster.Version{Minor: minor, Patch: 40} }

// pool gives equal contents one pointer.
type pool[Content any] map[string]*Content

func (p pool[Content]) of(content Content, text string) *Content {
	if p[text] == nil {
		p[text] = &content
	}
	return p[text]
}

func (p pool[Content]) plain(content Content) *Content { return p.of(content, fmt.Sprint(content)) }
