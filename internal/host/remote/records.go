package remote

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
)

// These records are read and written around the engine's loop, and never by one of its steps.

// Markers finds the members in the host's data_dir and in the folders just below it, by folder.
func (s *Session) Markers(ctx context.Context, h cluster.Host) (map[string]cluster.Marker, error) {
	return query(ctx, s, h, (*host.Node).Markers)
}

// Declaration reads the arguments that an apply left for a later import.
func (s *Session) Declaration(ctx context.Context, h cluster.Host) (cluster.Declaration, error) {
	return query(ctx, s, h, (*host.Node).Declaration)
}

// Declare leaves a resource's arguments for a later import.
func (s *Session) Declare(ctx context.Context, h cluster.Host, declaration cluster.Declaration) error {
	return runWith(ctx, s, h, (*host.Node).Declare, declaration)
}

// RecordTrust notes the CAs of an apply that has succeeded.
func (s *Session) RecordTrust(ctx context.Context, h cluster.Host, applied certs.AppliedTrust) error {
	return runWith(ctx, s, h, (*host.Node).RecordTrust, applied)
}
