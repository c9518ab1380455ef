package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/keyspace"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
)

// Root names the user that etcd needs while auth is enabled, and the role that may do everything.
const Root = "root"

// without returns the elements of all that are not in some.
func without[Element comparable](all, some []Element) []Element {
	return slices.DeleteFunc(slices.Clone(all), func(e Element) bool { return slices.Contains(some, e) })
}

// role takes root for the same whoever added it. Its permissions do not matter.
func (m member) role(ctx context.Context, name string, claim Claim) ([]keyspace.Permission, error) {
	switch permissions, err := m.PermissionsOf(ctx, name); {
	case errors.Is(err, etcdapi.ErrNoSuchRole):
		return nil, ErrAbsent
	case err != nil || name == Root:
		return nil, err
	case !m.owns(claim):
		return nil, ErrForeign
	default:
		return permissions, nil
	}
}

// Role reads a claimed role, or fails with ErrAbsent or ErrForeign.
func (c *Cluster) Role(
	ctx context.Context, name string, claim Claim,
) (permissions []keyspace.Permission, in cluster.ID, err error) {
	return read(ctx, c, claim, func(m member) ([]keyspace.Permission, error) { return m.role(ctx, name, claim) })
}

// PutRole creates a role or changes the claimed one, and leaves any other with ErrForeign.
func (c *Cluster) PutRole(
	ctx context.Context, name string, wanted []keyspace.Permission, claim Claim,
) (in cluster.ID, err error) {
	added := false
	err = c.change(ctx, func(m member) error {
		in = m.ClusterID
		held, err := m.role(ctx, name, claim)
		if errors.Is(err, ErrAbsent) {
			err = noteAdded(m.AddRole(ctx, name), &added)
		}
		if err == nil || added {
			claim = Claim{UID: m.uid, ClusterID: m.ClusterID}
		}
		if err != nil || name == Root {
			return err
		}
		if err := m.setPermissions(ctx, name, held, wanted); err != nil || !added {
			return err
		}
		return c.grantAgain(ctx, m, name)
	})
	return in, inDoubt(err, added)
}

// noteHolders prepares for a replacement: etcd takes a deleted role from its users, whose own resources have no diff.
func (c *Cluster) noteHolders(ctx context.Context, m member, role string) error {
	users, err := m.Users(ctx)
	if err != nil {
		return err
	}
	var holders []string
	for _, user := range users {
		roles, err := m.RolesOf(ctx, user)
		if err := ignoring(etcdapi.ErrNoSuchUser, err); err != nil {
			return err
		}
		if slices.Contains(roles, role) {
			holders = append(holders, user)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holders[role] = holders
	return nil
}

func (c *Cluster) grantAgain(ctx context.Context, m member, role string) error {
	c.mu.Lock()
	holders := c.holders[role]
	c.mu.Unlock()
	for _, user := range holders {
		if err := ignoring(etcdapi.ErrNoSuchUser, m.GrantRole(ctx, user, role)); err != nil {
			return err
		}
	}
	return nil
}

// noteAdded records that a user or role is, or may be, this operation's own.
// When the name was taken meanwhile, the next attempt judges by whom.
func noteAdded(err error, added *bool) error {
	if errors.Is(err, etcdapi.ErrNameTaken) {
		return cluster.Transient(err)
	}
	*added = *added || err == nil || errors.Is(err, cluster.ErrTransient)
	return err
}

// setPermissions grants before it revokes, so that clients keep what both the old and the new permissions allow.
func (m member) setPermissions(ctx context.Context, role string, held, wanted []keyspace.Permission) (err error) {
	for _, p := range without(wanted, held) {
		if err := m.Permit(ctx, role, p); err != nil {
			return err
		}
	}
	if held, err = m.PermissionsOf(ctx, role); err != nil {
		return err
	}
	var revoked []keyspace.Range
	for _, p := range without(held, wanted) {
		if slices.Contains(revoked, p.Range) {
			continue
		}
		revoked = append(revoked, p.Range)
		err := m.Forbid(ctx, role, p.Range)
		// Where etcd listed the range twice, the wanted permission has gone with the other.
		if i := slices.IndexFunc(wanted, func(w keyspace.Permission) bool { return w.Range == p.Range }); i >= 0 &&
			err == nil {
			err = m.Permit(ctx, role, wanted[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// DeleteRole deletes the claimed role, or leaves it with ErrForeign or ErrKept.
func (c *Cluster) DeleteRole(ctx context.Context, name string, claim Claim) error {
	return c.change(ctx, func(m member) error {
		if _, err := m.role(ctx, name, claim); err != nil {
			return ignoring(ErrAbsent, err)
		}
		if name == Root {
			if err := m.checkRootMayGo(ctx, claim); err != nil {
				return err
			}
		}
		if err := c.noteHolders(ctx, m, name); err != nil {
			return err
		}
		return ignoring(etcdapi.ErrNoSuchRole, m.DeleteRole(ctx, name))
	})
}

func (m member) checkRootMayGo(ctx context.Context, claim Claim) error {
	switch enabled, err := m.AuthEnabled(ctx); {
	case err != nil:
		return err
	case enabled:
		return ErrKept
	case !m.owns(claim):
		return ErrForeign
	}
	return nil
}

func ignoring(harmless, err error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
