package walk

import (
	"fmt"
	"iter"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

var nodeFaults = []struct {
	name   string
	strike func(w *world, i int)
}{
	{"crashes", (*world).halt},
	{"hangs", func(w *world, i int) { w.nodes[i].hung = w.nodes[i].running }},
	{"loses SSH", func(w *world, i int) { w.nodes[i].noSSH = true }},
	{"loses power", func(w *world, i int) { w.halt(i); w.nodes[i].off = true }},
	{"loses its data", func(w *world, i int) { w.halt(i); w.diskOf(i).data = 0 }},
	{"is corrupted", func(w *world, i int) { w.halt(i); w.diskOf(i).corrupt = w.diskOf(i).data != 0 }},
	{"gets a blank disk", func(w *world, i int) { w.halt(i); w.nodes[i].enabled, *w.diskOf(i) = false, disk{} }},
	{"takes the lead", func(w *world, i int) {
		if m := w.member(w.diskOf(i).data); m != nil && !m.learner {
			w.leader = m.id
		}
	}},
	{"vanishes", func(w *world, i int) {
		w.halt(i)
		w.nodes[i].off, w.nodes[i].vanished = true, true
		if w.nodes[i].disk == i && w.nodes[maxNodes/2].disk == maxNodes/2 { // a volume outlives its machine
			*w.diskOf(i) = disk{}
		}
	}},
}

// faults gives every world that one fault on a machine makes of this one.
func (c *change) faults(w *world) iter.Seq2[string, world] {
	return func(yield func(string, world) bool) {
		var struck [maxNodes]bool
		for _, h := range c.known(w) {
			i := c.nodeOf(h)
			if struck[i] {
				continue
			}
			struck[i] = true
			for _, fault := range nodeFaults {
				after := *w
				if after.faulted = true; !w.nodes[i].mounted && fault.name != "loses SSH" && fault.name != "loses power" {
					continue
				}
				fault.strike(&after, i)
				if after.elect(); !yield(fmt.Sprint(h.MachineID, " ", fault.name), after) {
					return
				}
			}
		}
	}
}

// newRun forgets what only the process knew.
func (w *world) newRun() {
	w.damaged, w.removed = [maxNodes]cluster.ID{}, [maxNodes]cluster.ID{}
	w.snapshotTaken, w.endpointAwaitedFor, w.hashesAgree, w.seedAt = false, 0, false, ""
}

// heal ends the faults that the user can end, and reports whether there was one. Crashes and lost data are the provider's to repair.
func (w *world) heal() bool {
	before := w.nodes
	for i, n := range w.nodes {
		if n.vanished {
			continue
		}
		d := w.diskOf(i)
		w.nodes[i].off, w.nodes[i].noSSH, w.nodes[i].hung = false, false, n.hung && d.past != nil
		w.nodes[i].running = n.running || n.off && n.enabled && d.data != 0 && w.member(d.data) != nil
	}
	w.elect()
	w.newRun()
	return before != w.nodes
}
