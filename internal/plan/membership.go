package plan

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// comfortableVoters is how far a cluster may grow before it shrinks, unless it is meant to be larger.
const comfortableVoters = 7

// removeDead removes members that are leaving and contribute nothing. They go first: etcd adds nobody past them.
func removeDead(v *view) Decision {
	p := v.first(func(p *place) bool {
		unfinished := p.mine && p.member != nil && p.member.Learner && !p.lastingLearner
		// The cluster is applied before its etcd_members, so it cannot wait for one to deal with its unstarted learner.
		abandoned := v.ownsSettings() && !p.mine && p.member != nil && p.member.Learner && !p.member.Started() && !p.Running
		return p.leaving() && (!p.serving() || unfinished) || unfinished && !p.Reachable() && !p.serving() || abandoned
	})
	if p == nil {
		return Decision{}
	}
	step := v.removal(p)
	step.Hesitant = p.voter() && p.Running && !p.lost()
	return take(step)
}

func (v *view) removal(p *place) Step {
	step := Step{Kind: Remove, Targets: []Target{p.target()}}
	switch {
	case p.member.Learner && (!p.lastingLearner || !p.member.Started()):
		step.Why = "(a learner that never finished joining)"
	case p.rolledBack:
		step.Why = "(its disk has gone back in time)"
	case p.lost():
		step.Why = "(its data is lost or damaged)"
	case p.wanted:
		step.Why = "(it is to rejoin as a learner)"
	case v.first(func(other *place) bool { return other.wanted && other.name == p.name }) != nil:
		step.Why = "from its old host"
	}
	return step
}

// finishLearner starts and promotes a learner that is already listed. One that has data serves by now: the repairs come first.
func finishLearner(v *view) Decision {
	p := v.first(func(p *place) bool {
		return p.mine && p.wanted && !p.Host.Maintenance && (p.awaitsFirstStart() || p.holds && p.member.Learner && !p.lastingLearner)
	})
	if p == nil {
		return Decision{}
	}
	target := p.target()
	target.Launch, target.Marker = v.firstLaunch(p), cluster.Marker{HostID: p.Host.ID, Roster: v.Roster}
	if p.member.PeerURL != p.Host.PeerURL() {
		return take(v.removal(p))
	}
	if p.holds {
		return take(Step{Kind: Promote, Targets: []Target{target}})
	}
	// etcd matches peers by URL. The others go by their IDs, since an old and a new member may share a name.
	var bootstrap cluster.Bootstrap
	for _, m := range v.Members {
		peer := cluster.Peer{Name: "member-" + m.ID.String(), URL: m.PeerURL}
		if m.ID == p.member.ID {
			peer.Name = p.name
		}
		bootstrap.Peers = append(bootstrap.Peers, peer)
	}
	return take(Step{Kind: Join, Bootstrap: bootstrap, Targets: []Target{target}})
}

// changeMembers grows before it shrinks, which is faster and keeps the way back open.
func changeMembers(v *view) Decision {
	newcomers, leavers := v.where((*place).newcomer), v.where((*place).leaving)
	room := v.Tally().Voters < max(comfortableVoters, v.Tally().Voters-len(leavers)+len(newcomers)+1)
	var inTheWay []*place
	for _, p := range newcomers {
		blocker := v.first(func(other *place) bool {
			return other.leaving() && (other.collidesWith(p) || other.member.PeerURL == p.Host.PeerURL() || other.member.Learner && !v.hasLearnerRoom())
		})
		switch {
		case blocker != nil && v.canMoveData(blocker, p):
			return v.afterLeaderMoves(blocker, v.moveData(blocker, p))
		case blocker != nil:
			inTheWay = append(inTheWay, blocker)
		case room || len(leavers) == 0:
			return v.addLearner(p)
		}
	}
	if len(inTheWay) > 0 {
		leavers = inTheWay
	}
	return v.removeLive(leavers)
}

func (v *view) hasLearnerRoom() bool {
	learners, limit := 0, v.settings().Version.Minor.MaxLearners()
	for _, m := range v.Members {
		if m.Learner {
			learners++
		}
		if m.Version.Minor != 0 {
			limit = min(limit, m.Version.Minor.MaxLearners())
		}
	}
	if len(v.strangers) > 0 {
		limit = 1 // a stranger may run with etcd's default
	}
	return learners < limit
}

