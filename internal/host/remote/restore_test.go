package remote

import (
	"slices"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

func TestManifestsRememberOnlyTheirOwnClustersPast(t *testing.T) {
	of := func(name string, revision int64, lineage snapshot.Lineage) snapshot.Snapshot {
		origin := snapshot.Origin{ClusterName: name, Lineage: &lineage}
		return snapshot.Snapshot{
			Manifest: &snapshot.Manifest{Origin: origin, Plain: snapshot.Contents{Revision: revision}},
		}
	}
	past := snapshot.PastOf("main", []snapshot.Snapshot{
		of("main", 5, snapshot.Lineage{Restores: []string{"r1"}, HighestRevision: 80}),
		of("events", 900, snapshot.Lineage{Restores: []string{"theirs"}}),
	})
	if past.HighestRevision != 80 || !slices.Equal(past.Restores, []string{"r1"}) {
		t.Errorf("got %+v", past)
	}
}
