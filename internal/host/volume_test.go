package host

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/mount"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/unitfile"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

const (
	ownVolume   = "vol-0123456789abcdef0"
	otherVolume = "vol-0123456789abcdef1"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refuses(t *testing.T, err error, why string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), why) {
		t.Errorf("got %v, want a refusal with %q", err, why)
	}
}

func onVolume(p *Node, volume cloud.Volume, dataDir string) *Node {
	h := p.host
	h.Volume, h.DataDir, h.ClientPort, h.PeerPort = volume, dataDir, 2379, 2380
	return At(h, p.machine)
}

func attachNVMe(t *testing.T, d *testbed.BlockDevice, h *testbed.Host, id string) string {
	t.Helper()
	name, err := d.AttachNVMe(h, id)
	succeed(t, err)
	return name
}

func attachXen(t *testing.T, d *testbed.BlockDevice, h *testbed.Host, as string) string {
	t.Helper()
	name, err := d.AttachXen(h, as)
	succeed(t, err)
	return name
}

func inspect(t *testing.T, p *Node) cluster.Inspection {
	t.Helper()
	found, err := p.Inspect(t.Context(), nil)
	succeed(t, err)
	return found.Inspection
}

func awaitInspection(t *testing.T, p *Node, good func(cluster.Inspection) bool) (found cluster.Inspection) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if found = inspect(t, p); !good(found) {
			return fmt.Errorf("the host shows %+v", found)
		}
		return nil
	})
	return found
}

func running(found cluster.Inspection) bool { return found.Running && !found.Edited }

// finishing lets each command run to its end. One that a cancellation left behind would act on what the test does next.
type finishing struct{ machine.Machine }

func (m finishing) Run(ctx context.Context, command machine.Command) ([]byte, error) {
	return m.Machine.Run(context.WithoutCancel(ctx), command)
}

// oneTry returns a node and a context with which a call that would wait tries once, and says what it waits for.
func oneTry(t *testing.T, p *Node) (*Node, context.Context) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return At(p.host, finishing{p.machine}), ctx
}

func mountOnce(t *testing.T, p *Node, attachedAs string) error {
	p, ctx := oneTry(t, p)
	return p.Mount(ctx, attachedAs)
}

func growOnce(t *testing.T, p *Node) error {
	p, ctx := oneTry(t, p)
	return p.Grow(ctx)
}

var someMarker = cluster.Marker{HostID: "h", Roster: cluster.Roster{UID: "u", Phase: cluster.Running}}

// startStandIn starts a program in etcd's place that only stays up. Real members move in the acceptance tests.
func startStandIn(t *testing.T, h *testbed.Host, p *Node) {
	t.Helper()
	succeed(t, p.WriteMarker(t.Context(), someMarker))
	h.Run(t, `cd "$1"; mkdir -p tls programs/native/3.6.18; touch tls/server.pem tls/peer.pem tls/admin.pem; cp /bin/sleep programs/native/3.6.18/etcd`, p.host.DataDir)
	argv := []string{p.path("programs/native/3.6.18/etcd"), "infinity"}
	definition := p.service.definition(usualLaunch, argv)
	record := fmt.Sprintf(`{"format":1,"argv":[%q,"infinity"],"definition_sha256":%q}`, argv[0], digest(definition))
	succeed(t, p.write(t.Context(), prepareData, "", file{name: "launch.json", content: []byte(record)}))
	succeed(t, p.service.start(t.Context(), definition, argv, nil))
}

