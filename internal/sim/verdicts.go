package sim

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func (u *user) unreachable() bool {
	return slices.ContainsFunc(u.hosts, func(h cluster.Host) bool { m := u.machineOf(h); return m.down || m.noSSH })
}

// findable is false too if every marker that is left has gone back to before the cluster ran.
func (u *user) findable() bool {
	return slices.ContainsFunc(u.applied.owned(cluster.ClusterOwner), func(s seat) bool {
		marker := u.folderOf(s.Host).marker
		return marker != nil && marker.Roster.Phase != cluster.Founding
	})
}

// unclaimed is a cluster whose Create was killed at the very end, so that Terraform has no state for it.
func (u *user) unclaimed() *group {
	f := find(u.folders(), func(f *folder) bool {
		return f.marker != nil && !f.marker.Retired && f.marker.Roster.Phase == cluster.Running
	})
	if f == nil || u.established != nil {
		return nil
	}
	return find(u.groups, func(g *group) bool { return g.id == f.marker.Roster.ClusterID })
}

// excuse names a fault that lasts, and under which a run may fail.
func (u *user) excuse() string {
	switch g := u.established; {
	case slices.ContainsFunc(u.hosts, func(h cluster.Host) bool { return u.isFaulty(u.machineOf(h)) }),
		slices.ContainsFunc(u.processes(), func(p *process) bool { return u.isFaulty(p.folder.machine) }):
		return "a machine is faulty"
	case slices.ContainsFunc(u.processes(), func(p *process) bool { return p.hung }):
		return "a member hangs"
	case u.config.badFlags():
		return "a flag is bad"
	case g != nil && !u.recoverable(g):
		return "a majority has lost its data"
	case g != nil && !u.anyVoterHasData(g), g == nil && u.unclaimed() != nil && !u.anyVoterHasData(u.unclaimed()):
		return "no voter has data on disk"
	case g == nil && u.unclaimed() != nil && !u.recoverable(u.unclaimed()):
		return "a majority has lost its data"
	case g == nil && slices.ContainsFunc(u.folders(), func(f *folder) bool { return f.enabled && f.data != nil && f.data.corrupt }):
		return "a founder is corrupt, which only starting it shows"
	case u.wouldRebuildPastADamagedLog():
		return "the user has to name the survivor"
	case g != nil && !u.findable():
		return "every marker that the state leads to is lost"
	}
	return ""
}

func (u *user) isFaulty(m *machine) bool {
	return m.down && !slices.Contains(u.gone, m.id) || m.noSSH || m.peerBlocked || m.diskFull
}

func (u *user) wouldRebuildPastADamagedLog() bool {
	asked := u.config.restore
	leavesTheChoice := asked != nil && asked.From == cluster.FromSurvivor && asked.Member == ""
	return leavesTheChoice && !slices.Contains(u.restored, asked.ID) && u.anyDataIsCorrupt()
}

func (w *world) anyDataIsCorrupt() bool {
	return slices.ContainsFunc(w.folders(), func(f *folder) bool { return f.data != nil && f.data.corrupt })
}

// anyVoterHasData leaves out strangers, whose disks the provider cannot see.
func (u *user) anyVoterHasData(g *group) bool {
	return slices.ContainsFunc(u.folders(), func(f *folder) bool {
		return f.path != strangerFolder && f.data != nil && !f.data.corrupt && f.data.group == g && g.votes(f.data.id)
	})
}

