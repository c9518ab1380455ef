package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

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
		return u.displaced != nil || u.usedACAThatNoStateHas()
	case g != nil && u.everyMarkerWentBack():
		return true
	case refusal.Reason == cluster.OutOfHistory, refusal.Cause == cluster.DisputedData:
		return u.holdsThePast() || u.looksLikeThePast()
	case refusal.Cause == cluster.PortInUse && u.runsALeftover():
		return true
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
	case refusal.Reason == cluster.Unreachable && u.missesAVoter() && u.allCertificatesExpired(),
		refusal.Reason == cluster.NoQuorum && (u.trustIsBroken() || u.holdsThePast()):
		return true
	}
	if refusal.Reason == cluster.Pinned && u.roster.Settings.Replacement == cluster.DestroyBeforeCreate && (len(u.unwantedHosts()) > 1 || !u.healthy()) {
		return true
	}
	blamesAMemberThatIsDown := refusal.MayPass() || refusal.Reason == cluster.Pinned
	awaitsAnotherResource := refusal.Reason != cluster.NoQuorum && u.otherOwnersDown()
	return blamesAMemberThatIsDown && (maintenance || awaitsAnotherResource)
}

// runsALeftover reports a member of an unfinished create, or from before a restore, in a data_dir that is no longer named.
func (u *user) runsALeftover() bool {
	return slices.ContainsFunc(u.processes(), func(p *process) bool {
		return p.group != u.established && !slices.ContainsFunc(u.config.hosts(), p.folder.isAt)
	})
}

// usedACAThatNoStateHas reports a certificate that a failed apply issued, from a CA that has been retired since.
func (u *user) usedACAThatNoStateHas() bool {
	known := slices.Concat(u.config.trust.CAs, u.applied.trust.CAs)
	return slices.ContainsFunc(u.folders(), func(f *folder) bool {
		return f.certificates != nil && !slices.Contains(known, f.certificates.Issuer)
	})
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
