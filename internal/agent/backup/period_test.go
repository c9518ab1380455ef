package backup

import (
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
)

var (
	hourly = cluster.Backup{Destination: "s3://backups/main", Every: time.Hour}
	noon   = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
)

func TestMembersAgreeOnAPeriodWhateverTheirTimeZoneOrRetention(t *testing.T) {
	keeping := hourly
	keeping.Keep = 3
	first, last := periodAt(noon, "uid", hourly), periodAt(noon.Add(time.Hour-1).In(time.FixedZone("", 5400)), "uid", keeping)
	if first != last || !first.holds(noon) || first.holds(noon.Add(time.Hour)) || first.holds(noon.Add(-1)) {
		t.Fatalf("got %+v and %+v", first, last)
	}
}

func TestEachPeriodClusterAndDestinationHasItsOwnLeases(t *testing.T) {
	elsewhere := hourly
	elsewhere.Destination = "/srv/backups"
	seen := map[etcdapi.LeaseID]bool{}
	for _, p := range []period{periodAt(noon, "uid", hourly), periodAt(noon.Add(time.Hour), "uid", hourly), periodAt(noon, "other", hourly), periodAt(noon, "uid", elsewhere)} {
		for _, id := range []etcdapi.LeaseID{p.claim, p.done} {
			if id <= 0 || seen[id] {
				t.Fatalf("lease %d of %+v is not positive, or is used twice", id, p)
			}
			seen[id] = true
		}
	}
}

func TestDoneLeaseOutlastsThePeriodAndDatesTheBackup(t *testing.T) {
	p := periodAt(noon, "uid", hourly)
	for _, taken := range []time.Time{noon, noon.Add(1234567 * time.Millisecond), p.end.Add(-1)} {
		ttl := p.doneTTL(taken).Truncate(time.Second)
		if !taken.Add(ttl).After(p.end) || !p.takenAt(ttl).Equal(taken.Truncate(time.Second)) {
			t.Errorf("a backup at %s gets %s, which reads as %s", taken, ttl, p.takenAt(ttl))
		}
	}
}
