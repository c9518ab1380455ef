package cluster

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// Fix is something that etcd does only from some patch on. It lists the first such release of each minor that ever
// lacked it, the oldest first. Later minors have had it from the start.
type Fix []Version

// What differs between the patches that the provider meets, from etcd's changelogs.
var (
	// SoundHashCheck: before, the check after a compaction can raise a CORRUPT alarm on sound data.
	SoundHashCheck = Fix{{5, 10}}
	// BumpsRevision: before, a restore cannot raise the revision, so watchers would miss that the data has changed.
	BumpsRevision = Fix{{5, 10}}
	// KeepsLastRevision: before, a compaction drops a deletion at its own revision, so a database may not show its revision.
	KeepsLastRevision = Fix{{5, 16}}
	// AdmitsLearnerWithVoterDown: before, etcd adds a member only while every voter is connected.
	AdmitsLearnerWithVoterDown = Fix{{5, 30}, {6, 11}}
	// UpdateKeepsLearner: before, giving a learner another peer URL also makes it a voter.
	UpdateKeepsLearner = Fix{{5, 31}, {6, 12}}
	// GuardsEveryRequest: before, a client with no login can compact, raise alarms, revoke leases and list members.
	GuardsEveryRequest = Fix{{5, 28}, {6, 9}}
	// upgradesToNextMinor is where etcd supports an upgrade to begin.
	upgradesToNextMinor = Fix{{5, 32}, {6, 11}}
)

// Has reports whether a release has a fix.
func (v Version) Has(fix Fix) bool { return v.Compare(fix.FirstFor(v.Minor)) >= 0 }

// FirstFor is the first release with the fix that a member of this minor can go to.
func (f Fix) FirstFor(minor Minor) Version {
	if i := slices.IndexFunc(f, func(first Version) bool { return first.Minor >= minor }); i >= 0 {
		return f[i]
	}
	return Version{Minor: minor}
}

// MemberLacking gives a member that is known to run a release without the fix, or nil.
func (o Observed) MemberLacking(fix Fix) *Member {
	return lists.Find(o.Members, func(m Member) bool { return m.Answered() && !m.Version.Has(fix) })
}

// CheckSafeToRun refuses a release that the provider can take over and upgrade, but should not start.
func (v Version) CheckSafeToRun() error {
	if v.Has(SoundHashCheck) && v.Has(BumpsRevision) {
		return nil
	}
	return fmt.Errorf("etcd %s can raise a CORRUPT alarm on sound data, and cannot restore a snapshot safely. "+
		"Set version to %s or a later %s. A cluster that runs an earlier release can go straight there",
		v, SoundHashCheck.FirstFor(v.Minor), v.Minor)
}

// MayUpdatePeerURL is false for a learner that the update would make a voter.
func (o Observed) MayUpdatePeerURL(m Member) bool {
	return !m.Learner || o.MemberLacking(UpdateKeepsLearner) == nil
}
