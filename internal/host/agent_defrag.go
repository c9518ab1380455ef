package host

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// readDefrag returns nil where no defragmentation is scheduled.
func readDefrag(found sections) *cluster.DefragState {
	if !found.has("defrag-setup") {
		return nil
	}
	setup, err := record.DefragSchedule.Decode([]byte(found["defrag-setup"]))
	if err != nil {
		return &cluster.DefragState{Broken: true}
	}
	status, _ := record.DefragStatus.Decode([]byte(found["defrag-status"])) // there is none until there is news
	return &cluster.DefragState{Schedule: setup.Schedule, DefragStatus: status}
}

// ScheduleDefrag has the agent defragment the member. Nil ends that.
func (n *Node) ScheduleDefrag(ctx context.Context, schedule *cluster.Defrag) error {
	if schedule == nil {
		return n.schedule(ctx, record.DefragFolder, nil, "")
	}
	stored, err := record.DefragSchedule.Encode(record.DefragSetup{Schedule: *schedule})
	if err != nil {
		return err
	}
	return n.schedule(ctx, record.DefragFolder, stored, "")
}

// CheckDefragRoom fails unless the disk can hold a second database of this size.
func (n *Node) CheckDefragRoom(ctx context.Context, size int64) error {
	return n.do(ctx, restoreScript(`work=$dir/data; need_room "$1"`), nil, kibibytes(size+logRoom))
}
