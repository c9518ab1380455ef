// Package ops owns the use cases: create, change, restore, adopt, import, release a host, take a snapshot.
// It wires the engine to the real world for each, and knows nothing of Terraform.
package ops

import (
	"context"
	"sync"

	"github.com/quorumkeep/terraform-provider-etcd/internal/admin"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/embedded"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/remote"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// Operator carries out the use cases. It lives as long as the provider's process, and is safe for concurrent use.
type Operator struct {
	config    Config
	machines  *remote.Machines
	cloud     *aws.Client
	snapshots remote.SnapshotAccess
	rosters   *remote.Rosters
	// unverified also has the rosters of instances whose keys nothing vouches for.
	// Only a host that has no better source reads it.
	unverified *remote.Rosters
	turns      *turns
	admins     *admins
}

// New connects to nothing yet.
func New(config Config) *Operator {
	return &Operator{
		config: config, machines: remote.NewMachines(config.SSH), cloud: aws.New(config.AWS),
		snapshots: remote.SnapshotAccess{Open: config.S3.Open, Identities: config.SnapshotIdentities},
		rosters:   remote.NewRosters(), unverified: remote.NewRosters(), turns: &turns{byCluster: map[string]*turn{}},
		admins: &admins{byRef: map[string]*admin.Cluster{}, authChanges: map[string]*sync.Mutex{}},
	}
}

// operation is one use case under way: an engine, and the session through which it reaches hosts and etcd.
type operation struct {
	*Operator
	*remote.Session
	engine *engine.Engine
}

// begin starts an operation, which the caller closes. The authority may be nil.
func (op *Operator) begin(ctx context.Context, authority *pki.Authority) *operation {
	progress := func(line string) { op.config.Progress(ctx, line) }
	s := remote.Open(remote.Config{
		Machines: op.machines, Rosters: op.rosters, Unverified: op.unverified,
		Releases: op.config.Releases, Agents: embedded.Source{}, Snapshots: op.snapshots,
		Authority: authority, Progress: progress,
	})
	return &operation{Operator: op, Session: s, engine: &engine.Engine{
		Hosts: s, Etcd: s.Client, Recovery: s, Upkeep: s, Adoption: s, Disks: s, Cloud: op.cloud,
		Clock: wait.SystemClock{}, GoneMachines: op.config.GoneMachines, Progress: progress,
	}}
}
