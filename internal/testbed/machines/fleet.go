package machines

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

// Action is what happened to a machine.
type Action string

// Terraform creates and destroys machines; only a test makes one vanish.
const (
	Created   Action = "create"
	Destroyed Action = "destroy"
	Vanished  Action = "vanish"
)

// Event is one change to a fleet.
type Event struct {
	Action  Action
	Machine *Machine
}

// String gives, for example, "create a v1".
func (e Event) String() string {
	return fmt.Sprintf("%s %s %s", e.Action, e.Machine.Name, e.Machine.Image)
}

// Fleet holds one test's machines. Its methods are safe for concurrent use.
type Fleet struct {
	t      testing.TB
	dir    string
	socket string
	blank  atomic.Bool

	// calls is held for reading by each request, so that the end of the test can wait for them.
	calls  sync.RWMutex
	closed bool

	mu        sync.Mutex
	serial    int
	live      []*Machine
	claims    map[string]string
	disks     map[string]*testbed.Disk
	events    []Event
	onCreate  func(*Machine) error
	onEvent   func(Event)
	onDestroy func(*Machine)
}

// New returns an empty fleet. Machines that are left when the test ends are killed.
func New(t testing.TB) *Fleet {
	t.Helper()
	f := &Fleet{t: t, dir: t.TempDir(), claims: map[string]string{}, disks: map[string]*testbed.Disk{}}
	f.SetBlank(testbed.Soak())
	t.Cleanup(f.close)
	f.serve()
	return f
}

// Require skips the test where machines of this kind cannot run.
func Require(t testing.TB, kind Kind) {
	t.Helper()
	if kind == SSH {
		testbed.RequireHosts(t)
	} else if runtime.GOOS != "linux" {
		testbed.Skip(t, "local machines need Linux, where all of 127.0.0.0/8 is loopback")
	}
}

// SetBlank says whether new machines start without etcd. By default they do so only in the soak.
func (f *Fleet) SetBlank(blank bool) { f.blank.Store(blank) }

// NewAddress reserves a fixed address for a machine of the given kind.
func (f *Fleet) NewAddress(kind Kind) string {
	if kind == Local {
		return newLoopback()
	}
	return testbed.NewAddress(f.t)
}

// Live returns the machines that exist, oldest first.
func (f *Fleet) Live() []*Machine {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.live)
}

// Named returns the newest live machine of that name, and fails the test if there is none.
func (f *Fleet) Named(name string) *Machine {
	f.t.Helper()
	for _, m := range slices.Backward(f.Live()) {
		if m.Name == name {
			return m
		}
	}
	f.t.Fatalf("no live machine is named %q; events: %v", name, f.Events())
	return nil
}

// Backends returns a function that lists a port of each live machine, for traffic.Balancer.Follow.
func (f *Fleet) Backends(port int) func() []string {
	return func() (addresses []string) {
		for _, m := range f.Live() {
			addresses = append(addresses, net.JoinHostPort(m.Address, strconv.Itoa(port)))
		}
		return addresses
	}
}

// Events returns all that has happened, in order.
func (f *Fleet) Events() []Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.events)
}

// OnCreate sets a hook that runs on each new machine before Terraform hears of it. An
// error fails the create and kills the machine. The hook runs outside the test's goroutine.
func (f *Fleet) OnCreate(hook func(*Machine) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onCreate = hook
}

// OnDestroy sets a hook that runs on each machine just before Terraform destroys it.
func (f *Fleet) OnDestroy(hook func(*Machine)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onDestroy = hook
}

// OnEvent sets a hook that runs after each event, before Terraform hears of it.
func (f *Fleet) OnEvent(hook func(Event)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onEvent = hook
}

// Vanish kills a machine behind Terraform's back.
func (f *Fleet) Vanish(m *Machine) {
	f.t.Helper()
	if err := f.remove(m, Vanished); err != nil {
		f.t.Fatal(err)
	}
}

