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

// Refusal says why the wanted state cannot be reached safely, and the way out.
type Refusal struct {
	Reason  Reason
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Refuse makes a refusal.
func Refuse(reason Reason, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// MayPass reports whether waiting could lift the refusal, as after an election or a reboot.
func (r *Refusal) MayPass() bool {
	return r.Reason == QuorumAtRisk || r.Reason == NoQuorum || r.Reason == Unreachable
}