func TestVolumeLastsThroughRebootsAndMoves(t *testing.T) {
	t.Parallel()
	const dir = "/srv/a b %d"
	ctx, volume := t.Context(), cloud.Volume{CloudID: ownVolume}
	hosts := testbed.NewHosts(t, 2)
	nitro, xen := hosts[0], hosts[1]
	own, clone := testbed.NewBlockDevice(t, 96), testbed.NewBlockDevice(t, 96)
	p := onVolume(nodeOn(t, nitro), volume, dir)

	cloneNode := attachNVMe(t, clone, nitro, otherVolume)
	refuses(t, mountOnce(t, p, "/dev/sdf"), "no NVMe device has it")
	mounted := make(chan error, 1)
	go func() { mounted <- p.Mount(ctx, "/dev/sdf") }()
	ownNode := attachNVMe(t, own, nitro, ownVolume)
	succeed(t, <-mounted)
	startStandIn(t, nitro, p)
	if found := awaitInspection(t, p, running); found.Volume != (cloud.VolumeState{}) || len(found.Staged) != 1 {
		t.Fatalf("after the mount: %+v", found)
	}
	nitro.Run(t, `fsfreeze -f "$1"; dd if="$2" of="$3" bs=1M conv=sparse,fsync iflag=direct status=none; fsfreeze -u "$1"; touch "$1/original"; sync -f "$1"`, dir, ownNode, cloneNode)

	t.Log("a boot with only the clone")
	nitro.PowerOff(t)
	succeed(t, errors.Join(own.Detach(), clone.Detach()))
	cloneNode = attachNVMe(t, clone, nitro, otherVolume)
	nitro.Boot(t)
	if state := nitro.Run(t, "systemctl is-system-running --wait; systemctl list-jobs --no-legend"); state != "running" {
		t.Errorf("the boot ended as %q", state)
	}
	p = onVolume(nodeOn(t, nitro), volume, dir)
	nitro.Run(t, `mount "$2" "$1"; systemctl start "$3" 2>/dev/null || true`, dir, cloneNode, unit{p.folder}.name())
	found := inspect(t, p)
	if want := (cluster.Inspection{Machine: found.Machine, Folder: dir, Enabled: true, BusyPorts: []int{}, Volume: cloud.VolumeState{Unmounted: true}}); !reflect.DeepEqual(found, want) || found.Machine == "" {
		t.Errorf("with a clone at data_dir:\n got %+v\nwant %+v", found, want)
	}
	awaitLock(t, p, "ann").Release()
	process := cluster.ProcessConfig{Version: cluster.Version{Minor: 6, Patch: 18}}
	_, snapshotErr := p.Snapshot(ctx, process)
	for _, err := range []error{
		p.WriteMarker(ctx, someMarker), p.Start(ctx, process, nil, cluster.Bootstrap{}), p.TakeData(ctx, p.host), p.CheckSeedRoom(ctx, 1),
		p.InstallSeed(ctx, cluster.Seed{}), p.Schedule(ctx, nil), p.Schedule(ctx, &cluster.Backup{}), p.Grow(ctx), snapshotErr,
	} {
		refuses(t, err, "is not mounted")
	}
	nitro.Run(t, `systemctl stop "$2"; umount "$1"`, dir, unit{p.folder}.name())

	t.Log("the disk comes late, and grows")
	attachNVMe(t, own, nitro, ownVolume)
	awaitInspection(t, p, running)
	nitro.Run(t, `test -e "$1/original"`, dir)
	grown := onVolume(p, cloud.Volume{CloudID: ownVolume, GiB: 1}, dir)
	refuses(t, growOnce(t, grown), "sees 0 GiB")
	succeed(t, own.Resize(1024))
	if got := inspect(t, p).Volume; got != (cloud.VolumeState{Growable: true, GiB: 1}) {
		t.Errorf("on a larger disk: %+v", got)
	}
	// Growing a mounted ext4 takes CAP_SYS_RESOURCE, which the machine that runs the tests may withhold.
	capable := nitro.Run(t, `echo $((0x$(sed -n 's/^CapBnd:\s*//p' /proc/1/status) >> 24 & 1))`) == "1"
	if capable {
		succeed(t, grown.Grow(ctx))
		nitro.Run(t, `test "$(df --output=size -BM "$1" | tr -cd 0-9)" -gt 900`, dir)
	} else {
		refuses(t, grown.Grow(ctx), "Permission denied to resize")
	}
	nitro.Run(t, "rm /etc/systemd/system/multi-user.target.wants/etcd-volume-*")
	if got := inspect(t, p).Volume; got != (cloud.VolumeState{Volatile: true, Growable: !capable, GiB: 1}) {
		t.Errorf("with its unit disabled: %+v", got)
	}
	succeed(t, p.Mount(ctx, "/dev/sdf"))
	nitro.WriteFile(t, "/etc/systemd/system/"+scripts.AgentUnit(p.host.DataDir)+".timer", unitfile.Render(unitfile.Section("Timer", "OnActiveSec=1h"), unitfile.Section("Install", "WantedBy=timers.target")), 0o644)
	nitro.WriteFile(t, "/etc/systemd/system/"+scripts.AgentUnit(p.host.DataDir)+".service", unitfile.Render(unitfile.Section("Service", "ExecStart=/bin/true")), 0o644)
	_, err := p.run(ctx, `systemctl enable --quiet --now "$1"; keep_units`, nil, scripts.AgentUnit(p.host.DataDir)+".timer")
	succeed(t, err)
	before := inspect(t, p)

	t.Log("it leaves")
	nitro.Run(t, `systemd-run --quiet --service-type=exec --unit=squatter --working-directory="$1" sleep infinity`, dir)
	refuses(t, p.Unmount(ctx), "End whatever still uses")
	nitro.Run(t, "systemctl stop squatter")
	succeed(t, errors.Join(p.Unmount(ctx), p.Unmount(ctx), own.Detach(), p.Unmount(ctx)))
	if left := nitro.Run(t, "find /etc/systemd/system /etc/etcd-member -mindepth 1 -name 'etcd-*'; pgrep -u etcd || true"); left != "" {
		t.Errorf("left on the machine:\n%s", left)
	}
	trail, err := p.run(ctx, "boundary=$1\n"+p.volumeInspectScript(), nil, "next")
	succeed(t, err)
	parts, err := splitSections(trail, "next")
	if marker := readLeftBehindMarker(parts); err != nil || marker == nil || !marker.Equal(someMarker) {
		t.Errorf("the trail is %+v, %v", marker, err)
	}
	if standing, err := p.point().Standing(ctx); standing != mount.Released {
		t.Errorf("healing would find the volume %q, %v", standing, err)
	}

	t.Log("it is revived on Xen, where the user has another number")
	xen.Run(t, "useradd --system --uid 555 etcd")
	succeed(t, clone.Detach())
	attachXen(t, clone, xen, "/dev/sdf")
	attachXen(t, own, xen, "/dev/sdg")
	p = onVolume(nodeOn(t, xen), volume, dir)
	succeed(t, p.point().MountExisting(ctx, "/dev/sdg"))
	if found := inspect(t, p); found.Running || found.Enabled || found.Marker == nil {
		t.Errorf("after the mount alone: %+v", found)
	}
	succeed(t, p.point().Revive(ctx, true))
	after := awaitInspection(t, p, running)
	if after.Machine = before.Machine; !reflect.DeepEqual(after, before) {
		t.Errorf("after the revival:\n got %+v\nwant %+v", after, before)
	}
	xen.Run(t, `test -e "$1/original"; test "$(stat -c %u "$1/data" "$1/tls/peer.pem" | uniq)" = 555; systemctl is-active "$2"`, dir, scripts.AgentUnit(p.host.DataDir)+".timer")
	xen.Reboot(t)
	p = onVolume(nodeOn(t, xen), volume, dir)
	awaitInspection(t, p, running)

	t.Log("a member that was stopped on purpose stays so")
	succeed(t, errors.Join(p.Stop(ctx, true), p.Unmount(ctx), p.Mount(ctx, "/dev/sdg"), p.point().Revive(ctx, true)))
	if found := inspect(t, p); found.Running || found.Enabled || found.Edited {
		t.Errorf("after the revival: %+v", found)
	}

	t.Log("programs for another architecture are not staged")
	xen.Run(t, `cd "$1/programs"; mv "$(uname -m)" other; ln -sfn other native`, dir)
	succeed(t, p.Mount(ctx, "/dev/sdg"))
	if staged := inspect(t, p).Staged; staged != nil {
		t.Errorf("staged: %v", staged)
	}
}