// justifies holds a refusal against the model: its cause must really be there.
func (u *user) justifies(err error) bool {
	g := u.established
	refusal, refused := errors.AsType[*cluster.Refusal](err)
	maintenance := slices.ContainsFunc(slices.Concat(u.config.seats, u.applied.seats, u.tried), func(s seat) bool { return s.Host.Maintenance })
	switch {
	case g != nil && len(g.strangers()) > 0 && !u.strangersKeepUp():
		return true
	case !refused:
		return false
	case refusal.Reason == cluster.OldState:
		return u.displaced != nil
	case g != nil && u.everyMarkerWentBack():
		return true
	case refusal.Reason == cluster.OutOfHistory, refusal.Cause == cluster.DisputedData:
		return u.holdsThePast() || u.looksLikeThePast()
	case refusal.Cause == cluster.PortInUse && g == nil && len(u.processes()) > 0:
		return slices.ContainsFunc(u.processes(), func(p *process) bool { return !slices.ContainsFunc(u.config.hosts(), p.folder.isAt) })
	case refusal.Cause == cluster.UnmarkedData, refusal.Cause == cluster.PortInUse:
		return slices.ContainsFunc(u.folders(), func(f *folder) bool { return f.marker == nil && (f.data != nil || f.process != nil) })
	case refusal.Cause == cluster.ReplacementChanged:
		return u.roster.Settings.Replacement != u.config.settings.Replacement
	case g == nil:
		return maintenance && refusal.Cause == cluster.FounderInMaintenance
	case refusal.Cause == cluster.NoSurvivor:
		// A disk that went back to the founding has a marker that names no member yet.
		return !slices.ContainsFunc(u.inSight(), func(f *folder) bool { return f.marker.MemberID == f.data.id })
	case refusal.Cause == cluster.NewerSurvivor:
		return u.config.restore != nil && slices.ContainsFunc(u.folders(), func(f *folder) bool {
			return f.launch != nil && f.launch.Version.Minor > u.config.settings.Version.Minor
		})
	case refusal.Cause == cluster.VersionOutOfReach:
		return slices.ContainsFunc(u.folders(), func(f *folder) bool {
			return f.launch != nil && max(f.launch.Version.Minor-u.config.settings.Version.Minor, u.config.settings.Version.Minor-f.launch.Version.Minor) > 1
		})
	case refusal.Cause == cluster.LearnerLimit:
		return g.voters() < len(g.members) && (len(g.strangers()) > 0 || g.version == 5 || u.config.settings.Version.Minor == 5)
	case refusal.Cause == cluster.UnmanagedMember:
		return len(g.strangers()) > 0
	case refusal.Cause == cluster.TooFewVoters:
		return g.voters() <= 2
	}
	if refusal.Reason == cluster.Unreachable && u.missesAVoter() && u.allCertificatesExpired() {
		return true
	}
	if refusal.Reason == cluster.NoQuorum && (u.trustIsBroken() || u.holdsThePast()) {
		return true
	}
	if refusal.Reason == cluster.Pinned && u.roster.Settings.Replacement == cluster.DestroyBeforeCreate && (len(u.unwantedHosts()) > 1 || !u.healthy()) {
		return true
	}
	return (refusal.MayPass() || refusal.Reason == cluster.Pinned) && (maintenance || refusal.Reason != cluster.NoQuorum && u.otherOwnersDown())
}

// everyMarkerWentBack reports that no host in sight has the roster that the state has seen.
func (u *user) everyMarkerWentBack() bool {
	return u.wentBack && !slices.ContainsFunc(u.inSight(), func(f *folder) bool { return f.marker.Roster.Epoch >= u.lastSeen.Epoch })
}

// looksLikeThePast reports what a rollback leaves, however it came about:
// a voter that the state has seen is not listed, and no member that runs has a marker from that time.
func (u *user) looksLikeThePast() bool {
	return u.missesAVoter() && !slices.ContainsFunc(u.running(u.established), func(p *process) bool {
		return p.folder.marker != nil && p.folder.marker.Roster.Epoch+1 >= u.lastSeen.Epoch
	})
}

func (u *user) missesAVoter() bool {
	g := u.established
	return g != nil && slices.ContainsFunc(u.lastSeen.Voters, func(id cluster.ID) bool { return g.member(id) == nil })
}

// allCertificatesExpired means that no member can tell the provider who votes now, so it has to go by the roster.
func (u *user) allCertificatesExpired() bool {
	return !slices.ContainsFunc(u.running(u.established), func(p *process) bool {
		return p.folder.certificates == nil || p.folder.certificates.NotAfter.After(time.Now())
	})
}

// trustIsBroken reports members whose certificates had expired, and that trust no CA which could vouch for new ones.
func (u *user) trustIsBroken() bool {
	return slices.ContainsFunc(u.running(u.established), func(p *process) bool {
		return time.Since(p.since) > certificateValidity && !u.vouchedFor(p, u.config.trust.Signer)
	})
}

// strangersKeepUp reports whether every stranger still follows. Nobody gives them new CAs or binaries.
func (u *user) strangersKeepUp() bool {
	g := u.established
	return !slices.ContainsFunc(g.strangers(), func(m cluster.Member) bool {
		p := u.processOf(g, m.ID)
		return !u.follows(p) || p.launch.Version.Minor != u.config.settings.Version.Minor || !slices.Equal(p.launch.Trust, u.config.trust.CAs)
	})
}

