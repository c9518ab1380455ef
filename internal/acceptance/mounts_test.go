package acceptance_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

// bindDisk mounts a folder over another, within the tests' own mount namespace, and returns what unmounts it.
func (f *fixture) bindDisk(disk, point string) (unmount func()) {
	f.t.Helper()
	f.succeed(os.MkdirAll(point, 0o755))
	f.succeed(exec.Command("mount", "--bind", disk, point).Run())
	f.t.Cleanup(func() { _ = exec.Command("umount", "--lazy", point).Run() }) // it fails if the test has unmounted it
	return func() {
		f.t.Helper()
		f.succeed(exec.Command("umount", "--lazy", point).Run())
	}
}

func (f *fixture) requireEmptyFolder(path string) {
	f.t.Helper()
	if entries, err := os.ReadDir(path); err != nil || len(entries) > 0 {
		f.t.Fatalf("%s should be empty, and holds %v (%v)", path, entries, err)
	}
}

func TestAMemberIsNotRebuiltBeneathItsMissingMount(t *testing.T) {
	t.Parallel()
	testbed.RequireHosts(t) // for the right to mount
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.bootMachines()
	disk, point := t.TempDir(), f.memberPath("c")
	unmount := f.bindDisk(disk, point)
	f.Apply()
	f.putKey("key", "kept")
	ids := f.requireVoters("a", "b", "c")

	f.crashLocal("b")
	f.crashLocal("c")
	unmount()
	requireText(t, f.ApplyError(), "the mount "+point, "is not mounted")
	f.requireEmptyFolder(point)
	f.requireKey("key", "kept") // "b" was started all the same

	unmount = f.bindDisk(disk, point)
	f.Apply()
	f.requireRenewed(ids)

	t.Log("a new etcd_host gives the mount up")
	f.crashLocal("c")
	unmount()
	f.Apply("-replace=" + hostAddress("c"))
	f.requireRenewed(ids, "c")
	f.RequireEmptyPlan()
}

func TestASoleMemberWaitsForItsMount(t *testing.T) {
	t.Parallel()
	testbed.RequireHosts(t) // for the right to mount
	f := newFixture(t, machines.Local, "a")
	f.bootMachines()
	disk, point, stale := t.TempDir(), f.memberPath("a"), filepath.Join(t.TempDir(), "copy")
	unmount := f.bindDisk(disk, point)
	f.Apply()
	f.succeed(exec.Command("cp", "-a", disk, stale).Run())
	f.putKey("key", "kept")
	f.crashLocal("a")
	unmount()

	requireText(t, f.ApplyError(), "Cannot update", "the mount "+point)
	f.requireEmptyFolder(point)
	if testbed.Soak() {
		requireText(t, f.ApplyError("-destroy"), "the mount "+point)
	}

	t.Log("an old copy lies beneath the mount point")
	f.succeed(exec.Command("cp", "-a", stale+"/.", point).Run())
	requireText(t, f.ApplyError(), "Cannot update", "the mount "+point)

	f.bindDisk(disk, point)
	f.Apply()
	f.requireKey("key", "kept")
	f.RequireEmptyPlan()
}

func TestADeclaredMountComesBeforeTheFirstMember(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.SSH, "a")
	f.HostHCL = `data_dir = "/srv/link/member"`
	f.bootMachines()
	h := f.hostOf("a")
	h.Run(t, `mkdir "/srv/my disk" && ln -s "my disk" /srv/link && printf '%s' 'tmpfs /srv/my\040disk/ tmpfs nofail,mode=755 0 0' >>/etc/fstab`)
	requireText(t, f.ApplyError(), "the mount /srv/my disk", "/etc/fstab")
	h.Run(t, `[ -z "$(ls -A "/srv/my disk")" ] && mount "/srv/my disk"`)
	f.Apply()
	f.RequireEmptyPlan()
}

func TestASoleMemberThatStartsBeneathItsMountIsNotAccepted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.SSH, "a")
	f.HostHCL = `data_dir = "/srv/etcd"`
	f.bootMachines()
	h := f.hostOf("a")
	h.Run(t, `mkdir -p /srv/etcd/data /srv/disk && mount --bind /srv/disk /srv/etcd/data`)
	f.Apply()
	f.putKey("key", "kept")
	h.Run(t, `unit=$(cd /etc/systemd/system && echo etcd-member-*.service)
systemctl stop "$unit" && umount /srv/etcd/data && cp -a /srv/disk/. /srv/etcd/data && systemctl start "$unit"`)
	f.requireKey("key", "kept")
	requireText(t, f.ApplyError(), "the mount /srv/etcd/data", "may be an older copy")

	t.Log("the copy is current, and the user says so")
	f.Apply("-replace=" + hostAddress("a"))
	f.requireKey("key", "kept")
	f.RequireEmptyPlan()
}
