package host

import (
	"slices"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/unitfile"
)

func TestNeighboursAreTheOtherFoldersAsTheyWereGiven(t *testing.T) {
	const own, other = `/srv/100%`, `/srv/a "b" %d \e`
	found := sections{"members": escaped(own) + "\n" + escaped(other) + "\n"}
	if got := At(cluster.Host{DataDir: own}, nil).readNeighbours(found); !slices.Equal(got, []string{other}) {
		t.Fatalf("got %q", got)
	}
}

// escaped is a path as the script prints it: as in the unit file, without the quotes.
func escaped(path string) string {
	quoted := unitfile.QuotePath(path)
	return quoted[1 : len(quoted)-1]
}
