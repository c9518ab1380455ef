package aws

import (
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/awsbed"
)

func TestAWSGroupsGetVolumesAndHealingInOneApply(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	h := prepareHealing(t, false)
	h.Config(healingHCL + strings.Replace(healingClusterHCL, "volume { ebs_id = each.value.ebs_id }", "", 1))
	h.Apply()
	writer := h.Cluster().StartWriter(t)

	for name, g := range h.groups {
		g.Machine.UserData = h.userData[name]
		g.SetImage(awsbed.Image1)
	}
	h.setGroups()
	h.Config(healingHCL + healingClusterHCL)
	oneMember := []string{"before its instance is terminated", "terminate the old instance", "mount the volume", "promote"}
	fixture.RequireSequence(t, h.Apply().Steps(), slices.Repeat(oneMember, 3)...)
	for name, g := range h.groups {
		if holder := h.cloud.Holder(h.volumes[name]); holder != g.Instance().ID {
			t.Errorf("%q has the volume of %q", holder, name)
		}
	}

	t.Log("the members now heal")
	h.cloud.Kill(h.groups["a"].Instance())
	h.awaitAgent(h.groups["a"].Instance().Host(), "the member is started")
	h.awaitServing()
	writer.CheckUnbroken(t)
	h.RequireEmptyPlan()
}

func TestAWSGroupsChangeVolumesAndFoldersWithTheirImage(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := newGroupFixture(t, withBoth, ownDisk, ownDisk)
	ids := f.begin()
	shared := f.instanceOf("c")
	const neighbour = "/etc/systemd/system/etcd-member-12379.service"
	shared.Host().Run(t, `printf '[Unit]\nRequiresMountsFor="/srv/events"\n' >"$1"`, neighbour)

	newVolume := func(h *awsHost) { h.Volume = f.cloud.NewVolume(h.zone, 1) }
	f.edit("a", newVolume)
	f.edit("b", func(h *awsHost) { h.DataDir = "/srv/etcd" })
	f.edit("c", newVolume)
	f.setAMI(awsbed.Image2, "a", "b", "c")
	plan := f.Plan()
	for _, steps := range [][]string{f.Steps(plan), f.Apply(plan.File).Steps()} {
		fixture.RequireSequence(t, steps, `stop "a"`, `terminate the old instance of "a"`, `mount the volume of "a"`, `remove "a"`, `promote "a"`)
		fixture.RequireSequence(t, steps, `put the instance of "b" in standby`, `promote "b"`, `remove "b"`, `terminate the old instance of "b"`)
		fixture.RequireSequence(t, steps, `put the instance of "c" in standby`, `mount the volume of "c"`, `promote "c"`, `remove "c"`)
	}

	t.Log("an old instance stays for as long as another cluster has a member on it")
	fixture.RequireText(t, f.RequireEmptyPlan().Output, "has an old instance that is still in use", shared.ID, "/srv/events")
	shared.Host().Run(t, `rm "$1"`, neighbour)
	fixture.RequireSequence(t, f.Apply().Steps(), `terminate the old instance of "c"`)
	f.requireSettledAs(ids, "a", "b", "c")
	f.checkWriter()
}
