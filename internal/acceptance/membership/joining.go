package membership

import (
	"fmt"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func TestNewcomerThatCannotJoinLeavesTheClusterAsItWas(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.Machines.SetBlank(true)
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

	t.Log("a firewall that answers as if nothing listened, which shows only once something does")
	b.RunInNetwork(t, `nft "add table inet own; add chain inet own in { type filter hook input priority 0; }
add rule inet own in iifname eth0 tcp dport 2380 reject with tcp reset"`)
	refused("peer_port", b.Address+":2380")
	b.RunInNetwork(t, "nft delete table inet own")

	f.Apply()
	f.RequireVoters("a", "b")
	f.Finish()
}

func TestUnfitMachinesAreRefusedBeforeTheyJoin(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.HostHCL = "ssh { address = each.value.address }"
	f.Apply()
	ids := f.RequireVoters("a")
	f.SetImage("v1", "b")
	f.BootMachines()
	a, b := f.HostOf("a"), f.HostOf("b")
	refused := func(causes ...string) {
		t.Helper()
		fixture.RequireText(t, f.ApplyError(), causes...)
		f.RequireRenewed(ids)
		a.Run(t, `! journalctl --unit "$1" | grep '"is-learner":true'`, fixture.UsualUnit)
	}

	// Hosts share the kernel's clock and this machine's disk, so the programs that measure them are wrapped.
	b.WriteFile(t, "/usr/local/bin/date", "#!/bin/sh\nexec /usr/bin/date -d '10 minutes ago' \"$@\"\n", 0o755)
	refused("the clock of "+b.Address, "behind", "chrony")
	b.Run(t, "rm /usr/local/bin/date")
	b.WriteFile(t, "/usr/local/bin/dd", "#!/bin/sh\ncase $* in *dsync*) sleep 0.6 ;; esac\nexec /usr/bin/dd \"$@\"\n", 0o755)
	refused("for each fsync", "heartbeat-interval")
	b.Run(t, "rm /usr/local/bin/dd")

	if testbed.Soak() {
		f.Address = fmt.Sprintf(`each.key == "b" ? %q : each.value.address`, testbed.NewAddress(t))
		refused("does not have that address")
		f.Address = "each.value.address"
		for _, closed := range []*testbed.Host{a, b} {
			closed.BlockPort(t, 2380)
			refused("cannot connect to the peer port "+closed.Address+":2380", "firewalls")
			closed.Heal(t)
		}
	}
	f.Apply()
	f.RequireVoters("a", "b")
	fixture.RequireText(t, b.Run(t, `ionice -p "$(pgrep -x etcd)"`), "best-effort: prio 0")

	t.Log("a program that has lost its SELinux label gets it back when the member starts")
	const program = "/opt/etcd-member/" + mirror.V36 + "/etcd"
	b.Run(t, `chcon system_u:object_r:default_t:s0 "$1"; systemctl restart "$2"`, program, fixture.UsualUnit)
	fixture.RequireText(t, b.Run(t, `stat -c %C "$1"`, program), ":bin_t:")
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
