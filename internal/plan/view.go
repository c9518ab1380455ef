package plan

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// place joins what is known of one host: the site, the roster's entry, the seat and etcd's member.
type place struct {
	cluster.HostStatus
	name  string
	owner cluster.Owner
	// mine: the resource being planned decides this place's membership.
	mine bool
	// wanted: its owner wants a member here.
	wanted bool
	// lastingLearner: its owner does not want that member to vote.
	lastingLearner bool
	// marked: the host's marker names this cluster.
	marked bool
	entry  *cluster.Entry
	member *cluster.Member
	// holds: the folder has the member's data, and the data is not known to be damaged.
	holds bool
	// rolledBack: the data has gone back in time, so far that its member could serve the past. It must never start.
	rolledBack bool
	// heir is the wanted place that waits for this one's volume.
	heir *place
}

// view is the wanted and the observed state, joined.
type view struct {
	cluster.Observed
	wanted cluster.Wanted
	// declared are the seats as they were given, before they were put on machines.
	declared []cluster.MemberSpec
	// places are sorted by name, and the older of one name comes first.
	places    []*place
	strangers []cluster.Member
	history   history
}

func newView(wanted cluster.Wanted, observed cluster.Observed) *view {
	v := &view{Observed: observed, wanted: wanted}
	v.openAdoption()
	v.placeSeats()
	for _, spec := range v.wanted.Members {
		// Every seat has a place, whatever was observed.
		if v.StatusOf(spec.Host) == nil {
			v.Hosts = append(v.Hosts, cluster.HostStatus{Host: spec.Host, Unreachable: "it was not inspected"})
		}
	}
	for _, status := range v.Hosts {
		v.places = append(v.places, v.newPlace(status))
	}
	slices.SortStableFunc(v.places, func(a, b *place) int {
		return cmp.Or(cmp.Compare(a.name, b.name), trueFirst(!a.wanted, !b.wanted), cmp.Compare(a.Host.Location(), b.Host.Location()))
	})
	v.judgeHistory()
	v.seatMembers()
	v.findHeirs()
	return v
}

func (v *view) newPlace(status cluster.HostStatus) *place {
	p := &place{HostStatus: status, name: status.Host.Address, owner: v.wanted.Owner, mine: true}
	p.marked = status.Reachable() && status.Marker != nil && status.Marker.Roster.UID == v.wanted.UID
	for i, entry := range v.Roster.Entries {
		if status.Is(entry.Host) {
			p.entry = &v.Roster.Entries[i]
			p.name, p.owner, p.lastingLearner = entry.Name, entry.Owner, entry.Learner
			p.mine = entry.Owner == v.wanted.Owner
			p.wanted = !p.mine && !entry.Leaving
			if p.moveTo(entry.Host); entry.Host.InGroup() {
				p.Host = entry.Host.OnMachineOf(status.Host) // the group may have replaced the instance since
			}
		}
	}
	for _, spec := range v.wanted.Members {
		if status.Is(spec.Host) && p.mine {
			p.name, p.lastingLearner, p.wanted = spec.Name, spec.Learner, true
			p.moveTo(spec.Host)
		}
	}
	p.mine = p.mine || v.regrowing()
	for _, straggler := range v.Roster.Stragglers {
		if status.Is(straggler.Host) && p.entry == nil && !p.wanted {
			p.name = straggler.Name
		}
	}
	return p
}

func (p *place) moveTo(h cluster.Host) {
	p.Aliases = append(slices.Clone(p.Aliases), p.Host.Location())
	p.Host = h
}

// seatMembers finds each member's place, trying the strongest evidence first.
func (v *view) seatMembers() {
	founding := v.Roster.Phase == cluster.Founding
	evidence := []struct {
		ofData  bool
		matches func(*place, cluster.Member) bool
	}{
		{true, func(p *place, m cluster.Member) bool {
			return p.Running && p.AnswersAs == m.ID && (p.marked || p.claimed())
		}},
		{true, func(p *place, m cluster.Member) bool { return p.Data == cluster.WholeData && v.dataOwner(p) == m.ID }},
		{false, func(p *place, m cluster.Member) bool { return p.entry != nil && p.entry.MemberID == m.ID }},
		{founding, func(p *place, m cluster.Member) bool {
			return (founding || !m.Started()) && p.entry != nil && (p.entry.Host.PeerURL() == m.PeerURL || p.Host.PeerURL() == m.PeerURL)
		}},
	}
	preferred := slices.Clone(v.places)
	slices.SortStableFunc(preferred, func(a, b *place) int { return trueFirst(a.wanted, b.wanted) })
	seated := map[cluster.ID]bool{}
	for _, rule := range evidence {
		for i, m := range v.Members {
			for _, p := range preferred {
				// An old member is no place's to lose, until one has its data.
				if !seated[m.ID] && p.member == nil && rule.matches(p, m) && (rule.ofData || !v.Roster.Adoption.IsOld(m.ID)) {
					seated[m.ID], p.member = true, &v.Members[i]
					p.holds = rule.ofData && p.Data == cluster.WholeData && !v.damaged(m.ID) && !p.rolledBack
				}
			}
		}
	}
	for _, m := range v.Members {
		if !seated[m.ID] {
			v.strangers = append(v.strangers, m)
		}
	}
}

