package singlegroup

import (
	"crypto/x509"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/awsbed"
)

func (s *Site) requireImage(image string) {
	s.t.Helper()
	for _, i := range s.Instances() {
		if i.Image != image {
			s.t.Fatalf("%s has the image %s, want %s", i.ID, i.Image, image)
		}
	}
}

func (s *Site) SetImage(image string) {
	s.Group.SetImage(image)
	s.use(s.Group)
}

func TestOneGroupGrowsShrinksAndRolls(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Start(t, 3)

	s.resize(5)
	fixture.RequireText(t, s.Apply().Output, "set the capacity of the group to 5 instances", "add d (new host) as a learner")
	s.awaitHealed(5)
	s.requireZones(1, 2, 2)
	s.requireSettled()

	// The shrink must not count on protection.
	for _, i := range s.Instances() {
		s.Group.Do("SetInstanceProtection", awsbed.Params{"InstanceIds.member.1": i.ID, "ProtectedFromScaleIn": "false"})
	}
	s.resize(3)
	fixture.RequireText(t, s.Apply().Output, "remove e (", "lower the capacity of its group")
	s.awaitHealed(3)
	s.requireZones(1, 1, 1)
	s.requireSettled()

	s.SetImage(awsbed.Image2)
	fixture.RequireSequence(t, strings.Split(s.Apply().Output, "\n"),
		"in standby", "as a learner", "promote", "remove", "terminate the old instance", "in standby")
	s.awaitHealed(3)
	s.requireImage(awsbed.Image2)
	s.requireZones(1, 1, 1)
	s.writer.CheckUnbroken(t)
	s.requireSettled()
}

func TestOneGroupIsPinned(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Prepare(t, 3)
	s.Config(agentHCL + fmt.Sprintf(clusterHCL, "", false))
	s.create()
	old := s.Group

	s.use(s.newGroup("another", s.userData))
	fixture.RequireText(t, s.ApplyError(), "Refusing to release the Auto Scaling group etcd", "holds member")
	s.use(old)
	s.configure("")
	s.Apply()
	s.AwaitVoters(3)

	s.use(s.newGroup("third", s.userData))
	s.Apply()
	s.awaitHealed(3)
	s.writer.CheckUnbroken(t)
	s.requireSettled()
}

func TestOneGroupHealsOrRollsButNeverBoth(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Start(t, 3)
	leader, followers := s.leader(), s.followers()
	s.SetImage(awsbed.Image2)
	s.Cloud.Kill(followers[0])
	s.awaitAgentSays("its instance is terminated)", leader, followers[1])
	// The agents go on looking throughout, and find instances in standby and learners that are not theirs.
	s.Apply()
	s.awaitHealed(3)
	s.requireImage(awsbed.Image2)
	s.writer.Check(t)
	s.requireSettled()
}

func TestOneGroupProvesThatItCanHeal(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Prepare(t, 3)
	s.use(s.newGroup("plain", "#!/bin/sh\n"))
	fixture.RequireText(t, s.ApplyError(), "has not run the user data", "shared_group = true", "The cluster serves")

	var denied atomic.Value
	s.Cloud.Intercept(func(call awsbed.Call) *awsbed.Fault {
		if call.Action == denied.Load() && call.Caller != awsbed.Runner {
			return &awsbed.Fault{Code: "AccessDenied", Message: "not authorized to perform " + call.Action}
		}
		return nil
	})
	s.Group.Machine.UserData = s.userData
	s.SetImage(awsbed.Image2)
	for _, action := range []string{"SetInstanceHealth", "CompleteLifecycleAction", "RegisterTargets"} {
		denied.Store(action)
		fixture.RequireText(t, s.ApplyError(), "its agent could not heal the cluster", "not authorized to perform "+action)
	}

	s.Cloud.Intercept(nil)
	walledOff := s.Instances()[0].Host()
	walledOff.BlockPort(t, cloud.AgentPort)
	fixture.RequireText(t, s.ApplyError(), "cannot log in to that of", "Open TCP port 979")

	walledOff.Heal(t)
	fixture.RequireSequence(t, s.Apply().Steps(), "check any user data for healing")
	s.requireSettled()
}

func TestOneGroupRefusesWhatItsAgentsCouldNotServe(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Prepare(t, 3)
	whole := agentHCL + fmt.Sprintf(clusterHCL, "", true)
	s.Config(whole + `
resource "etcd_member" "extra" {
  cluster = etcd_cluster.main.ref
  name    = "extra"
  host    = etcd_host.node["a"]
}`)
	fixture.RequireText(t, s.PlanError(), "etcd_cluster alone sets the capacity")

	signsNoCA := fixture.NewCompanyCA(t, "company", nil, func(c *x509.Certificate) { c.MaxPathLen, c.MaxPathLenZero = 0, true })
	s.Config(strings.Replace(whole, `"etcd_pki" "main" {}`, `"etcd_pki" "main" {`+"\n"+signsNoCA.Arguments(t)+"\n}", 1))
	fixture.RequireText(t, s.PlanError(), "need an intermediate CA", "a path length constraint")

	s.Config(whole + `
resource "etcd_host" "fixed" {
  address = "10.0.0.1"
  autoscaling_group {
    arn    = var.group.arn
    shared = true
  }
}`)
	fixture.RequireText(t, s.PlanError(), "shared group gives each instance an address of its own")
}
