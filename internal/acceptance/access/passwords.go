package access

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// hostUsers lists the users of the hosts, as etcd has them.
func hostUsers(f *fixture.Fixture) (users []string) {
	f.T.Helper()
	f.AsApp(func(ctx context.Context, etcd *clientv3.Client) error {
		reply, err := etcd.UserList(ctx)
		if err == nil {
			users = slices.DeleteFunc(reply.Users, func(name string) bool { return !strings.HasPrefix(name, "terraform-etcd-host-") })
		}
		return err
	})
	return users
}

func putAsApp(f *fixture.Fixture, key, value string) {
	f.T.Helper()
	f.AsApp(func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.Put(ctx, key, value)
		return err
	})
}

func TestPasswordClientsNeverFindTheClusterOpen(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V36, func(t *testing.T, version string) {
		f := fixture.New(t, machines.Local, fixture.SizeBySoak()...)
		f.Version, f.ClusterHCL, f.ExtraHCL = version, fixture.PasswordClientsHCL, fixture.AppUserHCL
		stop := f.ForbidStrangers()
		f.Apply()
		putAsApp(f, "key", "kept")
		const login = `{"name": "app", "password": "secret"}`
		fixture.RequireText(t, postToGateway(t, f.Cluster().ByPassword("", ""), "/v3/auth/authenticate", "", login), `"token"`)

		t.Log("a host that leaves loses its login")
		before := hostUsers(f)
		f.SetImage("v2", "a")
		f.Apply()
		f.RequireKeyAsApp("key", "kept")
		if after := hostUsers(f); len(after) != len(f.Images) || len(lists.Without(before, after)) != 1 {
			t.Errorf("the hosts' users were %q, and are %q", before, after)
		}
		f.RequireEmptyPlan()

		t.Log("etcd_auth does not open it")
		f.ExtraHCL += "resource \"etcd_auth\" \"main\" {\ncluster = etcd_cluster.main.ref\nenabled = false\n}"
		fixture.RequireText(t, f.ApplyError(), "anyone could read and change every key")
		f.ExtraHCL = fixture.AppUserHCL
		if stop() == 0 {
			t.Error("no stranger was ever asked for a login, so the watch proves nothing")
		}

		t.Log("an apply closes what was opened by hand")
		f.AsApp(func(ctx context.Context, etcd *clientv3.Client) error {
			_, err := etcd.AuthDisable(ctx)
			return err
		})
		fixture.RequireText(t, f.Apply().Output, "is open to every client", "enable auth")
		fixture.RequireText(t, postToGateway(t, f.Cluster().ByPassword("", ""), "/v3/kv/range", "", `{"key": "AA=="}`), "user name is empty")
	})
}

func TestPasswordClientsThroughARestoreAnUpgradeAndBack(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.Version, f.ExtraHCL = mirror.V35, fixture.AppUserHCL
	f.Apply()
	f.PutKey("key", "from before auth")
	withoutAuth := filepath.Join(t.TempDir(), "without-auth.db")
	f.SaveWithEtcdctl(withoutAuth)
	stop := f.ForbidStrangers()

	t.Log("from certificates to passwords, across kills")
	backups := fixture.BackupHCL("/var/backups/etcd", 5*time.Second)
	f.ClusterHCL = fixture.PasswordClientsHCL + backups
	f.KillRollAt("step done: add a login", 1)
	f.KillRollAt("step done: restart", 1)
	f.Apply()
	putAsApp(f, "key", "later")
	fixture.AwaitNewBackup(f)

	t.Log("a snapshot that has auth disabled")
	f.ClusterHCL += "\n" + fixture.RestoreHCL("first", withoutAuth)
	f.Apply()
	f.Apply() // the restore has rolled the etcd_user back
	f.RequireKeyAsApp("key", "from before auth")

	t.Log("an upgrade, whose snapshot etcdctl takes")
	f.Version, f.ClusterHCL = mirror.V36, fixture.PasswordClientsHCL
	f.Apply()
	f.RequireEmptyPlan()

	t.Log("without a quorum nobody can log in, and stopped members are started all the same")
	for _, name := range []string{"b", "c"} {
		f.HostOf(name).Run(t, `systemctl stop "$1"`, fixture.UsualUnit)
	}
	f.Apply()
	f.RequireKeyAsApp("key", "from before auth")

	t.Log("the hosts' users are deleted by hand")
	for _, user := range hostUsers(f) {
		f.AsApp(func(ctx context.Context, etcd *clientv3.Client) error {
			_, err := etcd.UserDelete(ctx, user)
			return err
		})
	}
	f.Setenv("ETCDCTL_USER", "app:secret")
	f.Apply()
	f.Unsetenv("ETCDCTL_USER")
	f.RequireEmptyPlan()

	t.Log("back to certificates")
	f.ClusterHCL = ""
	f.Apply()
	if _, err := fixture.Handshake(f.Cluster().ByPassword("", ""), f.Cluster().Endpoints[0]); err == nil {
		t.Error("a client without a certificate still gets in")
	}
	f.HostOf("a").Run(t, `test ! -e "$1/tls/login.json"`, fixture.UsualFolder)
	f.RequireEmptyPlan()
	if stop() == 0 {
		t.Error("no stranger was ever asked for a login, so the watch proves nothing")
	}
}
