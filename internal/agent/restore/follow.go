package restore

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/recovery"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// AwaitsMembers reports that the cluster was restored on a host, and that the roster in dir lacks some of its members.
func AwaitsMembers(dir string) bool {
	marker, _ := record.Marker.Read(dir) // without one, there is no roster to complete
	return marker.Roster.RegrownByHand && !lists.All(marker.Roster.Entries, func(entry cluster.Entry) bool {
		return entry.Voter || entry.Learner && entry.MemberID != 0
	})
}

// RecordMembers adds those that have rejoined since to the roster in dir. After a second disaster,
// a roster without them would let a restore go ahead while they still run.
func RecordMembers(ctx context.Context, dir string) error {
	m, err := local.Open(dir)
	if err != nil {
		return err
	}
	defer m.Close()
	seen, err := m.Probe(ctx)
	if err != nil || !seen.IsInQuorum() || recovery.Rejoined(m.Marker.Roster, seen).Equal(m.Marker.Roster) {
		return nil //nolint:nilerr // the next look tries again
	}
	h, err := openHost(ctx, m, "the agent, which records a member that has rejoined,")
	if local.IsPostponement(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer h.unlock()
	if h.found.Marker == nil || !h.found.Marker.Equal(m.Marker) {
		return nil // an apply has been here since the first look
	}
	return h.record(ctx, seen)
}