// dataOwner is the member of this cluster whose data the place is recorded to hold, or zero.
func (v *view) dataOwner(p *place) cluster.ID {
	switch {
	case p.RestoredFor != 0 && p.RestoredFor != v.ClusterID:
		return 0
	case v.hasOwnLog(p): // the log is the better witness, since the data may have been swapped under the marker
		return p.Log.MemberID
	case p.Log != nil:
		return 0
	case p.marked && p.Marker.ClusterID == v.ClusterID && !p.Marker.Retired:
		return p.Marker.MemberID
	case p.claimed():
		return p.entry.MemberID
	}
	return 0
}

// claimed reports a host that lost its marker, but that the roster knows by its ID.
func (p *place) claimed() bool {
	return p.Reachable() && p.Marker == nil && p.Obstacle == "" && p.entry != nil && p.entry.Host.ID == p.Host.ID
}

// markedByAnother reports a folder that another cluster holds, or an unfinished attempt at this one.
func (p *place) markedByAnother() bool { return p.Marker != nil && !p.marked && !p.Marker.Retired }

func (v *view) damaged(id cluster.ID) bool { return slices.Contains(v.ThisRun.Damaged, id) }

func (v *view) founding() bool { return v.Roster.Phase != cluster.Running }

// ownsSettings reports whether the resource being planned is the cluster, which rolls settings over every member.
func (v *view) ownsSettings() bool { return v.wanted.Owner == cluster.ClusterOwner }

func (v *view) settings() cluster.Settings {
	if v.ownsSettings() {
		return v.wanted.Settings
	}
	return v.Roster.Settings
}

// tends reports whether this run keeps the place's process, binaries and certificates in order.
func (v *view) tends(p *place) bool { return p.Reachable() && (p.mine || v.ownsSettings()) }

func (v *view) where(match func(*place) bool) []*place { return filter(v.places, match) }

func (v *view) first(match func(*place) bool) *place {
	if i := slices.IndexFunc(v.places, match); i >= 0 {
		return v.places[i]
	}
	return nil
}

// nameOf names a member for messages.
func (v *view) nameOf(m cluster.Member) string {
	if p := v.first(func(p *place) bool { return p.member != nil && p.member.ID == m.ID }); p != nil {
		return p.name
	}
	return cmp.Or(m.Name, m.ID.String())
}

func (p *place) serving() bool { return p.member != nil && p.member.Serving }

func (p *place) voter() bool { return p.member != nil && !p.member.Learner }

// awaitsFirstStart reports a learner that is listed, and that can still start on a blank folder.
func (p *place) awaitsFirstStart() bool {
	return p.member != nil && p.member.Learner && !p.member.Started() && p.Reachable() && p.Data == cluster.NoData && !p.Running
}

// lost reports a member whose data is known to be gone or damaged. It must never start again under its ID.
func (p *place) lost() bool {
	return p.member != nil && p.Reachable() && !p.holds && !p.awaitsFirstStart()
}

// newcomer reports a place where this run is to start a new member.
func (p *place) newcomer() bool {
	return p.mine && p.wanted && p.member == nil && p.Reachable() && !p.Host.Maintenance && !p.OtherToolsData
}

// kept reports a place that this run leaves in the cluster. Another resource's member counts even if it is on its way out.
func (p *place) kept() bool { return p.wanted || p.heir != nil || !p.mine && p.member != nil }

// leaving reports a member that this run is to remove.
func (p *place) leaving() bool {
	return p.mine && p.member != nil && p.heir == nil && (!p.wanted || p.lost() && !p.Host.Maintenance || p.lastingLearner && p.voter())
}

func (p *place) target() Target {
	target := Target{Name: p.name, Host: p.Host}
	if p.member != nil {
		target.Member = p.member.ID
	}
	return target
}

func targets(places []*place, fill func(*place, *Target)) []Target {
	list := make([]Target, len(places))
	for i, p := range places {
		list[i] = p.target()
		if fill != nil {
			fill(p, &list[i])
		}
	}
	return list
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
func filter[Item any](items []Item, keep func(Item) bool) (kept []Item) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
