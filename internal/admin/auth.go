package admin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
)

// fallbackUser exists only while auth is being enabled. Until then etcd checks no password and no
// certificate, so the provider cannot know that its own will work, and keeps this way back.
const fallbackUser = "terraform-provider-etcd-fallback"

// Auth reports whether auth is enabled, or fails with ErrAbsent if another cluster answers.
func (c *Cluster) Auth(ctx context.Context, claim Claim) (enabled bool, in cluster.ID, err error) {
	return read(ctx, c, claim, func(m member) (bool, error) { return m.AuthEnabled(ctx) })
}

// DisableAuth keeps the users and roles.
func (c *Cluster) DisableAuth(ctx context.Context) (in cluster.ID, err error) {
	err = c.change(ctx, func(m member) error {
		in = m.ClusterID
		if enabled, err := m.AuthEnabled(ctx); err != nil || !enabled {
			return err
		}
		if err := m.checkAuthMayEnd(ctx); err != nil {
			return err
		}
		return m.DisableAuth(ctx)
	})
	return in, err
}

// checkAuthMayEnd keeps a cluster that asks for no certificates from becoming open to all.
// Where only its endpoints are known, the users of its hosts give such a cluster away.
func (m member) checkAuthMayEnd(ctx context.Context) error {
	users, err := m.Users(ctx)
	isAHosts := func(user string) bool { return strings.HasPrefix(user, cluster.HostLoginPrefix) }
	if m.needsAuth || m.uid == "" && slices.ContainsFunc(users, isAHosts) {
		return errors.New(`the etcd_cluster has client_auth = "password", so without auth anyone could read and ` +
			"change every key. Apply it without that argument first")
	}
	return err
}

// EnableAuth adds the user and the role root if they are missing.
// If the provider then finds itself locked out, it disables auth again.
func (c *Cluster) EnableAuth(ctx context.Context) (in cluster.ID, err error) {
	self := c.config.Identity
	if self.user() == "" {
		return 0, errors.New("the provider has neither a username nor a client certificate with a common name, " +
			"so it would be locked out. Give it one of them")
	}
	c.config.AuthChanges.Lock()
	defer c.config.AuthChanges.Unlock()
	fallback, enabled := Identity{Username: fallbackUser, Password: rand.Text()}, false
	err = c.do(ctx, func(m member) (err error) {
		in = m.ClusterID
		if enabled, err = m.AuthEnabled(ctx); err != nil {
			return err
		}
		if enabled { // a run that was killed may have left it
			return m.removeFallback(ctx)
		}
		return m.prepareForAuth(ctx, self, fallback)
	})
	if err != nil || enabled {
		return in, err
	}
	// An interrupt must not come between enabling auth and taking that back.
	return in, c.tryAuth(context.WithoutCancel(ctx), fallback)
}

func (m member) prepareForAuth(ctx context.Context, self, fallback Identity) error {
	if user := self.user(); user != Root {
		roles, err := m.rolesOf(ctx, user)
		if ignoring(ErrAbsent, err) != nil {
			return err
		}
		if !slices.Contains(roles, Root) {
			return fmt.Errorf(`the provider acts as %q, which is not a user with the role "root", so it would be locked out. `+
				"Declare that etcd_user, and name it in this resource's depends_on", user)
		}
	}
	password := ""
	if self.Username == Root {
		password = self.Password
	}
	for _, step := range []func() error{
		func() error { return m.AddRole(ctx, Root) },
		func() error { return m.addUser(ctx, Root, password) },
		func() error { return m.GrantRole(ctx, Root, Root) },
		func() error { return m.removeFallback(ctx) },
		func() error { return m.AddUser(ctx, fallback.Username, fallback.Password) },
		func() error { return m.GrantRole(ctx, fallback.Username, Root) },
	} {
		if err := ignoring(etcdapi.ErrNameTaken, step()); err != nil {
			return err
		}
	}
	return nil
}

// removeFallback proves on the way that the caller may manage users.
func (m member) removeFallback(ctx context.Context) error {
	if users, err := m.Users(ctx); err != nil || !slices.Contains(users, fallbackUser) {
		return err
	}
	return m.DeleteUser(ctx, fallbackUser)
}

func (c *Cluster) tryAuth(ctx context.Context, fallback Identity) error {
	config := c.config
	config.Identity = fallback
	// Finding the members again may take the provider's own login, which is what is in doubt.
	route, _, err := c.find(ctx)
	if err != nil {
		return err
	}
	config.Find = func(context.Context) (Route, error) { return *route, nil }
	rescuer := New(config)
	err = rescuer.do(ctx, func(m member) error { return m.EnableAuth(ctx) })
	if err == nil {
		// Without a fresh login, a certificate would be tried in the place of the password.
		c.logins.forget()
		err = c.do(ctx, func(m member) error { return m.removeFallback(ctx) })
	}
	if err == nil || errors.Is(err, cluster.ErrTransient) {
		return err
	}
	defer c.logins.forget()
	if undoing := rescuer.do(ctx, func(m member) error {
		if err := m.DisableAuth(ctx); err != nil {
			return err
		}
		return m.removeFallback(ctx)
	}); undoing != nil {
		return fmt.Errorf("the provider is locked out (%w), and could not disable auth again: %w", err, undoing)
	}
	return fmt.Errorf("it would lock out the provider, so it was disabled again: %w.\n\n"+
		"A password must be the one that the user has in etcd. "+
		"A certificate counts only where etcd runs with --client-cert-auth", err)
}
