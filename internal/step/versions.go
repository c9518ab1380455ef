package step

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// The steps in this file surround a change of minor version.

// Snapshot saves a snapshot that is taken from the target.
type Snapshot struct {
	disruptsNobody
	Process
	// HostLeaves means that a snapshot which stays on the target's machine may be destroyed with it.
	HostLeaves bool
	Why        string
}

func (s Snapshot) String() string { return because("take a snapshot", s.Why) }

func (s Snapshot) predict(p *Prediction) {
	p.ThisRun.SnapshotTaken = true
	p.ThisRun.SnapshotOnLeavingHost = s.HostLeaves && !p.StatusOf(s.Host).BacksUpToBucket()
}

// EnableDowngrade begins etcd's downgrade procedure.
type EnableDowngrade struct {
	disruptsNobody
	wholeCluster
	To cluster.Minor
}

func (s EnableDowngrade) String() string { return "enable the downgrade to " + s.To.String() }

func (s EnableDowngrade) predict(p *Prediction) { p.Downgrade = s.To }

// CancelDowngrade ends that procedure unfinished.
type CancelDowngrade struct {
	disruptsNobody
	wholeCluster
}

func (CancelDowngrade) String() string { return "cancel the downgrade" }

func (CancelDowngrade) predict(p *Prediction) { p.Downgrade = 0 }

// AwaitVersion waits until the cluster and its members' storage are at a minor version.
type AwaitVersion struct {
	disruptsNobody
	wholeCluster
	Minor cluster.Minor
}

func (s AwaitVersion) String() string {
	return "wait until the cluster is at version " + s.Minor.String()
}

func (s AwaitVersion) predict(p *Prediction) {
	p.ClusterVersion = s.Minor
	for i := range p.Members {
		p.Members[i].Storage = s.Minor
	}
	// etcd ends a downgrade once no member runs a newer version.
	if lists.All(p.Members, func(m cluster.Member) bool { return m.Version.Minor <= s.Minor }) {
		p.Downgrade = 0
	}
}
