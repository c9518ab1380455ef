package plan

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// bystander owns no member, so a view made for it takes the roster as it stands.
const bystander cluster.Owner = "(host)"

const createBeforeDestroyAdvice = `Nothing was destroyed. Terraform has to create the new machines and update the cluster before it destroys the old ones. Add this to the etcd_cluster (or etcd_member) and apply again:

  lifecycle {
    create_before_destroy = true
  }

If this apply takes hosts out of the configuration, put them back, apply once with that line, and then take them out: Terraform follows what it last recorded for a resource that is gone.
For machines that cannot exist twice, set host_replacement = "destroy_before_create" instead, in an apply of its own.`

const oneAtATimeAdvice = `Change one machine in each apply: give each its own image, for example from a map by member name, and change one entry at a time. Do not use -target for this: it can destroy machines without asking their etcd_host.`

const unknownMemberAdvice = `If Terraform's state has no etcd_member %q because its create was interrupted or failed, put that block and its host back in the configuration and apply. Then take them out again. Otherwise:

`

// Release decides what must happen before an etcd_host may be deleted, and so its machine destroyed.
// It refuses while the cluster needs the host's member, or when it cannot tell.
func Release(h cluster.Host, observed cluster.Observed) Decision {
	v := newView(cluster.Wanted{UID: observed.Roster.UID, Owner: bystander}, observed)
	// After a change of address or data_dir that was not completed, the member is not where the host says.
	var decision Decision
	for _, p := range v.where(func(p *place) bool { return p.Is(h) || p.Host.ID == h.ID }) {
		at := h
		if !p.Is(h) {
			at = p.Host
		}
		if next := v.gated(v.release(at, p)); next.Refusal != nil {
			return next
		} else if decision.Done() {
			decision = next
		}
	}
	if decision.Done() {
		return v.gated(v.revokeReleased(h))
	}
	return decision
}

func (v *view) release(h cluster.Host, p *place) Decision {
	own := p.marked && p.Marker.PinnedBy(h) && !p.Marker.Retired || p.claimed() && p.Host.ID == h.ID && p.Running
	mayHoldData := own && p.Data != cluster.NoData || !p.Reachable() && !p.Gone
	switch d := v.dispute(); {
	case d != nil && mayHoldData:
		return refuse(cluster.Pinned, "%s may hold data that is needed: %s", h.Address, v.refusalOf(d))
	case v.orphanedLearner(p) && (own || !p.Reachable() && p.entry.Host.ID == h.ID):
		return v.gated(take(v.removal(p)))
	case !p.Reachable():
		return v.releaseUnreachable(h, p)
	case p.Obstacle != "" && p.Data != cluster.NoData:
		return refuse(cluster.Pinned, "cannot tell whether %s holds a member: %s.", h.Address, p.Obstacle)
	case p.Marker == nil && !v.Roster.Exists() && p.Running:
		return refuse(cluster.Pinned, "cannot tell whether the member that runs on %s is needed: its marker in %s is missing. Apply the cluster, which repairs it if another host has one, or stop that member.", h.Address, h.DataDir)
	case p.unaccounted() && !v.Roster.Exists() && len(v.LastSeen.Voters) > 0:
		return refuse(cluster.Pinned, "%s may hold the only copy of a cluster's data, and its marker in %s is missing. Put that file back. "+
			"If the data is of no more use, rename the folder data there.", h.Address, h.DataDir)
	case !own:
		return Decision{}
	case !v.Roster.InService(), p.member == nil && (v.HasQuorum() || p.Data == cluster.NoData && !p.Running):
		return take(Step{Kind: Clear, Why: "before the host is deleted", Targets: targets([]*place{p}, v.clear(true))})
	case p.lost() && !p.Running:
		return Decision{}
	case v.Roster.Settings.Replacement != cluster.DestroyBeforeCreate:
		return refuse(cluster.Pinned, "%s holds member %q of cluster %q.\n\n%s\nIf Terraform's state has no such cluster because an apply was killed, apply first, and then destroy.",
			h.Address, p.name, v.Roster.Name, pinnedAdvice(p))
	}
	return v.stopBeforeDestroy(p)
}

