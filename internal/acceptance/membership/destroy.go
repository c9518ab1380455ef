package membership

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestDestroyIsRefusedWhileProtected(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Protected, f.Members = true, `{ a = etcd_host.node["a"] }`
	f.StartCluster()
	f.ForbidKillingMembers()

	for _, option := range []string{"-refresh=true", "-refresh=false", `-target=testbed_machine.node["a"]`} {
		fixture.RequireText(t, f.PlanError("-destroy", option), "deletion_protection")
	}
	f.Config("# testbed_machine, and everything else, was deleted.")
	fixture.RequireText(t, f.Workspace.PlanError(), "deletion_protection")
	f.Config(f.Shown)

	f.Protected = false
	f.Render()
	fixture.RequireText(t, f.DestroyError(), "apply deletion_protection = false first")
	f.RequireDestroyed()
	f.Apply()
	f.FinishUnbroken()

	f.Destroy()
	f.RequireDestroyed("a v1")
}

func TestDestroyAsksForGoneMachines(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.Login += "\nconnect_timeout = \"5s\""
	f.Apply()
	f.HostOf("a").PowerOff(t)
	gone := fmt.Sprintf("gone_machines = [%q]", f.Machines.Named("a").ID)
	fixture.RequireText(t, f.DestroyError(), gone)
	f.RequireDestroyed()

	f.ProviderHCL = gone
	f.Render()
	f.Destroy()
	f.RequireDestroyed("a v1")
}

func TestDestroyWithDeadHosts(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	for name, dead := range map[string][]string{"one": {"a"}, "no quorum": {"a", "b"}, "all": {"a", "b", "c"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name != "no quorum" {
				fixture.OnlyInSoak(t)
			}
			f := fixture.New(t, machines.SSH, "a", "b", "c")
			f.Login += "\nconnect_timeout = \"5s\""
			f.Apply()
			var gone []string
			for _, name := range dead {
				f.HostOf(name).PowerOff(t)
				gone = append(gone, f.Machines.Named(name).ID)
			}
			if len(dead) == len(f.Images) {
				_, advised, _ := strings.Cut(f.DestroyError(), "gone_machines = [")
				advised, _, _ = strings.Cut(advised, "]")
				fixture.RequireText(t, advised, gone...)
				f.RequireDestroyed()
				f.Setenv("TF_ETCD_GONE_MACHINES", strings.Join(gone, ","))
				f.Destroy()
			} else {
				fixture.RequireText(t, f.Destroy().Output, `Member "a" was not stopped`)
			}
			f.RequireDestroyed("a v1", "b v1", "c v1")
		})
	}
}