func (v *view) addLearner(p *place) Decision {
	step := Step{Kind: AddLearner, Targets: []Target{p.target()}}
	step.Targets[0].Launch = v.firstLaunch(p)
	for _, m := range v.Members {
		switch {
		case m.PeerURL == p.Host.PeerURL():
			return refuse(cluster.Occupied, "cannot %s: member %q already has the peer URL %s. Change address or peer_port, or remove that member.", step, v.nameOf(m), m.PeerURL)
		case m.Learner && !v.hasLearnerRoom():
			return refuse(cluster.Occupied, "cannot %s: every newcomer joins as a learner, and %q is one already. etcd 3.5, and a cluster with a member that the provider "+
				"does not run, allow one at a time. Promote or remove that learner first.", step, v.nameOf(m))
		case m.Learner && !m.Started():
			return refuse(cluster.Occupied, "cannot %s: the learner %s at %s was added but never started, and a newcomer cannot join past it. "+
				"Apply the resource that declares it, or run: etcdctl member remove %[2]s", step, m.ID, m.PeerURL)
		}
	}
	return take(step)
}

// collidesWith reports a member that cannot run beside a newcomer: they share a port, or are one host whose data_dir changed.
func (p *place) collidesWith(newcomer *place) bool {
	if _, shared := p.Host.SharedPort(newcomer.Host); shared {
		return true
	}
	listens := func(port int) bool { return p.Running && p.Process != nil && slices.Contains(p.Process.Ports(), port) }
	return p.Machine == newcomer.Machine && (p.Host.ID == newcomer.Host.ID || slices.ContainsFunc(newcomer.BusyPorts, listens))
}

func (v *view) canMoveData(from, to *place) bool {
	return from.collidesWith(to) && from.holds && !from.wanted && from.Machine == to.Machine && from.member.Learner == to.lastingLearner
}

func (v *view) moveData(from, to *place) Step {
	source, destination := from.target(), to.target()
	source.Marker = cluster.Marker{HostID: from.Host.ID, Retired: true, Roster: v.Roster}
	destination.Marker = cluster.Marker{HostID: to.Host.ID, ClusterID: v.ClusterID, MemberID: from.member.ID, Roster: v.Roster}
	return Step{Kind: MoveData, Targets: []Target{source, destination}}
}

func (v *view) removeLive(leavers []*place) Decision {
	p := v.leaderLast(leavers)
	if p == nil {
		return Decision{}
	}
	step := v.removal(p)
	if p.lost() && v.first(func(other *place) bool { return other.holds && other.voter() && other.serving() }) == nil {
		return refuse(cluster.Unsupported, "%q is still serving, but its data is gone from %s and no other voter has its own. "+
			"Take a snapshot now, while it runs, and restore that.", p.name, p.Host.DataDir)
	}
	return v.afterClientsMove(p, leavers, step)
}

// afterClientsMove takes a step that takes p from its machine, once clients no longer depend on it.
// The others in going are drained at the same time, since that takes minutes.
func (v *view) afterClientsMove(p *place, going []*place, step Step) Decision {
	if refusal := v.gate(step); refusal != nil {
		return Decision{Refusal: refusal}
	}
	var carry Decision
	if step.Kind != Remove { // a removed member's host is seen to before it is cleared
		carry = v.carryBeforeStop(p)
	}
	for _, wait := range []Decision{v.checkBackupsBeforeLeaving(p), carry, v.awaitBalancers(p, going), v.awaitEndpoint(p), v.drain(going)} {
		if !wait.Done() {
			return wait
		}
	}
	return v.afterLeaderMoves(p, step)
}

// awaitEndpoint keeps the old members while every voter that stays is newer than they are, and the stable endpoint may not know it yet.
func (v *view) awaitEndpoint(leaver *place) Decision {
	staying := v.where(func(p *place) bool { return p.wanted && p.voter() && !p.leaving() })
	known := slices.ContainsFunc(staying, func(p *place) bool { return p.entry.Since <= leaver.entry.Since })
	if v.settings().StableEndpoint == "" || v.ThisRun.EndpointReached || known || len(staying) == 0 || !leaver.voter() || leaver.wanted {
		return Decision{}
	}
	return take(Step{Kind: AwaitEndpoint, Targets: targets(staying, nil)})
}
