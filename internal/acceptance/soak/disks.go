package soak

import (
	"errors"
	"path"
	"sync"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

const (
	soakDiskMegabytes = 2048
	// mountSoakDisk gives the members' folder a file system of its own, which can fill up and which comes back after a power-off.
	mountSoakDisk = `mkfs.ext4 -q -m 0 -N 4096 -J size=4 "$1"
mkdir -p "$2"
printf '[Unit]\nDefaultDependencies=no\nAfter=testbed-devices.service\nBefore=sysinit.target\n[Service]\nType=oneshot\nExecStart=mount %s %s\n' "$1" "$2" >/etc/systemd/system/soak-disk.service
ln -s ../soak-disk.service /etc/systemd/system/sysinit.target.wants/
mount "$1" "$2"`
	// Dozens of members and agents share the test's few cores, on which their idle threads would spin.
	setEnvironment = `printf %s "$3" >/etc/default/etcd-agent; systemctl set-environment GOMAXPROCS=1 GOGC=400`
)

var soakMountPoint = path.Dir(fixture.UsualFolder)

// equipMachines gives each new machine a disk and the agent's credentials, and takes the disk back at its end.
func (s *machineSite) equipMachines() {
	var disks sync.Map
	s.Machines.OnCreate(func(m *machines.Machine) error {
		disk, err := testbed.CreateBlockDevice(soakDiskMegabytes)
		if err != nil {
			return err
		}
		device, err := disk.AttachNVMe(m.Host, "vol-"+m.ID)
		if err == nil {
			_, err = m.Host.Exec(mountSoakDisk+"\n"+setEnvironment, device, soakMountPoint, fixture.AgentEnvironment)
		}
		if err != nil {
			return errors.Join(err, disk.Close())
		}
		disks.Store(m, disk)
		return nil
	})
	free := func(m *machines.Machine) {
		if disk, found := disks.LoadAndDelete(m); found {
			if err := disk.(*testbed.BlockDevice).Close(); err != nil {
				s.T.Error(err)
			}
		}
	}
	s.Machines.OnDestroy(func(m *machines.Machine) { s.life.saboteur.spare(m.Host) })
	s.Machines.OnEvent(func(e machines.Event) {
		s.life.note("%s at %s", e, e.Machine.Address)
		if e.Action != machines.Created {
			free(e.Machine)
		}
	})
	s.T.Cleanup(func() {
		for _, m := range s.Machines.Live() {
			free(m)
		}
	})
}
