package etcdapi

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// This file manages the users of hosts, in a cluster that lets clients in by password alone.

// rootRole is also the name of the user that etcd demands before it enables auth.
const rootRole = "root"

// Auth says whether auth is enabled, and which hosts have users. Beside etcd 3.4 it has to ask in another way:
// a member of 3.4 crashes when it finds a request for the auth status in its log.
func (c *Client) Auth(ctx context.Context, at cluster.Endpoint, mayHave34 bool) (auth cluster.Auth, err error) {
	caller := Caller{Client: c, At: at}
	if !mayHave34 {
		auth.Enabled, err = caller.AuthEnabled(ctx)
	} else if _, err = caller.Login(ctx, cluster.HostLoginPrefix, ""); errors.Is(err, ErrLoginFailed) {
		auth.Enabled, err = true, nil
	}
	if err != nil && !errors.Is(err, ErrAuthOff) {
		return cluster.Auth{}, err
	}
	users, err := caller.Users(ctx)
	auth.HostUsers = lists.Filter(users, func(name string) bool { return strings.HasPrefix(name, cluster.HostLoginPrefix) })
	auth.Roots = slices.Concat(lists.InParallel(auth.HostUsers, func(name string) []string {
		if roles, _ := caller.RolesOf(ctx, name); slices.Contains(roles, rootRole) { // in doubt, it is granted again
			return []string{name}
		}
		return nil
	})...)
	return auth, err
}

// AddRootUser gives a user the role root. A user that exists keeps its password.
func (c *Client) AddRootUser(ctx context.Context, at cluster.Endpoint, login cluster.Login) error {
	caller := Caller{Client: c, At: at}
	if err := caller.AddRole(ctx, rootRole); err != nil && !errors.Is(err, ErrNameTaken) {
		return err
	}
	if err := caller.AddUser(ctx, login.User, login.Password); err != nil && !errors.Is(err, ErrNameTaken) {
		return err
	}
	return caller.GrantRole(ctx, login.User, rootRole)
}

// RemoveUser also succeeds if there is no such user.
func (c *Client) RemoveUser(ctx context.Context, at cluster.Endpoint, name string) error {
	if err := (Caller{Client: c, At: at}).DeleteUser(ctx, name); !errors.Is(err, ErrNoSuchUser) {
		return err
	}
	return nil
}

// EnableAuth adds the user root if it is missing, with a password that nobody knows.
func (c *Client) EnableAuth(ctx context.Context, at cluster.Endpoint) error {
	if err := c.AddRootUser(ctx, at, cluster.Login{User: rootRole, Password: rand.Text()}); err != nil {
		return err
	}
	return Caller{Client: c, At: at}.EnableAuth(ctx)
}
