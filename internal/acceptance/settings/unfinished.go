package settings

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestAnApplyThatCannotStartAMemberFails(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.Login += "\nconnect_timeout = \"2s\""
	f.BootMachines()
	c := f.HostOf("c")
	c.Run(t, `mkdir -p "$1"; mount -t tmpfs -o size=400m,mode=755 tmpfs "$1"`, fixture.UsualFolder)
	f.Apply()

	t.Log("its disk is full")
	c.Run(t, `systemctl stop "$1"; ! cat /dev/zero >"$2/filler"`, fixture.UsualUnit, fixture.UsualFolder)
	// A new name has the roster rewritten, which is the first thing that a full disk refuses.
	f.ClusterHCL = `extra_sans = ["etcd.example.com"]`
	fixture.RequireText(t, strings.Join(f.Plan().Warnings, "\n"), `is not healthy: "c" (stopped)`)
	for range 2 {
		fixture.RequireText(t, f.ApplyError(), `"c"`, "No space left on device")
	}
	c.Run(t, `rm "$1/filler"`, fixture.UsualFolder)
	f.Apply()
	f.RequireCalmPlan()

	t.Log("its host goes down between plan and apply")
	c.Run(t, `systemctl stop "$1"`, fixture.UsualUnit)
	plan := f.Plan()
	c.PowerOff(t)
	fixture.RequireText(t, f.ApplyError(plan.File), `steps for "c" were not taken`)
}

func TestLowPortsOutlastAChangeThatIsUndone(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.HostHCL = "metrics_port = 81"
	f.Apply()

	f.HostHCL, f.ClusterHCL = "metrics_port = 2381", `flags = { heartbeat-interval = "900" }`
	fixture.RequireText(t, f.ApplyError(), "was put back as it was")
	address := f.HostOf("a").Address
	fixture.RequireText(t, plainGet(t, "http://"+address+":81/readyz"), "ok")

	f.ClusterHCL = `extra_client_listeners = ["https://0.0.0.0:443"]`
	f.Apply()
	_, err := f.Cluster().At("https://"+address+":443").Client(t).Put(t.Context(), "key", "value")
	f.Succeed(err)
}
