package singlegroup

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/awsbed"
)

func TestOneGroupHealsUntilNoInstanceOfTheStateIsLeft(t *testing.T) {
	t.Parallel()
	s := Start(t, 3)
	s.requireZones(1, 1, 1)
	s.requireSettled()

	for _, first := range append([]*awsbed.Instance{s.leader()}, s.followers()...) {
		s.Cloud.Kill(first)
		s.awaitHealed(3)
	}
	s.writer.Check(t)
	s.requireZones(1, 1, 1)
	s.requireSettled()
	for _, i := range s.Instances() {
		fixture.RequireText(t, i.Host().Run(t, `cd /var/lib/etcd-member/2379; stat -c '%U %a %n' tls/group-issuer.pem declared.json`),
			"root 400 tls/group-issuer.pem", "declared.json")
	}
	s.Destroy()
}

func TestOneGroupHealsTwoOfFiveAtOnce(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Start(t, 5)
	s.Cloud.Kill(s.leader(), s.followers()[0])
	s.awaitHealed(5)
	s.writer.Check(t)
	s.requireZones(1, 2, 2)
	s.requireSettled()
}

func TestOneGroupGivesASuccessorTheDeadMembersAddress(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Start(t, 3)

	s.succeedAtItsAddress(s.leader())
	s.awaitHealed(3)
	s.requireSettled()

	// With the agents out of the way, it is an apply that meets the dead member.
	for _, i := range s.Instances() {
		i.Host().Run(t, `systemctl stop etcd-agent-2379`)
	}
	s.SetImage(awsbed.Image2)
	s.succeedAtItsAddress(s.leader())
	fixture.RequireText(t, s.Apply().Output, "(its instance is terminated)")
	s.awaitHealed(3)
	s.requireImage(awsbed.Image2)
	s.writer.Check(t)
	s.requireSettled()
}

// succeedAtItsAddress ends an instance, and returns as the group launches the next one at its address.
func (s *Site) succeedAtItsAddress(dead *awsbed.Instance) {
	s.t.Helper()
	before, launching := s.Instances(), awsbed.Params{"ScalingProcesses.member.1": "Launch"}
	s.Group.Do("SuspendProcesses", launching)
	s.Cloud.Kill(dead)
	s.Cloud.FreeAddressOf(dead)
	s.Group.Do("ResumeProcesses", launching)
	if successor := s.awaitLaunches(1, before...)[0]; successor.Address != dead.Address {
		s.t.Fatalf("the successor is at %s, want %s", successor.Address, dead.Address)
	}
}

func TestOneGroupIsImportedFromAnInstanceThatNoApplyHasSeen(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Start(t, 3)
	first := s.Instances()
	s.Cloud.Kill(first[0])
	s.awaitHealed(3)
	successor := s.awaitSuccessors(1, first...)[0]

	s.Run("state", "rm", "etcd_cluster.main", "etcd_host.node")
	imports := fixture.ImportHCL("etcd_cluster.main", successor.Address)
	for _, name := range []string{"a", "b", "c"} {
		imports += fixture.ImportHCL(fixture.HostAddress(name), successor.Address+","+name)
	}
	s.WriteFile("imports.tf", imports)
	if steps := s.Apply().Steps(); len(steps) > 0 {
		t.Errorf("the import took the steps %q", steps)
	}
	s.writer.Check(t)
	s.requireSettled()
}

func TestOneGroupRemovesNobodyWithoutProof(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Start(t, 3)
	leader, followers := s.leader(), s.followers()
	cutOff, before := followers[0], s.memberIDs(leader)

	cutOff.Host().Partition(t, leader.Host(), followers[1].Host())
	s.awaitAgentSays("its host cannot be reached", leader)
	testbed.Eventually(t, func() error {
		_, err := leader.Host().Exec(`etcd-agent job gauges "$1" | grep '^etcd_agent_healing_blocked{.*} 1$'`, fixture.UsualFolder)
		return err
	})
	// Now the lists lack it too, as they do an hour after a termination.
	s.Cloud.Unlist(cutOff)
	s.awaitAgentSays("which is no proof that it has ended", leader)
	s.Cloud.Unlist()
	cutOff.Host().Heal(t)

	s.awaitHealed(3)
	if after := s.memberIDs(leader); after != before || len(s.reports()) > 0 {
		t.Fatalf("the members went from %q to %q, with the reports %v", before, after, s.reports())
	}
	s.writer.Check(t)
	s.requireSettled()
}

func TestOneGroupHealsThroughASlowAndThrottlingCloud(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Start(t, 3)
	var calls, throttled atomic.Int64
	s.Cloud.Intercept(func(awsbed.Call) *awsbed.Fault {
		switch calls.Add(1) % 4 {
		case 0:
			time.Sleep(2 * time.Second)
		case 1:
			throttled.Add(1)
			return &awsbed.Fault{Code: "Throttling", Message: "Rate exceeded"}
		}
		return nil
	})
	s.Cloud.Kill(s.leader())
	s.AwaitVoters(3)
	s.Cloud.Intercept(nil)
	s.awaitHealed(3)
	if throttled.Load() == 0 {
		t.Error("no call was throttled")
	}
	s.writer.Check(t)
	s.requireSettled()
}

