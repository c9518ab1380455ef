package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/remote"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
)

// RestoreTarget is the cluster that a snapshot is chosen for.
type RestoreTarget struct {
	// UID is empty for a cluster that is being created, which may start from any cluster's snapshot.
	UID, Name string
	// Version is zero while it is not known.
	Version cluster.Version
	// Observed is the last look at its hosts.
	Observed cluster.Observed
	// Hosts are searched when the restore is from their own backups.
	Hosts []cluster.Host
}

// Choice is the snapshot that a restore will use.
type Choice struct {
	Snapshot cluster.Snapshot
	// Description names it for the user, and Caveat says what may surprise them about it, if anything.
	Description, Caveat string
}

const bareDatabaseCaveat = "allow_missing_checksum is set. In a file without a checksum, a damaged value goes unnoticed. " +
	"A copy of member/snap/db also lacks the writes that were only in the member's log."

// ChooseSnapshot finds the snapshot that a restore means, and checks all that can be checked without restoring it.
func (op *Operator) ChooseSnapshot(ctx context.Context, request cluster.Restore, target RestoreTarget) (Choice, error) {
	// "The newest" must not come to mean another snapshot halfway through.
	if begun := target.Observed.Roster.Restoring; begun != nil && begun.Began(request) {
		request.From, request.To = begun.Seed.Source, cluster.RestorePoint{}
		choice, err := op.chooseSnapshot(ctx, request, target)
		if choice.Snapshot.Log = begun.Snapshot.Log; begun.Snapshot.Log != "" {
			choice.Description += ", and the log from there, as an earlier apply began it"
		}
		if err == nil && cmp.Or(begun.Snapshot.SHA256, choice.Snapshot.SHA256) != choice.Snapshot.SHA256 {
			err = errors.New("that file has changed since")
		}
		if err != nil {
			return Choice{}, fmt.Errorf("an earlier apply began this restore from %s. "+
				"Put that snapshot right, or give a new id to choose afresh: %w", request.From, err)
		}
		return choice, nil
	}
	if err := snapshot.Limit(request.To).CheckPast(time.Now()); err != nil {
		return Choice{}, err
	}
	return op.chooseSnapshot(ctx, request, target)
}

func (op *Operator) chooseSnapshot(ctx context.Context, request cluster.Restore, target RestoreTarget) (Choice, error) {
	s := op.begin(ctx, nil)
	defer s.Close()
	store, named, unread, err := s.LocateSnapshot(ctx, request.From, target.Hosts)
	var choice Choice
	if err == nil {
		choice, err = op.chooseIn(ctx, store, named, request, target)
	}
	if err != nil {
		return Choice{}, fmt.Errorf("%w%s", err, remote.UnreadNote(unread))
	}
	choice.Caveat = strings.TrimSpace(choice.Caveat + remote.UnreadNote(unread))
	return choice, nil
}

func (op *Operator) chooseIn(
	ctx context.Context, store snapshot.Store, named *snapshot.Snapshot, request cluster.Restore, target RestoreTarget,
) (Choice, error) {
	limit := snapshot.Limit(request.To)
	// A named snapshot needs no listing, to which there may be no access.
	listed, err := snapshot.List(ctx, store, snapshot.Filter{Foreign: true})
	var found snapshot.Snapshot
	if named != nil {
		found, err = *named, nil
		if request.AllowMissingChecksum {
			found = found.AllowingNoChecksum()
		}
	} else if err == nil {
		found, err = op.chooseAmong(ctx, store, listed, limit, target)
	}
	point := chain.SnapshotAlone(found)
	if err == nil && named == nil {
		point, err = chain.Choose(ctx, store, listed, found, limit, op.config.SnapshotIdentities)
	}
	if err == nil {
		found, err = snapshot.Examine(ctx, store, point.Base, op.config.SnapshotIdentities...)
	}
	if errors.Is(err, snapshot.ErrNoChecksum) {
		return Choice{}, fmt.Errorf("%w\nIf it is such a copy, name the file itself in from, "+
			"and set allow_missing_checksum = true in the restore block", err)
	}
	if err != nil {
		return Choice{}, remote.WithKeyAdvice(err)
	}
	if named == nil && target.isStrangerTo(found) {
		return Choice{}, fmt.Errorf("the newest snapshot at %s is of another cluster. "+
			"%s To give this cluster that data all the same, name one snapshot in from:\n%s",
			store.URL(""), target.caveat(found), snapshot.Menu(op.menuOf(ctx, store, listed)))
	}
	if err := limit.Check(found); err != nil {
		return Choice{}, fmt.Errorf("%w. Name another snapshot, or take to_time and to_revision out", err)
	}
	if point.Base = found; !point.HasLog() {
		point = chain.SnapshotWithin(found, limit)
	}
	if err := cmp.Or(target.checkVersion(point), target.checkUnused(request.ID, append(listed, found))); err != nil {
		return Choice{}, err
	}
	caveat := strings.TrimSpace(target.caveat(found) + "\n" + point.Caveat)
	if request.AllowMissingChecksum && named != nil && found.Foreign() {
		caveat += "\n" + bareDatabaseCaveat
	}
	if point.HasLog() && limit.IsZero() {
		caveat += "\nIf more of the log arrives before the apply, that is restored too."
	}
	return Choice{Snapshot: point.Record(), Description: point.String(), Caveat: strings.TrimSpace(caveat)}, nil
}

