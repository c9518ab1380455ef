package plan

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Withdraw comes before Destroy. While old members are left the cluster is theirs too, so ours leave it as they found it.
func Withdraw(wanted cluster.Wanted, observed cluster.Observed) Decision {
	v := newView(wanted, observed)
	if !v.Roster.Adoption.HasOld() || v.Roster.Token != wanted.Token || v.Roster.Phase != cluster.Running {
		return Decision{}
	}
	const otherwise = "To stop the provider's members all the same, first apply retire = true, or a restore."
	if !v.HasQuorum() {
		return refuse(cluster.NoQuorum, "cluster %q has old members, which keep their quorum only if the provider's leave one at a time, and that takes a quorum now. Bring its members back. %s", wanted.Name, otherwise)
	}
	old, p := v.oldMembers(), v.leaderLast(v.where(func(p *place) bool { return p.member != nil }))
	if dead := v.first(func(p *place) bool { return p.member != nil && !p.serving() }); dead != nil {
		p = dead
	}
	if p == nil || len(old) == 0 {
		return Decision{}
	}
	if tally := (cluster.Observed{Members: old}).Tally(); tally.Tolerated() < 0 {
		return refuse(cluster.QuorumAtRisk, "the old members of cluster %q would have no quorum by themselves:\n%s\nBring them back. %s", wanted.Name, v.listMembers(old), otherwise)
	}
	if v.leads(p) {
		heir := old[slices.IndexFunc(old, func(m cluster.Member) bool { return m.Serving && !m.Learner })]
		return v.gated(take(Step{Kind: MoveLeader, Targets: []Target{asPlace(heir).target()}}))
	}
	return v.gated(take(Step{Kind: Remove, Why: "and leave the cluster to its old members", Targets: []Target{p.target()}}))
}

// CheckFormerHosts refuses a Create that keeps old members while their hosts, from an attempt in place, leave members.
// Such a host has no marker, so nothing else would stop Terraform from destroying its machine once ours vote.
func CheckFormerHosts(wanted cluster.Wanted, observed cluster.Observed, inState []cluster.Host) *cluster.Refusal {
	for _, h := range inState {
		holdsOld := slices.Contains(wanted.Adopt.Endpoints, h.ClientAddress()) ||
			slices.ContainsFunc(observed.Members, func(m cluster.Member) bool { return m.PeerURL == h.PeerURL() && !observed.Roster.Mentions(h.ID) })
		kept := slices.ContainsFunc(wanted.Members, func(spec cluster.MemberSpec) bool { return spec.Host.ID == h.ID || spec.Host.Address == h.Address })
		if holdsOld && !kept && !wanted.Adopt.Retire {
			return cluster.Refuse(cluster.Pinned, "%s holds an old member, which votes until retire = true, but its etcd_host is not in members and so does not keep its machine. "+
				"Set retire = true, or keep the machine and delete that etcd_host in an apply of its own.", h.Address)
		}
	}
	return nil
}

// Abandon is Release for a host of an adoption that is under way. Until one of ours votes, it undoes what was begun.
func Abandon(h cluster.Host, observed cluster.Observed) Decision {
	v := newView(cluster.Wanted{UID: observed.Roster.UID, Owner: bystander}, observed)
	p := v.first(func(p *place) bool { return p.Is(h) })
	if !v.Roster.Adoption.HasOld() || v.Roster.Phase != cluster.Running || p == nil || p.Reachable() && (!p.marked || p.Marker.HostID != h.ID || p.Marker.Retired) {
		return Release(h, observed)
	}
	voting := v.first(func(p *place) bool {
		return p.voter() && (!p.Handover || p.Running) || p.Handover && p.Running || p.entry != nil && p.entry.Voter && !v.HasQuorum()
	})
	unfinished := v.first(func(p *place) bool { return p.marked && p.Handover })
	holdsOld := p.OtherToolsData && (!v.HasQuorum() || v.inherited(p) != nil) || !p.Reachable() && v.Roster.Needs(h.ID) &&
		slices.ContainsFunc(v.oldMembers(), func(m cluster.Member) bool { return m.Serving && m.PeerURL == h.PeerURL() })
	switch {
	case voting != nil && (p.Handover || holdsOld):
		return refuse(cluster.Pinned, "%s holds member %q of cluster %q, whose adoption has begun. Nothing was destroyed. Apply to finish it first.", h.Address, p.name, v.Roster.Name)
	case voting != nil || !p.Reachable():
		return Release(h, observed)
	case unfinished != nil:
		target := unfinished.target()
		target.Member = v.dataOwner(unfinished)
		return v.gated(take(Step{Kind: HandBack, Targets: []Target{target}}))
	case p.member != nil:
		return v.gated(take(Step{Kind: Remove, Why: "(a learner that never finished joining)", Targets: []Target{p.target()}}))
	case p.OtherToolsData:
		return v.gated(take(Step{Kind: Clear, Why: "and leave its old member as it is", Targets: targets([]*place{p}, v.clear(true))}))
	}
	return Release(h, observed)
}
