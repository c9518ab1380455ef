package aws

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/awsbed"
)

var (
	ownDisk       = awsTraits{}
	withVolume    = awsTraits{volume: true}
	withInterface = awsTraits{fixedInterface: true}
	withBoth      = awsTraits{volume: true, fixedInterface: true}
)

// newGroupFixture has a group for each of the members a, b and so on.
func newGroupFixture(t *testing.T, members ...awsTraits) *awsFixture {
	t.Helper()
	f := newAWSFixture(t)
	for n, traits := range members {
		f.addGroup(string(rune('a'+n)), traits)
	}
	return f
}

// renewed picks the members that lose their ID with their instance.
func (f *awsFixture) renewed(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return f.hosts[name].Volume != "" })
}

// loseInstance has a member's group replace its instance.
func (f *awsFixture) loseInstance(names ...string) {
	f.T.Helper()
	f.cloud.Kill(f.instancesOf(names...)...)
	f.instancesOf(names...)
}

func stillRunning(instances []*awsbed.Instance) []*awsbed.Instance {
	return slices.DeleteFunc(slices.Clone(instances), func(i *awsbed.Instance) bool { return i.State() != awsbed.Running })
}

func TestAWSGroupsRollBehindABalancer(t *testing.T) {
	t.Parallel()
	f := newGroupFixture(t, ownDisk, withVolume, withBoth)
	f.addBalancer("ip")
	ids := f.begin()
	f.requireBalanced()

	f.cloud.SetDelays(awsbed.Delays{Register: 2 * time.Second, Drain: time.Second})
	f.setAMI(awsbed.Image2, "a", "b", "c")
	stopWatching := f.watchBalancer(2)
	steps := f.Apply().Steps()
	stopWatching()
	fixture.RequireSequence(t, steps, `put the instance of "a" in standby`, `promote "a"`, `drain "a"`, `remove "a"`, `terminate the old instance of "a"`)
	fixture.RequireSequence(t, steps, `put the instance of "b" in standby`, `drain "b"`, `stop "b"`, `mount the volume of "b"`, `terminate the old instance of "b"`)
	fixture.RequireSequence(t, steps, `drain "c"`, `stop "c"`, `terminate the old instance of "c"`, `mount the volume of "c"`)
	f.requireBalanced()
	ids = f.requireSettledAs(ids, "a")

	f.cloud.SetDelays(awsbed.Delays{})
	if testbed.Soak() {
		f.setAMI(awsbed.ImageUnlaunchable, "c")
		fixture.RequireText(t, f.ApplyError(), awsbed.UnlaunchableMessage, "Launching EC2 instance failed")
		f.setAMI(awsbed.Image2, "c")
		f.Apply()
		f.requireBalanced()
		f.requireSettledAs(ids)
	}
	f.checkWriter()
	f.destroyAndRequireLetGo()
}

func TestAWSGroupIsPinnedAndWatched(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := newGroupFixture(t, withVolume)
	f.NoLifecycle = true
	ids := f.begin()
	g := f.groups["a"]

	g.Do("StartInstanceRefresh", nil)
	g.Do("UpdateAutoScalingGroup", awsbed.Params{"HealthCheckType": "ELB", "MaxInstanceLifetime": "86400"})
	hook := awsbed.Params{"LifecycleHookName": "logs", "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING"}
	g.Do("PutLifecycleHook", hook)
	fixture.RequireText(t, f.RequireEmptyPlan().Output, "may replace instances by itself",
		"An instance refresh is InProgress", `health_check_type = "EC2"`, "max_instance_lifetime", "Lifecycle hooks (logs)")
	g.Do("DeleteLifecycleHook", hook)
	g.Do("CancelInstanceRefresh", nil)
	g.Do("UpdateAutoScalingGroup", awsbed.Params{"HealthCheckType": "EC2", "MaxInstanceLifetime": "0"})

	f.edit("a", func(h *awsHost) { h.Group = g.ARN + "-next" })
	fixture.RequireText(t, f.ApplyError(), "Refusing to release the Auto Scaling group a", "create_before_destroy = true")
	f.useGroup("a", g)

	f.loseInstance("a")
	fixture.RequireSequence(t, f.Apply().Steps(), `mount the volume of "a"`)
	f.requireSettledAs(ids)
	f.checkWriterAfterOutage()
}

func TestAWSGroupsRepairLostInstances(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := newGroupFixture(t, withInterface, withVolume, withBoth)
	ids := f.begin()

	f.loseInstance("a")
	f.groups["c"].Do("SetInstanceProtection", awsbed.Params{"InstanceIds.member.1": f.instanceOf("c").ID, "ProtectedFromScaleIn": "false"})
	plan := f.Plan()
	fixture.RequireSequence(t, f.Steps(plan), `remove "a"`, `promote "a"`)
	f.Apply(plan.File)
	ids = f.requireSettledAs(ids, "a")
	f.checkWriter()

	f.StartWriter()
	f.loseInstance("a", "b", "c")
	f.Apply()
	f.requireSettledAs(ids, "a")
	f.checkWriterAfterOutage()
}

