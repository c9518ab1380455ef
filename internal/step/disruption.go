package step

// Disruption is the worst that a step can do to the members that serve.
type Disruption struct {
	Effect Effect
	Whom   []Target
	// Brief is set if the member is back soon. A cluster of one or two voters may pause for that.
	Brief bool
	// Takes is what the step takes away besides the member's process.
	Takes Resource
}

// Effect is what a step does to those whom it disrupts. The gate refuses the zero value.
type Effect int

// The effects.
const (
	// None stops no member, and changes no vote.
	None Effect = iota + 1
	// AddsVoter raises the majority, now or at the promotion that follows.
	AddsVoter
	// RemovesMember takes a member off etcd's list.
	RemovesMember
	// StopsMember is aimed at a live member. It needs a quorum even if that member seems to be down.
	StopsMember
	// StopsWhateverRuns is meant for hosts where no member serves, and then needs no quorum.
	// Where one does serve, it counts as stopping that member.
	StopsWhateverRuns
	// FoundsCluster starts members that have no data.
	FoundsCluster
	// StopsCluster stops every member. Only a restore may.
	StopsCluster
	// ReplacesData gives a member other data. Only a restore may, and only once every member has stopped.
	ReplacesData
)

// Resource is something of a host's that other members may be using too.
type Resource int

// The resources. The zero value is none.
const (
	ItsVolume Resource = iota + 1
	ItsMachine
)

// disruptsNobody is embedded by the steps that leave every member running and every vote as it is.
type disruptsNobody struct{}

func (disruptsNobody) Disrupts() Disruption { return Disruption{Effect: None} }