// orphanedLearner reports an etcd_member's learner that never finished joining. A Create that is cut short saves no state,
// so nothing else would remove it. No quorum counts it, and a resource that still wants it adds it again.
func (v *view) orphanedLearner(p *place) bool {
	return p.ownedByMember() && v.HasQuorum() && p.member != nil && p.member.Learner && (!p.lastingLearner || !p.member.Started() && !p.Running)
}

func (p *place) ownedByMember() bool { return p.entry != nil && p.entry.Owner != cluster.ClusterOwner }

// pinnedAdvice cannot tell whether Terraform knows an etcd_member that did finish joining.
func pinnedAdvice(p *place) string {
	if p.ownedByMember() {
		return fmt.Sprintf(unknownMemberAdvice, p.name) + createBeforeDestroyAdvice
	}
	return createBeforeDestroyAdvice
}

func (v *view) releaseUnreachable(h cluster.Host, p *place) Decision {
	listed := slices.ContainsFunc(v.Roster.Entries, func(e cluster.Entry) bool { return e.Host.ID == h.ID })
	// The roster does not yet place a member whose volume has just come here.
	arrived := slices.ContainsFunc(v.Members, func(m cluster.Member) bool { return m.Serving && m.ClientURL == h.ClientURL() })
	// One member's read proves a quorum, but not that this member is no part of it.
	spared := v.Tally().Tolerated() >= 0 || !listed && p.member == nil
	switch {
	case listed && (p.serving() || arrived) && !p.Volume.Unmounted:
		return refuse(cluster.Pinned, "%s holds member %q of cluster %q, which is serving, though the host cannot be reached (%s). Restore access to it.\n\n%s",
			h.Address, p.name, v.Roster.Name, p.Unreachable, pinnedAdvice(p))
	case listed && p.ClientPortBlocked:
		return refuse(cluster.Pinned, "%s holds member %q of cluster %q, which runs but cannot be asked: %s. %s", h.Address, p.name, v.Roster.Name, p.Unreachable, wayInAdvice)
	case p.Gone, v.Roster.Mentions(h.ID) && (!listed || !v.Roster.InService()), v.HasQuorum() && !p.serving() && spared:
		return Decision{}
	}
	unknown := *p
	unknown.Host = h
	return refuse(cluster.Pinned, "cannot tell whether a cluster needs %s: it cannot be reached (%s), and no quorum of other members vouches for it.\n%s",
		h.Address, p.Unreachable, goneAdvice(&unknown))
}

// stopBeforeDestroy lets one member go down with its machine, while all the others serve.
func (v *view) stopBeforeDestroy(p *place) Decision {
	if !v.HasQuorum() {
		return refuse(cluster.Pinned, "%s holds the data of %q, which may be needed: %s", p.Host.Address, p.name, v.noQuorum())
	}
	step := Step{Kind: Stop, Why: "before its machine is destroyed", Targets: []Target{p.target()}}
	if p.voter() && p.serving() && v.Tally().Serving < v.Tally().Voters {
		return refuse(cluster.Pinned, "cannot %s: %s. Nothing was destroyed. %s\n\n%s", step, v.votersDown(), v.repairAdvice(), oneAtATimeAdvice)
	}
	if !p.Running && !p.Enabled {
		return Decision{}
	}
	if carry := v.carryBeforeStop(p); !carry.Done() && v.gate(step) == nil {
		return carry
	}
	if drain := v.drain([]*place{p}); !drain.Done() && v.gate(step) == nil {
		return drain
	}
	return v.gated(v.afterLeaderMoves(p, step))
}

// checkDestroyFirst applies the rules of destroy_before_create to the hosts that a plan takes away.
func (v *view) checkDestroyFirst(departing []*place) *cluster.Refusal {
	var live []string
	for _, p := range departing {
		if p.serving() && p.voter() {
			live = append(live, p.name)
		}
	}
	if len(live) > 1 {
		return &cluster.Refusal{Reason: cluster.Pinned, Message: fmt.Sprintf("this plan would destroy the machines of %s, all live, before their successors exist. "+
			"host_replacement = %q allows one in each apply.\n\n%s", quoted(live), cluster.DestroyBeforeCreate, oneAtATimeAdvice)}
	}
	for _, p := range departing {
		if refusal := v.stopBeforeDestroy(p).Refusal; refusal != nil && p.serving() {
			return refusal
		}
	}
	return nil
}
