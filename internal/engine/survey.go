package engine

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// survey observes one cluster, again and again.
type survey struct {
	*Engine
	uid string
	// fixed hosts are inspected as given. For the others, the roster knows best how to reach them.
	fixed []cluster.Host
	// leads are hosts that may know the cluster: at first from Terraform's state, later from the last roster.
	leads []cluster.Host
	// unanswered holds the addresses whose last probe failed.
	unanswered map[string]bool
	// hurried is set if the last observation gave up early on one of them.
	hurried bool
	// unwritable says why no marker could be written at a location.
	unwritable       map[cluster.Location]error
	soughtStragglers bool
	// groupLeads are the leads that stand for whichever instances their groups have, and so are never dropped.
	groupLeads []cluster.Host
	// pins holds the keys of groups' instances, by instance ID.
	pins  map[string]cluster.Host
	cloud *cloudView
	// adopting is set for a Create with an adopt block.
	adopting *cluster.Wanted
	// destroying needs the hosts, but no answer from their members.
	destroying bool
	// lastSeen grows with each observation.
	lastSeen cluster.LastSeen
	// compared, agreement and removed spare the reading of logs that can tell nothing new.
	compared  comparison
	agreement agreement
	removed   []cluster.ID
}

func (e *Engine) newSurvey(uid string, fixed, leads []cluster.Host) *survey {
	return &survey{
		Engine: e, uid: uid, fixed: fixed, leads: leads, unanswered: map[string]bool{}, unwritable: map[cluster.Location]error{},
		groupLeads: slices.DeleteFunc(slices.Clone(leads), func(h cluster.Host) bool { return !h.InGroup() || h.MachineID != "" }),
		pins:       map[string]cluster.Host{}, cloud: &cloudView{}, lastSeen: e.LastSeen,
	}
}

// isFixed reports a site that one of the fixed hosts leads to.
func (s *survey) isFixed(status cluster.HostStatus) bool {
	return slices.ContainsFunc(s.fixed, func(h cluster.Host) bool { return status.Is(h) || h.InGroup() && h.ID == status.Host.ID })
}

func (s *survey) observe(ctx context.Context) cluster.Observed {
	observed := cluster.Observed{At: s.Clock.Now()}
	tried := map[cluster.Host]bool{}
	for batch := slices.Concat(s.fixed, s.groupLeads, s.leads); len(batch) > 0; batch = s.furtherHosts(observed) {
		hosts := s.untried(observed, s.locate(ctx, batch), tried)
		if len(hosts) == 0 {
			break
		}
		for _, status := range inParallel(hosts, func(h cluster.Host) cluster.HostStatus { return s.inspect(ctx, h) }) {
			observed.Hosts = merge(observed.Hosts, status)
		}
		s.dropImpostors(observed.Hosts)
		observed.Roster = s.newestRoster(observed.Hosts)
	}
	s.pinInstances(ctx, &observed)
	s.addStragglers(ctx, &observed)
	s.keepLeads(observed)
	s.addCloud(ctx, &observed)
	s.probeAll(ctx, &observed)
	s.markMissingMounts(&observed)
	s.lastSeen = s.lastSeen.Including(observed)
	observed.LastSeen = s.lastSeen
	return observed
}

// furtherHosts follows the roster. Where every volume has moved on and taken its marker along, it follows the trails that they left.
func (s *survey) furtherHosts(observed cluster.Observed) []cluster.Host {
	hosts := observed.Roster.Hosts()
	for _, status := range observed.Hosts {
		if !observed.Roster.Exists() && status.LeftBehindMarker != nil && status.LeftBehindMarker.Roster.UID == s.uid {
			hosts = append(hosts, status.LeftBehindMarker.Roster.Hosts()...)
		}
	}
	return hosts
}

// stragglerTimeout keeps a machine that is most likely gone from slowing every plan.
const stragglerTimeout = 3 * time.Second

