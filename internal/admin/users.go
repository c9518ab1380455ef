package admin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
)

// MaxPasswordBytes is all that bcrypt takes.
const MaxPasswordBytes = 72

// User is a user as it is wanted.
type User struct {
	Name  string
	Roles []string
	// Password is empty for a user that logs in by certificate only.
	Password string
	// PasswordChanged asks for Password to be set, or removed, on a user that exists.
	PasswordChanged bool
}

// CheckRoles refuses roles with which auth could not be enabled,
// and which would lock out the provider and the agent if it is.
func CheckRoles(user string, roles []string) error {
	if user == Root && !slices.Contains(roles, Root) {
		return errors.New(`the user root must have the role "root". ` +
			`etcd demands it, and the provider and the agent act as that user`)
	}
	return nil
}

func (m member) rolesOf(ctx context.Context, name string) ([]string, error) {
	roles, err := m.RolesOf(ctx, name)
	if !errors.Is(err, etcdapi.ErrNoSuchUser) {
		return roles, err
	}
	if _, err := m.Users(ctx); err != nil { // it is the caller that etcd does not know
		return nil, err
	}
	return nil, ErrAbsent
}

// user takes root for the same whoever added it, because enabling auth adds it too.
func (m member) user(ctx context.Context, name string, claim Claim) ([]string, error) {
	roles, err := m.rolesOf(ctx, name)
	if err == nil && name != Root && !m.owns(claim) {
		return nil, ErrForeign
	}
	return roles, err
}

// User reads a claimed user's roles, or fails with ErrAbsent or ErrForeign.
func (c *Cluster) User(ctx context.Context, name string, claim Claim) (roles []string, in cluster.ID, err error) {
	return read(ctx, c, claim, func(m member) ([]string, error) { return m.user(ctx, name, claim) })
}

// PutUser creates a user or changes the claimed one, and leaves any other with ErrForeign.
func (c *Cluster) PutUser(ctx context.Context, wanted User, claim Claim) (in cluster.ID, err error) {
	added := false
	err = c.change(ctx, func(m member) error {
		in = m.ClusterID
		// A restore may have brought back an older password.
		wanted.PasswordChanged = wanted.PasswordChanged || wanted.Password != "" && m.kinship(claim) != same
		held, err := m.user(ctx, wanted.Name, claim)
		absent := errors.Is(err, ErrAbsent)
		if err != nil && !absent {
			return err
		}
		enabled, err := m.AuthEnabled(ctx)
		if err != nil {
			return err
		}
		if err := c.checkUser(ctx, m, wanted, absent, enabled); err != nil {
			return err
		}
		if absent {
			err = noteAdded(m.addUser(ctx, wanted.Name, wanted.Password), &added)
		}
		if err == nil || added {
			claim = Claim{UID: m.uid, ClusterID: m.ClusterID}
		}
		if err == nil && !absent && wanted.PasswordChanged {
			if err = c.setPassword(ctx, m, wanted, enabled); err == nil {
				// A change of the provider's own password ends its login, and the operation begins again.
				wanted.PasswordChanged = false
				held, err = m.RolesOf(ctx, wanted.Name)
			}
		}
		if err != nil {
			return err
		}
		return m.setRoles(ctx, wanted.Name, held, wanted.Roles)
	})
	return in, inDoubt(err, added)
}

// checkUser comes before the first change, so that a refusal leaves nothing behind.
func (c *Cluster) checkUser(ctx context.Context, m member, wanted User, absent, enabled bool) error {
	self := c.config.Identity
	if err := CheckRoles(wanted.Name, wanted.Roles); err != nil {
		return err
	}
	if wanted.Name == self.user() && enabled && !slices.Contains(wanted.Roles, Root) {
		return errors.New(`the provider acts as this user, and would be locked out without the role "root". ` +
			`Give the provider another user first`)
	}
	setsPassword := absent || wanted.PasswordChanged
	if wanted.Name == self.Username && setsPassword && wanted.Password != self.Password {
		return errors.New("the provider logs in as this user, and would be locked out, " +
			"because password_wo is not the provider's password. " +
			"To change it, give both the new password, and give the provider the old one as previous_password")
	}
	existing, err := m.Roles(ctx)
	if missing := without(wanted.Roles, append(existing, Root)); err == nil && len(missing) > 0 {
		return fmt.Errorf("the role %q does not exist. "+
			"If an etcd_role declares it, refer to that resource's name, so that it is created first", missing[0])
	}
	return err
}

// addUser gives root a password that nobody knows rather than none,
// since it could get none later while auth is enabled.
func (m member) addUser(ctx context.Context, name, password string) error {
	if name == Root && password == "" {
		password = rand.Text()
	}
	return m.AddUser(ctx, name, password)
}

// setPassword may leave the user with no roles. etcd ignores a password for a user that was added without one, and
// only a login tells such a user apart, so it is added afresh: always while auth is off, where no client notices.
func (c *Cluster) setPassword(ctx context.Context, m member, wanted User, enabled bool) error {
	if wanted.Password == "" {
		return m.SetPassword(ctx, wanted.Name, rand.Text())
	}
	if enabled {
		if err := m.SetPassword(ctx, wanted.Name, wanted.Password); err != nil {
			return err
		}
		if _, err := m.Login(ctx, wanted.Name, wanted.Password); !errors.Is(err, etcdapi.ErrPasswordless) {
			return err
		}
		if wanted.Name == Root || wanted.Name == c.config.Identity.user() {
			return errors.New("it was created without a password, " +
				"so etcd gives it one only if it is deleted and added again, which would lock out the provider. " +
				"Disable auth for one apply")
		}
	}
	if err := m.DeleteUser(ctx, wanted.Name); err != nil {
		return err
	}
	return m.AddUser(ctx, wanted.Name, wanted.Password)
}

func (m member) setRoles(ctx context.Context, user string, held, wanted []string) error {
	for _, role := range without(wanted, held) {
		if err := m.GrantRole(ctx, user, role); err != nil {
			return fmt.Errorf("granting the role %q: %w", role, err)
		}
	}
	for _, role := range without(held, wanted) {
		if err := m.RevokeRole(ctx, user, role); err != nil {
			return fmt.Errorf("revoking the role %q: %w", role, err)
		}
	}
	return nil
}

// DeleteUser deletes the claimed user, or leaves it with ErrForeign or ErrKept.
func (c *Cluster) DeleteUser(ctx context.Context, name string, claim Claim) error {
	return c.change(ctx, func(m member) error {
		if _, err := m.user(ctx, name, claim); err != nil {
			return ignoring(ErrAbsent, err)
		}
		if name == Root || name == c.config.Identity.user() {
			if err := m.checkRootMayGo(ctx, claim); errors.Is(err, ErrKept) && name != Root {
				return errors.New("the provider acts as this user, and would be locked out. " +
					"Give the provider another user, or disable auth first")
			} else if err != nil {
				return err
			}
		}
		return m.DeleteUser(ctx, name)
	})
}
