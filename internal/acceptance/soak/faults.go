package soak

import (
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
)

type faultKind string

const (
	faultPowerOff  faultKind = "power-off"
	faultBlackout  faultKind = "power-off of all"
	faultReboot    faultKind = "reboot"
	faultTerminate faultKind = "terminated instance"
	faultPartition faultKind = "partition from peers"
	faultIsolation faultKind = "partition from all"
	faultFreeze    faultKind = "frozen etcd"
	faultFullDisk  faultKind = "full disk"
	faultDropSSH   faultKind = "dropped SSH"
	faultSilentSSH faultKind = "silent SSH"
	faultKill      faultKind = "killed apply"
	faultInterrupt faultKind = "interrupted apply"
)

const (
	fillSoakDisk = `mountpoint -q "$1"
fallocate -l 100G "$1/filler" 2>/dev/null || true
cat /dev/zero >>"$1/filler" 2>/dev/null || true
! head -c 65536 /dev/zero >>"$1/filler" 2>/dev/null`
	emptySoakDisk = `[ ! -e /etc/systemd/system/soak-disk.service ] || { mountpoint -q "$1" && rm -f "$1/filler" && sync -f "$1"; }`
	// dropSessions ends the two sshd processes of each connection. What they started runs on, as after a cut cable.
	dropSessions = `sessions=$(pgrep -x sshd -P "$(cat /run/sshd.pid)")
for pid in $sessions; do kill -KILL $(pgrep -x sshd -P "$pid") "$pid" || true; done`
	signalMember = `kill -"$1" $(pgrep -x etcd)`
	isBackUp     = `test -S /run/systemd/private && systemctl is-active --quiet ssh systemd-user-sessions && ` + fixture.BootID
)

// saboteur does the faults and heals them. But for spare, it runs in the test's goroutine.
type saboteur struct {
	*life
	// terminate is set where the cloud replaces a machine by itself.
	terminate func(*testbed.Host) (hit bool)

	// mu keeps Terraform from destroying a machine while a fault is done to it or healed.
	mu     sync.Mutex
	spared map[*testbed.Host]bool
	wounds map[*testbed.Host]wound
}

type wound struct {
	until time.Time
	// heal fails if it has to be tried again, as while the machine reboots.
	heal func() error
}

func newSaboteur(l *life) *saboteur {
	return &saboteur{life: l, spared: map[*testbed.Host]bool{}, wounds: map[*testbed.Host]wound{}}
}

// spare is for a host that is about to be destroyed.
func (s *saboteur) spare(h *testbed.Host) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spared[h] = true
	delete(s.wounds, h)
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
	live := slices.DeleteFunc(s.site.hosts(), func(h *testbed.Host) bool { return s.spared[h] })
	mayHitAll := planned.fault == faultDropSSH || planned.fault == faultReboot
	hitsAll := planned.fault == faultBlackout || mayHitAll && planned.victim%2 == 0
	for i := range live {
		h := live[(planned.victim/2+i)%len(live)]
		if _, wounded := s.wounds[h]; wounded {
			continue
		}
		heal, hit := s.inflict(planned.fault, h, lists.Without(live, []*testbed.Host{h}))
		if heal != nil {
			s.wounds[h] = wound{time.Now().Add(planned.length), heal}
		}
		if !hit {
			continue
		}
		s.note("%s: %s", planned.fault, h.Address)
		if struck = struck || !apply.Done(); !hitsAll {
			break
		}
	}
	return struck
}

// inflict may miss, since the machine can be in a reboot of its own.
func (s *saboteur) inflict(fault faultKind, h *testbed.Host, others []*testbed.Host) (heal func() error, hit bool) {
	run := func(script string, args ...string) error {
		_, err := h.Exec(script, args...)
		return err
	}
	reconnect := func() error { h.Heal(s.t); return nil }
	switch fault {
	case faultPowerOff, faultBlackout:
		fixture.NoError(s.t, h.SwitchOff())
		return func() error {
			_ = h.SwitchOn() // a machine that was rebooting may be on already
			return run(isBackUp)
		}, true
	case faultReboot:
		return reboot(h)
	case faultTerminate:
		return nil, s.terminate(h)
	case faultPartition:
		h.Partition(s.t, others...)
		return reconnect, len(others) > 0
	case faultIsolation:
		h.Isolate(s.t)
		return reconnect, true
	case faultSilentSSH:
		h.BlockPort(s.t, 22)
		return reconnect, true
	case faultFullDisk:
		return func() error { return run(emptySoakDisk, soakMountPoint) }, run(fillSoakDisk, soakMountPoint) == nil
	case faultFreeze:
		if run(signalMember, "STOP") != nil {
			return nil, false
		}
		return func() error { return run(signalMember+" 2>/dev/null || true", "CONT") }, true // an apply may have stopped it
	default:
		return nil, run(dropSessions) == nil
	}
}

// reboot is an orderly one, which waits for the machine's turn. It has healed when the machine is back.
func reboot(h *testbed.Host) (heal func() error, hit bool) {
	before, err := h.Exec(fixture.BootID + "; " + fixture.InAMoment + "systemctl reboot")
	if err != nil {
		return nil, false
	}
	return func() error {
		now, err := h.Exec(isBackUp)
		if err == nil && now == before {
			return errors.New(h.Address + " has not rebooted")
		}
		return err
	}, true
}

// heal ends the faults that are due by the given time, and says why some go on.
func (s *saboteur) heal(by time.Time) (failures error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for h, w := range s.wounds {
		if !w.until.Before(by) {
			continue
		}
		if err := w.heal(); err != nil && !h.Terminated() {
			s.wounds[h], failures = wound{time.Now().Add(time.Second), w.heal}, errors.Join(failures, err)
			continue
		}
		delete(s.wounds, h)
		s.note("healed: %s", h.Address)
	}
	return failures
}

func (s *saboteur) healAll() {
	testbed.Eventually(s.t, func() error { return s.heal(time.Now().Add(time.Hour)) })
}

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
			_ = s.heal(time.Now()) // it tries again
		}
	}
	return struck
}
