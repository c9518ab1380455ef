package membership

import (
	"fmt"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestNewcomerThatCannotJoinLeavesTheClusterAsItWas(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.Machines.KeepBlank()
	f.HostHCL = "ssh { address = each.value.address }"
	f.StartCluster()
	ids := f.RequireVoters("a")
	f.SetImage("v1", "b")
	f.BootMachines()
	b := f.HostOf("b")
	refused := func(causes ...string) {
		t.Helper()
		fixture.RequireText(t, f.ApplyError(), append(causes, `"b"`, "Its log ends", "the cluster is as it was")...)
		f.RequireRenewed(ids)
		b.Run(t, "! pgrep -x etcd")
	}

	t.Log("a full disk")
	b.Run(t, `mkdir -p "$1"; mount -t tmpfs -o size=4m,mode=755 tmpfs "$1"`, fixture.UsualFolder)
	refused("no space left on device")
	b.Run(t, `mount -o remount,size=512m "$1"`, fixture.UsualFolder)

	t.Log("a wrong address")
	f.Address = fmt.Sprintf(`each.key == "b" ? %q : each.value.address`, testbed.NewAddress(t))
	refused("cannot assign requested address")
	f.Address = "each.value.address"

	t.Log("a blocked peer port")
	b.BlockPort(t, 2380)
	refused("peer_port", b.Address+":2380")
	b.Heal(t)

	f.Apply()
	f.RequireVoters("a", "b")
	f.Finish()
}

func TestMembersOnBrokenDisksCanBeReplaced(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.BootMachines()
	for _, name := range []string{"a", "b"} {
		f.HostOf(name).Run(t, `mkdir -p "$1"; mount -t tmpfs -o size=160m,mode=755 tmpfs "$1"`, fixture.UsualFolder)
	}
	f.StartCluster()
	ids := f.RequireVoters("a", "b", "c")

	t.Log("full")
	f.HostOf("a").Run(t, `! cat /dev/zero >"$1/filler"`, fixture.UsualFolder)
	f.SetImage("v2", "a")
	f.Apply()
	ids = f.RequireRenewed(ids, "a")

	t.Log("read-only, systemd's folder too")
	f.HostOf("b").Run(t, `systemctl stop "$1"; mount -o remount,ro "$2"; mount --bind -o ro /etc/systemd /etc/systemd; systemctl start "$1"`, fixture.UsualUnit, fixture.UsualFolder)
	f.SetImage("v2", "b")
	f.Apply()
	f.RequireRenewed(ids, "b")
	f.Finish()
}
