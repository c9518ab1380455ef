package aws

import (
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/awsbed"
)

// attachByHand attaches a volume as an aws_volume_attachment does, and waits for its device.
func (f *awsFixture) attachByHand(volume string, i *awsbed.Instance, device string) {
	f.T.Helper()
	host := i.Host()
	f.cloud.Do(awsbed.EC2, "AttachVolume", awsbed.Params{"VolumeId": volume, "InstanceId": i.ID, "Device": device})
	host.Run(f.T, "until [ -b /dev/nvme1n1 ]; do sleep 0.1; done")
}

// requireServingAt checks that a member answers a linearizable read at an instance.
func (f *awsFixture) requireServingAt(instances ...*awsbed.Instance) {
	f.T.Helper()
	client := f.Cluster()
	for _, i := range instances {
		client.At(i.Address + ":2379").Members(f.T)
	}
}

func TestAWSVolumesMoveToNewInstances(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := newAWSFixture(t)
	f.addInstances(awsTraits{protect: true, volume: true}, "a", "b", "c")
	ids := f.begin()
	old := f.instancesOf("a", "b", "c")

	oldKeys := fixture.KeysOn(t, old[0].Host())

	decoy := f.cloud.NewVolume(0, 1)
	f.attachByHand(decoy, f.replaceInstance("a", awsbed.Machine{}), "/dev/sdf")
	f.replaceInstance("b", awsbed.Machine{Type: "t2.small"})
	f.replaceInstance("c", awsbed.Machine{})

	f.cloud.SetDelays(awsbed.Delays{Detach: awsbed.Never})
	apply := f.StartApply()
	f.awaitCalls("DetachVolume", 1)
	f.awaitCalls("DescribeVolumes", len(f.cloud.Calls("DescribeVolumes"))+3)
	if detaches := f.cloud.Calls("DetachVolume"); len(detaches) > 1 || apply.Done() {
		t.Fatalf("the apply should be waiting for its first detach: %v", detaches)
	}
	f.Succeed(apply.SignalGroup(syscall.SIGKILL))
	apply.Wait()

	f.cloud.SetDelays(awsbed.Delays{Detach: time.Second})
	f.Apply()
	f.terminate(old...)
	f.requireSettledAs(ids)
	fixture.KeysOn(t, f.instanceOf("a").Host()).RequireAccepted(t, f.Cluster(), true)
	oldKeys.RequireAccepted(t, f.Cluster(), false)
	if found := f.instanceOf("a").Host().Run(t, "blkid -p /dev/nvme1n1 || true"); found != "" {
		t.Errorf("the decoy was formatted: %s", found)
	}
	f.checkWriter()
	f.destroyAndRequireLetGo()
}

func TestAWSVolumeMoveResumesAfterEveryStep(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := newAWSFixture(t)
	f.addInstances(awsTraits{protect: true, volume: true}, "a", "b", "c")
	ids := f.begin()
	move := func(interrupt func()) {
		old := f.instanceOf("a")
		f.replaceInstance("a", awsbed.Machine{})
		interrupt()
		f.Apply()
		f.terminate(old)
		f.requireSettledAs(ids)
	}
	for step, reached := 1, true; reached; step++ {
		move(func() { reached = f.InterruptAt(syscall.SIGKILL, fixture.AnyStep, step) })
		t.Logf("step %d: interrupted %t", step, reached)
	}
	for _, action := range []string{"DetachVolume", "AttachVolume"} {
		move(func() { f.killApplyAt(action) })
	}
	f.checkWriter()
}

// killApplyAt kills an apply that has asked AWS for something, which then happens without it.
func (f *awsFixture) killApplyAt(action string) {
	f.T.Helper()
	asked, killed := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(asked) })
	f.cloud.Intercept(func(call awsbed.Call) *awsbed.Fault {
		if call.Action == action {
			announce()
			<-killed
		}
		return nil
	})
	defer close(killed)
	defer f.cloud.Intercept(nil)
	apply, ended := f.StartApply(), make(chan string, 1)
	go func() { ended <- apply.Wait().Output }()
	select {
	case output := <-ended:
		f.T.Fatalf("the apply ended without calling %s:\n%s", action, output)
	case <-asked:
		f.Succeed(apply.SignalGroup(syscall.SIGKILL))
		<-ended
	}
}

