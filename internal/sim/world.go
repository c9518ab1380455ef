// Package sim owns a model of machines and etcd, and of a user who runs Terraform against them, so that tests can
// put the real loop through thousands of changes and faults. It shares no code with the planner's prediction.
//
// A Script says what happens. Run plays it and checks the provider's promises at the moment of each action.
// Time is virtual: Run must be called inside a testing/synctest bubble.
package sim

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// world is everything that outlives a run of the provider.
type world struct {
	mutex    sync.Mutex
	begun    time.Time
	machines []*machine
	groups   []*group
	lastID   cluster.ID
	// crossSigners lists, for each CA, the older ones that vouch for it.
	crossSigners map[certs.Fingerprint][]certs.Fingerprint
	// established is the cluster that the user was told exists.
	established *group
	// wentBack is set once a disk or Terraform's state has gone back in time. undetectable ends the life: see checkEvidence.
	wentBack, undetectable bool
	trace                  []string
	violations             []string
}

// machine answers at each of its addresses.
type machine struct {
	id        string
	addresses []string
	folders   []*folder
	staged    []cluster.Version
	// A destroyed machine is also down.
	down, destroyed              bool
	noSSH, peerBlocked, diskFull bool
}

// folder is a data_dir and the service that goes with it.
type folder struct {
	machine      *machine
	path         string
	marker       *cluster.Marker
	data         *store
	launch       *cluster.ProcessConfig
	certificates *certs.Leaves
	appliedTrust *certs.AppliedTrust
	enabled      bool
	process      *process
	log          cluster.Log
	lock         *lock
	// seed is restored data that is not yet installed.
	seed              *store
	past              []disk
	startedByProvider bool
}

// store is a member's data.
type store struct {
	group   *group
	id      cluster.ID
	applied uint64
	// members and version are as the member last heard them.
	members []cluster.Member
	version cluster.Minor
	corrupt bool
	// forgetful data went back in time, and has not caught up since. seeded data was made by a restore.
	forgetful, seeded bool
}

// process is a running etcd. It keeps its store even if the files are deleted under it.
type process struct {
	*store
	folder *folder
	launch cluster.ProcessConfig
	since  time.Time
	hung   bool
	// published is set once it has told the cluster its name. Until then its client port answers nothing.
	published bool
}

func (w *world) logf(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf("%9.3f  ", time.Since(w.begun).Seconds())+fmt.Sprintf(format, args...))
}

func (w *world) violate(format string, args ...any) {
	if w.undetectable {
		return
	}
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
	w.logf("VIOLATION: "+format, args...)
}

// newID scatters IDs as etcd's hashes do, so that nothing can rely on their order.
func (w *world) newID() cluster.ID {
	w.lastID++
	return 0x10000 + w.lastID*40503%0x10000
}

func (w *world) newMachine(addresses ...string) *machine {
	n := len(w.machines) + 1
	if len(addresses) == 0 {
		addresses = []string{fmt.Sprintf("m%d.test", n), fmt.Sprintf("m%d.other.test", n)}
	}
	m := &machine{id: fmt.Sprintf("m%d", n), addresses: addresses}
	w.machines = append(w.machines, m)
	return m
}

func (w *world) machineAt(address string) *machine {
	return find(w.machines, func(m *machine) bool { return !m.destroyed && slices.Contains(m.addresses, address) })
}

func (w *world) machineOf(h cluster.Host) *machine {
	return find(w.machines, func(m *machine) bool { return m.id == h.MachineID })
}

func (w *world) folderOf(h cluster.Host) *folder { return w.machineOf(h).folder(h.DataDir) }

func (w *world) folders() []*folder {
	var all []*folder
	for _, m := range w.machines {
		all = append(all, m.folders...)
	}
	return all
}

func (w *world) processes() []*process {
	var all []*process
	for _, m := range w.machines {
		for _, f := range m.folders {
			if f.process != nil {
				all = append(all, f.process)
			}
		}
	}
	return all
}

func (w *world) listener(clientAddress string) *process {
	return find(w.processes(), func(p *process) bool { return p.launch.Host().ClientAddress() == clientAddress })
}

func (m *machine) folder(path string) *folder {
	f := find(m.folders, func(f *folder) bool { return f.path == path })
	if f == nil {
		f = &folder{machine: m, path: path}
		m.folders = append(m.folders, f)
	}
	return f
}

func (m *machine) listensOn(port int) bool {
	return slices.ContainsFunc(m.folders, func(f *folder) bool { return f.process != nil && slices.Contains(f.process.launch.Ports(), port) })
}

func (m *machine) powerOff() {
	m.down = true
	for _, f := range m.folders {
		f.process, f.lock = nil, nil
	}
}

func (w *world) powerOn(m *machine) {
	if !m.down || m.destroyed {
		return
	}
	m.down = false
	for _, f := range m.folders {
		if f.startedByProvider = false; f.enabled {
			w.boot(f, cluster.Bootstrap{})
		}
	}
}

func (m *machine) destroy() {
	m.powerOff()
	m.destroyed, m.folders = true, nil
}

func (f *folder) isAt(h cluster.Host) bool { return h.MachineID == f.machine.id && h.DataDir == f.path }

func (f *folder) String() string { return f.machine.id + ":" + f.path }

func peerURL(l cluster.ProcessConfig) string {
	return "https://" + net.JoinHostPort(l.Address, strconv.Itoa(l.PeerPort))
}

func find[T any](list []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return nil
}

func filter[T any](list []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !match(item) })
}
