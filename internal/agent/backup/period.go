package backup

import (
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// doneMargin keeps the done lease past its period's end, for hosts whose clocks are behind.
const doneMargin = time.Minute

// period is the time for one backup. Members agree on it through two leases whose IDs each can work out,
// so no key is written: the claim, held while a member works, and done, granted once it has succeeded.
type period struct {
	start, end  time.Time
	claim, done etcdapi.LeaseID
}

// periodAt counts periods from the Unix epoch. A new destination has its own leases, so it gets a backup at once.
func periodAt(now time.Time, uid string, schedule cluster.Backup) period {
	seconds := int64(schedule.Every / time.Second)
	number := now.Unix() / seconds
	lease := func(purpose string) etcdapi.LeaseID {
		return local.LeaseNamed(fmt.Sprintf("backup %s %q %q %q %d %d", purpose, uid, schedule.Endpoint,
			schedule.Destination, seconds, number))
	}
	return period{
		start: time.Unix(number*seconds, 0), end: time.Unix((number+1)*seconds, 0), claim: lease("claim"),
		done: lease("done"),
	}
}

func (p period) holds(t time.Time) bool { return !t.Before(p.start) && t.Before(p.end) }

// late reports whether every follower has had its turn.
func (p period) late(now time.Time) bool {
	return now.Sub(p.start) >= 2*record.Tick(p.end.Sub(p.start))
}

// doneTTL is how long to grant the done lease for.
// That also tells other members, through takenAt, when the backup was taken.
func (p period) doneTTL(taken time.Time) time.Duration {
	return p.end.Add(doneMargin).Sub(taken.Truncate(time.Second))
}

func (p period) takenAt(doneTTL time.Duration) time.Time { return p.end.Add(doneMargin - doneTTL) }