// otherOwnersDown reports a member that is down, and that only a later resource of the same apply could repair.
func (u *user) otherOwnersDown() bool {
	g := u.established
	return slices.ContainsFunc(u.roster.Entries, func(e cluster.Entry) bool {
		return e.Owner != cluster.ClusterOwner && slices.ContainsFunc(g.members, func(m cluster.Member) bool {
			return m.PeerURL == e.Host.PeerURL() && !u.follows(u.processOf(g, m.ID))
		})
	})
}

// healthy reports that the last apply's members all serve, and that nothing else is there.
func (u *user) healthy() bool {
	g := u.established
	return g != nil && !u.unreachable() && !u.holdsThePast() && len(g.members) == len(u.applied.seats) && !slices.ContainsFunc(u.applied.seats, func(s seat) bool {
		f := u.folderOf(s.Host)
		return !u.follows(f.process) || f.marker == nil || f.data == nil || f.certificates.NotAfter.Before(time.Now())
	})
}

// hostInStep is where a plan says "new host", and an apply gives the address.
var hostInStep = regexp.MustCompile(` \((new hosts?|[\w.-]+\.test[:\d]*)\)`)

// checkCandour compares what a run without faults did with what its plan said.
func (s *session) checkCandour(outlook forecast.Outlook, err error) {
	// Whether etcd has moved its version by the time the provider looks is a matter of timing.
	shown := func(step string) bool {
		return !strings.HasPrefix(step, "record") && !strings.HasPrefix(step, "wait until the cluster is at")
	}
	var forecast []string
	for _, line := range filter(outlook.Steps, shown) {
		step, _, _ := strings.Cut(line, " [")
		forecast = append(forecast, hostInStep.ReplaceAllString(step, ""))
	}
	var taken []string
	for _, step := range filter(s.announced, shown) {
		taken = append(taken, hostInStep.ReplaceAllString(step, ""))
	}
	if s.editsSinceSuccess > 1 || outlook.Pauses {
		// Nobody can say who leads after a pause, which a mix of changes may also bring. That changes the order of steps.
		moves := func(step string) bool { return strings.HasPrefix(step, "move leadership") }
		forecast, taken = slices.Sorted(slices.Values(slices.DeleteFunc(forecast, moves))), slices.Sorted(slices.Values(slices.DeleteFunc(taken, moves)))
	} else if s.leaderMoves > 1 && s.established.voters() > 2 {
		s.violate("leadership moved %d times for one change", s.leaderMoves)
	}
	if len(s.tried) > len(s.config.seats) {
		return
	}
	if !slices.Equal(forecast, taken) || (err == nil) != (outlook.Refusal == nil) {
		s.violate("the plan said\n  %s\n  (%v)\nbut the apply did\n  %s\n  (%v)", strings.Join(forecast, "\n  "), outlook.Refusal, strings.Join(taken, "\n  "), err)
	}
}

// checkConverged holds the world against the configuration after a successful apply, and the next plan against nothing.
func (s *session) checkConverged(ctx context.Context) {
	armed := s.armed
	s.armed = nil
	defer func() { s.armed = armed }()
	if s.unreachable() && s.excuse() != "" {
		return
	}
	g, seated := s.established, 0
	for _, st := range s.config.seats {
		f := s.folderOf(st.Host)
		if slices.ContainsFunc(g.members, func(m cluster.Member) bool {
			waitsInMaintenance := st.Host.Maintenance && m.Name == st.Name
			return waitsInMaintenance || m.PeerURL == st.Host.PeerURL() || f.marker != nil && f.marker.MemberID == m.ID
		}) {
			seated++
		}
		switch p := f.process; {
		case st.Host.Maintenance && (p != nil || f.enabled):
			s.violate("%q is in maintenance, but not stopped for good", st.Name)
		case st.Host.Maintenance:
		case !s.follows(p) || p.group != g || !f.enabled:
			s.violate("%q does not serve after a successful apply", st.Name)
		case g.votes(p.id) == st.Learner || g.member(p.id).PeerURL != st.Host.PeerURL():
			s.violate("%q is listed as %+v", st.Name, *g.member(p.id))
		case !sameLaunch(p.launch, s.config.launch(st)):
			s.violate("%q runs as %+v", st.Name, p.launch)
		}
	}
	if stray := len(g.members) - len(g.strangers()) - seated; stray > 0 {
		s.violate("%d stray members are listed: %+v", stray, g.members)
	}
	for _, owner := range s.owners() {
		outlook := forecast.Of(s.want(owner), s.engine().Observe(ctx, s.uid, s.known(owner)))
		if outlook.Work || outlook.Refusal != nil {
			s.violate("the next plan of %q is not empty: %+v", owner, outlook)
		}
	}
}