func TestAWSGroupsSurviveBadLaunches(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	for name, kind := range map[string]struct {
		members []awsTraits
		cost    int
	}{
		"successor first": {[]awsTraits{ownDisk, withVolume, ownDisk}, 0},
		"fixed interface": {[]awsTraits{withInterface, withBoth, withBoth}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newGroupFixture(t, kind.members...)
			ids := f.begin()
			failAndRevert := func(image, says string, names ...string) {
				old := f.instancesOf("a", "b", "c")
				f.setAMI(image, names...)
				f.applyInVain(says, "scaling activities")
				left := stillRunning(old)
				if len(left) != len(old)-kind.cost {
					t.Fatalf("%d instances are left after the error %q", len(left), says)
				}
				f.requireServingAt(left...)

				for _, name := range names {
					f.groups[name].SetVersion(1)
					f.useGroup(name, f.groups[name])
				}
				f.cloud.SetDelays(awsbed.Delays{})
				f.Apply()
				var replaced []string
				for n, name := range []string{"a", "b", "c"} {
					if f.instanceOf(name) != old[n] {
						replaced = append(replaced, name)
					}
				}
				if len(replaced) > 1 {
					t.Fatalf("the revert replaced the instances of %q", replaced)
				}
				ids = f.requireSettledAs(ids, f.renewed(replaced...)...)
			}
			failAndRevert(awsbed.ImageWithoutSSH, "accepts no login", "a", "b", "c")
			failAndRevert(awsbed.ImageUnlaunchable, awsbed.UnlaunchableMessage, "a", "b", "c")
			f.cloud.SetDelays(awsbed.Delays{Launch: awsbed.Never})
			failAndRevert(awsbed.Image2, "has no new instance in service", "b")
			f.checkWriter()
		})
	}
}

func TestAWSGroupEmptiesAfterAFailedRoll(t *testing.T) {
	t.Parallel()
	f := newGroupFixture(t, withVolume)
	f.Apply()
	old := f.instanceOf("a")
	f.setAMI(awsbed.ImageUnlaunchable, "a")
	fixture.RequireText(t, f.ApplyError(), awsbed.UnlaunchableMessage)
	if state := old.LifecycleState(); state != "Standby" {
		t.Fatalf("the failed roll left the old instance as %q", state)
	}

	f.Destroy()
	// The AWS provider deletes a group by taking its capacity to zero, and waiting until it has no instance.
	f.groups["a"].Do("UpdateAutoScalingGroup", awsbed.Params{"MinSize": "0", "DesiredCapacity": "0"})
	f.groups["a"].Instances(0)
}

func TestAWSGroupRollResumesAfterEveryStep(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := newGroupFixture(t, ownDisk, withVolume, withBoth)
	ids := f.begin()
	f.setAMI(awsbed.Image2, "a", "b", "c")
	const mostSteps = 80
	kills := 0
	for ; f.InterruptAt(syscall.SIGKILL, fixture.AnyStep, 1, fixture.RepeatedSteps...); kills++ {
		if kills == mostSteps {
			t.Fatalf("the roll has not ended after %d steps", kills)
		}
	}
	t.Logf("killed %d applies", kills)
	f.requireSettledAs(ids, "a")
	f.checkWriter()
}

func TestAWSGroupIsReplacedByAnother(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := newGroupFixture(t, ownDisk, withVolume, ownDisk)
	ids := f.begin()
	old := []*awsbed.Group{f.groups["a"], f.groups["b"]}
	for _, g := range old {
		f.useGroup(g.Name, f.cloud.NewGroup(g.Name+"-next", g.Machine))
	}
	f.Apply()
	for _, g := range old {
		i := g.Instance()
		g.Do("DeleteAutoScalingGroup", awsbed.Params{"ForceDelete": "true"})
		i.Await(awsbed.Terminated)
	}
	f.requireSettledAs(ids, "a")
	f.checkWriter()
}

func TestAWSGroupInstanceWithAnotherKeyIsNotBelieved(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := newGroupFixture(t, ownDisk, ownDisk, ownDisk)
	f.Apply()
	f.RequireEmptyPlan()

	// It vouches for its own key, in a roster that is newer than any other, and says that the cluster is gone.
	impostor, key := f.instanceOf("a"), testbed.NewKey()
	h := impostor.Host()
	h.WriteFile(t, "/etc/ssh/ssh_host_ed25519_key", key.PrivatePEM, 0o600)
	h.Run(t, `rm -f /etc/ssh/ssh_host_ed25519_key.pub
sed -i "s|$1|$2|"'; s/"epoch": /&99/; s/"phase": "running"/"phase": "destroyed"/' /var/lib/etcd-member/2379/marker.json`, h.HostKey.Public, key.Public)
	h.ConfigureSSHD(t)
	fixture.RequireText(t, f.Plan().Output, "is not healthy", "does not match")

	f.Run("state", "rm", fixture.ClusterAddress)
	fixture.RequireText(t, f.RunError("import", fixture.ClusterAddress, impostor.Address), "shows another SSH host key")
}
