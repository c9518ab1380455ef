package cluster

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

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
type Finding struct {
	Summary, Detail string
	// NeedsAttention marks a fault, as opposed to advice or to what the user has asked for, such as maintenance.
	NeedsAttention bool
}

// Report is an observation as the user sees it.
type Report struct {
	// Healthy means that every host answers, and every member serves with no alarm.
	Healthy  bool
	Members  []MemberReport
	Findings []Finding
}

// NeedingAttention gives the findings for which automation should call a person.
func (r Report) NeedingAttention() []Finding {
	return lists.Filter(r.Findings, func(f Finding) bool { return f.NeedsAttention })
}
