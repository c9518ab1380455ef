package remote

import (
	"context"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
)

// Examine implements engine.Adoption.
func (s *Session) Examine(ctx context.Context, h cluster.Host) (cluster.Predecessor, error) {
	found, err := ask(ctx, s, h, func(n *host.Node) (host.Examination, error) {
		ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
		defer cancel()
		return n.Examine(ctx)
	})
	if file := found.Flags["trusted-ca-file"]; err == nil && file != "" && s.authority != nil {
		var unreadable error
		if found.OtherCAs, unreadable = s.authority.Untrusted(found.ClientCAs, time.Now()); unreadable != nil {
			found.Hindrance = fmt.Sprintf("the CAs of its clients, in %s, cannot be read: %s", file, unreadable)
		}
	}
	return found.Predecessor, err
}

// Evict implements engine.Adoption.
func (s *Session) Evict(ctx context.Context, h cluster.Host, unit string) error {
	return runWith(ctx, s, h, (*host.Node).Evict, unit)
}

// HandBack implements engine.Adoption.
func (s *Session) HandBack(ctx context.Context, h cluster.Host) error {
	return run(ctx, s, h, (*host.Node).HandBack)
}

// EndHandover implements engine.Adoption.
func (s *Session) EndHandover(ctx context.Context, h cluster.Host) error {
	return run(ctx, s, h, (*host.Node).EndHandover)
}

// SnapshotOld implements engine.Adoption.
func (s *Session) SnapshotOld(
	ctx context.Context, h cluster.Host, process cluster.ProcessConfig, old cluster.Member,
) (string, error) {
	return ask(ctx, s, h, func(n *host.Node) (string, error) { return n.SnapshotOld(ctx, process, old) })
}
