package soak

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

type faultKind string

const (
	faultPowerOff  faultKind = "power-off"
	faultBlackout  faultKind = "power-off of all"
	faultPartition faultKind = "partition from peers"
	faultIsolation faultKind = "partition from all"
	faultFreeze    faultKind = "frozen etcd"
	faultFullDisk  faultKind = "full disk"
	faultDropSSH   faultKind = "dropped SSH"
	faultSilentSSH faultKind = "silent SSH"
	faultKill      faultKind = "killed apply"
	faultInterrupt faultKind = "interrupted apply"
)

// soakFaults lists a fault twice to make it twice as likely.
var soakFaults = []faultKind{
	faultPowerOff, faultPowerOff, faultBlackout, faultPartition, faultPartition, faultIsolation, faultFreeze, faultFreeze,
	faultFullDisk, faultFullDisk, faultDropSSH, faultDropSSH, faultSilentSSH, faultKill, faultKill, faultKill, faultInterrupt,
}

const (
	soakDiskMegabytes = 2048
	// mountSoakDisk gives the members' folder a file system of its own, which can fill up and which comes back after a power-off.
	mountSoakDisk = `mkfs.ext4 -q -m 0 -N 4096 -J size=4 "$1"
mkdir -p "$2"
printf '[Unit]\nDefaultDependencies=no\nAfter=testbed-devices.service\nBefore=sysinit.target\n[Service]\nType=oneshot\nExecStart=mount %s %s\n' "$1" "$2" >/etc/systemd/system/soak-disk.service
ln -s ../soak-disk.service /etc/systemd/system/sysinit.target.wants/
mount "$1" "$2"`
	fillSoakDisk = `mountpoint -q "$1"
fallocate -l 100G "$1/filler" 2>/dev/null || true
cat /dev/zero >>"$1/filler" 2>/dev/null || true
! head -c 65536 /dev/zero >>"$1/filler" 2>/dev/null`
	// dropSessions ends the two sshd processes of each connection. What they started runs on, as after a cut cable.
	dropSessions = `sessions=$(pgrep -x sshd -P "$(cat /run/sshd.pid)")
for pid in $sessions; do kill -KILL $(pgrep -x sshd -P "$pid") "$pid" || true; done`
	signalMember = `pid=$(systemctl show --value --property MainPID "$1"); [ "$pid" != 0 ] && kill -"$2" "$pid"`
)

var soakMountPoint = path.Dir(fixture.UsualFolder)

// saboteur does the faults and heals them. But for its hooks, it runs in the test's goroutine.
type saboteur struct {
	t     *testing.T
	fleet *machines.Fleet
	note  func(format string, args ...any)

	// mu keeps Terraform from destroying a machine while a fault is done to it or healed.
	mu        sync.Mutex
	destroyed map[*machines.Machine]bool
	wounds    map[*machines.Machine]wound
	disks     sync.Map
}

type wound struct {
	until time.Time
	heal  func()
}

func newSaboteur(t *testing.T, fleet *machines.Fleet, note func(string, ...any)) *saboteur {
	s := &saboteur{t: t, fleet: fleet, note: note, destroyed: map[*machines.Machine]bool{}, wounds: map[*machines.Machine]wound{}}
	fleet.OnCreate(s.giveDisk)
	fleet.OnDestroy(func(m *machines.Machine) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.destroyed[m] = true
		delete(s.wounds, m)
	})
	fleet.OnEvent(func(e machines.Event) {
		note("%s at %s", e, e.Machine.Address)
		if e.Action == machines.Destroyed {
			s.freeDisk(e.Machine)
		}
	})
	t.Cleanup(func() {
		for _, m := range fleet.Live() {
			s.freeDisk(m)
		}
	})
	return s
}

func (s *saboteur) giveDisk(m *machines.Machine) error {
	disk, err := testbed.CreateBlockDevice(soakDiskMegabytes)
	if err != nil {
		return err
	}
	device, err := disk.AttachNVMe(m.Host, "vol-"+m.ID)
	if err == nil {
		_, err = m.Host.Exec(mountSoakDisk, device, soakMountPoint)
	}
	if err != nil {
		return errors.Join(err, disk.Close())
	}
	s.disks.Store(m, disk)
	return nil
}

