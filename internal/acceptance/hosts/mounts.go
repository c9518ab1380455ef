package hosts

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

// bindDisk mounts a folder over another, within the tests' own mount namespace, and returns what unmounts it.
func bindDisk(f *fixture.Fixture, disk, point string) (unmount func()) {
	f.T.Helper()
	f.Succeed(os.MkdirAll(point, 0o755))
	f.Succeed(exec.Command("mount", "--bind", disk, point).Run())
	f.T.Cleanup(func() { _ = exec.Command("umount", "--lazy", point).Run() }) // it fails if the test has unmounted it
	return func() {
		f.T.Helper()
		f.Succeed(exec.Command("umount", "--lazy", point).Run())
	}
}

func requireEmptyFolder(f *fixture.Fixture, path string) {
	f.T.Helper()
	if entries, err := os.ReadDir(path); err != nil || len(entries) > 0 {
		f.T.Fatalf("%s should be empty, and holds %v (%v)", path, entries, err)
	}
}

func TestAMemberIsNotRebuiltBeneathItsMissingMount(t *testing.T) {
	t.Parallel()
	testbed.RequireHosts(t) // for the right to mount
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.BootMachines()
	disk, point := t.TempDir(), f.MemberPath("c")
	unmount := bindDisk(f, disk, point)
	f.Apply()
	f.PutKey("key", "kept")
	ids := f.RequireVoters("a", "b", "c")

	f.CrashLocal("b")
	f.CrashLocal("c")
	unmount()
	fixture.RequireText(t, f.ApplyError(), "the mount "+point, "is not mounted")
	requireEmptyFolder(f, point)
	f.RequireKey("key", "kept") // "b" was started all the same

	unmount = bindDisk(f, disk, point)
	f.Apply()
	f.RequireRenewed(ids)

	t.Log("a new etcd_host gives the mount up")
	f.CrashLocal("c")
	unmount()
	f.Apply("-replace=" + fixture.HostAddress("c"))
	f.RequireRenewed(ids, "c")
	f.RequireEmptyPlan()
}

func TestASoleMemberWaitsForItsMount(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	testbed.RequireHosts(t) // for the right to mount
	f := fixture.New(t, machines.Local, "a")
	f.BootMachines()
	disk, point, stale := t.TempDir(), f.MemberPath("a"), filepath.Join(t.TempDir(), "copy")
	unmount := bindDisk(f, disk, point)
	f.Apply()
	f.Succeed(exec.Command("cp", "-a", disk, stale).Run())
	f.PutKey("key", "kept")
	f.CrashLocal("a")
	unmount()

	fixture.RequireText(t, f.ApplyError(), "Cannot update", "the mount "+point)
	requireEmptyFolder(f, point)
	if testbed.Soak() {
		fixture.RequireText(t, f.ApplyError("-destroy"), "the mount "+point)
	}

	t.Log("an old copy lies beneath the mount point")
	f.Succeed(exec.Command("cp", "-a", stale+"/.", point).Run())
	fixture.RequireText(t, f.ApplyError(), "Cannot update", "the mount "+point)

	bindDisk(f, disk, point)
	f.Apply()
	f.RequireKey("key", "kept")
	f.RequireEmptyPlan()
}

func TestADeclaredMountComesBeforeTheFirstMember(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.HostHCL = `data_dir = "/srv/link/member"`
	f.BootMachines()
	h := f.HostOf("a")
	h.Run(t, `mkdir "/srv/my disk" && ln -s "my disk" /srv/link && printf '%s' 'tmpfs /srv/my\040disk/ tmpfs nofail,mode=755 0 0' >>/etc/fstab`)
	fixture.RequireText(t, f.ApplyError(), "the mount /srv/my disk", "/etc/fstab")
	h.Run(t, `[ -z "$(ls -A "/srv/my disk")" ] && mount "/srv/my disk"`)
	f.Apply()
	f.RequireEmptyPlan()
}

func TestASoleMemberThatStartsBeneathItsMountIsNotAccepted(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.HostHCL = `data_dir = "/srv/etcd"`
	f.BootMachines()
	h := f.HostOf("a")
	h.Run(t, `mkdir -p /srv/etcd/data /srv/disk && mount --bind /srv/disk /srv/etcd/data`)
	f.Apply()
	f.PutKey("key", "kept")
	h.Run(t, `unit=$(cd /etc/systemd/system && echo etcd-member-*.service)
systemctl stop "$unit" && umount /srv/etcd/data && cp -a /srv/disk/. /srv/etcd/data && systemctl start "$unit"`)
	f.RequireKey("key", "kept")
	fixture.RequireText(t, f.ApplyError(), "the mount /srv/etcd/data", "may be an older copy")

	t.Log("the copy is current, and the user says so")
	f.Apply("-replace=" + fixture.HostAddress("a"))
	f.RequireKey("key", "kept")
	f.RequireEmptyPlan()
}
