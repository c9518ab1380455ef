package walk

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// change is one edit of a healthy cluster's configuration.
type change struct {
	name          string
	before, after cluster.Wanted
	markers       pool[cluster.Marker]
	launches      pool[cluster.ProcessConfig]
	certificates  pool[certs.Leaves]
}

func hostAt(i int) cluster.Host {
	id := "m" + strconv.Itoa(i)
	return cluster.Host{ID: id, MachineID: id, Address: id + ".test", ClientPort: 2379, PeerPort: 2380, DataDir: "/data"}
}

func (c *change) nodeOf(h cluster.Host) int {
	i, _ := strconv.Atoi(strings.TrimPrefix(h.MachineID, "m"))
	return i
}

func (c *change) wanted(w *world) cluster.Wanted {
	wanted := c.after
	if w.reverted {
		wanted = c.before
	}
	if w.oldState {
		wanted.StateTrust = c.before.Trust
	}
	if w.restore.ID != "" {
		wanted.Restore, wanted.MayFound = new(w.restore), false
	}
	return wanted
}

// known are the hosts of the configuration, and then those of Terraform's state.
func (c *change) known(w *world) []cluster.Host {
	var hosts []cluster.Host
	for _, spec := range slices.Concat(c.wanted(w).Members, c.before.Members) {
		hosts = append(hosts, spec.Host)
	}
	// A failed update leaves the host of a restore's first member in the state.
	if c.after.Restore != nil && !w.oldState {
		hosts = append(hosts, c.after.Members[0].Host)
	}
	return hosts
}

func seats(n int) []cluster.MemberSpec {
	list := make([]cluster.MemberSpec, n)
	for i := range list {
		list[i] = cluster.MemberSpec{Name: string(rune('a' + i)), Host: hostAt(i)}
	}
	return list
}

func clusterOf(n int) cluster.Wanted {
	return cluster.Wanted{
		UID: "uid", Name: "main", Token: "token", Members: seats(n),
		Settings: cluster.Settings{Version: release(6), Replacement: cluster.CreateBeforeDestroy, CertificateValidity: validity, StableEndpoint: "etcd.test:2379"},
		Trust:    certs.Trust{PKI: "pki", Signer: "1", CAs: []certs.Fingerprint{"1"}},
	}
}

func withVolumes(w *cluster.Wanted) {
	for i := range w.Members {
		w.Members[i].Host.Volume.CloudID = "vol-" + strconv.Itoa(i)
	}
}

// replace gives the first k members new machines. Members are alike but for who leads, which a fault varies.
func replace(k int) func(*cluster.Wanted) {
	return func(w *cluster.Wanted) {
		for i := range k {
			volume := w.Members[i].Host.Volume
			w.Members[i].Host = hostAt(maxNodes/2 + i)
			w.Members[i].Host.Volume = volume
		}
	}
}

// changes lists the edits of a cluster of n voters that keep it within the limit.
func changes(n, limit int) []*change {
	var list []*change
	edit := func(name string, prepare, edit func(*cluster.Wanted)) {
		c := &change{
			name: fmt.Sprintf("%d voters, %s", n, name), before: clusterOf(n),
			markers: pool[cluster.Marker]{}, launches: pool[cluster.ProcessConfig]{}, certificates: pool[certs.Leaves]{},
		}
		prepare(&c.before)
		for _, spec := range c.before.Members {
			c.before.Applied = append(c.before.Applied, spec.Host.ID)
		}
		c.after = c.before
		c.after.Members = slices.Clone(c.before.Members)
		edit(&c.after)
		list = append(list, c)
	}
	same := func(*cluster.Wanted) {}
	edit("create", func(w *cluster.Wanted) { w.Members = nil }, func(w *cluster.Wanted) { w.Members, w.MayFound = seats(n), true })
	edit("no change", same, same)
	for to := 1; to <= limit; to++ {
		if to != n {
			edit(fmt.Sprint("scale to ", to), same, func(w *cluster.Wanted) { w.Members = seats(to) })
		}
	}
	for k := 1; k <= n; k++ {
		edit(fmt.Sprint("replace ", k), same, replace(k))
		edit(fmt.Sprint("move the volumes of ", k), withVolumes, replace(k))
	}
	edit("flags", same, func(w *cluster.Wanted) { w.Settings.Flags = cluster.Flags{"log-level": "warn"} })
	edit("upgrade", same, func(w *cluster.Wanted) { w.Settings.Version = release(7) })
	edit("downgrade", same, func(w *cluster.Wanted) { w.Settings.Version = release(5) })
	edit("rotate the CA", same, func(w *cluster.Wanted) {
		w.Trust = certs.Trust{PKI: "pki", Revision: 1, Signer: "2", CAs: []certs.Fingerprint{"2"}}
	})
	edit("peer port", same, func(w *cluster.Wanted) { w.Members[0].Host.PeerPort++ })
	edit("maintenance", same, func(w *cluster.Wanted) { w.Members[0].Host.Maintenance = true })
	restore := func(w *cluster.Wanted) { w.Restore = &cluster.Restore{ID: "asked", From: "/backup.db"} }
	edit("restore", same, restore)
	edit("restore onto new machines", same, func(w *cluster.Wanted) { restore(w); replace(n)(w) })
	return list
}

// blank is the world before the first apply.
func (c *change) blank() world {
	w := world{cluster: firstCluster}
	for i := range w.nodes {
		w.nodes[i] = node{disk: i, mounted: true}
	}
	for _, spec := range slices.Concat(c.before.Members, c.after.Members) {
		if volume, err := strconv.Atoi(strings.TrimPrefix(spec.Host.Volume.CloudID, "vol-")); err == nil {
			w.nodes[c.nodeOf(spec.Host)] = node{disk: volume}
		}
	}
	return w
}
