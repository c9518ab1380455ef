package sim

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestAnAnswerAloneIsNotServing(t *testing.T) {
	const voter, learner = 1, 3
	for what, c := range map[string]struct {
		seat  int
		alter func(*cluster.Probe)
	}{
		"a voter without a linearizable read": {voter, func(p *cluster.Probe) { p.Unreadable = "no leader" }},
		"a member of another cluster":         {voter, func(p *cluster.Probe) { p.ClusterID++ }},
		"a learner that stays behind":         {learner, func(p *cluster.Probe) { p.Applied = 1 }},
	} {
		after(t, "apply add-learner apply", func(r *rig) {
			before := r.observe(c.seat)
			r.provider.Etcd = alteredProbes{r.session, func(p *cluster.Probe) {
				if p.MemberID == before.ID {
					c.alter(p)
				}
			}}
			if now := r.observe(c.seat); !before.Serving || now.Serving {
				r.t.Errorf("%s: serving went from %t to %t", what, before.Serving, now.Serving)
			}
		})
	}
}

func TestALearnerThatHangsAtTheLastMomentIsRepairedBeforeItVotes(t *testing.T) {
	after(t, "apply scale:4", func(r *rig) {
		r.once("step started: promote", func() { r.folderAt(3).process.hung = true })
		r.requireConverges()
	})
}

func TestAMemberThatAChangeStopsIsPutBack(t *testing.T) {
	after(t, "apply bad-flags", func(r *rig) {
		r.requireFailure(r.update(), "a flag is not valid")
		if running := len(r.processes()); running != 3 {
			r.t.Errorf("%d members run", running)
		}
	})
}

func TestAFullDiskIsNotDamagedData(t *testing.T) {
	after(t, "apply stop:1", func(r *rig) {
		f := r.folderAt(1)
		id := f.data.id
		f.machine.diskFull = true
		r.requireFailure(r.update(), "no space left on device")
		if !r.established.votes(id) || f.data == nil {
			r.t.Error("the member was given up")
		}
	})
}

// After a kill at this point, a member that is not enabled would pass for one that somebody has stopped on purpose.
func TestADamagedMemberStaysEnabledUntilItIsRemoved(t *testing.T) {
	after(t, "apply corrupt:1", func(r *rig) {
		damaged := r.folderAt(1)
		r.once("step started: remove", func() {
			if !damaged.enabled {
				r.t.Error("it is no longer enabled")
			}
		})
		r.requireConverges()
	})
}
