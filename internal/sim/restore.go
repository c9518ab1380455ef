package sim

import (
	"context"
	"errors"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
)

// askForRestore adds a restore block with a new id.
func (u *user) askForRestore(from, member string) {
	if u.established != nil {
		u.config.restore = &cluster.Restore{ID: "restore-" + u.newID().String(), From: from, Member: member, Bump: 1_000_000}
	}
}

// settle answers a refusal over two histories as a user would who knows which is the true one.
func (u *user) settle() {
	if f := u.newestInSight(); f != nil {
		u.askForRestore(cluster.FromSurvivor, "")
		// The provider does not choose between two histories, nor past a log that it cannot read.
		mustChoose := u.split() || u.anyDataIsCorrupt()
		for _, entry := range u.roster.Entries {
			if mustChoose && f.isAt(entry.Host) {
				u.config.restore.Member = entry.Name
			}
		}
	}
}

// restoring reports that the running apply was asked to replace the cluster's data.
func (s *session) restoring() bool { return s.wanted.Restore != nil }

func (s *session) CheckRoom(context.Context, cluster.Host, cluster.Host) error { return nil }

// SeedFromSnapshot restores the one snapshot that the model has, which is of the cluster's first moments.
func (s *session) SeedFromSnapshot(ctx context.Context, order engine.SeedOrder, _ cluster.Snapshot) (cluster.Seed, error) {
	return s.prepareSeed(ctx, order, 1)
}

func (s *session) SaveSafetySnapshot(ctx context.Context, order engine.SafetyOrder) (cluster.SafetySnapshot, error) {
	err := s.read(ctx, "snapshot", order.Source, func(f *folder) error {
		switch {
		case order.FromDisk && (f.data == nil || f.data.corrupt):
			return errors.New("etcd does not start on it")
		case !order.FromDisk && (f.process == nil || f.process.hung):
			return errLost
		}
		return nil
	})
	if err != nil {
		return cluster.SafetySnapshot{}, err
	}
	return cluster.SafetySnapshot{URL: order.Keeper.DataDir + "/snapshot.db", Host: order.Keeper.Address}, nil
}

func (s *session) SeedFromSurvivor(ctx context.Context, order engine.SeedOrder, survivor cluster.Host, _ cluster.ProcessConfig) (cluster.Seed, error) {
	var source store
	err := s.read(ctx, "replay", survivor, func(f *folder) error {
		if f.data == nil || f.data.corrupt || f.process != nil {
			return errors.New("etcd does not start on it")
		}
		source = *f.data
		newest := s.newestInSight()
		if newest == nil || s.race.struck(f) || s.race.struck(newest) {
			return nil // the provider chose before either changed
		}
		if source.group != s.established || source.applied < newest.data.applied {
			s.violate("the cluster is rebuilt from %s, though %s holds acknowledged writes that it lacks", f, newest)
		}
		return nil
	})
	if err != nil {
		return cluster.Seed{}, err
	}
	return s.prepareSeed(ctx, order, source.revision())
}

func (s *session) prepareSeed(ctx context.Context, order engine.SeedOrder, revision int64) (seed cluster.Seed, err error) {
	err = s.change(ctx, "prepare a seed", order.Host, func(f *folder) {
		seed = cluster.Seed{ClusterID: s.newID(), MemberID: s.newID(), Revision: max(revision, order.Floor) + order.Bump}
		first := cluster.Member{ID: seed.MemberID, PeerURL: order.Host.PeerURL()}
		g := &group{id: seed.ClusterID, members: []cluster.Member{first}, version: order.Process.Version.Minor, firstRevision: seed.Revision, restore: s.wanted.Restore.ID}
		f.seed = &store{group: g, id: seed.MemberID, members: g.members, seeded: true}
	})
	return seed, err
}

// InstallSeed is the point from which the restored cluster is the one that the promises are about.
func (s *session) InstallSeed(ctx context.Context, h cluster.Host, seed cluster.Seed) error {
	installed := false
	err := s.change(ctx, "install the seed", h, func(f *folder) {
		if installed = f.seed != nil && f.seed.group.id == seed.ClusterID; !installed {
			return
		}
		g, old := f.seed.group, s.established
		if slices.Contains(s.restored, g.restore) && !s.wentBack && !s.everDisturbed {
			s.violate("the restore %s runs a second time", g.restore)
		}
		if reached := old.firstRevision + int64(old.committed); g.firstRevision <= reached && old.committed > 0 && !s.wentBack {
			s.violate("the revision goes back from %d to %d", reached, g.firstRevision)
		}
		f.data, f.seed, f.launch = f.seed, nil, nil
		s.groups, s.established, s.restored = append(s.groups, g), g, append(s.restored, g.restore)
	})
	if err == nil && !installed {
		return errors.New("the restored data is gone")
	}
	return err
}

func (s *session) Hash(ctx context.Context, at cluster.Endpoint, _ int64) (hash cluster.Hash, err error) {
	err = s.look(ctx, "hash "+at.Address, func() error {
		p, err := s.dial(at)
		if err == nil {
			hash = cluster.Hash{Revision: p.group.firstRevision + 1, Sum: p.group.entry(p.applied).Sum}
		}
		return err
	})
	return hash, err
}

func (s *session) ScheduleDefrag(context.Context, cluster.Host, *cluster.Defrag) error {
	return errNoBackups
}

func (s *session) Schedule(context.Context, cluster.Host, *cluster.Backup) error {
	return errNoBackups
}

func (s *session) CheckBackup(context.Context, cluster.Host, cluster.Backup) error {
	return errNoBackups
}

func (s *session) CheckHealing(context.Context, cluster.Host) error { return errNoBackups }

func (s *session) CarryBackup(context.Context, engine.CarryOrder) (string, error) {
	return "", errNoBackups
}

var errNoBackups = errors.New("the model has no scheduled backups")

func (d store) revision() int64 { return d.group.firstRevision + int64(d.applied) }

func (s *session) InstallAgent(context.Context, cluster.Host, string) error { return errNoBackups }

func (s *session) BeginUpdate(context.Context, cluster.Host, cluster.HostUpdate) error {
	return errNoBackups
}
