package local

import (
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestSlotsNeverOverlap(t *testing.T) {
	for voters := 2; voters <= cluster.MaxVoters; voters++ {
		owners := map[int64]int{}
		for second := range int64(200) {
			now := time.Unix(1_800_000_000+second, 0)
			for index := range voters {
				wait := untilSlot(now, index, voters)
				begins := now.Add(wait)
				owner, taken := owners[begins.Unix()]
				if wait < 0 || wait >= slotLength*time.Duration(voters) || !begins.Equal(begins.Truncate(slotLength)) || taken && owner != index {
					t.Fatalf("voter %d of %d waits %s at %s", index, voters, wait, now)
				}
				owners[begins.Unix()] = index
			}
		}
	}
}