// addStragglers looks, once, for the hosts that were out of reach during a restore. Those that are back become leads.
func (s *survey) addStragglers(ctx context.Context, observed *cluster.Observed) {
	if s.soughtStragglers {
		return
	}
	s.soughtStragglers = true
	ctx, cancel := context.WithTimeout(ctx, stragglerTimeout)
	defer cancel()
	sought := slices.DeleteFunc(slices.Clone(observed.Roster.Stragglers), func(straggler cluster.Straggler) bool {
		return observed.At.After(straggler.Until) || observed.StatusOf(straggler.Host) != nil
	})
	for _, status := range inParallel(sought, func(straggler cluster.Straggler) cluster.HostStatus { return s.inspect(ctx, straggler.Host) }) {
		if s.marked(status) {
			observed.Hosts = merge(observed.Hosts, status)
		}
	}
}

// untried picks the hosts to inspect. A location is tried again only under another key or user, and only if it has not answered.
func (s *survey) untried(observed cluster.Observed, batch []cluster.Host, tried map[cluster.Host]bool) []cluster.Host {
	var hosts []cluster.Host
	for _, h := range batch {
		same := func(other cluster.Host) bool { return other.Location() == h.Location() }
		status := observed.StatusOf(h)
		retry := status != nil && !status.Answers() && status.Host.SSH != h.SSH && !s.isFixed(*status)
		if (status == nil || retry) && !tried[h] && !slices.ContainsFunc(hosts, same) {
			hosts, tried[h] = append(hosts, h), true
		}
	}
	return hosts
}

func (s *survey) inspect(ctx context.Context, h cluster.Host) cluster.HostStatus {
	// Another machine may have the address of an instance that its group has replaced.
	if s.leftGroup(ctx, h) && s.terminated(ctx, h) {
		return terminatedSite(h)
	}
	inspection, err := s.Hosts.Inspect(ctx, h)
	gone := slices.Contains(s.GoneMachines, h.Machine())
	switch err = cmp.Or(err, s.unwritable[h.Location()]); {
	case err != nil && s.terminated(ctx, h):
		return terminatedSite(h)
	case err != nil:
		return cluster.HostStatus{Host: h, Unreachable: err.Error(), Gone: gone}
	case inspection.Volume.Unmounted:
		return cluster.HostStatus{Host: h, Unreachable: "its volume " + h.Volume.Name() + " is not mounted", Gone: gone, Inspection: inspection}
	}
	return cluster.HostStatus{Host: h, Inspection: inspection}
}

// merge adds a site, unless it is one already found by another way.
func merge(statuses []cluster.HostStatus, found cluster.HostStatus) []cluster.HostStatus {
	statuses = slices.DeleteFunc(statuses, func(status cluster.HostStatus) bool { return status.Is(found.Host) })
	for i, status := range statuses {
		if status.Reachable() && found.Reachable() && status.Machine == found.Machine && status.Folder == found.Folder {
			statuses[i].Aliases = append(statuses[i].Aliases, found.Host.Location())
			return statuses
		}
	}
	return append(statuses, found)
}

func (s *survey) marked(status cluster.HostStatus) bool {
	return status.Marker != nil && status.Marker.Roster.UID == s.uid
}

// newestRoster follows the highest epoch. A write that was cut short can leave two of one epoch: the commoner one was completed.
func (s *survey) newestRoster(statuses []cluster.HostStatus) cluster.Roster {
	var newest cluster.Roster
	newestCopies := 0
	for _, status := range statuses {
		if !s.marked(status) || status.Marker.Roster.Epoch < newest.Epoch {
			continue
		}
		roster, copies := status.Marker.Roster, 0
		for _, other := range statuses {
			if s.marked(other) && reflect.DeepEqual(other.Marker.Roster, roster) {
				copies++
			}
		}
		if roster.Epoch > newest.Epoch || copies > newestCopies {
			newest, newestCopies = roster, copies
		}
	}
	return newest
}

// keepLeads drops the hosts that have nothing more to tell, so that later observations take one round.
// A machine that is gone may still have a target to take out.
func (s *survey) keepLeads(observed cluster.Observed) {
	if !slices.ContainsFunc(observed.Hosts, func(status cluster.HostStatus) bool { return s.marked(status) && !status.Marker.Retired }) {
		return
	}
	s.leads = observed.Roster.Hosts()
	for _, status := range observed.Hosts {
		if s.marked(status) && !status.Marker.Retired || status.Volume.Unmounted || status.Gone && len(observed.Roster.Settings.TargetGroups) > 0 {
			s.leads = append(s.leads, status.Host)
		}
	}
}
