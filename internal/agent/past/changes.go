package past

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/backup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// Search asks which keys were written or deleted.
type Search struct {
	// From and Identities are as in Request.
	From       string
	Identities []age.Identity
	Prefixes   []string
	// Until is zero for the end of the log.
	Since, Until time.Time
}

func (s Search) endsBefore(t time.Time) bool { return !s.Until.IsZero() && s.Until.Before(t) }

func (s Search) goesBeyond(t time.Time) bool { return s.Until.IsZero() || s.Until.After(t) }

// Change is a write or a deletion of one key.
type Change struct {
	Revision int64 `json:"revision"`
	// Time is up to a second late. If it is Rough, no agent saw the change being made, which may have been much earlier.
	Time  time.Time `json:"time"`
	Rough bool      `json:"rough,omitempty"`
	// What is created, changed or deleted.
	What string `json:"what"`
	Key  string `json:"key"`
	// RawKey is set if the key is not UTF-8, which a JSON string cannot hold.
	RawKey []byte `json:"key_base64,omitempty"`
}

// EachChange replays the log without its compactions, and gives the changes in order. It logs what the log does not cover.
func EachChange(ctx context.Context, m *local.Member, search Search, visit func(Change) error) error {
	store, named, err := backup.Locate(ctx, m, search.From)
	if err != nil || named != nil {
		return cmp.Or(err, errors.New("a snapshot records no times. Give the place that holds the backups"))
	}
	listed, err := snapshot.List(ctx, store, snapshot.Filter{ClusterUID: m.Marker.Roster.UID})
	if err != nil {
		return err
	}
	windows, err := chain.ListWindows(ctx, store, listed)
	if err != nil || len(windows) == 0 {
		return cmp.Or(err, fmt.Errorf("%s has no log of this cluster. Changes are recorded only while the backup block "+
			"is enabled and has continuous = true. If the hosts do not share that folder, try another host", store.URL("")))
	}
	if search.endsBefore(windows[0].From()) {
		return fmt.Errorf("the log begins only at %s. To see what it covers, run: etcd-agent backups", words.Timestamp(windows[0].From()))
	}
	logUncovered(ctx, m, search, windows)
	for _, w := range windows {
		if w.To.Before(search.Since) || !search.goesBeyond(w.From()) {
			continue
		}
		base := w.Bases[max(0, lastBefore(w.Bases, search.Since))]
		limit := snapshot.Limit{Time: w.To}
		if search.endsBefore(w.To) {
			limit.Time = search.Until
		}
		moment := Moment{member: m, store: store, identities: search.Identities}
		if moment.Point, err = chain.OpenUnbroken(ctx, store, base, limit, search.Identities); err != nil {
			return withKeyAdvice(err)
		}
		if err := moment.eachChange(ctx, search, visit); err != nil {
			return err
		}
	}
	return nil
}

// logUncovered keeps a short list from being taken for a quiet time.
func logUncovered(ctx context.Context, m *local.Member, search Search, windows []chain.Window) {
	if first := windows[0]; first.From().After(search.Since) {
		log.Printf("The log begins at %s, revision %d. Earlier changes are not listed.", words.Timestamp(first.From()), first.FromRevision())
	}
	for i, w := range windows[1:] {
		before := windows[i]
		isInSearch := w.From().After(search.Since) && search.goesBeyond(before.To)
		if w.AfterGap && isInSearch {
			log.Printf("The log has a gap from %s to %s. Its changes are not listed.", words.Timestamp(before.To), words.Timestamp(w.From()))
		}
	}
	last := slices.MaxFunc(windows, func(a, b chain.Window) int { return a.To.Compare(b.To) })
	if search.endsBefore(last.To) {
		return
	}
	if probe, err := m.Probe(ctx); err != nil || probe.Revision > last.ToRevision {
		log.Printf("The log ends at %s, revision %d. Later changes are not listed.", words.Timestamp(last.To), last.ToRevision)
	}
}

func lastBefore(oldestFirst []snapshot.Snapshot, at time.Time) int {
	return len(lists.Filter(oldestFirst, func(s snapshot.Snapshot) bool { return !s.Time.After(at) })) - 1
}

func (m Moment) eachChange(ctx context.Context, search Search, visit func(Change) error) error {
	moments, err := m.Moments(ctx)
	if err != nil || len(moments) == 0 {
		return err
	}
	return m.WithDatabase(ctx, Use{Purpose: "changes", KeepsHistory: true}, func(database host.Forwarded) error {
		return snapshot.EachChange(ctx, database.File, func(change snapshot.Change) error {
			for len(moments) > 1 && moments[0].Revision < change.Revision {
				moments = moments[1:]
			}
			isInLog := change.Revision > m.Base.Contents().Revision
			matches := slices.ContainsFunc(search.Prefixes, func(prefix string) bool { return strings.HasPrefix(change.Name, prefix) })
			if !isInLog || !matches || moments[0].Time.Before(search.Since) {
				return nil
			}
			return visit(describe(change, moments[0]))
		})
	})
}

func describe(change snapshot.Change, seen chain.Moment) Change {
	c := Change{Revision: change.Revision, Time: seen.Time, Rough: seen.IsRough(), What: whatHappened(change), Key: change.Name}
	if !utf8.ValidString(c.Key) {
		c.RawKey = []byte(c.Key)
	}
	return c
}

func whatHappened(change snapshot.Change) string {
	switch {
	case change.Deleted:
		return "deleted"
	case change.Version == 1:
		return "created"
	}
	return "changed"
}