func TestOneGroupHealsThoughItsAgentDiesAtEachStep(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Start(t, 3)
	victim, survivors := s.followers()[0], []*awsbed.Instance{s.leader(), s.followers()[1]}
	// An agent is killed as it begins a step that none was killed at before, which is just after the last one.
	const assassin = `journalctl -f -n 0 -u 'etcd-agent-*' -o cat | while read -r word number step; do
	[ "$word" = step ] && ! grep -qxF -- "$step" /run/killed-at || continue
	echo "$step" >>/run/killed-at
	systemctl kill --signal KILL etcd-agent-2379
done`
	for _, i := range survivors {
		i.Host().Run(t, `: >/run/killed-at; systemd-run --quiet --unit assassin sh -c "$1"`, strings.ReplaceAll(assassin, "$", "$$"))
	}
	s.Cloud.Kill(victim)
	s.awaitAgentSays("as a learner", survivors...)
	s.awaitHealed(3)
	var killedAt string
	for _, i := range survivors {
		killedAt += i.Host().Run(t, "systemctl stop assassin; cat /run/killed-at") + "\n"
	}
	fixture.RequireText(t, killedAt, "remove", "prepare etcd", "issue certificates", "as a learner", "start the learner", "promote", "register")
	s.writer.Check(t)
	s.requireSettled()
}

func TestOneGroupGivesUpOnDeadMembersOneAtATime(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Prepare(t, 5)
	s.Set("replace_after", "45s")
	s.create()
	dead := s.followers()[:2]
	var overlapping atomic.Bool
	s.Cloud.Intercept(func(call awsbed.Call) *awsbed.Fault {
		for _, earlier := range s.reports() {
			other := earlier.Params["InstanceId"]
			isAnother := call.Action == "SetInstanceHealth" && call.Params["InstanceId"] != other
			if isAnother && s.Cloud.Instance(other).State() != awsbed.Terminated {
				overlapping.Store(true)
			}
		}
		return nil
	})
	dead[0].Host().Run(t, "systemctl stop etcd-member-2379")
	dead[1].Host().PowerOff(t)
	for _, i := range dead {
		i.Await(awsbed.Terminated)
	}
	s.awaitHealed(5)
	// On a busy machine, a successor too may outlast so short a replace_after.
	if reports := s.reports(); len(reports) < 2 || overlapping.Load() {
		t.Errorf("want each report after the instance of the one before has ended; got %v", reports)
	}
	s.writer.Check(t)
	s.requireSettled()
}

func TestOneGroupReplacesASuccessorThatCannotStart(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Prepare(t, 3)
	s.Set("replace_after", "45s")
	s.create()
	leader, followers := s.leader(), s.followers()
	// The agents are held back until the successor is spoilt.
	for _, i := range []*awsbed.Instance{leader, followers[1]} {
		i.Host().Run(t, "systemctl stop etcd-agent-2379")
	}
	s.Cloud.Kill(followers[0])
	followers[0].LetHooksTimeOut()
	spoilt := s.awaitSuccessors(1, leader, followers[0], followers[1])[0]
	spoilt.Host().WriteFile(t, "/etc/systemd/system/etcd-member-2379.service.d/fail.conf", "[Service]\nExecStartPre=/bin/false\n", 0o644)
	for _, i := range []*awsbed.Instance{leader, followers[1]} {
		i.Host().Run(t, "systemctl start etcd-agent-2379")
	}

	s.awaitAgentSays("The learner was removed again", leader, followers[1])
	spoilt.Await(awsbed.Terminated)
	s.awaitHealed(3)
	s.writer.Check(t)
	s.requireSettled()
}

// awaitSuccessors is awaitLaunches, and then waits until their agents listen.
func (s *Site) awaitSuccessors(count int, earlier ...*awsbed.Instance) []*awsbed.Instance {
	s.t.Helper()
	successors := s.awaitLaunches(count, earlier...)
	for _, i := range successors {
		s.awaitAgentSays("can log in on port", i)
	}
	return successors
}

func TestOneGroupHandsOverOnItsHook(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Start(t, 3)
	s.Cloud.SetDelays(awsbed.Delays{Drain: 3 * time.Second})
	leader, followers := s.leader(), s.followers()
	s.Cloud.Do(awsbed.AutoScaling, "TerminateInstanceInAutoScalingGroup",
		awsbed.Params{"InstanceId": leader.ID, "ShouldDecrementDesiredCapacity": "false"})
	// The hook would hold it for longer than this waits.
	leader.Await(awsbed.Terminated)
	s.awaitHealed(3)
	s.awaitAgentSays("its group is terminating its instance", append(followers, s.Instances()...)...)
	s.writer.CheckUnbroken(t)
	s.requireSettled()
}

func TestOneGroupRenewsShortLivedCertificates(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Prepare(t, 3)
	s.configure(`certificate_validity = "2min"`)
	s.create()
	expiry := func(i *awsbed.Instance) string {
		return i.Host().Run(t, `etcd-agent status --json | grep certificates_expire`)
	}
	for _, i := range s.Instances() {
		first := expiry(i)
		testbed.Eventually(t, func() error {
			if expiry(i) == first {
				return fmt.Errorf("%s still has %s", i.ID, first)
			}
			return nil
		})
	}
	s.awaitHealed(3)
	s.writer.CheckUnbroken(t)
	s.requireSettled()
}
