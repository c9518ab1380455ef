package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// An adopted cluster is running from its first roster on, so nothing that clears up after a founding can touch it.
// Its old members are strangers until they leave, or until a place holds their data: no other phase removes,
// stops or rebuilds them. New hosts join through the ordinary phases.

// openAdoption gives the view the roster that the first record will write.
func (v *view) openAdoption() {
	if v.wanted.Adopt == nil || !v.wanted.MayFound || v.Roster.Exists() {
		return
	}
	v.Roster = v.blankRoster()
	v.Roster.Phase, v.Roster.ClusterID, v.Roster.Epoch = cluster.Running, v.ClusterID, 0
	v.Roster.Adoption = &cluster.Adoption{Signer: v.wanted.Trust.Signer, PeerSigner: v.wanted.Trust.PeerSigner, PeerDemand: v.AdoptionProbe.PeerDemand}
	for _, m := range v.Members {
		v.Roster.Adoption.Old = append(v.Roster.Adoption.Old, oldMember(m))
	}
}

func oldMember(m cluster.Member) cluster.OldMember {
	return cluster.OldMember{ID: m.ID, Name: m.Name, ClientURL: m.ClientURL}
}

// oldMembers are all that run beside ours while the adoption lasts, including any that the old tool has added since.
func (v *view) oldMembers() []cluster.Member {
	old := slices.DeleteFunc(slices.Clone(v.strangers), func(m cluster.Member) bool { return v.Roster.Adoption == nil || !m.Started() })
	slices.SortStableFunc(old, func(a, b cluster.Member) int { return strings.Compare(a.Name, b.Name) })
	return old
}

// inherited is the old member whose data lies in the place's folder, still in the old layout, or nil.
func (v *view) inherited(p *place) *cluster.Member {
	if old := p.Predecessor; old != nil && p.OtherToolsData && old.ClusterID == v.ClusterID && v.Roster.Adoption.IsOld(old.MemberID) {
		return v.Member(old.MemberID)
	}
	return nil
}

func (v *view) inheritors() []*place {
	return v.where(func(p *place) bool { return p.mine && p.wanted && v.inherited(p) != nil })
}

// asPlace stands in for the host of an old member, where a rule needs a place.
func asPlace(m cluster.Member) *place { return &place{name: m.Name, member: &m} }

// nextAdoption ends the adoption once no old member is left, and none of ours shows the name that they demanded.
func (v *view) nextAdoption() *cluster.Adoption {
	if v.Roster.Adoption == nil || !v.HasQuorum() {
		return v.Roster.Adoption
	}
	next := *v.Roster.Adoption
	next.Old = nil
	for _, m := range v.oldMembers() {
		next.Old = append(next.Old, oldMember(m))
	}
	borrowing := v.first(func(p *place) bool {
		return next.PeerName != "" && p.member != nil && (p.Certificates == nil || p.Certificates.BorrowedName != "")
	})
	if !next.HasOld() && borrowing == nil {
		return nil
	}
	return &next
}

// namesListSince is the first release that takes several names in --peer-cert-allowed-cn.
var namesListSince = cluster.Version{Minor: 5, Patch: 15}

// guests says whom the place's member must accept as peers besides ours. It accepts no more than the old members do.
func (v *view) guests(p *place) string {
	adoption := v.Roster.Adoption
	switch {
	case adoption == nil:
		return ""
	case adoption.PeerName == "":
		if !slices.ContainsFunc(adoption.Old, func(m cluster.OldMember) bool { return m.ID != v.successorOf(p) }) {
			return ""
		}
	case v.settings().Version.Compare(namesListSince) >= 0 && !slices.ContainsFunc(adoption.OldPeerNames, func(name string) bool { return name == "" || strings.Contains(name, ",") }):
		return strings.Join(adoption.OldPeerNames, ",")
	}
	return cluster.AnyPeerName
}

// successorOf is the member that the place has, or is about to take over.
func (v *view) successorOf(p *place) cluster.ID {
	if old := v.inherited(p); old != nil {
		return old.ID
	}
	return v.dataOwner(p)
}

// finishTakeOver comes before all else that acts, because the member is down, or has yet to prove itself.
func finishTakeOver(v *view) Decision {
	p := v.first((*place).midHandover)
	if p == nil || !v.ownsSettings() || !v.Roster.Adoption.HasOld() {
		return Decision{}
	}
	target := p.target()
	target.Member, target.Launch = v.dataOwner(p), v.firstLaunch(p)
	if !slices.Contains(p.Staged, target.Launch.Version) {
		return take(Step{Kind: Stage, Targets: []Target{target}})
	}
	return take(Step{Kind: FinishTakeOver, Targets: []Target{target}})
}