func (op *Operator) chooseAmong(
	ctx context.Context, store snapshot.Store, listed []snapshot.Snapshot, limit snapshot.Limit, target RestoreTarget,
) (snapshot.Snapshot, error) {
	// Clusters of different names may share a folder. Those of one name are never told apart by their UID:
	// after a cluster was created again by accident, its own snapshots are the empty ones.
	sameName := snapshot.Filter{ClusterName: target.Name, Foreign: true}
	namesake := func(s snapshot.Snapshot) bool { return s.Origin().ClusterName != "" && sameName.Matches(s) }
	if slices.ContainsFunc(snapshot.Candidates(listed), namesake) {
		listed = slices.DeleteFunc(slices.Clone(listed), func(s snapshot.Snapshot) bool { return !sameName.Matches(s) })
	}
	found, err := snapshot.Choose(ctx, store, listed, limit, op.config.SnapshotIdentities...)
	wantsNewestOfLiveCluster := target.serves() && limit.IsZero()
	if err == nil && wantsNewestOfLiveCluster && !target.isStrangerTo(found) {
		return found, fmt.Errorf("cluster %q still serves, so the newest snapshot at %s may already hold the damage "+
			"that you want to undo. "+
			"Say how far to go back, with to_time or to_revision, or name one snapshot in from:\n%s", target.Name,
			store.URL(""), snapshot.Menu(op.menuOf(ctx, store, listed)))
	}
	return found, err
}

// menuOf gives the snapshots to choose from, with their revisions where they can be read.
func (op *Operator) menuOf(ctx context.Context, store snapshot.Store, listed []snapshot.Snapshot) []snapshot.Snapshot {
	candidates := snapshot.Candidates(listed)
	_, _ = snapshot.ExamineForeign(ctx, store, candidates, op.config.SnapshotIdentities...)
	return candidates
}

// serves takes an existing cluster that has not been looked at to be well.
func (t RestoreTarget) serves() bool {
	return t.UID != "" && (t.Observed.At.IsZero() || t.Observed.HasQuorum())
}

// isStrangerTo reports a snapshot that is known, or likely, not to be of an existing cluster.
func (t RestoreTarget) isStrangerTo(s snapshot.Snapshot) bool {
	switch {
	case t.UID == "":
		return false
	case s.Manifest != nil:
		return s.Manifest.ClusterUID != t.UID
	case !snapshot.Filter{ClusterName: t.Name, Foreign: true}.Matches(s):
		return true
	}
	// A restore gives every member a new ID, so after one the IDs prove nothing.
	return len(t.Observed.LastSeen.Restored) == 0 && !t.mayShareMembersWith(s)
}

func (t RestoreTarget) mayShareMembersWith(s snapshot.Snapshot) bool {
	var ids []string
	for _, id := range t.Observed.LastSeen.Voters {
		ids = append(ids, id.String())
	}
	return s.Contents().Members.MayOverlap(snapshot.Members(strings.Join(ids, " ")))
}

func (t RestoreTarget) caveat(s snapshot.Snapshot) string {
	m := s.Manifest
	switch {
	case t.UID == "":
		return ""
	case m != nil && m.ClusterUID != t.UID:
		return fmt.Sprintf("It is ANOTHER CLUSTER's: that of %q with the UID %s, where this is %q with the UID %s.",
			m.ClusterName, m.ClusterUID, t.Name, t.UID)
	case m == nil && t.isStrangerTo(s):
		return "It knows none of this cluster's members, so it is ANOTHER CLUSTER's, " +
			"or from before a restore or a replacement of every member."
	case m == nil && !t.mayShareMembersWith(s):
		return "It has no manifest, and knows none of this cluster's present members. " +
			"That is expected of a snapshot from before this cluster's last restore, such as the safety snapshot. " +
			"But the provider cannot tell it from ANOTHER CLUSTER's, so check that it is the file you mean."
	case m != nil && t.Observed.LastSeen.ClusterID != 0 && m.ClusterID != t.Observed.LastSeen.ClusterID.String():
		return "A restore lies between it and the data that the cluster was last seen with."
	}
	return ""
}

func (t RestoreTarget) checkVersion(p chain.Point) error {
	if t.Version.Minor == 0 {
		return nil
	}
	return p.CheckRestorableBy(t.Version.String())
}

// checkUnused catches an id that the hosts and the state have both forgotten. A new cluster has used none.
func (t RestoreTarget) checkUnused(id string, snapshots []snapshot.Snapshot) error {
	for _, s := range snapshots {
		if o := s.Origin(); o.ClusterUID == t.UID && o.Lineage != nil && slices.Contains(o.Lineage.Restores, id) {
			return fmt.Errorf("cluster %q has been restored under the id %q before, as %s shows, "+
				"so this configuration or Terraform's state may be an old one. "+
				"If you mean to restore again, give a new id", t.Name, id, s)
		}
	}
	return nil
}

// UnfinishedCreate shows what an earlier Create of the cluster left on these hosts: the newest roster,
// and their folders.
func (op *Operator) UnfinishedCreate(ctx context.Context, name string, hosts []cluster.Host) (left cluster.Observed) {
	s := op.begin(ctx, nil)
	defer s.Close()
	for _, h := range hosts {
		found, err := s.Inspect(ctx, h)
		if err != nil || !isMemberOf(found.Marker, name) {
			continue // the apply looks for itself
		}
		left.Hosts = append(left.Hosts, cluster.HostStatus{Host: h, Inspection: found})
		if found.Marker.Roster.Epoch > left.Roster.Epoch {
			left.Roster = found.Marker.Roster
		}
	}
	return left
}
