package survey

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Survey observes one cluster, again and again. It remembers what makes the next observation quicker or surer.
type Survey struct {
	World
	// UID is the cluster's.
	UID string
	// Destroying needs the hosts, but no answer from their members.
	Destroying bool
	// Removed are the members that this run has taken out while they served. Their logs can tell nothing new.
	Removed []cluster.ID

	// wanted hosts are inspected as given. For the others, the roster knows best how to reach them.
	wanted []cluster.Host
	// known are hosts that may know the cluster: at first from Terraform's state, later from the last roster.
	known []cluster.Host
	// knownGroups are those that stand for whichever instances their groups have, and so are never dropped.
	knownGroups []cluster.Host
	// knownKeys holds the SSH keys of groups' instances, by instance ID.
	knownKeys map[string]cluster.Host
	// unanswered holds the addresses whose last probe failed.
	unanswered map[string]bool
	// hurried is set if the last observation gave up early on one of them.
	hurried bool
	// unwritable says why no marker could be written at a location.
	unwritable map[cluster.Location]error
	// avoided says why an agent does not use an instance for now, by its ID.
	avoided          map[string]error
	soughtStragglers bool
	cloud            *cloudView
	// adopting is set for a create with an adopt block.
	adopting *cluster.Wanted
	// seen grows with each observation.
	seen cluster.LastSeen
	// compared and agreement spare the reading of logs that can tell nothing new.
	compared  comparison
	agreement agreement
	// early awaits the probes that run alongside the present inspection.
	early map[cluster.Endpoint]func() earlyProbe
}

// Survey begins to observe a cluster, from the hosts that it is to have and those that may know it.
func (w World) Survey(uid string, wanted, known []cluster.Host) *Survey {
	return &Survey{
		World: w, UID: uid, wanted: wanted, known: known, seen: w.LastSeen, cloud: &cloudView{},
		knownGroups: lists.Filter(known, func(h cluster.Host) bool { return h.InGroup() && h.MachineID == "" }),
		knownKeys:   map[string]cluster.Host{}, unanswered: map[string]bool{}, unwritable: map[cluster.Location]error{},
	}
}

// SurveyFor is Survey for an apply, which may be about to adopt a cluster.
func (w World) SurveyFor(wanted cluster.Wanted, known []cluster.Host) *Survey {
	s := w.Survey(wanted.UID, wanted.Hosts(), known)
	if wanted.Adopt != nil && wanted.MayFound {
		s.adopting = &wanted
	}
	return s
}

// Remember adds a roster from Terraform's state to what the cluster is known to have had.
func (s *Survey) Remember(roster cluster.Roster) {
	s.seen = s.seen.Including(cluster.Observed{Roster: roster})
}

// NoteUnwritable makes a host count as unreachable from now on.
func (s *Survey) NoteUnwritable(h cluster.Host, cause error) {
	s.unwritable[h.Location()] = fmt.Errorf("its disk cannot be written: %w", cause)
}

// Avoid makes instances count as unreachable, each for its reason.
func (s *Survey) Avoid(instances map[string]error) { s.avoided = instances }

// IsWantedButUnwritable reports a host that the configuration names, and on which no marker could be written.
func (s *Survey) IsWantedButUnwritable(status cluster.HostStatus) bool {
	return s.unwritable[status.Host.Location()] != nil && s.IsWanted(status)
}

// IsWanted reports a host that the configuration names.
func (s *Survey) IsWanted(status cluster.HostStatus) bool {
	return slices.ContainsFunc(s.wanted, func(h cluster.Host) bool {
		return status.Is(h) || h.InGroup() && h.ID == status.Host.ID || h.SharesGroupWith(status.Host.Placement)
	})
}

// secondLooks is how often ObserveSettled looks again at a member that runs but does not serve.
const secondLooks = 2

// ObserveSettled is Observe for a report, which should not tell of a member that is only in an election.
func (s *Survey) ObserveSettled(ctx context.Context) cluster.Observed {
	askedAbout := s.known
	observed := s.Observe(ctx)
	isSilent := func(status cluster.HostStatus) bool {
		m := observed.Member(status.AnswersAs)
		serves := m != nil && m.Serving
		return status.Running && s.marked(status) && !serves
	}
	for range secondLooks {
		if !slices.ContainsFunc(observed.Hosts, isSilent) || s.Clock.Pause(ctx, time.Second) != nil {
			break
		}
		// The survey drops a host that has left, but the caller asked about it.
		s.known = slices.Concat(askedAbout, s.known)
		observed = s.Observe(ctx)
	}
	return observed
}

// Observe looks at the hosts, the cloud and the members, once.
func (s *Survey) Observe(ctx context.Context) cluster.Observed {
	observed := cluster.Observed{At: s.Clock.Now()}
	tried := map[cluster.Host]bool{}
	for batch := slices.Concat(s.wanted, s.knownGroups, s.known); len(batch) > 0; batch = s.furtherHosts(observed) {
		hosts := s.untried(observed, s.locate(ctx, batch), tried)
		if len(hosts) == 0 {
			break
		}
		for _, status := range lists.InParallel(hosts, func(h cluster.Host) cluster.HostStatus {
			return s.Inspect(ctx, h)
		}) {
			observed.Hosts = merge(observed.Hosts, status)
		}
		s.dropImpostors(observed.Hosts)
		observed.Roster = s.newestRoster(observed.Hosts)
	}
	s.pinInstances(ctx, &observed)
	s.addStragglers(ctx, &observed)
	s.keepUsefulHosts(observed)
	s.addCloud(ctx, &observed)
	s.probeAll(ctx, &observed)
	s.markMissingMounts(&observed)
	s.seen = s.seen.Including(observed)
	observed.LastSeen = s.seen
	return observed
}

