package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// SeedOrder says how to make the first member of a restored cluster.
type SeedOrder struct {
	Host    cluster.Host
	Process cluster.ProcessConfig
	// Token gives the new cluster and its member IDs of their own.
	Token string
	// Bump is added to the snapshot's revision, or to Floor if that is higher.
	Bump, Floor int64
}

// Recovery makes and checks restored data. Preparing a seed changes nothing that a member uses.
type Recovery interface {
	// SeedFromSnapshot fails unless the stored snapshot is still the one described.
	SeedFromSnapshot(ctx context.Context, order SeedOrder, from cluster.Snapshot) (cluster.Seed, error)
	// SaveSafetySnapshot stores a member's data in S3, or else on the order's keeper. It changes nothing that a member uses.
	SaveSafetySnapshot(ctx context.Context, order SafetyOrder) (cluster.SafetySnapshot, error)
	// CheckRoom fails unless both disks have room for SeedFromSurvivor.
	CheckRoom(ctx context.Context, survivor, seed cluster.Host) error
	// SeedFromSurvivor uses a copy of a stopped member's data, with every entry of its log applied.
	SeedFromSurvivor(ctx context.Context, order SeedOrder, survivor cluster.Host, process cluster.ProcessConfig) (cluster.Seed, error)
	// InstallSeed sets a stopped member's data and launch aside, removes its backup agent, and puts the prepared data in its place.
	InstallSeed(ctx context.Context, h cluster.Host, seed cluster.Seed) error
	// Hash takes zero for the current revision.
	Hash(ctx context.Context, at cluster.Endpoint, revision int64) (cluster.Hash, error)
	// CheckBackup fails unless the host's agent could store a backup. It leaves the present schedule as it is.
	CheckBackup(ctx context.Context, h cluster.Host, backup cluster.Backup) error
	// CarryBackup says where the keeper has the newest backup, or nothing if there is none.
	CarryBackup(ctx context.Context, order CarryOrder) (string, error)
	// Schedule sets the backup agent up, or removes it.
	Schedule(ctx context.Context, h cluster.Host, backup *cluster.Backup) error
}

func (r *run) prepareSeed(ctx context.Context, step plan.Step) error {
	t := step.Target()
	// Staging checks the flags too, but is skipped where the release is already there.
	if err := r.Hosts.CheckProcess(ctx, t.Host, t.Launch); err != nil {
		return err
	}
	order := SeedOrder{
		Host: t.Host, Process: t.Launch, Bump: step.Restore.Bump,
		Floor: max(r.observed.Roster.HighestRevision(), r.observed.LastSeen.HighestRevision),
		Token: fmt.Sprintf("%s-restored-%d", r.survey.uid, r.Clock.Now().UnixNano()),
	}
	var seed cluster.Seed
	var err error
	if step.Restore.FromSnapshot() {
		seed, err = r.Recovery.SeedFromSnapshot(ctx, order, step.Restore.Snapshot)
	} else {
		seed, err = r.seedFromSurvivors(ctx, order, step.Targets[1:])
	}
	if err == nil {
		seed.Floor = max(seed.Floor, order.Floor)
		r.learned.Seed, r.learned.SeedAt = seed, t.Host.Location()
		r.Progress(fmt.Sprintf("restored %s at revision %d", seed.Source, seed.Revision))
	}
	return err
}

func (r *run) compareHashes(ctx context.Context, members []plan.Target) error {
	endpoint := func(t plan.Target) cluster.Endpoint {
		return r.survey.endpointOf(r.observed, *r.observed.Member(t.Member))
	}
	hash := func(t plan.Target, revision int64) (cluster.Hash, error) {
		return r.Recovery.Hash(ctx, endpoint(t), revision)
	}
	const advice = "Do not use the cluster: restore a snapshot, under a new id"
	voters := slices.DeleteFunc(slices.Clone(r.observed.Hosts), func(status cluster.HostStatus) bool { return status.AnswersAs == 0 || !status.Answer.HasQuorum })
	if i := r.firstBehind(ctx, voters); i >= 0 {
		return fmt.Errorf("the data of the member at %s differs from the others': it lacks revisions that they have. %s", voters[i].Host.ClientAddress(), advice)
	}
	// A snapshot that is over the quota raises the alarm only with the first write.
	if err := r.tryWrite(ctx, endpoint(members[0])); err != nil {
		return fmt.Errorf("the data is restored, but %w. If it is too large, raise %s in flags, and apply again", err, cluster.QuotaFlag)
	}
	first, err := hash(members[0], 0)
	if err != nil {
		return err
	}
	err = onEach(members[1:], func(t plan.Target) error {
		// etcd hashes no revision that it has compacted, which in an idle cluster the current one can be.
		revision := first.Revision
		if revision == first.Compacted {
			revision = 0
		}
		switch other, err := hash(t, revision); {
		case err != nil:
			return err
		case other.Revision != first.Revision || other.Compacted != first.Compacted:
			return cluster.Transient(errors.New("it is at another revision"))
		case other.Sum != first.Sum:
			return fmt.Errorf("its data differs from that of %q at revision %d. %s", members[0].Name, first.Revision, advice)
		}
		return nil
	})
	r.learned.HashesAgree = err == nil
	return err
}
