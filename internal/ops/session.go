package ops

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/embedded"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/release"
)

// fallbackTimeout ends a direct connection attempt well before the probe does, so that a firewall does not pass for a silent member.
const fallbackTimeout = 2 * time.Second

var errNoCAKey = errors.New("the CA's key is not at hand: check state_key")

// session is the real world for one operation: it implements engine.Hosts and etcdapi.Transport.
type session struct {
	*App
	*keyring
	engine *engine.Engine
	etcd   *etcdapi.Client
	// restoring tells a restore whose past to look for in manifests.
	restoring cluster.Wanted
	// known are the hosts on which a restore looks for backups.
	known []cluster.Host
}

func (a *App) begin(ctx context.Context, authority *pki.Authority) *session {
	s := &session{App: a, keyring: newKeyring(authority, a.rosters.revoke)}
	s.etcd = etcdapi.New(s)
	s.engine = &engine.Engine{
		Hosts: s, Etcd: s.etcd, Recovery: s, Upkeep: s, Adoption: s, Cloud: a.cloud, Disks: s, Clock: wait.SystemClock{}, GoneMachines: a.config.GoneMachines,
		Progress: func(line string) { a.config.Progress(ctx, line) },
	}
	return s
}

func (s *session) end() { s.etcd.Close() }

// Dial goes through the host's SSH connection, and directly where there is none or it forwards nothing.
func (s *session) Dial(ctx context.Context, at cluster.Endpoint) (net.Conn, error) {
	if at.Via == (cluster.Host{}) {
		return machine.Local().Dial(ctx, at.Address)
	}
	m, err := s.machines.get(ctx, at.Via)
	if err != nil {
		return nil, err
	}
	if conn, err := m.Dial(ctx, at.Address); !errors.Is(err, machine.ErrForwardingDisabled) {
		return conn, err
	}
	ctx, cancel := context.WithTimeout(ctx, fallbackTimeout)
	defer cancel()
	conn, err := machine.Local().Dial(ctx, at.Address)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", cluster.ErrClientPortBlocked, err)
	}
	return conn, nil
}

func (s *session) at(ctx context.Context, h cluster.Host, do func(*host.Place) error) error {
	m, err := s.machines.get(ctx, h)
	if err != nil {
		return err
	}
	err = do(host.At(h, m).WithAgents(embedded.Source{}))
	if errors.Is(err, cluster.ErrTransient) && ctx.Err() == nil {
		s.machines.noteFailure(h, err)
	}
	return err
}

func (s *session) Lock(ctx context.Context, h cluster.Host) (lock cluster.Lock, err error) {
	err = s.at(ctx, h, func(p *host.Place) error {
		lock, err = p.Lock(ctx, lockHolder())
		return err
	})
	return lock, err
}

func (s *session) Stage(ctx context.Context, h cluster.Host, version cluster.Version) error {
	err := s.at(ctx, h, func(p *host.Place) error { return p.Stage(ctx, version, s.config.Releases) })
	if errors.Is(err, release.ErrChecksum) && s.config.Releases.Mirror != "" {
		return fmt.Errorf("the release_mirror cannot be trusted: %w", err)
	}
	return err
}

func (s *session) CheckProcess(ctx context.Context, h cluster.Host, process cluster.ProcessConfig) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.CheckProcess(ctx, process) })
}

func (s *session) CheckV2Data(ctx context.Context, h cluster.Host, process cluster.ProcessConfig) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.CheckV2Data(ctx, process) })
}

func (s *session) WriteMarker(ctx context.Context, h cluster.Host, marker cluster.Marker) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.WriteMarker(ctx, marker) })
}

func (s *session) Certify(ctx context.Context, h cluster.Host, names []string, serials []certs.Serial, trust []certs.Fingerprint) error {
	if s.authority == nil {
		return errNoCAKey
	}
	// The roster is recorded before any certificate is issued, and an etcd_member has no settings of its own.
	roster := s.rosters.naming(ctx, h.ID, cluster.Roster{}, 0)
	leaves, err := s.authority.IssueMember(pki.MemberRequest{
		ServerNames: names, PeerNames: names, PeerCommonName: roster.Adoption.BorrowedName(),
		Validity: roster.Settings.MemberValidity(), Serials: certs.Retyped[string](serials),
	})
	if err != nil {
		return err
	}
	issuers, err := s.lookUp(trust)
	if err != nil {
		return err
	}
	return s.at(ctx, h, func(p *host.Place) error { return p.Certify(ctx, leaves, issuers) })
}

func (s *session) Start(ctx context.Context, h cluster.Host, process cluster.ProcessConfig, bootstrap cluster.Bootstrap) error {
	trusted, err := s.lookUp(process.AllCAs())
	if err != nil {
		return err
	}
	return s.at(ctx, h, func(p *host.Place) error { return p.Start(ctx, process, trusted, bootstrap) })
}

func (s *session) Stop(ctx context.Context, h cluster.Host, disable bool) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.Stop(ctx, disable) })
}

func (s *session) Clear(ctx context.Context, h cluster.Host, marker cluster.Marker, erase bool) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.Clear(ctx, marker, erase) })
}

func (s *session) MoveData(ctx context.Context, from, to cluster.Host) error {
	return s.at(ctx, to, func(p *host.Place) error { return p.TakeData(ctx, from) })
}

// Snapshot goes to the backup destination if there is one and it works, and otherwise stays on the host.
func (s *session) Snapshot(ctx context.Context, h cluster.Host, process cluster.ProcessConfig) (where string, err error) {
	if found, err := s.Inspect(ctx, h); err == nil && found.Backup.HasDestination() {
		if where, err = s.SnapshotToBackup(ctx, h); err == nil {
			return where, nil
		}
		s.engine.Progress("the snapshot stays on the host, because the backup destination failed: " + err.Error())
	}
	err = s.at(ctx, h, func(p *host.Place) error {
		where, err = p.Snapshot(ctx, process)
		return err
	})
	return where + " on " + h.Address, err
}

func (s *session) Log(ctx context.Context, h cluster.Host) cluster.Log {
	m, err := s.machines.get(ctx, h)
	if err != nil {
		return cluster.Log{Tail: "(the log cannot be read: " + err.Error() + ")", BlamesHost: true}
	}
	return host.At(h, m).Log(ctx)
}

func (s *session) Reaches(ctx context.Context, from cluster.Host, address string) error {
	return s.at(ctx, from, func(p *host.Place) error { return p.Reaches(ctx, address) })
}
