package cluster

import "fmt"

// Reason classifies a refusal.
type Reason string

// The reasons.
const (
	// QuorumAtRisk: the step would take away a voter that the cluster needs.
	QuorumAtRisk Reason = "quorum-at-risk"
	// NoQuorum: the cluster cannot agree on any change.
	NoQuorum Reason = "no-quorum"
	// Unreachable: a host that the change needs does not answer.
	Unreachable Reason = "unreachable"
	// Missing: no host knows the cluster, or it has been destroyed.
	Missing Reason = "missing"
	// Occupied: a folder, port or name belongs to something else.
	Occupied Reason = "occupied"
	// Unsupported: etcd or the provider cannot make this change in one go.
	Unsupported Reason = "unsupported"
	// Pinned: Terraform is about to destroy a machine that the cluster needs.
	Pinned Reason = "pinned"
	// OutOfHistory: going on would put older data, or none, in the place of newer data.
	OutOfHistory Reason = "out-of-history"
	// OldState: Terraform's state is from before a change of CAs, and going on would undo that change.
	OldState Reason = "old-state"
)

// Cause narrows a Reason down, for a caller that has to tell refusals apart without reading them. Most have none.
type Cause string

// The causes.
const (
	// DisputedData: members disagree about the cluster's history, and the host may hold the true one.
	DisputedData Cause = "disputed-data"
	// UnmarkedData: a folder holds data that no marker accounts for.
	UnmarkedData Cause = "unmarked-data"
	// PortInUse: something else listens on a member's port.
	PortInUse Cause = "port-in-use"
	// ReplacementChanged: host_replacement changes in the same plan as a host.
	ReplacementChanged Cause = "replacement-changed"
	// FounderInMaintenance: a host of a new cluster has maintenance set.
	FounderInMaintenance Cause = "founder-in-maintenance"
	// NoSurvivor: no host in reach has data that a marker vouches for.
	NoSurvivor Cause = "no-survivor"
	// NewerSurvivor: the member to restore from ran a newer etcd than is wanted.
	NewerSurvivor Cause = "newer-survivor"
	// VersionOutOfReach: a member cannot go from its version to the wanted one in one change.
	VersionOutOfReach Cause = "version-out-of-reach"
	// LearnerLimit: the cluster has as many learners as it allows.
	LearnerLimit Cause = "learner-limit"
	// UnmanagedMember: the change needs a member that the provider does not run.
	UnmanagedMember Cause = "unmanaged-member"
	// WouldPause: a cluster of one or two voters would stop serving, and nobody has allowed that.
	WouldPause Cause = "would-pause"
	// TooFewVoters: the cluster is too small to do without a voter, even with all of them serving.
	TooFewVoters Cause = "too-few-voters"
)

// Refusal says why the wanted state cannot be reached safely, and the way out.
type Refusal struct {
	Reason  Reason
	Cause   Cause
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Refuse makes a refusal.
func Refuse(reason Reason, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Because sets the cause, and returns the refusal.
func (r *Refusal) Because(cause Cause) *Refusal {
	r.Cause = cause
	return r
}

// MayPass reports whether waiting could lift the refusal, as after an election or a reboot.
func (r *Refusal) MayPass() bool {
	return r.Reason == QuorumAtRisk || r.Reason == NoQuorum || r.Reason == Unreachable
}
