package hosts

import (
	"maps"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestMemberOnANamedDevice(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	disk := testbed.NewBlockDevice(t, 512)
	f.Machines.OnCreate(func(m *machines.Machine) error {
		_, err := disk.AttachXen(m.Host, "/dev/xvdf")
		if err == nil {
			_, err = m.Host.Exec("mkswap /dev/xvdf")
		}
		return err
	})
	f.HostHCL = `volume { device = "/dev/xvdf" }`
	fixture.RequireText(t, f.ApplyError(), "/dev/xvdf holds swap")

	host := f.Machines.Named("a").Host
	host.Run(t, "mkfs.xfs -qf /dev/xvdf")
	f.StartCluster()
	ids := f.RequireVoters("a")
	host.Reboot(t)
	if after := f.RequireVoters("a"); !maps.Equal(after, ids) {
		t.Errorf("the member was %v, and is %v", ids, after)
	}

	if err := disk.Resize(1024); err != nil {
		t.Fatal(err)
	}
	const processAndRoom = `pgrep -x etcd; test "$(df --output=size -BM /var/lib/etcd-member/xvdf/data | tr -cd 0-9)" -gt "$1"`
	before := host.Run(t, processAndRoom, "400")
	f.Apply()
	if after := host.Run(t, processAndRoom, "900"); after != before {
		t.Errorf("growing replaced the process %s with %s", before, after)
	}
	f.Finish()

	f.Destroy("-target=etcd_host.node")
	if disk.Busy() {
		t.Error("the volume is still mounted after its host was released")
	}
}
