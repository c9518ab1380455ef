package admin

import (
	"slices"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/keyspace"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/bare"
)

var anyOne = Claim{Importing: true}

func requireAuth(t *testing.T, d *Direct, want bool, users ...string) {
	t.Helper()
	succeed(t, d.do(t.Context(), func(m member) error {
		enabled, err := m.AuthEnabled(t.Context())
		if err != nil {
			return err
		}
		found, err := m.Users(t.Context())
		if err == nil && (enabled != want || !slices.Equal(found, users)) {
			t.Fatalf("enabled is %t with the users %q, want %t with %q", enabled, found, want, users)
		}
		return err
	}))
}

func TestPasswordsNeverLockOut(t *testing.T) {
	t.Parallel()
	onEachMinor(t, func(t *testing.T, version string) {
		etcd := bare.Start(t, version, bare.Options{})
		ctx, anonymous := t.Context(), open(t, etcd, Identity{})
		as := func(user, password string) *Direct {
			return open(t, etcd, Identity{Username: user, Password: password})
		}
		root := User{Name: Root, Roles: []string{Root}, Password: "first"}

		requireRefusal(t, errorOf(anonymous.EnableAuth(ctx)), "neither a username nor a client certificate")
		requireRefusal(t, errorOf(as("admin", "any").EnableAuth(ctx)), `not a user with the role "root"`)
		requireAuth(t, anonymous, false)
		succeed(t, errorOf(anonymous.PutUser(ctx, root, Claim{})))
		requireRefusal(t, errorOf(as(Root, "wrong").EnableAuth(ctx)), "disabled again")
		requireAuth(t, anonymous, false, Root)

		d := as(Root, "first")
		succeed(t, errorOf(d.EnableAuth(ctx)))
		requireAuth(t, d, true, Root)
		requireIs(t, errorOf(anonymous.LookUp(ctx, "key")), etcdapi.ErrAnonymous)
		requireRefusal(t, errorOf(as(Root, "wrong").LookUp(ctx, "key")), "rejects the user name or password")

		t.Log("root stays")
		requireIs(t, d.DeleteUser(ctx, Root, anyOne), ErrKept)
		requireIs(t, d.DeleteRole(ctx, Root, anyOne), ErrKept)
		requireRefusal(t, errorOf(d.PutUser(ctx, User{Name: Root}, anyOne)), `must have the role "root"`)
		for _, root.Password = range []string{"", "second"} {
			root.PasswordChanged = true
			requireRefusal(t, errorOf(d.PutUser(ctx, root, anyOne)), "previous_password")
		}
		d = open(t, etcd, Identity{Username: Root, Password: "second", PreviousPassword: "first"})
		succeed(t, errorOf(d.PutUser(ctx, root, anyOne)))
		requireAuth(t, as(Root, "second"), true, Root)

		t.Log("so does another user that the provider acts as")
		succeed(t, errorOf(d.PutUser(ctx, User{Name: "admin", Roles: []string{Root}, Password: "own"}, Claim{})))
		requireRefusal(t, errorOf(as("admin", "own").PutUser(ctx, User{Name: "admin"}, anyOne)), "would be locked out")
		requireRefusal(t, as("admin", "own").DeleteUser(ctx, "admin", anyOne), "would be locked out")

		t.Log("a user gains a password, and loses it")
		succeed(t, errorOf(d.PutRole(ctx, "reader", []keyspace.Permission{{Range: keyspace.WithPrefix("k"), Access: keyspace.ReadAccess}}, Claim{})))
		app := User{Name: "app", Roles: []string{"reader"}}
		succeed(t, errorOf(d.PutUser(ctx, app, Claim{})))
		requireIs(t, errorOf(d.PutUser(ctx, app, Claim{})), ErrForeign)
		app.Password, app.PasswordChanged = "secret", true
		succeed(t, errorOf(d.PutUser(ctx, app, anyOne)))
		succeed(t, errorOf(as("app", "secret").LookUp(ctx, "key")))
		requireIs(t, errorOf(as("app", "secret").LookUp(ctx, "other")), etcdapi.ErrDenied)
		if status, err := as("app", "secret").Status(ctx); err != nil || !status.Healthy {
			t.Fatalf("a user with few permissions sees %+v, %v", status, err)
		}
		app.Password = ""
		succeed(t, errorOf(d.PutUser(ctx, app, anyOne)))
		requireRefusal(t, errorOf(as("app", "secret").LookUp(ctx, "key")), "rejects the user name or password")

		requireRefusal(t, errorOf(d.PutUser(ctx, User{Name: "half", Roles: []string{"missing"}}, Claim{})), `"missing" does not exist`)

		t.Log("the resources of another cluster, whose endpoints now lead here, own nothing")
		stray := Claim{ClusterID: 1}
		_, _, err := d.Auth(ctx, stray)
		requireIs(t, err, ErrAbsent)
		succeed(t, errorOf(d.DisableAuth(ctx)))
		requireIs(t, d.DeleteUser(ctx, "app", stray), ErrForeign)
		requireIs(t, d.DeleteUser(ctx, Root, stray), ErrForeign)
		succeed(t, d.DeleteUser(ctx, Root, anyOne))
		requireAuth(t, anonymous, false, "admin", "app")
	})
}