// midHandover reports a take-over that has stopped the old member, and has not ended.
func (p *place) midHandover() bool {
	return p.marked && !p.Marker.Retired && p.Handover && (p.Predecessor == nil || !p.Predecessor.Running)
}

// takeOver moves one member to our unit, and only while all serve: a member that is down may be the last one's doing.
func takeOver(v *view) Decision {
	var waiting []*place
	for _, p := range v.inheritors() {
		seated := *p
		seated.member = v.inherited(p)
		waiting = append(waiting, &seated)
	}
	p := v.leaderLast(waiting)
	if p == nil {
		return Decision{}
	}
	step := Step{Kind: TakeOver, Why: fmt.Sprintf("from %s, where it is member %s", p.Predecessor.Unit, p.member.ID), Targets: []Target{p.target()}}
	step.Targets[0].Launch = v.firstLaunch(p)
	if !v.allServing() {
		return refuse(cluster.QuorumAtRisk, "cannot %s: that needs every member serving, but %s. Bring the cluster back to health first.", step, v.membersDown())
	}
	if lowest, highest := v.minors(); highest < v.settings().Version.Minor && !v.ThisRun.SnapshotTaken {
		return take(Step{Kind: SnapshotOld, Why: fmt.Sprintf("before going from %s to %s", lowest, v.settings().Version.Minor), Targets: step.Targets})
	}
	return v.afterLeaderMoves(p, step)
}

func (v *view) retiring() bool {
	return v.ownsSettings() && v.wanted.Adopt != nil && v.wanted.Adopt.Retire && v.Roster.Adoption != nil
}

func (v *view) oldRemoval(m cluster.Member) Step {
	return Step{Kind: Remove, Why: fmt.Sprintf("(the old member %s)", m.ID), Targets: []Target{asPlace(m).target()}}
}

// retireDead goes before any newcomer, which etcd would not add past a dead voter.
func retireDead(v *view) Decision {
	for _, m := range v.oldMembers() {
		onOurHost := v.first(func(p *place) bool { return p.wanted && p.Host.PeerURL() == m.PeerURL }) != nil
		if v.retiring() && !m.Serving && !onOurHost {
			step := v.oldRemoval(m)
			step.Hesitant = true
			return take(step)
		}
	}
	return Decision{}
}

// retireOld removes the old members, once all of ours vote and clients can find them.
func retireOld(v *view) Decision {
	var old []*place
	for _, m := range v.oldMembers() {
		old = append(old, asPlace(m))
	}
	p := v.leaderLast(old)
	if p == nil || !v.retiring() {
		return Decision{}
	}
	step, staying := v.oldRemoval(*p.member), v.where(func(p *place) bool { return p.mine && p.wanted })
	if unready := slices.DeleteFunc(slices.Clone(staying), func(p *place) bool { return p.voter() && p.serving() }); len(unready) > 0 {
		return refuse(cluster.QuorumAtRisk, "cannot %s until every one of members serves:\n%s", step, v.describeAll(unready))
	}
	if wait := v.onTargets(Register, func(g cloud.TargetGroup, p *place) bool {
		return anyHealthy(g) && v.takesClients(p) && p.Host.HealthIn(g) != cloud.Healthy
	}); !wait.Done() {
		return wait
	}
	if v.settings().StableEndpoint != "" && !v.ThisRun.EndpointReached {
		return take(Step{Kind: AwaitEndpoint, Targets: targets(staying, nil)})
	}
	return v.afterLeaderMoves(p, step)
}

// describeOld is the finding for as long as old members are left.
func (v *view) describeOld() string {
	return v.listMembers(v.oldMembers()) + "\nThey vote, so keep them running. Once no client uses them, set retire = true in the adopt block, and they leave one at a time."
}

func (v *view) listMembers(members []cluster.Member) string {
	lines := make([]string, len(members))
	for i, m := range members {
		state := "serving, etcd " + m.Version.String()
		if !m.Serving {
			state = "not serving: " + m.Problem
		}
		lines[i] = fmt.Sprintf("  - %q (%s) at %s: %s", v.nameOf(m), m.ID, m.PeerURL, state)
	}
	return strings.Join(lines, "\n")
}
