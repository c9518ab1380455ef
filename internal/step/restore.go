package step

import (
	"math"
	"strconv"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The steps in this file replace a cluster's data. The seed is the first member of the cluster that a restore makes.

// PrepareSeed makes restored data beside the target's own. It changes nothing that a member uses.
type PrepareSeed struct {
	disruptsNobody
	Process
	Restore cluster.Restore
	// Survivors are the members to choose from, if the data is not to come from a snapshot.
	Survivors []Survivor
}

// Survivor is a member whose data is left after the quorum was lost.
type Survivor struct {
	Process
	// PassedOver is set if its data is not to be used, because the user has named another member.
	PassedOver bool
}

func (s PrepareSeed) String() string {
	source := s.Restore.From
	switch request := s.Restore; {
	case request.FromSnapshot() && request.Snapshot.Log != "":
		source = request.Snapshot.String() + ", and the log up to " + request.To.String()
	case request.FromSnapshot() && request.Snapshot.URL != "":
		source = request.Snapshot.String()
	case request.FromSnapshot():
	case request.Member != "":
		source = "the survivor " + strconv.Quote(request.Member)
	default:
		source = "the most advanced survivor"
	}
	return because("prepare restored data for "+s.who(), "from "+source)
}

func (s PrepareSeed) predict(p *Prediction) {
	p.ThisRun.Seed = cluster.Seed{ClusterID: p.ClusterID + 1, MemberID: math.MaxUint64}
	p.ThisRun.SeedAt = s.Host.Location()
}

// SafetySnapshot saves the data that a restore is about to replace.
// Its targets are the members that could give it, best first.
type SafetySnapshot struct {
	disruptsNobody
	Targets[Process]
	// Keepers are the hosts that outlast the apply, and so may hold a snapshot that does not reach a bucket.
	Keepers []cluster.Host
	// FromDisk means that no member answers, so the snapshot is made from a copy of one's data.
	FromDisk bool
	// BestEffort lets the restore go on if no snapshot can be taken.
	BestEffort bool
}

func (s SafetySnapshot) String() string {
	description := "take a snapshot of the present"
	if s.FromDisk {
		description = "take a snapshot of the stopped members' data"
	}
	if s.BestEffort {
		return description + ", if possible"
	}
	return description
}

func (SafetySnapshot) predict(p *Prediction) { p.ThisRun.SnapshotTaken = true }

// Halt stops every member, for a restore.
type Halt struct{ Targets[Target] }

func (s Halt) String() string { return "stop " + s.who() + " for the restore" }

// Disrupts implements Step.
func (s Halt) Disrupts() Disruption { return Disruption{Effect: StopsCluster, Whom: s.On()} }

func (s Halt) predict(p *Prediction) {
	for _, t := range s.Targets {
		p.stop(p.StatusOf(t.Host), t.Member)
	}
}

// InstallSeed sets the target's data aside, and gives it the restored data.
type InstallSeed struct{ Target }

func (s InstallSeed) String() string {
	return "give " + s.who() + " the restored data, and set any other aside"
}

// Disrupts implements Step.
func (s InstallSeed) Disrupts() Disruption { return Disruption{Effect: ReplacesData, Whom: s.On()} }

func (s InstallSeed) predict(p *Prediction) {
	status := p.StatusOf(s.Host)
	status.Data, status.RestoredFor = cluster.WholeData, p.ThisRun.Seed.ClusterID
	status.Process, status.Log, status.Backup = nil, nil, nil
}

// Accept writes the markers by which data that was restored by hand, or rolled back, becomes the cluster's own.
type Accept struct {
	disruptsNobody
	Targets[MarkerWrite]
}

func (s Accept) String() string { return "accept the data that is on the hosts of " + s.who() }

func (s Accept) predict(p *Prediction) {
	for _, t := range s.Targets {
		p.writeMarker(t)
		p.answersAgain(p.StatusOf(t.Host), t.Name, &t.Marker)
	}
}

// CompareHashes fails unless its targets hold the same keys.
type CompareHashes struct {
	disruptsNobody
	Targets[Target]
}

func (s CompareHashes) String() string { return "compare the hashes of " + s.who() }

func (CompareHashes) predict(p *Prediction) { p.ThisRun.HashesAgree = true }

// RestoreKeys brings keys of the past into the cluster that serves. A log is replayed on the target's host.
type RestoreKeys struct {
	disruptsNobody
	Process
}

func (s RestoreKeys) String() string { return "bring keys back through " + s.who() }

func (RestoreKeys) predict(p *Prediction) { p.ThisRun.Action.KeysRestored = true }
