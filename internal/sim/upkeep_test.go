package sim

import (
	"context"
	"errors"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
)

// upkeep fails as it is told to, and counts the defragmentations that were asked for.
type upkeep struct {
	engine.Maintenance
	room, reply error
	asked       int
}

func (u *upkeep) CheckDefragRoom(context.Context, cluster.Host, int64) error { return u.room }

func (u *upkeep) Defragment(context.Context, cluster.Endpoint) error {
	u.asked++
	return u.reply
}

func (*upkeep) Alarms(context.Context, cluster.Endpoint, string) ([]cluster.ID, error) {
	return []cluster.ID{0}, nil
}

func TestADefragmentationNeedsRoomAndIsNotRepeated(t *testing.T) {
	for says, c := range map[string]struct {
		upkeep upkeep
		asked  int
	}{
		"no room":                 {upkeep{room: errors.New("no room")}, 0},
		"the connection was lost": {upkeep{reply: errLost}, 1},
	} {
		after(t, "apply", func(r *rig) {
			r.provider.Maintenance, r.provider.Space = &c.upkeep, &c.upkeep
			_, err := r.provider.RunAction(r.t.Context(), cluster.Action{Defragment: true}, r.wanted, r.applied.hosts())
			if r.requireFailure(err, says); c.upkeep.asked != c.asked {
				r.t.Errorf("%s: etcd was asked %d times", says, c.upkeep.asked)
			}
		})
	}
}

func TestAHashThatKeepsChangingIsNoEvidence(t *testing.T) {
	after(t, "apply", func(r *rig) {
		changing := uint32(1)
		r.provider.Maintenance = &upkeep{}
		r.provider.Etcd = alteredProbes{r.session, func(p *cluster.Probe) { p.Alarms = []string{cluster.CorruptAlarm} }}
		r.provider.Etcd = hashes{Etcd: r.provider.Etcd, sum: func(at cluster.Endpoint) uint32 {
			if at.Via.MachineID != "m2" {
				return 1
			}
			changing++
			return changing
		}}
		if steady, unsteady := r.observe(0).Audit, r.observe(1).Audit; steady.Hash.Sum != 1 || unsteady.Hash != (cluster.Hash{}) {
			r.t.Errorf("got %+v and %+v", steady, unsteady)
		}
	})
}
