package remote

import (
	"context"
	"maps"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// Logins implements etcdapi.PasswordSource. The login of the endpoint's own host comes first, and the user's last.
func (s *Session) Logins(at cluster.Endpoint) []cluster.Login {
	s.mu.Lock()
	defer s.mu.Unlock()
	logins := []cluster.Login{s.logins[at.Via.Location()]}
	for _, location := range slices.Sorted(maps.Keys(s.logins)) {
		if location != at.Via.Location() {
			logins = append(logins, s.logins[location])
		}
	}
	return lists.Without(append(logins, s.config.Login), []cluster.Login{{}})
}

// AddLogin implements engine.Logins.
func (s *Session) AddLogin(ctx context.Context, at cluster.Endpoint, h cluster.Host) error {
	login, err := query(ctx, s, h, (*host.Node).EnsureLogin)
	if err != nil {
		return err
	}
	return s.AddRootUser(ctx, at, login)
}

// ForgetLogin implements engine.Logins.
func (s *Session) ForgetLogin(ctx context.Context, h cluster.Host) error {
	return run(ctx, s, h, (*host.Node).ForgetLogin)
}
