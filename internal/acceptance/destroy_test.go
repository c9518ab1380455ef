package acceptance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestDestroyIsRefusedWhileProtected(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a")
	f.Protected, f.Members = true, `{ a = etcd_host.node["a"] }`
	f.start()
	f.forbidKillingMembers()

	for _, option := range []string{"-refresh=true", "-refresh=false", `-target=testbed_machine.node["a"]`} {
		requireText(t, f.PlanError("-destroy", option), "deletion_protection")
	}
	f.Config("# testbed_machine, and everything else, was deleted.")
	requireText(t, f.Workspace.PlanError(), "deletion_protection")
	f.Config(f.shown)

	f.Protected = false
	f.render()
	requireText(t, f.DestroyError(), "apply deletion_protection = false first")
	f.requireDestroyed()
	f.Apply()
	f.finishUnbroken()

	f.Destroy()
	f.requireDestroyed("a v1")
}

func TestDestroyAsksForGoneMachines(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.SSH, "a")
	f.Login += "\nconnect_timeout = \"5s\""
	f.Apply()
	f.hostOf("a").PowerOff(t)
	gone := fmt.Sprintf("gone_machines = [%q]", f.Machines.Named("a").ID)
	requireText(t, f.DestroyError(), gone)
	f.requireDestroyed()

	f.ProviderHCL = gone
	f.render()
	f.Destroy()
	f.requireDestroyed("a v1")
}

func TestDestroyWithDeadHosts(t *testing.T) {
	t.Parallel()
	for name, dead := range map[string][]string{"one": {"a"}, "no quorum": {"a", "b"}, "all": {"a", "b", "c"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name != "no quorum" {
				onlyInSoak(t)
			}
			f := newFixture(t, machines.SSH, "a", "b", "c")
			f.Login += "\nconnect_timeout = \"5s\""
			f.Apply()
			var gone []string
			for _, name := range dead {
				f.hostOf(name).PowerOff(t)
				gone = append(gone, f.Machines.Named(name).ID)
			}
			if len(dead) == len(f.Images) {
				_, advised, _ := strings.Cut(f.DestroyError(), "gone_machines = [")
				advised, _, _ = strings.Cut(advised, "]")
				requireText(t, advised, gone...)
				f.requireDestroyed()
				f.Setenv("TF_ETCD_GONE_MACHINES", strings.Join(gone, ","))
				f.Destroy()
			} else {
				requireText(t, f.Destroy().Output, `Member "a" was not stopped`)
			}
			f.requireDestroyed("a v1", "b v1", "c v1")
		})
	}
}
