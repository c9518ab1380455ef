package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func (r *run) prepareSeed(ctx context.Context, s step.PrepareSeed) error {
	// Staging checks the flags too, but is skipped where the release is already there.
	err := r.Hosts.CheckProcess(ctx, s.Host, s.Config)
	if err != nil {
		return err
	}
	order := SeedOrder{
		Host: s.Host, Process: s.Config, Bump: s.Restore.Bump, Floor: r.observed.HighestRevision(), To: s.Restore.To,
		Token: fmt.Sprintf("%s-restored-%d", r.survey.UID, r.Clock.Now().UnixNano()),
	}
	var seed cluster.Seed
	if s.Restore.FromSnapshot() {
		seed, err = r.Recovery.SeedFromSnapshot(ctx, order, s.Restore.Snapshot)
	} else {
		seed, err = r.seedFromSurvivors(ctx, order, s.Survivors)
	}
	if err == nil {
		seed.Version, seed.Floor = s.Config.Version, max(seed.Floor, order.Floor)
		r.memory.Seed, r.memory.SeedAt = seed, s.Host.Location()
		r.Progress(fmt.Sprintf("the data from %s is ready, and will start at revision %d", seed.Source, seed.Revision))
	}
	return err
}

func (r *run) compareHashes(ctx context.Context, voters []step.Target) error {
	const advice = "Do not use the cluster: restore a snapshot, under a new id"
	serving := lists.Filter(r.observed.Hosts, func(status cluster.HostStatus) bool {
		return status.AnswersAs != 0 && status.Answer.HasQuorum
	})
	if behind := r.survey.FirstBehind(ctx, serving); behind != nil {
		return fmt.Errorf(
			"the data of the member at %s differs from the others': it lacks revisions that they have. %s",
			behind.Host.ClientAddress(), advice)
	}
	// A snapshot that is over the quota raises the alarm only with the first write.
	at := r.survey.EndpointOf(r.observed, voters[0].Member)
	if err := r.tryWrite(ctx, at); err != nil {
		return fmt.Errorf(
			"the data is restored, but %w. If it is too large, raise %s in flags, and apply again",
			err, cluster.QuotaFlag)
	}
	first, err := r.Etcd.Hash(ctx, at, 0)
	if err != nil {
		return err
	}
	// etcd hashes no revision that it has compacted, which in an idle cluster the current one can be.
	revision := first.Revision
	if revision == first.Compacted {
		revision = 0
	}
	err = onEach(ctx, voters[1:], func(ctx context.Context, t step.Target) error {
		switch other, err := r.Etcd.Hash(ctx, r.survey.EndpointOf(r.observed, t.Member), revision); {
		case err != nil:
			return err
		case !other.ComparableWith(first):
			return cluster.Transient(errors.New("it is at another revision"))
		case other.Sum != first.Sum:
			return fmt.Errorf(
				"its data differs from that of %q at revision %d. %s", voters[0].Name, first.Revision, advice)
		}
		return nil
	})
	r.memory.HashesAgree = err == nil
	return err
}
