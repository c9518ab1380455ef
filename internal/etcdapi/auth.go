package etcdapi

import (
	"context"
	"strings"

	"go.etcd.io/etcd/api/v3/authpb"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/keyspace"
)

// Login gives a token for Caller.
func (c Caller) Login(ctx context.Context, user, password string) (string, error) {
	c.Token = ""
	reply, err := ask(ctx, c, pb.NewAuthClient, pb.AuthClient.Authenticate,
		&pb.AuthenticateRequest{Name: user, Password: password})
	return reply.GetToken(), err
}

// AuthEnabled reports whether etcd checks permissions.
func (c Caller) AuthEnabled(ctx context.Context) (bool, error) {
	reply, err := ask(ctx, c, pb.NewAuthClient, pb.AuthClient.AuthStatus, &pb.AuthStatusRequest{})
	return reply.GetEnabled(), err
}

// EnableAuth needs the user root to have the role root.
func (c Caller) EnableAuth(ctx context.Context) error {
	return errorOf(ask(ctx, c, pb.NewAuthClient, pb.AuthClient.AuthEnable, &pb.AuthEnableRequest{}))
}

// DisableAuth keeps the users and roles.
func (c Caller) DisableAuth(ctx context.Context) error {
	return errorOf(ask(ctx, c, pb.NewAuthClient, pb.AuthClient.AuthDisable, &pb.AuthDisableRequest{}))
}

// Users lists the names of the users. With auth enabled, it needs the role root.
func (c Caller) Users(ctx context.Context) ([]string, error) {
	reply, err := ask(ctx, c, pb.NewAuthClient, pb.AuthClient.UserList, &pb.AuthUserListRequest{})
	return reply.GetUsers(), err
}

// RolesOf lists a user's roles. It also fails with ErrNoSuchUser when the caller is not a user.
func (c Caller) RolesOf(ctx context.Context, user string) ([]string, error) {
	reply, err := ask(ctx, c, pb.NewAuthClient, pb.AuthClient.UserGet, &pb.AuthUserGetRequest{Name: user})
	return reply.GetRoles(), err
}

// AddUser with an empty password adds a user that can never have one.
func (c Caller) AddUser(ctx context.Context, user, password string) error {
	return errorOf(ask(ctx, c, pb.NewAuthClient, pb.AuthClient.UserAdd,
		&pb.AuthUserAddRequest{
			Name: user, Password: password, Options: &authpb.UserAddOptions{NoPassword: password == ""},
		}))
}

// SetPassword ends the user's logins. For a user that was added without a password, etcd reports success and sets none.
func (c Caller) SetPassword(ctx context.Context, user, password string) error {
	return errorOf(ask(ctx, c, pb.NewAuthClient, pb.AuthClient.UserChangePassword,
		&pb.AuthUserChangePasswordRequest{Name: user, Password: password}))
}

// DeleteUser removes a user.
func (c Caller) DeleteUser(ctx context.Context, user string) error {
	return errorOf(ask(ctx, c, pb.NewAuthClient, pb.AuthClient.UserDelete, &pb.AuthUserDeleteRequest{Name: user}))
}

// GrantRole gives a user a role.
func (c Caller) GrantRole(ctx context.Context, user, role string) error {
	return errorOf(ask(ctx, c, pb.NewAuthClient, pb.AuthClient.UserGrantRole,
		&pb.AuthUserGrantRoleRequest{User: user, Role: role}))
}

// RevokeRole takes a role from a user.
func (c Caller) RevokeRole(ctx context.Context, user, role string) error {
	return errorOf(ask(ctx, c, pb.NewAuthClient, pb.AuthClient.UserRevokeRole,
		&pb.AuthUserRevokeRoleRequest{Name: user, Role: role}))
}

// Roles lists the names of the roles.
func (c Caller) Roles(ctx context.Context) ([]string, error) {
	reply, err := ask(ctx, c, pb.NewAuthClient, pb.AuthClient.RoleList, &pb.AuthRoleListRequest{})
	return reply.GetRoles(), err
}

// PermissionsOf lists a role's permissions. One range can be listed more than once.
func (c Caller) PermissionsOf(ctx context.Context, role string) ([]keyspace.Permission, error) {
	reply, err := ask(ctx, c, pb.NewAuthClient, pb.AuthClient.RoleGet, &pb.AuthRoleGetRequest{Role: role})
	var permissions []keyspace.Permission
	for _, p := range reply.GetPerm() {
		permissions = append(permissions, keyspace.Permission{
			Range:  keyspace.Range{Start: string(p.GetKey()), End: string(p.GetRangeEnd())},
			Access: keyspace.Access(strings.ToLower(p.GetPermType().String())),
		})
	}
	return permissions, err
}

// AddRole adds a role with no permissions.
func (c Caller) AddRole(ctx context.Context, role string) error {
	return errorOf(ask(ctx, c, pb.NewAuthClient, pb.AuthClient.RoleAdd, &pb.AuthRoleAddRequest{Name: role}))
}

// DeleteRole removes a role, also from its users.
func (c Caller) DeleteRole(ctx context.Context, role string) error {
	return errorOf(ask(ctx, c, pb.NewAuthClient, pb.AuthClient.RoleDelete, &pb.AuthRoleDeleteRequest{Role: role}))
}

// Permit changes the role's permission on the range, or adds one.
// If the role has other ranges with the same start, it may add a second.
func (c Caller) Permit(ctx context.Context, role string, p keyspace.Permission) error {
	return errorOf(ask(ctx, c, pb.NewAuthClient, pb.AuthClient.RoleGrantPermission,
		&pb.AuthRoleGrantPermissionRequest{Name: role, Perm: &authpb.Permission{
			Key: []byte(p.Start), RangeEnd: []byte(p.End),
			PermType: authpb.Permission_Type(authpb.Permission_Type_value[strings.ToUpper(string(p.Access))]),
		}}))
}

// Forbid takes all of the role's permissions on exactly this range.
func (c Caller) Forbid(ctx context.Context, role string, keys keyspace.Range) error {
	return errorOf(ask(ctx, c, pb.NewAuthClient, pb.AuthClient.RoleRevokePermission,
		&pb.AuthRoleRevokePermissionRequest{Role: role, Key: []byte(keys.Start), RangeEnd: []byte(keys.End)}))
}
