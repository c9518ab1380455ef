// Package engine owns the loop (observe, plan, take one step, observe again), the lock protocol
// and the steps. It declares what it needs of hosts and of etcd, and does no I/O of its own.
package engine

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

// Hosts acts on members' machines. A failure that leaves the outcome open is marked with cluster.ErrTransient.
// Every method may be repeated after being cut short.
type Hosts interface {
	Inspect(ctx context.Context, h cluster.Host) (cluster.Inspection, error)
	// Lock does not wait: it returns a *cluster.LockedError.
	Lock(ctx context.Context, h cluster.Host) (cluster.Lock, error)
	Stage(ctx context.Context, h cluster.Host, version cluster.Version) error
	// CheckProcess has the staged binary read the flags, without starting it, and checks that it can get to its folder.
	CheckProcess(ctx context.Context, h cluster.Host, process cluster.ProcessConfig) error
	// CheckV2Data fails if a stopped 3.5 member holds keys that 3.6 cannot.
	CheckV2Data(ctx context.Context, h cluster.Host, process cluster.ProcessConfig) error
	// WriteMarker also replaces the revocation list, with that of the marker's roster.
	WriteMarker(ctx context.Context, h cluster.Host, marker cluster.Marker) error
	Certify(ctx context.Context, h cluster.Host, serverNames []string, serials []certs.Serial, trust []certs.Fingerprint) error
	// Start sets the service up and starts it. Without a bootstrap, a member that has no data exits.
	Start(ctx context.Context, h cluster.Host, process cluster.ProcessConfig, bootstrap cluster.Bootstrap) error
	// Stop ends the process. With disable, it also stays stopped after a reboot.
	Stop(ctx context.Context, h cluster.Host, disable bool) error
	// Clear removes the service, launch and certificates, erases the data or sets it aside, and then writes the marker.
	Clear(ctx context.Context, h cluster.Host, marker cluster.Marker, erase bool) error
	// MoveData gives a stopped member's data and launch to another folder on its machine, all or nothing. It may leave a copy.
	MoveData(ctx context.Context, from, to cluster.Host) error
	// Snapshot saves a snapshot of a running member, away from the machine that runs Terraform, and gives its S3 URL, or its path and host.
	Snapshot(ctx context.Context, h cluster.Host, process cluster.ProcessConfig) (string, error)
	Log(ctx context.Context, h cluster.Host) cluster.Log
	// ReadLog reads the last file of a member's raft log that begins at or before an index, whether or not the member runs.
	ReadLog(ctx context.Context, h cluster.Host, index uint64) (cluster.RaftLog, error)
	// Reaches fails if the host is known to be unable to connect to the address.
	Reaches(ctx context.Context, from cluster.Host, address string) error
}

// Etcd is etcd's API, one member at a time. A request that etcd may accept later, or whose reply
// was lost, is marked with cluster.ErrTransient.
type Etcd interface {
	Probe(ctx context.Context, at cluster.Endpoint) (cluster.Probe, error)
	// Identify asks over a new connection, so it shows the certificate that is served now and where a balancer leads.
	Identify(ctx context.Context, at cluster.Endpoint) (clusterID, memberID cluster.ID, err error)
	// Nudge adds an entry to the raft log that changes no key.
	Nudge(ctx context.Context, at cluster.Endpoint) error
	// TryWrite sends a request that etcd treats as a write, and that changes no key.
	TryWrite(ctx context.Context, at cluster.Endpoint) error
	AddLearner(ctx context.Context, at cluster.Endpoint, peerURL string) error
	Promote(ctx context.Context, at cluster.Endpoint, member cluster.ID) error
	Remove(ctx context.Context, at cluster.Endpoint, member cluster.ID) error
	MoveLeader(ctx context.Context, at cluster.Endpoint, member cluster.ID) error
	UpdatePeerURL(ctx context.Context, at cluster.Endpoint, member cluster.ID, peerURL string) error
	EnableDowngrade(ctx context.Context, at cluster.Endpoint, target cluster.Minor) error
	CancelDowngrade(ctx context.Context, at cluster.Endpoint) error
}

// Engine runs the loop. It keeps nothing between calls.
type Engine struct {
	Hosts    Hosts
	Etcd     Etcd
	Recovery Recovery
	Upkeep   Upkeep
	Adoption Adoption
	Cloud    cloud.Cloud
	Disks    Disks
	Clock    wait.Clock
	// Progress receives a line for each step and each wait.
	Progress func(line string)
	// GoneMachines are the machines that the user says will never run again.
	GoneMachines []string
	// LastSeen is what Terraform's state remembers of the cluster, if anything.
	LastSeen cluster.LastSeen
	// Promised holds the IDs of the hosts whose members the plan said would be started, restarted or stopped.
	Promised []string
	// NewFlags are the flags to launch members with, if they are not those in Terraform's state.
	NewFlags cluster.Flags
}
