package snapshot

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/snapshottest"
)

// stored describes a snapshot of one cluster.
type stored struct {
	// history lists the restores that led to it, such as "r1 r2". A leading "?" keeps that out of its manifest.
	history  string
	revision uint32
	hoursAgo int
}

func (s stored) origin() Origin {
	o := origin("main", "uid", Scheduled, s.hoursAgo)
	restores, unrecorded := strings.CutPrefix(s.history, "?")
	if o.ClusterID = fmt.Sprintf("%x", "id"+restores); !unrecorded {
		o.Lineage = &Lineage{Restores: strings.Fields(restores)}
	}
	return o
}

func saveAll(t *testing.T, all []stored) (store Folder, saved []string) {
	store = Folder(t.TempDir())
	for _, s := range all {
		saved = append(saved, mustSave(t, store, snapshottest.New(t, s.revision, 10), s.origin()).Name)
	}
	return store, saved
}

func TestTheNewestDataIsChosen(t *testing.T) {
	for what, c := range map[string]struct {
		all   []stored
		limit Limit
		want  int
		fails error
	}{
		"by revision, not by clock":           {all: []stored{{"", 5, 1}, {"", 9, 2}}, want: 1},
		"by history, not by revision":         {all: []stored{{"", 90, -5}, {"r1", 9, 2}}, want: 1},
		"across a history without backups":    {all: []stored{{"r1 r2 r3", 5, 9}, {"r1", 9, 2}}, want: 0},
		"a fork":                              {all: []stored{{"", 1, 9}, {"r1", 5, 3}, {"r2 r3", 9, 2}}, fails: ErrAmbiguous},
		"a fork that a restore has ended":     {all: []stored{{"r1", 5, 3}, {"r2", 9, 2}, {"r1 r2 r3", 7, 1}}, want: 2},
		"before a fork":                       {all: []stored{{"", 1, 9}, {"r1", 5, 3}, {"r2", 9, 2}}, limit: Limit{Revision: 4}, want: 0},
		"no lineage, in the same history":     {all: []stored{{"?r1", 9, 2}, {"r1", 5, 1}}, want: 0},
		"no lineage, before a restore":        {all: []stored{{"?", 5, 9}, {"?", 90, -1}, {"r1", 9, 2}}, want: 2},
		"no lineage at all":                   {all: []stored{{"?", 5, 9}, {"?r1", 1000, 2}, {"?", 6, 1}}, want: 1},
		"no lineage, and revisions that fell": {all: []stored{{"?", 50, 9}, {"?r1", 10, 2}}, fails: ErrAmbiguous},
		"at a revision":                       {all: []stored{{"", 5, 3}, {"", 7, 2}, {"", 8, 1}}, limit: Limit{Revision: 7}, want: 1},
		"at a time":                           {all: []stored{{"", 5, 3}, {"", 7, 2}, {"r1", 8, 1}}, limit: Limit{Time: noon.Add(-2 * time.Hour)}, want: 1},
		"at a time, with a returned machine":  {all: []stored{{"r1", 5, 3}, {"", 7, 2}}, limit: Limit{Time: noon}, want: 0},
		"before the first":                    {all: []stored{{"", 5, 3}}, limit: Limit{Revision: 4}, fails: ErrNoSnapshots},
	} {
		store, saved := saveAll(t, c.all)
		got, err := latest(t, store, Filter{}, c.limit)
		if !errors.Is(err, c.fails) || err == nil && got.Name != saved[c.want] {
			t.Errorf("%s: got %s, %v", what, got, err)
		}
		if listed, _ := List(t.Context(), store, Filter{}); err == nil && c.limit.IsZero() && listed[0].Name != got.Name {
			t.Errorf("%s: the list begins with %s", what, listed[0])
		}
	}
}

