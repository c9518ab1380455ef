// Package survey owns observing. It inspects every known host in one round trip, follows the newest roster to further
// hosts, and probes each member over its own connection. It changes nothing.
package survey

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

// World is all that a survey looks at.
type World struct {
	Hosts    Hosts
	Etcd     Etcd
	Alarms   Alarms
	Adoption Adoption
	Auth     Auth
	Cloud    cloud.Cloud
	Clock    wait.Clock
	// GoneMachines are the machines that the user says will never run again.
	GoneMachines []string
	// LastSeen is what Terraform's state remembers of the cluster, if anything.
	LastSeen cluster.LastSeen
}

// Hosts reads what is on members' machines.
type Hosts interface {
	Inspect(ctx context.Context, h cluster.Host) (cluster.Inspection, error)
	// ReadLog reads the last file of a member's raft log that begins at or before an index,
	// whether or not the member runs.
	ReadLog(ctx context.Context, h cluster.Host, index uint64) (cluster.RaftLog, error)
}

// Etcd asks one member at a time.
type Etcd interface {
	Probe(ctx context.Context, at cluster.Endpoint) (cluster.Probe, error)
	// Hash takes zero for the current revision.
	Hash(ctx context.Context, at cluster.Endpoint, revision int64) (cluster.Hash, error)
}

// Alarms lists the members that an alarm names, as a quorum knows it. etcd may name member zero.
type Alarms interface {
	Alarms(ctx context.Context, at cluster.Endpoint, alarm string) ([]cluster.ID, error)
}

// Auth asks a voter whether auth is enabled, and which hosts have users.
type Auth interface {
	Auth(ctx context.Context, at cluster.Endpoint, mayHave34 bool) (cluster.Auth, error)
}

// Adoption looks at members that another tool runs.
type Adoption interface {
	Examine(ctx context.Context, h cluster.Host) (cluster.Predecessor, error)
	// Diagnose says why a client port gives no answer to a probe.
	Diagnose(ctx context.Context, at cluster.Endpoint) cluster.Contact
	// Knock tries a peer port with a certificate of that common name, or the usual one, and those names.
	Knock(ctx context.Context, at cluster.Endpoint, commonName string, names []string) cluster.Contact
}
