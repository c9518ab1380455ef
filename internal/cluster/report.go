package cluster

// Condition is a member's state in one word.
type Condition string

// The conditions.
const (
	Serving       Condition = "serving"
	NotServing    Condition = "not_serving"
	Stopped       Condition = "stopped"
	InMaintenance Condition = "maintenance"
	DataLost      Condition = "data_lost"
	NotJoined     Condition = "not_joined"
	HostDown      Condition = "unreachable"
)

// MemberReport describes one wanted member.
type MemberReport struct {
	Spec      MemberSpec
	MemberID  ID
	Learner   bool
	Version   Version
	Condition Condition
}

// Finding is something that the user should know about a cluster.
type Finding struct{ Summary, Detail string }

// Report is an observation as the user sees it.
type Report struct {
	// Healthy means that every host answers, and every member serves with no alarm.
	Healthy  bool
	Members  []MemberReport
	Findings []Finding
}
