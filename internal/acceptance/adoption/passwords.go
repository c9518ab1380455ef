package adoption

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/foreign"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func TestAdoptionKeepsPasswordLoginsAndTheClientNetwork(t *testing.T) {
	t.Parallel()
	a := newIdleInPlaceAdoption(t, foreign.ForPatroni, mirror.V35, fixture.SizeBySoak()...)
	a.withOldClient(a.old.Client, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.Put(ctx, "key", "kept")
		failures := []error{err}
		_, _ = etcd.RoleAdd(ctx, "root") // an earlier attempt may have added it, and these users
		for _, user := range []string{"root", "app"} {
			_, _ = etcd.UserAdd(ctx, user, "secret")
			_, err := etcd.UserGrantRole(ctx, user, "root")
			failures = append(failures, err)
		}
		_, err = etcd.AuthEnable(ctx)
		return errors.Join(append(failures, err)...)
	})

	fixture.RequireText(t, a.PlanError(), "knows its clients by password", "ETCDCTL_USER")
	a.ProviderHCL = "username = \"root\"\npassword = \"wrong\""
	fixture.RequireText(t, a.PlanError(), `etcd rejects the password of "root"`)
	a.ProviderHCL = strings.Replace(a.ProviderHCL, "wrong", "secret", 1)
	refusal, forClients := a.PlanError(), map[string]string{}
	for name := range a.Images {
		forClients[name] = a.HostOf(name).IPv6
		fixture.RequireText(t, refusal, fmt.Sprintf("client_address = %q", forClients[name]))
	}
	fixture.RequireText(t, refusal, `client_auth = "password"`)
	hostHCL := a.HostHCL
	a.paste(refusal)
	a.HostHCL = hostHCL + "client_address = " + fixture.ByName(t, forClients)
	a.Apply()

	a.RequireKeyAsApp("key", "kept")
	a.AsApp(func(ctx context.Context, etcd *clientv3.Client) error {
		list, err := etcd.MemberList(ctx)
		if err != nil {
			return err
		}
		for _, m := range list.Members {
			if m.ID != a.oldIDs["old-"+m.Name] || !slices.Contains(a.old.Client.Endpoints, m.ClientURLs[0]) {
				t.Errorf("%v is not one of the old members, at %q", m, a.old.Client.Endpoints)
			}
		}
		return nil
	})
	a.ProviderHCL = ""
	a.RequireCalmPlan()
}
