package restore

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/backup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/past"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// source is the data that a restore starts from.
type source struct {
	// beside are the snapshots at the backup destination, and the chosen one. They know how far the cluster got.
	beside []snapshot.Snapshot
	// chosen is nil for a survivor.
	chosen *past.Moment
}

func (h *ownHost) findSource(ctx context.Context, request Request) (s source, err error) {
	s.beside, _, err = backup.List(ctx, h.Member)
	if err != nil && request.From != cluster.FromBackups {
		log.Print("the backups cannot be listed: ", err)
	} else if err != nil {
		return s, err
	}
	if request.From == cluster.FromSurvivor {
		if !request.Limit.IsZero() {
			return s, errors.New("--to-time and --to-revision choose among backups, and a survivor has only its newest data")
		}
		return s, nil
	}
	chosen, err := past.Find(ctx, h.Member, past.Request{From: request.From, Limit: request.Limit, Identities: request.Identities})
	s.chosen, s.beside = &chosen, append(s.beside, chosen.Base)
	return s, err
}

// snapshot is zero for a survivor.
func (s source) snapshot() cluster.Snapshot {
	if s.chosen == nil {
		return cluster.Snapshot{}
	}
	return s.chosen.Record()
}

func (s source) describe(v cluster.HostView) string {
	if s.chosen == nil {
		return fmt.Sprintf("this member's own data, up to term %d, index %d of its log.\n"+
			"Any write that only another member holds is lost.", v.Log.End.Term, v.Log.End.Index)
	}
	text := fmt.Sprintf("%s\nEvery write after revision %d is lost.", s.chosen.Describe(), s.chosen.Revision)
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