func TestAWSVolumeThatCannotBeMounted(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	const brokenMount, complaint = "/usr/local/sbin/mount", "unknown filesystem type"
	f := newAWSFixture(t)
	f.addInstances(awsTraits{protect: true, volume: true}, "a", "b", "c")
	ids := f.begin()
	failToMove := func() (old, broken *awsbed.Instance) {
		old, broken = f.instanceOf("a"), f.replaceInstance("a", awsbed.Machine{})
		broken.Host().WriteFile(t, brokenMount, "#!/bin/sh\ncase $* in *ext4*) echo '"+complaint+"' >&2; exit 32 ;; esac\nexec /usr/bin/mount \"$@\"\n", 0o755)
		fixture.RequireText(t, f.ApplyError(), `mount the volume of "a"`, complaint)
		f.requireServingAt(old)
		f.requireProtection(true, old)
		return old, broken
	}

	old, mended := failToMove()
	mended.Host().Run(t, `rm "$1"`, brokenMount)
	f.Apply()
	f.terminate(old)
	f.requireSettledAs(ids)

	old, abandoned := failToMove()
	f.useInstance("a", old)
	f.Apply()
	f.terminate(abandoned)
	f.requireSettledAs(ids)
	f.checkWriter()
}

func TestAWSVolumeStaysWithAnInstanceThatMayWrite(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := newAWSFixture(t)
	f.addInstances(awsTraits{volume: true}, "a", "b", "c")
	ids := f.begin()
	old := f.instanceOf("a")
	f.replaceInstance("a", awsbed.Machine{})

	old.Host().Run(t, "systemctl stop ssh")
	fixture.RequireText(t, f.ApplyError(), "may still write")
	f.requireServingAt(old)

	old.Host().Isolate(t)
	f.applyInVain("is running and may still write", old.ID)
	if calls := f.cloud.Calls("DetachVolume"); len(calls) > 0 {
		t.Fatalf("the volume was detached: %v", calls)
	}

	f.switchInstance(old, "StopInstances", awsbed.Stopped)
	f.Apply()
	f.requireSettledAs(ids)

	// The old instance still has its units, and must not run the member without the volume.
	f.switchInstance(old, "StartInstances", awsbed.Running)
	if running := old.Host().Run(t, "systemctl start 'etcd-member-*' --all || true; pgrep -ax etcd || true"); running != "" {
		t.Fatalf("the old instance runs %s", running)
	}
	f.checkWriter()
}

func TestAWSVolumesOutliveAllInstances(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := newAWSFixture(t)
	f.addInstances(awsTraits{protect: true, volume: true}, "a", "b", "c")
	f.begin()
	requireAllWrites := f.StopWriterAndCount()
	f.cloud.SetDelays(awsbed.Delays{Detach: 15 * time.Second})
	f.cloud.Kill(f.instancesOf("a", "b", "c")...)
	for name := range f.hosts {
		f.replaceInstance(name, awsbed.Machine{})
	}
	// Each member looks for the others at their old addresses, and it takes a quorum to change those.
	fixture.RequireText(t, f.ApplyError(), "survivor")
	f.ClusterHCL = fixture.RestoreHCL("moved", "survivor")
	f.Apply()
	f.requireInPlace()
	f.RequireCalmPlan()
	requireAllWrites()
}

func TestAWSVolumeAttachedByTerraform(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := newAWSFixture(t)
	f.addInstances(awsTraits{volume: true}, "a")
	volume, i := f.hosts["a"].Volume, f.instanceOf("a")
	f.attachByHand(volume, i, "/dev/sdf")
	// Growing a mounted ext4 takes a capability that test machines may lack.
	i.Host().Run(t, "mkfs.xfs -q /dev/nvme1n1")
	f.begin()

	f.cloud.Do(awsbed.EC2, "ModifyVolume", awsbed.Params{"VolumeId": volume, "Size": "2"})
	f.edit("a", func(h *awsHost) { h.Size = 2 })
	fixture.RequireText(t, f.Apply().Output, "has a volume that the provider did not attach", "aws_volume_attachment", volume)
	if mebibytes, err := strconv.Atoi(i.Host().Run(t, "df -m --output=size /dev/nvme1n1 | tail -n 1 | tr -d ' '")); err != nil || mebibytes < 1900 {
		t.Fatalf("the file system has %d MiB (%v)", mebibytes, err)
	}
	f.FinishUnbroken()
}
