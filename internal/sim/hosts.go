package sim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

const certificateValidity = 90 * 24 * time.Hour

func (s *session) reach(h cluster.Host) (*folder, error) {
	m := s.machineAt(h.SSHAddress())
	if m == nil || m.down || m.noSSH {
		return nil, cluster.Transient(errors.New("ssh: no route to host"))
	}
	return m.folder(h.DataDir), nil
}

func (s *session) read(ctx context.Context, what string, h cluster.Host, do func(*folder) error) error {
	return s.look(ctx, what+" "+h.Address+h.DataDir, s.on(h, do))
}

// change makes each part a call of its own, so that a fault can come between them.
func (s *session) change(ctx context.Context, what string, h cluster.Host, parts ...func(*folder)) error {
	for i, part := range parts {
		call := fmt.Sprintf("%s %s%s %d/%d", what, h.Address, h.DataDir, i+1, len(parts))
		if err := s.act(ctx, call, s.on(h, func(f *folder) error { s.checkLocked(f, what); part(f); return nil })); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) on(h cluster.Host, do func(*folder) error) func() error {
	return func() error {
		f, err := s.reach(h)
		if err != nil {
			return err
		}
		return do(f)
	}
}

func (s *session) Inspect(ctx context.Context, h cluster.Host) (cluster.Inspection, error) {
	var found cluster.Inspection
	err := s.read(ctx, "inspect", h, func(f *folder) error {
		found = cluster.Inspection{
			Machine: f.machine.id, Folder: f.path, Marker: f.marker, Running: f.process != nil, Enabled: f.enabled, Process: f.launch,
			Staged: slices.Clone(f.machine.staged), BusyPorts: filter(h.Ports(), f.machine.listensOn), Certificates: f.certificates, AppliedTrust: f.appliedTrust,
			Edited: f.process != nil && f.launch != nil && !sameLaunch(f.process.launch, *f.launch),
		}
		if f.data != nil {
			found.Data = cluster.WholeData
		}
		if f.data != nil && f.data.seeded {
			found.RestoredFor = f.data.group.id
		}
		return nil
	})
	return found, err
}

func (s *session) Lock(ctx context.Context, h cluster.Host) (cluster.Lock, error) {
	var taken *lock
	err := s.read(ctx, "lock", h, func(f *folder) error {
		if f.lock != nil && !f.lock.holder.killed {
			return &cluster.LockedError{Address: h.Address, Holder: "another apply"}
		}
		taken = &lock{s, f}
		f.lock = taken
		return nil
	})
	if err != nil && taken != nil {
		taken.Release() // it ends with the connection that lost the reply
	}
	if err != nil {
		return nil, err
	}
	return taken, nil
}

func (s *session) Stage(ctx context.Context, h cluster.Host, version cluster.Version) error {
	return s.change(ctx, "stage "+version.String(), h, func(f *folder) { f.machine.staged = append(f.machine.staged, version) })
}

func (s *session) CheckProcess(ctx context.Context, h cluster.Host, process cluster.ProcessConfig) error {
	return s.read(ctx, "check", h, func(f *folder) error {
		switch {
		case !slices.Contains(f.machine.staged, process.Version):
			return fmt.Errorf("etcd %s is not staged", process.Version)
		case process.Flags[unknownFlag] != "":
			return errors.New("flag provided but not defined: -" + unknownFlag)
		}
		return nil
	})
}

func (s *session) CheckV2Data(ctx context.Context, h cluster.Host, _ cluster.ProcessConfig) error {
	return s.read(ctx, "check v2", h, func(f *folder) error {
		if f.process != nil {
			return errors.New("the data is in use")
		}
		return nil
	})
}

// stored passes a marker through its encoding, as a real host does.
func (s *session) stored(marker cluster.Marker) *cluster.Marker {
	stored, _ := record.Marker.Encode(marker) // after a failure, decoding fails too
	decoded, err := record.Marker.Decode(stored)
	if err != nil {
		s.violate("a marker was written that cannot be read: %s", err)
		return nil
	}
	return &decoded
}

func (s *session) WriteMarker(ctx context.Context, h cluster.Host, marker cluster.Marker) error {
	what := fmt.Sprintf("mark (epoch %d, member %s)", marker.Roster.Epoch, marker.MemberID)
	return s.change(ctx, what, h, func(f *folder) { f.marker = s.stored(marker) })
}

func (s *session) Certify(ctx context.Context, h cluster.Host, serverNames []string, serials []certs.Serial, _ []certs.Fingerprint) error {
	return s.change(ctx, "certify", h, func(f *folder) {
		f.certificates = &certs.Leaves{Issuer: s.wanted.Trust.Signer, ServerNames: serverNames, PeerNames: []string{h.Address}, NotAfter: time.Now().Add(certificateValidity)}
		f.certificates.Serials = serials
	})
}

func (s *session) Start(ctx context.Context, h cluster.Host, process cluster.ProcessConfig, bootstrap cluster.Bootstrap) error {
	return s.change(ctx, fmt.Sprint("start ", process.Version, process.Flags, process.Trust), h,
		func(f *folder) { f.launch, f.enabled = &process, true },
		func(f *folder) {
			s.paused = filter(s.paused, func(other *folder) bool { return other != f })
			f.startedByProvider = !s.race.changedMembers()
			s.boot(f, bootstrap)
		})
}

func (s *session) Stop(ctx context.Context, h cluster.Host, disable bool) error {
	if !disable {
		return s.change(ctx, "stop", h, func(f *folder) { s.stop(f); s.paused = append(s.paused, f) })
	}
	return s.change(ctx, "stop for good", h, func(f *folder) { s.stop(f); f.enabled = false })
}

// Drain is the worst case at once: the member stops, and nothing starts it again.
func (s *session) Drain(ctx context.Context, h cluster.Host) error {
	return s.change(ctx, "drain", h, s.stop)
}

func (s *session) Kill(ctx context.Context, h cluster.Host) error {
	return s.change(ctx, "kill", h, s.stop)
}

func (s *session) stop(f *folder) {
	if f.process != nil {
		s.checkConcerned(f.process)
	}
	f.exit("stopped", false)
}

func (s *session) Clear(ctx context.Context, h cluster.Host, marker cluster.Marker, erase bool) error {
	return s.change(ctx, fmt.Sprintf("clear (erase %t)", erase), h,
		func(f *folder) { s.stop(f); f.enabled, f.launch, f.certificates, f.appliedTrust = false, nil, nil, nil },
		func(f *folder) {
			if erase && f.data != nil {
				s.checkErasable(f)
			}
			f.data, f.seed = nil, nil
		},
		func(f *folder) { f.marker = s.stored(marker) })
}

// MoveData leaves a copy, which is the harder case for the provider.
func (s *session) MoveData(ctx context.Context, from, to cluster.Host) error {
	return s.change(ctx, "move data to "+to.DataDir+" from", from, func(source *folder) {
		destination := source.machine.folder(to.DataDir)
		if source.data != nil && destination.data == nil {
			copied := *source.data
			destination.data, destination.launch = &copied, source.launch
		}
	})
}

func (s *session) Snapshot(ctx context.Context, h cluster.Host, _ cluster.ProcessConfig) (string, error) {
	return h.DataDir + "/snapshot.db", s.read(ctx, "snapshot", h, func(f *folder) error {
		if f.process == nil || f.process.hung {
			return errLost
		}
		return nil
	})
}

func (s *session) Log(ctx context.Context, h cluster.Host) cluster.Log {
	var log cluster.Log
	if s.read(ctx, "log", h, func(f *folder) error { log = f.log; return nil }) != nil {
		return cluster.Log{}
	}
	return log
}

func (s *session) Reaches(ctx context.Context, from cluster.Host, address string) error {
	name, _, _ := net.SplitHostPort(address)
	return s.read(ctx, "reach "+address+" from", from, func(*folder) error {
		listens := slices.ContainsFunc(s.processes(), func(p *process) bool { return peerURL(p.launch) == "https://"+address })
		switch {
		case !listens:
			return cluster.ErrNothingListens
		case s.machineAt(name).peerBlocked:
			return errors.New("the connection timed out")
		}
		return nil
	})
}

func (s *session) Measure(ctx context.Context, h cluster.Host) (cluster.Fitness, error) {
	return cluster.Fitness{}, s.read(ctx, "measure", h, func(*folder) error { return nil })
}
