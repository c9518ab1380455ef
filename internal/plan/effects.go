package plan

// effect is the worst that a kind of step can do to the quorum.
type effect int

const (
	// leavesMembersRunning steps stop no member, and change no vote.
	leavesMembersRunning effect = iota
	// addsVoter steps raise the majority, now or at the promotion that follows.
	addsVoter
	// takesMemberDown steps are aimed at a live member. They need a quorum even if that member seems to be down.
	takesMemberDown
	// stopsWhateverRuns steps are meant for hosts where no member serves, and then need no quorum.
	// Where one does serve, they count as taking it down.
	stopsWhateverRuns
	// foundsCluster steps start members with no data.
	foundsCluster
	// replacesCluster steps stop every member, or swap their data. Only a restore may take them.
	replacesCluster
)

// effects lists every kind of step. The gate refuses one that is missing here.
var effects = map[Kind]effect{
	AddLearner: addsVoter,
	Promote:    addsVoter,

	Defragment: takesMemberDown,
	MoveData:   takesMemberDown,
	Remove:     takesMemberDown,
	Restart:    takesMemberDown,
	Stop:       takesMemberDown,
	TakeOver:   takesMemberDown,

	Clear:       stopsWhateverRuns,
	HandBack:    stopsWhateverRuns,
	Join:        stopsWhateverRuns,
	RestartOnce: stopsWhateverRuns,
	Start:       stopsWhateverRuns,
	Terminate:   stopsWhateverRuns,
	Unmount:     stopsWhateverRuns,

	Found: foundsCluster,

	Halt:        replacesCluster,
	InstallSeed: replacesCluster,

	Accept:          leavesMembersRunning,
	AwaitEndpoint:   leavesMembersRunning,
	AwaitInstance:   leavesMembersRunning,
	AwaitVersion:    leavesMembersRunning,
	CancelDowngrade: leavesMembersRunning,
	CarryBackup:     leavesMembersRunning,
	Certify:         leavesMembersRunning,
	CheckBackup:     leavesMembersRunning,
	Compact:         leavesMembersRunning,
	CompareHashes:   leavesMembersRunning,
	Deregister:      leavesMembersRunning,
	DisarmCorrupt:   leavesMembersRunning,
	DisarmNoSpace:   leavesMembersRunning,
	Drain:           leavesMembersRunning,
	EnableDowngrade: leavesMembersRunning,
	FinishTakeOver:  leavesMembersRunning, // it restarts the member only if that does not serve
	Grow:            leavesMembersRunning,
	KeepPresent:     leavesMembersRunning,
	Mount:           leavesMembersRunning,
	MoveLeader:      leavesMembersRunning,
	PrepareSeed:     leavesMembersRunning,
	Protect:         leavesMembersRunning,
	Record:          leavesMembersRunning,
	Register:        leavesMembersRunning,
	Schedule:        leavesMembersRunning,
	ScheduleDefrag:  leavesMembersRunning,
	Snapshot:        leavesMembersRunning,
	SnapshotOld:     leavesMembersRunning,
	Stage:           leavesMembersRunning,
	Standby:         leavesMembersRunning, // the instance runs on
	Unprotect:       leavesMembersRunning,
	UpdatePeerURL:   leavesMembersRunning,
}