func (f *Fleet) find(id string) *Machine {
	for _, m := range f.Live() {
		if m.ID == id {
			return m
		}
	}
	return nil
}

func (f *Fleet) create(wanted Attributes) (*Machine, error) {
	m := &Machine{Attributes: wanted}
	if err := f.claim(m); err != nil {
		return nil, err
	}
	if err := f.start(m); err != nil {
		f.release(m)
		return nil, err
	}
	f.mu.Lock()
	hook := f.onCreate
	f.mu.Unlock()
	if hook != nil {
		if err := hook(m); err != nil {
			defer f.release(m)
			return nil, errors.Join(err, m.kill())
		}
	}
	f.record(Event{Created, m})
	return m, nil
}

// claim names the machine, and refuses a disk or a fixed address that another one has, as a cloud would.
func (f *Fleet) claim(m *Machine) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.serial++
	m.ID = fmt.Sprintf("m-%04d", f.serial)
	var needs []string
	if m.Address != "" {
		needs = append(needs, "address "+m.Address)
	}
	if m.Disk != "" {
		needs = append(needs, "disk "+m.Disk)
	}
	for _, need := range needs {
		if holder, taken := f.claims[need]; taken {
			return fmt.Errorf("%s is in use by machine %s: destroy that one first", need, holder)
		}
	}
	for _, need := range needs {
		f.claims[need] = m.ID
	}
	return nil
}

func (f *Fleet) release(m *Machine) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for need, holder := range f.claims {
		if holder == m.ID {
			delete(f.claims, need)
		}
	}
}

func (f *Fleet) start(m *Machine) error {
	stocked := !f.blank.Load()
	switch {
	case m.Kind == Local && m.Disk != "":
		return m.startLocal(filepath.Join(f.dir, "disk-"+m.Disk), stocked)
	case m.Kind == Local:
		return m.startLocal(filepath.Join(f.dir, m.ID), stocked)
	case m.Kind != SSH:
		return fmt.Errorf("kind %q: use %q or %q", m.Kind, SSH, Local)
	case m.Disk == "":
		return m.startHost(nil, stocked)
	}
	disk, err := f.disk(m.Disk)
	if err != nil {
		return err
	}
	return m.startHost(disk, stocked)
}

func (f *Fleet) disk(name string) (*testbed.Disk, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.disks[name] == nil {
		disk, err := testbed.CreateDisk(0)
		if err != nil {
			return nil, err
		}
		f.disks[name] = disk
	}
	return f.disks[name], nil
}

func (f *Fleet) remove(m *Machine, action Action) error {
	f.mu.Lock()
	hook := f.onDestroy
	f.mu.Unlock()
	if hook != nil && action == Destroyed {
		hook(m)
	}
	if err := m.kill(); err != nil {
		return err
	}
	f.release(m)
	f.record(Event{action, m})
	return nil
}

func (f *Fleet) record(event Event) {
	f.mu.Lock()
	f.events = append(f.events, event)
	if event.Action == Created {
		f.live = append(f.live, event.Machine)
	} else {
		f.live = slices.DeleteFunc(f.live, func(m *Machine) bool { return m == event.Machine })
	}
	hook := f.onEvent
	f.mu.Unlock()
	if hook != nil {
		hook(event)
	}
}

func (f *Fleet) close() {
	f.calls.Lock()
	defer f.calls.Unlock()
	f.closed = true
	if events := f.Events(); f.t.Failed() && len(events) > 0 {
		f.t.Logf("machine events: %q", events)
	}
	var err error
	for _, m := range f.Live() {
		if f.t.Failed() && m.Host != nil {
			f.t.Logf("journal of machine %s (%s, %s):\n%s", m.Name, m.Image, m.Address, m.Host.Journal())
		}
		err = errors.Join(err, m.kill())
	}
	for _, disk := range f.disks {
		err = errors.Join(err, disk.Close())
	}
	if err != nil {
		f.t.Error(err)
	}
}