func TestCertificatesNeverLockOut(t *testing.T) {
	t.Parallel()
	authority, err := pki.New(pki.Spec{}, time.Now())
	succeed(t, err)
	onEachMinor(t, func(t *testing.T, version string) {
		ctx, byCertificate := t.Context(), Identity{CommonName: Root}
		d := open(t, bare.Start(t, version, bare.Options{Authority: authority}), byCertificate)
		requireRefusal(t, errorOf(d.EnableAuth(ctx)), "--client-cert-auth")
		requireAuth(t, d, false, Root)

		etcd := bare.Start(t, version, bare.Options{Authority: authority, CertificateLogins: true})
		d = open(t, etcd, byCertificate)
		succeed(t, errorOf(d.EnableAuth(ctx)))
		requireAuth(t, d, true, Root)
		succeed(t, errorOf(d.PutUser(ctx, User{Name: Root, Roles: []string{Root}, Password: "later"}, Claim{})))
		requireAuth(t, open(t, etcd, Identity{Username: Root, Password: "later"}), true, Root)

		if status, err := d.Status(ctx); err != nil || time.Until(status.FirstExpiry()) <= 0 || time.Until(status.FirstExpiry()) > time.Hour {
			t.Fatalf("the certificate lasts an hour: %+v, %v", status, err)
		}
		untrusting, nameless := etcd.TLS(), etcd.TLS()
		untrusting.RootCAs, nameless.Certificates = nil, nil
		requireRefusal(t, errorOf(Endpoints{Addresses: d.addresses, TLS: untrusting}.Open(testPatience).LookUp(ctx, "key")), "unknown authority")
		requireRefusal(t, errorOf(Endpoints{Addresses: d.addresses, TLS: nameless}.Open(testPatience).LookUp(ctx, "key")), "certificate required")
	})
}

func TestRolesAndUsersEndAsWanted(t *testing.T) {
	t.Parallel()
	onEachMinor(t, func(t *testing.T, version string) {
		etcd := bare.Start(t, version, bare.Options{})
		ctx, d, other := t.Context(), open(t, etcd, Identity{}), etcd.Client("", "")
		// Ranges with one start are those that etcd lists twice when their access changes.
		ranges := []keyspace.Range{{Start: "a"}, keyspace.WithPrefix("a"), {Start: "a", End: keyspace.Unbounded}, keyspace.WithPrefix("")}
		for i, access := range []keyspace.Access{keyspace.ReadWriteAccess, keyspace.ReadAccess, keyspace.WriteAccess} {
			var wanted []keyspace.Permission
			for _, keys := range ranges[:len(ranges)-i] {
				wanted = append(wanted, keyspace.Permission{Range: keys, Access: access})
			}
			succeed(t, errorOf(d.PutRole(ctx, "role", wanted, anyOne)))
			if held, _, err := d.Role(ctx, "role", anyOne); err != nil || len(without(held, wanted))+len(without(wanted, held)) > 0 {
				t.Fatalf("got %v, %v; want %v", held, err, wanted)
			}
		}
		requireIs(t, errorOf(d.PutRole(ctx, "role", nil, Claim{})), ErrForeign)
		requireIs(t, d.DeleteRole(ctx, "role", Claim{ClusterID: 1}), ErrForeign)

		befall(t, d, mishap{text: "unanswered", insteadOfReply: func() {
			testbed.Eventually(t, func() error { return errorOf(other.UserGet(ctx, "user")) })
		}})
		succeed(t, errorOf(d.PutUser(ctx, User{Name: "user", Password: "unanswered", Roles: []string{"role"}}, Claim{})))
		if reply, err := other.UserGet(ctx, "user"); err != nil || !slices.Equal(reply.Roles, []string{"role"}) {
			t.Fatalf("after a lost reply: %v, %v", reply, err)
		}

		succeed(t, d.DeleteRole(ctx, "role", anyOne))
		succeed(t, errorOf(d.PutRole(ctx, "role", nil, Claim{})))
		if reply, err := other.UserGet(ctx, "user"); err != nil || !slices.Equal(reply.Roles, []string{"role"}) {
			t.Fatalf("after the role was replaced: %v, %v", reply, err)
		}
	})
}
