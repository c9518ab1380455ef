package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const (
	// unknownFlag is one that the binary refuses to parse.
	unknownFlag = "no-such-flag"
	// fatalFlag parses, but makes the member exit.
	fatalFlag = "fatal-flag"
)

func (f *folder) exit(why string, blamesHost bool) {
	f.process, f.log = nil, cluster.Log{Tail: why, BlamesHost: blamesHost}
}

// boot runs etcd on a folder.
func (w *world) boot(f *folder, bootstrap cluster.Bootstrap) {
	if f.process != nil || f.launch == nil {
		return
	}
	config := *f.launch
	switch {
	case !slices.Contains(f.machine.staged, config.Version):
		f.exit("no such binary", true)
	case f.certificates == nil:
		f.exit("no certificate", true)
	case f.machine.diskFull:
		f.exit("no space left on device", true)
	case slices.ContainsFunc(config.Ports(), f.machine.listensOn):
		f.exit("address already in use", true)
	case config.Flags[unknownFlag] != "" || config.Flags[fatalFlag] != "":
		f.exit("a flag is not valid", false)
	case f.data == nil && len(bootstrap.Peers) == 0:
		f.exit("no data, and no cluster to join", false)
	case f.data == nil && bootstrap.Token != "":
		w.found(f, bootstrap)
	case f.data == nil:
		w.join(f, bootstrap)
	case f.data.corrupt:
		f.exit("walpb: crc mismatch", false)
	case config.Version.Minor < f.data.version:
		f.exit("the data is of a newer version", false)
	default:
		w.spawn(f)
	}
}

func (w *world) spawn(f *folder) {
	if twin := w.processOf(f.data.group, f.data.id); twin != nil {
		w.violate("member %s runs both on %s and on %s", f.data.id, twin.folder, f)
	}
	f.process, f.log = &process{store: f.data, folder: f, launch: *f.launch, since: time.Now()}, cluster.Log{Tail: "starting"}
}

// found derives the cluster from the token and the peers, as etcd does.
func (w *world) found(f *folder, bootstrap cluster.Bootstrap) {
	token := fmt.Sprint(bootstrap)
	g := find(w.groups, func(g *group) bool {
		remembered := slices.ContainsFunc(w.folders(), func(f *folder) bool { return f.data != nil && f.data.group == g })
		return g.token == token && (remembered || len(w.running(g)) > 0)
	})
	if g == nil {
		g = &group{id: w.newID(), token: token, version: f.launch.Version.Minor}
		for _, peer := range bootstrap.Peers {
			g.members = append(g.members, cluster.Member{ID: w.newID(), PeerURL: peer.URL})
		}
		w.groups = append(w.groups, g)
	}
	if w.established != nil && w.established != g {
		w.violate("%s founds a second cluster", f)
	}
	w.firstStart(f, g)
}

func (w *world) join(f *folder, bootstrap cluster.Bootstrap) {
	names := func(url string) bool {
		return slices.ContainsFunc(bootstrap.Peers, func(peer cluster.Peer) bool { return peer.URL == url })
	}
	peer := find(w.processes(), func(p *process) bool { return !p.hung && p.dialable() && names(peerURL(p.launch)) })
	if peer == nil {
		f.exit("cannot fetch cluster info from peer urls", false)
		return
	}
	g, distinct := peer.group, map[string]bool{}
	for _, p := range bootstrap.Peers {
		distinct[p.Name] = true
	}
	switch minor := f.launch.Version.Minor; {
	case len(distinct) != len(g.members) || slices.ContainsFunc(g.members, func(m cluster.Member) bool { return !names(m.PeerURL) }):
		f.exit("error validating peerURLs: member count is unequal", false)
	case !slices.Contains(bootstrap.Peers, cluster.Peer{Name: f.launch.Name, URL: peerURL(*f.launch)}):
		f.exit("--initial-cluster does not name this member", false)
	case g.downgrade != 0 || minor < g.version || minor > g.version+1:
		f.exit("incompatible with current running cluster", false)
	default:
		w.firstStart(f, g)
	}
}

func (w *world) firstStart(f *folder, g *group) {
	i := slices.IndexFunc(g.members, func(m cluster.Member) bool { return m.PeerURL == peerURL(*f.launch) })
	if i < 0 {
		f.exit("--initial-cluster does not name this member", false)
		return
	}
	if g.members[i].Started() {
		w.violate("%s starts blank under the old ID %s", f, g.members[i].ID)
	}
	f.data = &store{group: g, id: g.members[i].ID, members: g.members}
	w.spawn(f)
}
