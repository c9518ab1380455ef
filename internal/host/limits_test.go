package host

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

func TestOversizedMarkerIsAnObstacle(t *testing.T) {
	stored, err := record.Marker.Encode(cluster.Marker{Roster: cluster.Roster{UID: "u", Phase: cluster.Running}})
	succeed(t, err)
	full := string(stored)
	full += strings.Repeat(" ", record.MaxSize-len(full))
	var atLimit, overLimit Findings
	atLimit.readMarker(sections{"marker": full})
	if atLimit.Marker == nil || atLimit.Obstacle != "" {
		t.Errorf("at the limit: marker %v, obstacle %q", atLimit.Marker, atLimit.Obstacle)
	}
	overLimit.readMarker(sections{"marker": full + " "})
	if overLimit.Marker != nil || !strings.Contains(overLimit.Obstacle, "larger than") {
		t.Errorf("over the limit: marker %v, obstacle %q", overLimit.Marker, overLimit.Obstacle)
	}
}

// The node has no machine, so a write would panic.
func TestWhatCannotBeReadIsNotWritten(t *testing.T) {
	node := At(cluster.Host{Address: "10.0.0.1", DataDir: "/data"}, nil)
	flags := cluster.Flags{"host-whitelist": strings.Repeat("x", 1<<20)}
	for _, err := range []error{
		node.WriteMarker(t.Context(), cluster.Marker{Roster: cluster.Roster{Settings: cluster.Settings{Flags: flags}}}),
		node.Start(t.Context(), cluster.ProcessConfig{BinaryDir: "/opt/etcd", Flags: flags}, nil, cluster.Bootstrap{}),
	} {
		if err == nil || !strings.Contains(err.Error(), "larger than") {
			t.Errorf("got %v", err)
		}
	}
}
