package restore

import (
	"context"
	"errors"
	"fmt"
	"log"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/backup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// source is the data that a restore starts from.
type source struct {
	// beside are the snapshots at the backup destination, and beside the chosen one. They know how far the cluster got.
	beside []snapshot.Snapshot
	// chosen and file are zero for a survivor.
	chosen snapshot.Snapshot
	file   snapshot.Local
}

// findSource fetches and verifies a snapshot, so that nothing is stopped for one that is of no use.
func (h *ownHost) findSource(ctx context.Context, request Request) (s source, err error) {
	s.beside, _, err = backup.List(ctx, h.Member)
	if err != nil && request.From != cluster.FromBackups {
		log.Print("the backups cannot be listed: ", err)
	} else if err != nil {
		return s, err
	}
	if request.From == cluster.FromSurvivor {
		return s, nil
	}
	store, named, err := backup.Locate(ctx, h.Member, request.From)
	if err != nil {
		return s, err
	}
	if named != nil {
		s.chosen = *named
	} else if s.chosen, err = h.newestIn(ctx, store, request.Identities); err != nil {
		return s, withKeyAdvice(err)
	}
	if s.file, err = snapshot.Localize(ctx, store, s.chosen, request.Identities...); err != nil {
		return s, withKeyAdvice(err)
	}
	if err := s.file.CheckRestorableBy(h.Started.Config.Version.String()); err != nil {
		s.file.Close()
		return s, err
	}
	s.beside = append(s.beside, s.chosen)
	return s, nil
}

// newestIn takes only a snapshot that is known to be of this cluster. Any other has to be named.
func (h *ownHost) newestIn(ctx context.Context, store snapshot.Store, identities []age.Identity) (snapshot.Snapshot, error) {
	listed, err := snapshot.List(ctx, store, snapshot.Filter{ClusterUID: h.Marker.Roster.UID})
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	found, err := snapshot.Choose(ctx, store, listed, snapshot.Limit{}, identities...)
	if err != nil {
		err = fmt.Errorf("%w\nTo choose a snapshot yourself, give its path or URL in --from", err)
	}
	return found, err
}

func withKeyAdvice(err error) error {
	if errors.Is(err, snapshot.ErrWrongKey) {
		return fmt.Errorf("%w\nGive the file with the private key in --identity", err)
	}
	return err
}

func (s source) describe(v cluster.HostView) string {
	if s.chosen.URL == "" {
		return fmt.Sprintf("this member's own data, up to term %d, index %d of its log.\n"+
			"Any write that only another member holds is lost.", v.Log.End.Term, v.Log.End.Index)
	}
	text := fmt.Sprintf("%s.\nEvery write after revision %d is lost.", s.chosen, s.file.Revision)
	switch m := s.chosen.Manifest; {
	case m == nil:
		text += "\nIt has no manifest, so nothing shows that it is this cluster's."
	case m.ClusterUID != v.Marker.Roster.UID:
		text += fmt.Sprintf("\nIt is ANOTHER CLUSTER's: that of %q with the UID %s.", m.ClusterName, m.ClusterUID)
	}
	if v.Log != nil && !v.Own.HasQuorum() {
		text += "\nThis host still has its member's data, which is likely newer. To keep that instead, use --from survivor."
	}
	return text
}

// checkNotBehindBackups finds a survivor whose disk has gone back in time.
func (s source) checkNotBehindBackups(roster cluster.Roster, revision int64) error {
	present := snapshot.Present{Revision: revision, Origin: backup.OriginOf(roster, roster.ClusterID)}
	proof, isBehind := present.SupersededBy(s.beside)
	if newer := lists.Find(s.beside, func(other snapshot.Snapshot) bool {
		return other.Origin().ClusterID == present.ClusterID && other.Contents().Revision > revision
	}); newer != nil {
		proof, isBehind = *newer, true
	}
	if !isBehind {
		return nil
	}
	return fmt.Errorf("this member's data ends at revision %d, and is older than %s. "+
		"Restore that, or give --allow-older", revision, proof)
}
