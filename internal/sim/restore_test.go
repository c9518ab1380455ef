package sim

import (
	"context"
	"errors"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
)

// failingCopy notes which member a seed is made from, and then fails.
type failingCopy struct {
	engine.Recovery
	world   *world
	copied  string
	running int
}

func (c *failingCopy) SeedFromSurvivor(_ context.Context, _ engine.SeedOrder, from cluster.Host, _ cluster.ProcessConfig) (cluster.Seed, error) {
	c.copied, c.running = from.MachineID, len(c.world.processes())
	return cluster.Seed{}, errors.New("the disk failed")
}

func TestTheSeedIsTheMostAdvancedSurvivorOrNone(t *testing.T) {
	for what, c := range map[string]struct {
		change        func(m4, m5 *store)
		member        string
		copied, fails string
	}{
		"the longer log":            {func(m4, _ *store) { m4.applied-- }, "", "m5", `add member = "d"`},
		"the one that is named":     {func(m4, _ *store) { m4.applied-- }, "d", "m4", `add member = "e"`},
		"a log that cannot be read": {func(_, m5 *store) { m5.corrupt = true }, "", "", "missing or damaged"},
	} {
		after(t, "scale:5 apply stop-all wipe:0 wipe:1 wipe:2", func(r *rig) {
			for _, seat := range []int{3, 4} {
				r.boot(r.folderAt(seat), cluster.Bootstrap{})
			}
			c.change(r.folderAt(3).data, r.folderAt(4).data)
			copying := &failingCopy{Recovery: r.session, world: r.world}
			r.provider.Recovery, r.wanted.Restore = copying, &cluster.Restore{ID: "id", From: cluster.FromSurvivor, Member: c.member}
			r.requireFailure(r.update(), c.fails)
			if copying.copied != c.copied || copying.running > 0 {
				r.t.Errorf("%s: it copied %q while %d survivors ran", what, copying.copied, copying.running)
			}
			if running := len(r.processes()); running != 2 {
				r.t.Errorf("%s: %d survivors run after the failure", what, running)
			}
		})
	}
}

func TestARestoreFailsIfTheMembersDiffer(t *testing.T) {
	after(t, "apply", func(r *rig) {
		for _, f := range r.folders() {
			f.marker.Roster.Restoring = &cluster.Restoring{ID: "id", Switched: true}
		}
		r.provider.Etcd = hashes{Etcd: r.provider.Etcd, sum: func(at cluster.Endpoint) uint32 {
			if at.Via.MachineID == "m3" {
				return 2
			}
			return 1
		}}
		r.requireFailure(r.update(), "its data differs")
	})
}
