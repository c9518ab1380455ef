// Package keyrestore brings keys back from a database of the past into a cluster that serves.
//
// It deletes nothing and renames nothing, since Kubernetes can decrypt a value only under its own key.
// Each write is guarded by what was seen of that key, so a client's write meanwhile wins.
package keyrestore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/keyspace"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

const (
	pageSize = 200
	// A batch stays well within etcd's default limits on a transaction.
	batchKeys  = 32
	batchBytes = 256 << 10
	// shownKeys is how many keys of each kind a preview names.
	shownKeys = 50
)

// Request says which keys to bring back.
type Request struct {
	Prefixes []string
	// Overwrite also gives keys that exist their value of the past.
	Overwrite bool
}

// CheckPrefix refuses the empty prefix, which is more often a variable that was not set than a wish for every key.
func CheckPrefix(prefix string) error {
	if strings.TrimSpace(prefix) == "" {
		return errors.New("a prefix is empty. Give the beginning of the keys' names, such as /registry/secrets/shop/")
	}
	return nil
}

func (r Request) covers(name string) bool {
	return slices.ContainsFunc(r.Prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// comparison is how a key of the past stands to the present.
type comparison int

const (
	missing comparison = iota
	differs
	same
	// leased keys belong to a client's session. Without their lease, they would never expire.
	leased
)

// pastKey holds no value, so that a large prefix takes little memory.
type pastKey struct {
	revision int64
	sum      [sha256.Size]byte
	stands   comparison
	// modified is the present key's revision, or zero.
	modified int64
}

// Difference is how the keys of the past differ from the present ones.
type Difference struct {
	Request
	etcd     etcdapi.Caller
	database string
	past     map[string]*pastKey
	// newer counts the present keys that the past did not have.
	newer int
}

// Compare reads a database on this machine, and the cluster. It changes nothing.
func Compare(ctx context.Context, etcd etcdapi.Caller, database string, request Request) (*Difference, error) {
	d := &Difference{Request: request, etcd: etcd, database: database, past: map[string]*pastKey{}}
	if err := snapshot.EachChange(ctx, database, d.notePast); err != nil {
		return nil, err
	}
	if unmatched := lists.Filter(request.Prefixes, d.hadNoKeyUnder); len(unmatched) > 0 {
		return nil, fmt.Errorf("no key began with %s at that moment. Correct that prefix, leave it out, or choose another moment",
			words.Quoted(unmatched))
	}
	prefixes := lists.Union(request.Prefixes)
	for i, prefix := range prefixes {
		if isWithinAnother := (Request{Prefixes: prefixes[:i]}).covers(prefix); isWithinAnother {
			continue
		}
		if err := d.readPresent(ctx, keyspace.WithPrefix(prefix)); err != nil {
			return nil, fmt.Errorf("reading the present keys: %w", err)
		}
	}
	return d, nil
}

func (d *Difference) hadNoKeyUnder(prefix string) bool {
	for name := range d.past {
		if strings.HasPrefix(name, prefix) {
			return false
		}
	}
	return true
}

func (d *Difference) notePast(change snapshot.Change) error {
	switch {
	case !d.covers(change.Name):
	case change.Deleted:
		delete(d.past, change.Name)
	case change.Lease != 0:
		d.past[change.Name] = &pastKey{stands: leased}
	default:
		d.past[change.Name] = &pastKey{revision: change.Revision, sum: sha256.Sum256([]byte(change.Value))}
	}
	return nil
}

func (d *Difference) readPresent(ctx context.Context, rest keyspace.Range) error {
	for {
		page, err := d.etcd.Range(ctx, etcdapi.PageRequest{Range: rest, Limit: pageSize})
		for _, key := range page.Keys {
			d.notePresent(key)
			rest.Start = key.Name + "\x00"
		}
		if err != nil || len(page.Keys) < pageSize {
			return err
		}
	}
}

func (d *Difference) notePresent(key keyspace.Key) {
	switch past := d.past[key.Name]; {
	case past == nil:
		d.newer++
	case past.stands == leased || key.Lease != 0:
		past.stands = leased
	case past.sum == sha256.Sum256([]byte(key.Value)):
		past.stands = same
	default:
		past.stands, past.modified = differs, key.Modified
	}
}

func (d *Difference) names(stands comparison) []string {
	return lists.Filter(slices.Sorted(maps.Keys(d.past)), func(name string) bool { return d.past[name].stands == stands })
}

func (d *Difference) writes(key *pastKey) bool {
	return key.stands == missing || key.stands == differs && d.Overwrite
}

// HasWork reports that Write would write something.
func (d *Difference) HasWork() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(d.past)), d.writes)
}

// String is the preview. It shows no values, which may be secret.
func (d *Difference) String() string {
	differing := "with another value now, to be left as it is unless you ask to overwrite"
	if d.Overwrite {
		differing = "with another value now, to be overwritten"
	}
	return strings.Join(slices.Concat(
		listing("missing, to be added", "+", d.names(missing)),
		listing(differing, "~", d.names(differs)),
		listing("with a lease, to be left out", " ", d.names(leased)),
		[]string{fmt.Sprintf("%s unchanged, and %d created since. Those stay.", words.Count(len(d.names(same)), "key"), d.newer)},
	), "\n")
}

func listing(heading, sign string, names []string) (lines []string) {
	if len(names) == 0 {
		return nil
	}
	lines = []string{words.Count(len(names), "key") + " " + heading + ":"}
	for _, name := range names[:min(len(names), shownKeys)] {
		lines = append(lines, fmt.Sprintf("  %s %q", sign, name))
	}
	if len(names) > shownKeys {
		lines = append(lines, fmt.Sprintf("  and %d more", len(names)-shownKeys))
	}
	return lines
}

// Write does what the preview says, in batches, and describes the outcome. After a failure it can be run again.
func (d *Difference) Write(ctx context.Context) (string, error) {
	w := writer{etcd: d.etcd}
	err := snapshot.EachChange(ctx, d.database, func(change snapshot.Change) error {
		past := d.past[change.Name]
		if past == nil || change.Deleted || past.revision != change.Revision || !d.writes(past) {
			return nil
		}
		return w.add(ctx, keyspace.Key{Name: change.Name, Value: change.Value, Modified: past.modified})
	})
	if err == nil {
		err = w.flush(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("%w. At least %s had been written. Running it again adds the rest", err, words.Count(w.written, "key"))
	}
	outcome := []string{"Brought back " + words.Count(w.written, "key") + "."}
	return strings.Join(append(outcome, listing("written by a client meanwhile, and left so", "~", w.overtaken)...), "\n"), nil
}

type writer struct {
	etcd      etcdapi.Caller
	batch     []keyspace.Key
	size      int
	written   int
	overtaken []string
}

func (w *writer) add(ctx context.Context, key keyspace.Key) error {
	size := len(key.Name) + len(key.Value)
	if len(w.batch) == batchKeys || w.size+size > batchBytes {
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	w.batch, w.size = append(w.batch, key), w.size+size
	return nil
}

func (w *writer) flush(ctx context.Context) error {
	if len(w.batch) == 0 {
		return nil
	}
	overtaken, err := w.etcd.PutIfUnmodified(ctx, w.batch)
	if err != nil {
		return err
	}
	w.written, w.overtaken = w.written+len(w.batch)-len(overtaken), append(w.overtaken, overtaken...)
	w.batch, w.size = nil, 0
	return nil
}
