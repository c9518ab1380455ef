package ops

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/snapshottest"
)

func saveSnapshot(t *testing.T, folder, name, uid string, revision uint32, lineage snapshot.Lineage) snapshot.Snapshot {
	t.Helper()
	origin := snapshot.Origin{
		ClusterName: name, ClusterUID: uid, EtcdVersion: "3.6.18", Kind: snapshot.Manual, Lineage: &lineage,
	}
	saved, err := snapshot.Save(t.Context(), snapshot.Folder(folder),
		bytes.NewReader(snapshottest.New(t, revision, 10)), snapshot.SaveOptions{Origin: origin})
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func TestChooseSnapshot(t *testing.T) {
	shared, foreign := t.TempDir(), snapshot.Folder(t.TempDir())
	older := saveSnapshot(t, shared, "main", "uid", 5, snapshot.Lineage{})
	newer := saveSnapshot(t, shared, "main", "uid", 7, snapshot.Lineage{Restores: []string{"used"}})
	saveSnapshot(t, shared, "events", "other", 9, snapshot.Lineage{})
	if err := os.WriteFile(foreign.URL("a.db"), snapshottest.New(t, 3, 10, "b2"), 0o600); err != nil {
		t.Fatal(err)
	}
	down := RestoreTarget{
		UID:      "uid",
		Name:     "main",
		Observed: cluster.Observed{At: time.Now(), LastSeen: cluster.LastSeen{Voters: []cluster.ID{0xa1}}},
	}
	resuming := func(sha256 string) RestoreTarget {
		target := down
		target.Observed.Roster.Restoring = &cluster.Restoring{
			ID: "id", From: shared, Seed: cluster.Seed{Source: older.URL}, Snapshot: cluster.Snapshot{SHA256: sha256},
		}
		return target
	}
	for what, c := range map[string]struct {
		request     cluster.Restore
		target      RestoreTarget
		want, fails string
	}{
		"its own, among other names": {cluster.Restore{From: shared}, down, newer.URL, ""},
		"a cluster that may serve": {
			cluster.Restore{From: shared}, RestoreTarget{UID: "uid", Name: "main"}, "", "still serves",
		},
		"a clone, among several": {
			cluster.Restore{From: shared}, RestoreTarget{Name: "clone"}, "", "more than one cluster",
		},
		"an id that a manifest has": {cluster.Restore{ID: "used", From: older.URL}, down, "", "give a new id"},
		"the same id, in a new cluster": {
			cluster.Restore{ID: "used", From: shared}, RestoreTarget{Name: "main"}, newer.URL, "",
		},
		"a named one beyond the limit": {
			cluster.Restore{
				From: newer.URL, To: cluster.RestorePoint{Revision: 6},
			}, down, "", "is from after revision 6",
		},
		"a stranger's etcdctl file": {cluster.Restore{From: string(foreign)}, down, "", "of another cluster"},
		"the same, named":           {cluster.Restore{From: foreign.URL("a.db")}, down, foreign.URL("a.db"), ""},
		"a resumption": {
			cluster.Restore{ID: "id", From: shared}, resuming(older.Contents().SHA256), older.URL, "",
		},
		"a resumption, after a swap": {
			cluster.Restore{ID: "id", From: shared}, resuming("other"), "", "has changed since",
		},
		"a new id, after one began": {cluster.Restore{ID: "new", From: shared}, resuming("other"), newer.URL, ""},
	} {
		choice, err := New(Config{}).ChooseSnapshot(t.Context(), c.request, c.target)
		if choice.Snapshot.URL != c.want || !strings.Contains(fmt.Sprint(err), c.fails) {
			t.Errorf("%s: got %s, %v", what, choice.Snapshot.URL, err)
		}
	}
}
