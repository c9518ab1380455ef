package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
)

// SnapshotOrder asks for one snapshot.
type SnapshotOrder struct {
	Destination snapshot.Location
	Recipients  []age.Recipient
	KMSKeyID    string
	// Verify restores the stored snapshot into a scratch process, and compares that with the cluster.
	Verify bool
}

// TakeSnapshot streams a snapshot from a serving follower, or else the leader, into a store.
func (op *Operator) TakeSnapshot(ctx context.Context, r Request, order SnapshotOrder) (snapshot.Snapshot, error) {
	if order.Verify && len(order.Recipients) > 0 && len(op.config.SnapshotIdentities) == 0 {
		return snapshot.Snapshot{}, errors.New("verify has to decrypt the snapshot: " +
			"give the identity of one of its recipients in the provider's snapshot_identities")
	}
	s := op.begin(ctx, r.Authority)
	defer s.Close()
	observed := s.engine.Observe(ctx, r.Wanted.UID, r.OtherHosts)
	status, err := snapshotSource(r.Wanted, observed)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	at := status.Endpoint()
	begun := time.Now()
	ctx = progress.To(ctx, s.engine.Progress)
	s.engine.Trace("step started: take a snapshot")
	stream, err := s.Client.Snapshot(ctx, at)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	defer func() { _ = stream.Close() }()
	s3 := op.config.S3
	s3.KMSKeyID = order.KMSKeyID
	store := s3.Open(order.Destination)
	saved, err := snapshot.Save(ctx, store, stream,
		snapshot.SaveOptions{Recipients: order.Recipients, Origin: snapshot.Origin{
			ClusterName: observed.Roster.Name, ClusterUID: observed.Roster.UID, ClusterID: observed.ClusterID.String(),
			EtcdVersion: observed.Member(status.AnswersAs).Version.String(), Kind: snapshot.Manual,
			Lineage: &snapshot.Lineage{
				Restores: observed.Roster.Restored, HighestRevision: observed.Roster.HighestRevision(),
			},
		}})
	if err != nil {
		return saved, err
	}
	s.engine.Trace(fmt.Sprintf("step done: take a snapshot (%s)", time.Since(begun).Round(time.Millisecond)))
	if !order.Verify {
		return saved, nil
	}
	if err := s.rehearse(ctx, status, at, store, saved); err != nil {
		// It must not be there for a restore to pick as the latest.
		return snapshot.Snapshot{},
			errors.Join(fmt.Errorf("the rehearsal on %s failed, so the snapshot is not kept: %w",
				status.Host.Address, err),
				snapshot.Delete(context.WithoutCancel(ctx), store, saved.Name))
	}
	return saved, nil
}

// snapshotSource prefers a follower, so that the leader is spared the load.
func snapshotSource(wanted cluster.Wanted, observed cluster.Observed) (cluster.HostStatus, error) {
	if refusal := safety.CheckOneHistory(safety.ExamineAsItStands(observed)); refusal != nil {
		return cluster.HostStatus{}, refusal
	}
	serving, err := servingVoters(wanted, observed)
	if err != nil {
		return cluster.HostStatus{}, err
	}
	follower := slices.IndexFunc(serving,
		func(status cluster.HostStatus) bool { return status.AnswersAs != observed.Leader })
	return serving[max(0, follower)], nil
}

// servingVoters gives the hosts through which a serving voter can be reached, or says why there are none.
func servingVoters(wanted cluster.Wanted, observed cluster.Observed) ([]cluster.HostStatus, error) {
	serving := slices.DeleteFunc(slices.Clone(observed.Hosts), func(status cluster.HostStatus) bool {
		m := observed.Member(status.AnswersAs)
		servesAsVoter := m != nil && m.Serving && !m.Learner
		return !servesAsVoter || status.Process == nil
	})
	if len(serving) > 0 {
		return serving, nil
	}
	if findings := Assess(wanted, observed).Findings; len(findings) > 0 {
		return nil, errors.New(findings[0].Detail)
	}
	return nil, errors.New("no host of a serving voter can be reached")
}

func (s *operation) rehearse(
	ctx context.Context, status cluster.HostStatus, at cluster.Endpoint, store snapshot.Store, saved snapshot.Snapshot,
) error {
	revision := saved.Manifest.Plain.Revision
	live, liveErr := s.Hash(ctx, at, revision) // at once, before a compaction makes it incomparable
	if liveErr != nil {
		if live, liveErr = s.Hash(ctx, at, 0); liveErr != nil {
			return liveErr
		}
	}
	local, err := snapshot.Localize(ctx, store, saved, s.snapshots.Identities...)
	if err != nil {
		return err
	}
	defer local.Close()
	restored, err := s.Rehearse(ctx, status.Host, *status.Process, local)
	if err != nil {
		return err
	}
	proven, err := cluster.JudgeRehearsal(revision, restored, live)
	if err == nil {
		s.engine.Progress(proven)
	}
	return err
}

// DescribeSnapshot reads a snapshot's manifest, and fails if that is unusable or does not fit the file.
// The error is snapshot.ErrNotFound if the snapshot is gone.
func (op *Operator) DescribeSnapshot(ctx context.Context, url string) (snapshot.Snapshot, error) {
	store, name, err := op.snapshots.StoreOf(url)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	found, err := snapshot.Stat(ctx, store, name)
	return found, cmp.Or(err, found.Problem)
}

// DeleteSnapshot removes a snapshot and its manifest.
func (op *Operator) DeleteSnapshot(ctx context.Context, url string) error {
	store, name, err := op.snapshots.StoreOf(url)
	if err != nil {
		return err
	}
	return snapshot.Delete(ctx, store, name)
}

// Stored is what a folder or prefix holds.
type Stored struct {
	// All are the snapshots, newest first.
	All []snapshot.Snapshot
	// Latest is the one that a restore would take, unless NoLatest says why there is none.
	Latest   snapshot.Snapshot
	NoLatest error
	// Windows are those of the continuous backup, oldest first.
	Windows []chain.Window
}

// ListSnapshots lists a folder or prefix.
func (op *Operator) ListSnapshots(ctx context.Context, in snapshot.Location, clusterName string) (s Stored, err error) {
	store, filter := op.config.S3.Open(in), snapshot.Filter{ClusterName: clusterName, Foreign: true}
	if s.All, err = snapshot.List(ctx, store, filter); err != nil {
		return s, err
	}
	s.Latest, s.NoLatest = snapshot.Choose(ctx, store, s.All, snapshot.Limit{}, op.config.SnapshotIdentities...)
	s.Windows, err = chain.ListWindows(ctx, store, s.All)
	return s, err
}
