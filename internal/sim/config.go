package sim

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

var versions = []cluster.Version{{Minor: 6, Patch: 18}, {Minor: 5, Patch: 37}, {Minor: 7, Patch: 5}, {Minor: 6, Patch: 17}}

// seat is a member of etcd_cluster, or an etcd_member.
type seat struct {
	cluster.MemberSpec
	owner cluster.Owner
}

// config is what the user has written.
type config struct {
	seats    []seat
	settings cluster.Settings
	trust    certs.Trust
	restore  *cluster.Restore
}

func (c config) clone() config { c.seats = slices.Clone(c.seats); return c }

func (c config) owned(owner cluster.Owner) []seat {
	return filter(c.seats, func(s seat) bool { return s.owner == owner })
}

func (c config) hosts() []cluster.Host {
	var hosts []cluster.Host
	for _, s := range c.seats {
		hosts = append(hosts, s.Host)
	}
	return hosts
}

func (c config) launch(s seat) cluster.ProcessConfig {
	return cluster.ProcessConfig{
		Name: s.Name, Version: c.settings.Version, Flags: c.settings.Flags, Trust: c.trust.CAs,
		Address: s.Host.Address, ClientPort: s.Host.ClientPort, PeerPort: s.Host.PeerPort,
	}
}

func (u *user) edit(e Event) {
	if u.unclaimed() != nil {
		return // the provider asks for an apply first
	}
	u.editsSinceSuccess++
	edits[e.Verb](u, e.N)
}

func (u *user) seat(n int) *seat { return &u.config.seats[n%len(u.config.seats)] }

func (u *user) newHost(m *machine) cluster.Host {
	h := cluster.Host{ID: "host-" + u.newID().String(), Address: m.addresses[0], MachineID: m.id, ClientPort: 2379, PeerPort: 2380, DataDir: "/data"}
	u.hosts = append(u.hosts, h)
	return h
}

func (u *user) scale(n int) {
	n = (n+cluster.MaxVoters-1)%cluster.MaxVoters + 1
	own := u.config.owned(cluster.ClusterOwner)
	for i := len(own); i < n; i++ {
		own = append(own, seat{MemberSpec: cluster.MemberSpec{Name: string(rune('a' + i)), Host: u.newHost(u.newMachine())}})
	}
	u.config.seats = slices.Concat(own[:n], filter(u.config.seats, func(s seat) bool { return s.owner != cluster.ClusterOwner }))
}

func (u *user) replace(s *seat) *machine {
	m := u.newMachine()
	s.Host = u.newHost(m)
	return m
}

func (u *user) addMember(learner bool) {
	name := "x" + u.newID().String()
	u.config.seats = append(u.config.seats, seat{cluster.MemberSpec{Name: name, Host: u.newHost(u.newMachine()), Learner: learner}, cluster.Owner(name)})
}

func toggle[T comparable](value *T, a, b T) {
	if *value == a {
		*value = b
	} else {
		*value = a
	}
}

var edits = map[string]func(u *user, n int){
	"scale":   (*user).scale,
	"replace": func(u *user, n int) { u.replace(u.seat(n)) },
	"replace-all": func(u *user, _ int) {
		for i := range u.config.seats {
			u.replace(u.seat(i))
		}
	},
	"replace-blocked": func(u *user, n int) { u.replace(u.seat(n)).peerBlocked = true },
	"replace-full":    func(u *user, n int) { u.replace(u.seat(n)).diskFull = true },
	"add-voter":       func(u *user, _ int) { u.addMember(false) },
	"add-learner":     func(u *user, _ int) { u.addMember(true) },
	"drop-member": func(u *user, _ int) {
		if last := len(u.config.seats) - 1; u.config.seats[last].owner != cluster.ClusterOwner {
			u.config.seats = u.config.seats[:last]
		}
	},
	"change-role": func(u *user, _ int) {
		if s := u.seat(len(u.config.seats) - 1); s.owner != cluster.ClusterOwner {
			s.Learner = !s.Learner
		}
	},
	"rename": func(u *user, n int) {
		if s := u.seat(n); s.owner == cluster.ClusterOwner {
			s.Name += "2"
		}
	},
	"version": func(u *user, n int) { u.config.settings.Version = versions[n%len(versions)] },
	"flags":   func(u *user, n int) { u.config.settings.Flags = cluster.Flags{"snapshot-count": fmt.Sprint(n)} },
	"bad-flags": func(u *user, n int) {
		u.config.settings.Flags = cluster.Flags{[]string{fatalFlag, unknownFlag}[n%2]: "true"}
	},
	"stable-endpoint": func(u *user, _ int) { toggle(&u.config.settings.StableEndpoint, stableEndpoint, "") },
	"rotate-ca": func(u *user, _ int) {
		trust, ca := &u.config.trust, certs.Fingerprint(fmt.Sprintf("ca%02d", len(u.crossSigners)+1))
		u.crossSigners[ca] = trust.CAs
		trust.Signer, trust.CAs, trust.Revision = ca, append(slices.Clone(trust.CAs), ca), trust.Revision+1
	},
	"retire-ca": func(u *user, _ int) {
		trust := &u.config.trust
		trust.CAs, trust.Revision = []certs.Fingerprint{trust.Signer}, trust.Revision+1
	},
	"client-port": func(u *user, n int) { toggle(&u.seat(n).Host.ClientPort, 2379, 12379) },
	"peer-port":   func(u *user, n int) { toggle(&u.seat(n).Host.PeerPort, 2380, 12380) },
	"data-dir":    func(u *user, n int) { toggle(&u.seat(n).Host.DataDir, "/data", "/other") },
	"address": func(u *user, n int) {
		h := &u.seat(n).Host
		toggle(&h.Address, u.machineOf(*h).addresses[0], u.machineOf(*h).addresses[1])
	},
	"maintenance":           func(u *user, n int) { toggle(&u.seat(n).Host.Maintenance, true, false) },
	"rebuild-from-survivor": func(u *user, _ int) { u.askForRestore(cluster.FromSurvivor, "") },
	"restore":               func(u *user, _ int) { u.askForRestore("/first.db", "") },
	"old-state":             (*user).useOldState,
	// revert goes back to the last successful apply. A CA, once made, stays trusted.
	"revert": func(u *user, _ int) {
		if u.established == nil {
			return
		}
		cas := slices.Concat(u.config.trust.CAs, u.applied.trust.CAs)
		slices.Sort(cas)
		revision := u.config.trust.Revision + 1
		u.config = u.applied.clone()
		u.config.trust.CAs, u.config.trust.Revision = slices.Compact(cas), revision
		for i, s := range u.config.seats {
			if u.machineOf(s.Host).destroyed || !slices.ContainsFunc(u.hosts, func(h cluster.Host) bool { return h.ID == s.Host.ID }) {
				u.replace(u.seat(i))
			}
		}
	},
}
