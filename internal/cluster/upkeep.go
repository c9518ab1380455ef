package cluster

import "slices"

// The alarms that etcd raises.
const (
	NoSpaceAlarm = "NOSPACE"
	CorruptAlarm = "CORRUPT"
)

// Alarmed reports an alarm. A member that is not serving may not know that one was disarmed,
// so its word does not count.
func (o Observed) Alarmed(alarm string) bool {
	return slices.ContainsFunc(o.Members, func(m Member) bool { return m.Serving && slices.Contains(m.Alarms, alarm) })
}

// Audit is the evidence on one member under a CORRUPT alarm.
type Audit struct {
	// Hash is of all its keys. It is zero for a learner, which gives none, and after a Failure.
	Hash    Hash   `json:"hash,omitzero"`
	Failure string `json:"failure,omitempty"`
	// Accused is set if the alarm names the member. That shows only that it differs from a leader.
	Accused bool `json:"accused,omitempty"`
	// Suspected is set if the alarm does not say whom it means, as on etcd 3.5.
	Suspected bool `json:"suspected,omitempty"`
}

// Action is what an action asks of a cluster, once.
type Action struct {
	Snapshot, Compact, Defragment, Restart, RestoreKeys bool
	// KeepRevisions is how much history a compaction leaves.
	KeepRevisions int64
	// AllowPause lets a cluster of one or two voters stop serving for a while.
	AllowPause bool
}

// ActionProgress is what a run has done of an action.
type ActionProgress struct {
	Compacted, KeysRestored bool
	Defragmented, Restarted []ID
	// Restarting is the member that a restart may have left stopped.
	Restarting ID
}

// NoteDefragmented adds to Defragmented. Copies of the progress stay as they are.
func (p *ActionProgress) NoteDefragmented(id ID) {
	p.Defragmented = append(slices.Clone(p.Defragmented), id)
}

// NoteRestarted adds to Restarted, and ends Restarting.
func (p *ActionProgress) NoteRestarted(id ID) {
	p.Restarted, p.Restarting = append(slices.Clone(p.Restarted), id), 0
}