func TestOnlyABlankDiskIsFormatted(t *testing.T) {
	t.Parallel()
	h := testbed.NewHost(t)
	bare := nodeOn(t, h)
	const noise = `head -c 64M /dev/urandom >"$1"`
	// atari has no magic number: the disk's size, one active partition and an empty list of bad sectors are enough.
	const atari = `; printf '\0\2\0\0\1GEM\0\0\0\2\0\0\1\0' | dd of="$1" bs=1 seek=450
		head -c 8 /dev/zero | dd of="$1" bs=1 seek=502; blkid -p "$1" | grep atari`
	const dos = `; head -c 64 /dev/zero | dd of="$1" bs=1 seek=446; printf '\125\252' | dd of="$1" bs=1 seek=510`
	for i, c := range []struct {
		name, setUp, refusal string
		ebs                  bool
	}{
		{name: "partition table", refusal: "partition table (dos)", setUp: `printf '\0\0\0\0\203\0\0\0\0\10\0\0\0\100\0\0' | dd of="$1" bs=1 seek=446; printf '\125\252' | dd of="$1" bs=1 seek=510`},
		{name: "swap", refusal: "holds swap", setUp: `mkswap "$1"`},
		{name: "ext3", refusal: "holds ext3", setUp: `mkfs.ext3 -q "$1"`},
		{name: "text at the start", refusal: "unknown kind", ebs: true, setUp: `echo precious >"$1"`},
		{name: "text at the end", refusal: "unknown kind", setUp: `echo precious | dd of="$1" bs=1M seek=63`},
		{name: "wiped signature", refusal: "unknown kind", setUp: `mkfs.ext4 -q "$1"; wipefs -a "$1"`},
		{name: "some noise on EBS", refusal: "unknown kind", ebs: true, setUp: `head -c 1M /dev/urandom >"$1"`},
		{name: "ciphertext on plain EBS", refusal: "unknown kind", ebs: true, setUp: noise + `; wipefs -a "$1"`},
		{name: "noise on a device", refusal: "unknown kind", setUp: noise},
		{name: "mounted elsewhere", refusal: "is mounted at /mnt", setUp: `mkfs.ext4 -q "$1"; mount -r "$1" /mnt`},
		{name: "mounted out of sight", refusal: "is in use", setUp: `mkfs.ext4 -q "$1"
			systemd-run --quiet -p Type=notify -p NotifyAccess=all unshare -m sh -c "mount -r $1 /media; systemd-notify --ready; exec sleep infinity"`},
		{name: "files in data_dir", refusal: "not an empty folder", setUp: `mkdir -p "$2"; touch "$2/.hidden"`},
		{name: "another mount", refusal: "something else is mounted", setUp: `mkdir -p "$2"; mount -t tmpfs none "$2"`},
		{name: "unwritten encrypted EBS", ebs: true, setUp: noise + `; wipefs -a "$1"`},
		{name: "noise that looks like atari", ebs: true, setUp: noise + atari},
		{name: "atari on plain EBS", refusal: "partition table (atari)", ebs: true, setUp: noise + atari},
		{name: "a table among noise", refusal: "partition table (dos)", ebs: true, setUp: noise + dos},
		{name: "swap among noise", refusal: "holds swap", ebs: true, setUp: noise + `; mkswap "$1"`},
		{name: "a last block among noise", refusal: "unknown kind", ebs: true, setUp: noise + `; wipefs -a "$1"
			dd if=/dev/zero of="$1" bs=1K seek=65528 count=1`},
		{name: "ext4", setUp: `mkdir /tmp/seed; touch /tmp/seed/kept; mkfs.ext4 -q -d /tmp/seed "$1"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			id, dir := fmt.Sprintf("vol-%017x", i), fmt.Sprintf("/srv/%d", i)
			node := attachNVMe(t, testbed.NewBlockDevice(t, 64), h, id)
			volume := cloud.Volume{Device: node}
			if c.ebs {
				volume = cloud.Volume{CloudID: id, BlankIsNoise: !strings.Contains(c.name, "plain")}
			}
			p := onVolume(bare, volume, dir)
			h.Run(t, c.setUp, node, dir)
			before := h.Run(t, `cksum <"$1"`, node)
			err := p.Mount(t.Context(), "")
			if c.refusal == "" {
				succeed(t, err)
				if kept := h.Run(t, `find "$1" -name kept`, dir) != ""; kept != (c.name == "ext4") || inspect(t, p).Volume != (cloud.VolumeState{}) {
					t.Errorf("the old file is there: %t; the volume is %+v", kept, inspect(t, p).Volume)
				}
			} else if refuses(t, err, c.refusal); h.Run(t, `cksum <"$1"`, node) != before {
				t.Error("the disk was written to")
			}
			succeed(t, p.Unmount(t.Context()))
			if strings.HasPrefix(c.name, "mounted") {
				// A detach would follow.
				refuses(t, onVolume(bare, cloud.Volume{CloudID: id}, dir).Unmount(t.Context()), "is still mounted")
			}
		})
	}
	refuses(t, onVolume(bare, cloud.Volume{Device: "/dev/null"}, "/srv/null").Mount(t.Context(), ""), "not a block device")
	refuses(t, onVolume(bare, cloud.Volume{CloudID: ownVolume}, "/srv/$x").Mount(t.Context(), ""), "dollar sign")

	t.Log("a format that is cut short")
	node := attachNVMe(t, testbed.NewBlockDevice(t, 64), h, ownVolume)
	p := onVolume(bare, cloud.Volume{CloudID: ownVolume}, "/srv/cut")
	if err := p.point().MountExisting(t.Context(), ""); !errors.Is(err, mount.ErrBlank) {
		t.Errorf("healing a blank disk: got %v", err)
	}
	h.WriteFile(t, "/usr/local/sbin/mkfs.ext4", "#!/bin/sh\n/usr/sbin/mkfs.ext4 \"$@\"\n[ $1 = -n ] || { wipefs -a "+node+"; exit 1; }\n", 0o755)
	refuses(t, p.Mount(t.Context(), ""), "cannot format")
	h.Run(t, "rm /usr/local/sbin/mkfs.ext4")
	succeed(t, errors.Join(p.Mount(t.Context(), ""), p.Unmount(t.Context())))
	// Once it has been mounted, a disk that loses its signature is damaged, not blank.
	h.Run(t, `wipefs -a "$1"`, node)
	refuses(t, p.Mount(t.Context(), ""), "unknown kind")
}

func TestNamedDevicesMaySwap(t *testing.T) {
	t.Parallel()
	ctx, h := t.Context(), testbed.NewHost(t)
	ext4, xfs, clone := testbed.NewBlockDevice(t, 64), testbed.NewBlockDevice(t, 320), testbed.NewBlockDevice(t, 64)
	attachXen(t, ext4, h, "/dev/xvdf")
	attachXen(t, xfs, h, "/dev/xvdg")
	h.Run(t, "mkfs.xfs -q /dev/xvdg; ln -s /dev/xvdg /etc/disk")
	places := func() (first, second *Node) {
		p := nodeOn(t, h)
		return onVolume(p, cloud.Volume{Device: "/dev/xvdf"}, "/srv/first"), onVolume(p, cloud.Volume{Device: "/etc/disk"}, "/srv/second")
	}
	first, second := places()
	succeed(t, errors.Join(first.Mount(ctx, ""), second.Mount(ctx, "")))
	startStandIn(t, h, first)

	t.Log("releasing another volume that named the same folder leaves the member alone")
	succeed(t, onVolume(first, cloud.Volume{CloudID: otherVolume}, "/srv/first").Unmount(ctx))
	awaitInspection(t, first, running)

	h.PowerOff(t)
	succeed(t, errors.Join(ext4.Detach(), xfs.Detach(), xfs.Resize(512)))
	attachXen(t, ext4, h, "/dev/xvdg")
	attachXen(t, xfs, h, "/dev/xvdf")
	h.Boot(t)
	first, second = places()
	awaitInspection(t, first, running)
	awaitInspection(t, second, func(found cluster.Inspection) bool { return found.Volume == cloud.VolumeState{Growable: true} })
	succeed(t, second.Grow(ctx))
	if got := h.Run(t, "findmnt -no SOURCE,FSTYPE -r /srv/first; findmnt -no SOURCE,FSTYPE -r /srv/second"); got != "/dev/xvdg ext4\n/dev/xvdf xfs" || inspect(t, second).Volume.Growable {
		t.Errorf("mounted:\n%s\nand the second is %+v", got, inspect(t, second).Volume)
	}

	t.Log("without a serial number, nothing tells a clone from the disk")
	attachXen(t, clone, h, "/dev/xvdh")
	// With a slow search, a try that outlasted its call would mount the disk as the clone leaves.
	h.WriteFile(t, "/usr/local/sbin/blkid", "#!/bin/sh\nsleep 0.1\nexec /usr/sbin/blkid \"$@\"\n", 0o755)
	h.Run(t, `systemctl stop "$1"; umount /srv/first; dd if=/dev/xvdg of=/dev/xvdh bs=1M conv=sparse,fsync status=none`, unit{first.folder}.name())
	refuses(t, mountOnce(t, first, ""), "Detach the copy")
	h.Run(t, "flock -n /run/etcd-member/volumes.lock true")
	succeed(t, errors.Join(clone.Detach(), ext4.Detach()))
	refuses(t, mountOnce(t, first, ""), "If you replaced that disk")
}

func TestVolumeDirsDiffer(t *testing.T) {
	for volume, want := range map[cloud.Volume]string{{CloudID: ownVolume}: ownVolume, {Device: "/dev/sdb"}: "sdb"} {
		if got := VolumeDir(volume); got != DefaultRoot+"/"+want {
			t.Errorf("%v is mounted at %s", volume, got)
		}
	}
	if dir := VolumeDir(cloud.Volume{Device: "/dev/a/data"}); dir == VolumeDir(cloud.Volume{Device: "/dev/b/data"}) {
		t.Errorf("two volumes share %s", dir)
	}
}