func (s *saboteur) freeDisk(m *machines.Machine) {
	if disk, found := s.disks.LoadAndDelete(m); found {
		if err := disk.(*testbed.BlockDevice).Close(); err != nil {
			s.t.Error(err)
		}
	}
}

// strike reports whether the fault found something to hit.
func (s *saboteur) strike(planned strike, apply *cli.Command) (struck bool) {
	if signal, ends := map[faultKind]syscall.Signal{faultKill: syscall.SIGKILL, faultInterrupt: syscall.SIGINT}[planned.fault]; ends {
		s.note("%s", planned.fault)
		struck = !apply.Done()
		fixture.NoError(s.t, apply.SignalGroup(signal))
		return struck
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	live := slices.DeleteFunc(s.fleet.Live(), func(m *machines.Machine) bool { return s.destroyed[m] })
	everyone := planned.fault == faultBlackout || planned.fault == faultDropSSH && planned.victim%2 == 0
	for i := range live {
		m := live[(planned.victim/2+i)%len(live)]
		if _, wounded := s.wounds[m]; wounded {
			continue
		}
		heal, hit := s.inflict(planned.fault, m, live)
		if !hit {
			continue
		}
		s.note("%s: %s", planned.fault, describeMachine(m))
		if struck = struck || !apply.Done(); heal != nil {
			s.wounds[m] = wound{time.Now().Add(planned.length), heal}
		}
		if !everyone {
			break
		}
	}
	return struck
}

func (s *saboteur) inflict(fault faultKind, m *machines.Machine, live []*machines.Machine) (heal func(), hit bool) {
	t, h := s.t, m.Host
	reconnect := func() { h.Heal(t) }
	switch fault {
	case faultPowerOff, faultBlackout:
		h.PowerOff(t)
		return func() { h.Boot(t) }, true
	case faultPartition:
		for _, other := range live {
			if other != m {
				h.Partition(t, other.Host)
			}
		}
		return reconnect, len(live) > 1
	case faultIsolation:
		h.Isolate(t)
		return reconnect, true
	case faultSilentSSH:
		h.BlockPort(t, 22)
		return reconnect, true
	case faultFullDisk:
		h.Run(t, fillSoakDisk, soakMountPoint)
		return func() { h.Run(t, `rm "$1/filler"; sync -f "$1"`, soakMountPoint) }, true
	case faultFreeze:
		_, err := h.Exec(signalMember, fixture.UsualUnit, "STOP")
		return func() { _, _ = h.Exec(signalMember, fixture.UsualUnit, "CONT") }, err == nil // The apply may have stopped it meanwhile.
	default:
		_, err := h.Exec(dropSessions)
		return nil, err == nil
	}
}

// heal ends the faults that are due by the given time.
func (s *saboteur) heal(by time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for m, w := range s.wounds {
		if w.until.Before(by) {
			w.heal()
			delete(s.wounds, m)
			s.note("healed: %s", describeMachine(m))
		}
	}
}

func (s *saboteur) healAll() { s.heal(time.Now().Add(time.Hour)) }

// during strikes at an apply and heals what is due, until the apply ends. It returns the faults that struck while it ran.
func (s *saboteur) during(apply *cli.Command, strikes []strike) (struck []faultKind) {
	due := make(chan strike, len(strikes))
	go func() {
		for _, planned := range strikes {
			if apply.AwaitLog("step started: ", planned.step) {
				time.Sleep(planned.delay)
				due <- planned
			}
		}
	}()
	for !apply.Done() {
		select {
		case planned := <-due:
			if !apply.Done() && s.strike(planned, apply) {
				struck = append(struck, planned.fault)
			}
		case <-time.After(50 * time.Millisecond):
			s.heal(time.Now())
		}
	}
	return struck
}

func describeMachine(m *machines.Machine) string {
	return fmt.Sprintf("%s %s at %s", m.Name, m.Image, m.Address)
}