// furtherHosts follows the roster. Where every volume has moved on and taken its marker along,
// it follows the copies of those markers that stayed behind.
func (s *Survey) furtherHosts(observed cluster.Observed) []cluster.Host {
	hosts := observed.Roster.Hosts()
	for _, status := range observed.Hosts {
		if !observed.Roster.Exists() && status.LeftBehindMarker != nil && status.LeftBehindMarker.Roster.UID == s.UID {
			hosts = append(hosts, status.LeftBehindMarker.Roster.Hosts()...)
		}
	}
	return hosts
}

// stragglerTimeout keeps a machine that is most likely gone from slowing every plan.
const stragglerTimeout = 3 * time.Second

// addStragglers looks, once, for the hosts that were out of reach during a restore. Those that are back become known.
func (s *Survey) addStragglers(ctx context.Context, observed *cluster.Observed) {
	if s.soughtStragglers {
		return
	}
	s.soughtStragglers = true
	ctx, cancel := context.WithTimeout(ctx, stragglerTimeout)
	defer cancel()
	sought := slices.DeleteFunc(slices.Clone(observed.Roster.Stragglers), func(straggler cluster.Straggler) bool {
		return observed.At.After(straggler.Until) || observed.StatusOf(straggler.Host) != nil
	})
	for _, status := range lists.InParallel(sought, func(straggler cluster.Straggler) cluster.HostStatus {
		return s.Inspect(ctx, straggler.Host)
	}) {
		if s.marked(status) {
			observed.Hosts = merge(observed.Hosts, status)
		}
	}
}

// untried picks the hosts to inspect.
// A location is tried again only under another key or user, and only if it has not answered.
func (s *Survey) untried(observed cluster.Observed, batch []cluster.Host, tried map[cluster.Host]bool) []cluster.Host {
	var hosts []cluster.Host
	for _, h := range batch {
		same := func(other cluster.Host) bool { return other.Location() == h.Location() }
		status := observed.StatusOf(h)
		failed := status != nil && !status.Answers()
		hasAnotherWayIn := failed && status.Host.SSH != h.SSH && !s.IsWanted(*status)
		isNew := !tried[h] && !slices.ContainsFunc(hosts, same)
		if isNew && (status == nil || hasAnotherWayIn) {
			hosts, tried[h] = append(hosts, h), true
		}
	}
	return hosts
}

// Inspect looks at one host.
func (s *Survey) Inspect(ctx context.Context, h cluster.Host) cluster.HostStatus {
	// Another machine may have the address of an instance that its group has replaced.
	if s.leftGroup(ctx, h) && s.ending(ctx, h).Terminated {
		return s.terminatedHost(ctx, h)
	}
	inspection, err := s.Hosts.Inspect(ctx, h)
	gone := slices.Contains(s.GoneMachines, h.Machine())
	switch err = cmp.Or(err, s.unwritable[h.Location()], s.avoided[h.MachineID]); {
	case err != nil && s.ending(ctx, h).Terminated:
		return s.terminatedHost(ctx, h)
	case err != nil:
		return cluster.HostStatus{Host: h, Unreachable: err.Error(), Gone: gone}
	case inspection.Volume.Unmounted:
		return cluster.HostStatus{Host: h, Unreachable: "its volume " + h.Volume.Name() + " is not mounted", Gone: gone,
			Inspection: inspection}
	}
	if h.ID == "" && inspection.Marker != nil {
		h.ID = inspection.Marker.HostID
	}
	return cluster.HostStatus{Host: h, Inspection: inspection}
}

// merge adds a host, unless it is one already found by another way.
func merge(statuses []cluster.HostStatus, found cluster.HostStatus) []cluster.HostStatus {
	statuses = slices.DeleteFunc(statuses, func(status cluster.HostStatus) bool { return status.Is(found.Host) })
	for i, status := range statuses {
		sameFolder := status.Machine == found.Machine && status.Folder == found.Folder
		if sameFolder && status.Reachable() && found.Reachable() {
			statuses[i].Aliases = append(statuses[i].Aliases, found.Host.Location())
			return statuses
		}
	}
	return append(statuses, found)
}

// unreachable keeps of a host only what does not come from its folder.
func unreachable(status cluster.HostStatus, why string) cluster.HostStatus {
	return cluster.HostStatus{Host: status.Host, Aliases: status.Aliases, Cloud: status.Cloud, Unreachable: why}
}

// InUse reports a host whose marker says that the cluster still has it.
func (s *Survey) InUse(status cluster.HostStatus) bool {
	return s.marked(status) && !status.Marker.Retired
}

func (s *Survey) marked(status cluster.HostStatus) bool {
	return status.Marker != nil && status.Marker.Roster.UID == s.UID
}

// newestRoster follows the highest epoch.
// A write that was cut short can leave two of one epoch: the commoner one was completed.
func (s *Survey) newestRoster(statuses []cluster.HostStatus) cluster.Roster {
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

// keepUsefulHosts drops the hosts that have nothing more to tell, so that later observations take one round.
// A machine that is gone may still have a target to take out.
func (s *Survey) keepUsefulHosts(observed cluster.Observed) {
	if !slices.ContainsFunc(observed.Hosts, s.InUse) {
		return
	}
	s.known = observed.Roster.Hosts()
	for _, status := range observed.Hosts {
		mayHaveTarget := status.Gone && len(observed.Roster.Settings.TargetGroups) > 0
		if s.InUse(status) || status.Volume.Unmounted || mayHaveTarget {
			s.known = append(s.known, status.Host)
		}
	}
}
