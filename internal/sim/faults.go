package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const (
	strangerDomain = "stranger"
	strangerFolder = "/stranger"
)

// victim picks among the folders that the provider has marked. Without any, faults hit a folder that is on no machine.
func (u *user) victim(n int) *folder {
	used := filter(u.folders(), func(f *folder) bool { return f.marker != nil && !f.marker.Retired })
	if len(used) == 0 {
		return &folder{machine: &machine{}}
	}
	u.logf("the victim is %s", used[n%len(used)])
	return used[n%len(used)]
}

var faults = map[string]func(u *user, n int){
	"power-off": func(u *user, n int) { u.victim(n).machine.powerOff() },
	"power-on": func(u *user, _ int) {
		for _, m := range u.machines {
			u.powerOn(m)
		}
	},
	"reboot": func(u *user, n int) { m := u.victim(n).machine; m.powerOff(); u.powerOn(m) },
	"vanish": func(u *user, n int) { u.victim(n).machine.destroy() },
	"no-ssh": func(u *user, n int) {
		m := u.victim(n).machine
		m.noSSH = true
		for _, f := range m.folders {
			f.lock = nil
		}
	},
	"stop": func(u *user, n int) { u.victim(n).exit("stopped", false) },
	"hang": func(u *user, n int) {
		if p := u.victim(n).process; p != nil {
			p.hung = true
		}
	},
	"wipe":        func(u *user, n int) { f := u.victim(n); f.process, f.data = nil, nil },
	"wipe-live":   func(u *user, n int) { u.victim(n).data = nil },
	"disable":     func(u *user, n int) { u.victim(n).enabled = false },
	"wipe-disk":   func(u *user, n int) { f := u.victim(n); *f = folder{machine: f.machine, path: f.path} },
	"lose-marker": func(u *user, n int) { u.victim(n).marker = nil },
	"corrupt": func(u *user, n int) {
		if f := u.victim(n); f.data != nil {
			f.process, f.data.corrupt = nil, true
		}
	},
	"remove-by-hand": func(u *user, n int) {
		if g := u.established; g != nil && g.leader != nil && g.voters() > 1 {
			g.remove(g.members[n%len(g.members)].ID)
		}
	},
	"stranger": (*user).addStranger,
	"stop-all": func(u *user, _ int) {
		for _, p := range u.processes() {
			p.folder.exit("stopped", false)
		}
	},
	"roll-back":      func(u *user, n int) { u.rollBack(n) },
	"roll-back-boot": (*user).rollBackAndBoot,
}

// addStranger adds a voter by hand, or for odd n a learner that never starts.
func (u *user) addStranger(n int) {
	g := u.established
	if g == nil || g.leader == nil || g.downgrade != 0 || g.voters() != len(g.members) {
		return
	}
	m := u.newMachine(strangerDomain + u.newID().String() + ".test")
	process := g.leader.launch.On(strangerDomain, cluster.Host{Address: m.addresses[0], ClientPort: 2379, PeerPort: 2380})
	g.members = append(slices.Clone(g.members), cluster.Member{ID: u.newID(), PeerURL: peerURL(process), Learner: n%2 == 1})
	if n%2 == 0 {
		f := m.folder(strangerFolder)
		m.staged, f.launch, f.certificates = []cluster.Version{process.Version}, &process, g.leader.folder.certificates
		u.firstStart(f, g)
	}
}

func (g *group) strangers() []cluster.Member {
	return filter(g.members, func(m cluster.Member) bool { return strings.Contains(m.PeerURL, strangerDomain) })
}

// heal does what only the user can: it brings machines back, replaces those that are gone and mends the configuration.
// Stopped, wiped and corrupt members are left to the provider.
func (u *user) heal() {
	for _, m := range u.machines {
		m.noSSH, m.peerBlocked, m.diskFull = false, false, false
		u.powerOn(m)
	}
	for _, p := range u.processes() {
		p.hung = false
	}
	for i, s := range u.config.seats {
		u.seat(i).Host.Maintenance = false
		if u.machineOf(s.Host).destroyed {
			u.replace(u.seat(i))
			u.editsSinceSuccess++
		}
	}
	if u.config.badFlags() {
		u.config.settings.Flags = u.applied.settings.Flags
	}
	u.useNewestPKI()
	u.gone = nil
	for _, m := range filter(u.machines, func(m *machine) bool { return m.destroyed }) {
		u.gone = append(u.gone, m.id)
	}
}

func (c config) badFlags() bool {
	return c.settings.Flags[fatalFlag]+c.settings.Flags[unknownFlag] != ""
}

// expire lets every certificate run out.
func (u *user) expire() { time.Sleep(certificateValidity + time.Hour) }