func TestForeignSnapshotsAreChosenOnlyWhereTheirOrderIsClear(t *testing.T) {
	file := func(revision uint32, members ...string) []byte { return snapshottest.New(t, revision, 10, members...) }
	five, ours := file(5, "a1"), file(7, "a1")
	for what, c := range map[string]struct {
		files       map[string][]byte
		withOurs    bool
		limit       Limit
		want, fails string
	}{
		"members in common":    {files: map[string][]byte{"a.db": file(9, "a1", "b2"), "b.db": five}, want: "a.db"},
		"at a revision":        {files: map[string][]byte{"a.db": file(9, "a1"), "b.db": five}, limit: Limit{Revision: 8}, want: "b.db"},
		"at a time":            {files: map[string][]byte{"b.db": five}, limit: Limit{Time: time.Now().Add(time.Hour)}, fails: "does not record when"},
		"other members":        {files: map[string][]byte{"a.db": file(9, "b2"), "b.db": five}, fails: "no member in common"},
		"one revision":         {files: map[string][]byte{"a.db": file(5, "a1"), "b.db": five}, fails: "both are at revision 5"},
		"a damaged one":        {files: map[string][]byte{"a.db": five[:100], "b.db": five}, fails: "cannot be read"},
		"older than ours":      {files: map[string][]byte{"b.db": five}, withOurs: true, want: "-manual-"},
		"newer than ours":      {files: map[string][]byte{"a.db": file(9, "a1")}, withOurs: true, fails: "may hold newer data"},
		"unrelated to ours":    {files: map[string][]byte{"a.db": file(5, "b2")}, withOurs: true, fails: "may hold newer data"},
		"newer, but ruled out": {files: map[string][]byte{"a.db": file(9, "a1")}, withOurs: true, limit: Limit{Revision: 8}, want: "-manual-"},
	} {
		store := Folder(t.TempDir())
		for name, data := range c.files {
			write(t, store.URL(name), data)
		}
		if c.withOurs {
			mustSave(t, store, ours, anyOrigin)
		}
		got, err := latest(t, store, Filter{Foreign: true}, c.limit)
		if (err == nil) != (c.fails == "") || !strings.Contains(fmt.Sprint(err), c.fails) || !strings.Contains(got.Name, c.want) {
			t.Errorf("%s: got %s, %v", what, got.Name, err)
		}
	}
}

func TestEveryMemberOfALargeListIsRead(t *testing.T) {
	var members []string
	for i := range maxMembers {
		members = append(members, fmt.Sprintf("%016x", i))
	}
	saved := mustSave(t, Folder(t.TempDir()), snapshottest.New(t, 1, 10, members...), anyOrigin)
	if got := strings.Fields(string(saved.Contents().Members)); !slices.Equal(got, members) {
		t.Errorf("read %d of %d", len(got), len(members))
	}
}

func TestTheKeyIsTriedOnTheHeaderAlone(t *testing.T) {
	store, identity := Folder(t.TempDir()), newIdentity(t)
	saved := mustSave(t, store, snapshottest.New(t, 7, 1<<20), anyOrigin, identity.Recipient())
	must(t, os.Truncate(saved.URL, 1000))
	for want, identities := range map[error][]age.Identity{nil: {identity}, ErrWrongKey: {newIdentity(t)}} {
		_, err := Examine(t.Context(), store, saved, identities...)
		wantIs(t, err, want)
	}
}

func TestRetentionKnowsHistories(t *testing.T) {
	three, day := Retention{Count: 3}, Retention{MaxAge: 24 * time.Hour}
	for what, c := range map[string]struct {
		all        []stored
		present    stored
		retention  Retention
		want       []int
		superseded bool
	}{
		"a machine from before a restore": {[]stored{{"", 1, 9}, {"", 2, 8}, {"r1", 5, 2}, {"r1", 6, 1}}, stored{"", 9, 0}, Retention{Count: 1}, nil, true},
		"the same, with a wrong clock":    {[]stored{{"", 1, 9}, {"r1", 5, 2}, {"r1", 6, 1}}, stored{"", 9, -9000}, day, nil, true},
		"earlier backups go one by one":   {[]stored{{"", 7, 9}, {"", 8, 8}, {"", 9, 1}, {"r1", 5, 2}}, stored{"r1", 5, 0}, three, []int{0}, false},
		"also without a lineage":          {[]stored{{"?", 7, 9}, {"?", 8, 8}, {"?", 9, 7}, {"r1", 5, 2}}, stored{"r1", 5, 0}, three, []int{0}, false},
		"not at once after an outage":     {[]stored{{"", 7, 99}, {"", 8, 98}, {"r1", 9, 1}}, stored{"r1", 9, 0}, day, nil, false},
		"but not never":                   {[]stored{{"", 7, 99}, {"r1", 8, 25}, {"r1", 9, 1}}, stored{"r1", 9, 0}, day, []int{0, 1}, false},
		"a fork":                          {[]stored{{"r2", 7, 9}, {"r1", 8, 2}, {"r1", 9, 1}}, stored{"r1", 9, 0}, Retention{Count: 1}, []int{1}, false},
		"a disk that went back":           {[]stored{{"", 50, 9}, {"", 60, 8}, {"", 9, 1}}, stored{"", 9, 0}, Retention{Count: 1}, nil, false},
	} {
		store, saved := saveAll(t, c.all)
		listed, err := List(t.Context(), store, Filter{})
		must(t, err)
		present := Present{c.present.origin(), int64(c.present.revision)}
		var got []int
		for _, s := range c.retention.Expired(listed, present) {
			got = append(got, slices.Index(saved, s.Name))
		}
		if _, superseded := present.SupersededBy(listed); !slices.Equal(got, c.want) || superseded != c.superseded {
			t.Errorf("%s: %v expired, want %v; superseded is %t", what, got, c.want, superseded)
		}
	}
}
