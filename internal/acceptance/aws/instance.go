package aws

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/awsbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestAWSIsNotCalledWithoutCause(t *testing.T) {
	t.Parallel()
	cloud := awsbed.New(t)
	f := fixture.New(t, machines.Local, "a")
	cloud.Connect(f.Workspace)
	// Even a look-up of credentials would show, as a call of STS.
	f.ProviderHCL = fmt.Sprintf("aws {\n  assume_role { role_arn = \"arn:aws:iam::%s:role/etcd\" }\n}", cloud.Account)
	f.Apply()
	f.RequireCalmPlan()
	f.Destroy()
	if calls := cloud.Calls(); len(calls) > 0 {
		t.Fatalf("AWS was called: %v", calls)
	}
}

// configureAccess leads the provider to AWS through its block alone, with a profile and a role.
func (f *awsFixture) configureAccess() {
	f.WriteFile("credentials", fmt.Sprintf("[ops]\naws_access_key_id = %s\naws_secret_access_key = emulated\n", awsbed.Runner))
	f.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(f.Dir, "credentials"))
	f.Setenv("AWS_CONFIG_FILE", filepath.Join(f.Dir, "no-config"))
	f.ProviderHCL = fmt.Sprintf(`aws {
    region   = %q
    endpoint = %q
    profile  = "ops"
    assume_role {
      role_arn    = "arn:aws:iam::%s:role/etcd"
      external_id = "agreed"
    }
  }`, awsbed.Region, f.cloud.URL, f.cloud.Account)
}

func (f *awsFixture) requireRoleWasUsed() {
	f.T.Helper()
	for _, call := range f.cloud.Calls() {
		if assuming := call.Action == "AssumeRole"; assuming != (call.Caller == awsbed.Runner) || assuming && call.Params["ExternalId"] != "agreed" {
			f.T.Fatalf("the profile should assume the role, and the role do the rest: %s", call)
		}
	}
}

func TestAWSSoleMemberOutlivesItsInstances(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := newUnconnectedAWSFixture(t)
	f.configureAccess()
	f.addInstances(awsTraits{protect: true, volume: true}, "a")
	ids := f.begin()
	old := f.instanceOf("a")

	f.cloud.Do(awsbed.EC2, "ModifyInstanceAttribute", awsbed.Params{"InstanceId": old.ID, "DisableApiStop.Value": "false"})
	fixture.RequireSequence(t, f.Apply().Steps(), `protect the instance of "a"`)
	f.requireProtection(true, old)

	f.replaceInstance("a", awsbed.Machine{Type: "t2.small"})
	f.Apply()
	f.terminate(old)
	f.requireSettledAs(ids)

	// No other member can vouch for a dead instance here, so only EC2's word makes gone_machines needless.
	f.cloud.Kill(f.instanceOf("a"))
	f.replaceInstance("a", awsbed.Machine{})
	f.Apply()
	f.requireSettledAs(ids)
	f.checkWriterAfterOutage()

	f.cloud.Kill(f.instanceOf("a"))
	f.destroyAndRequireLetGo()
	f.requireRoleWasUsed()
}

func TestAWSProtectionFollowsTheMember(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := newAWSFixture(t)
	f.addInstances(awsTraits{protect: true}, "a", "b", "c")
	ids := f.begin()

	resized := f.instanceOf("a")
	f.edit("a", func(h *awsHost) { h.Maintenance = true })
	fixture.RequireSequence(t, f.Apply().Steps(), `stop "a"`, `lift the protection of the instance of "a"`)
	f.requireProtection(false, resized)
	f.requireProtection(true, f.instancesOf("b", "c")...)
	f.RequireEmptyPlan()
	f.switchInstance(resized, "StopInstances", awsbed.Stopped)
	f.switchInstance(resized, "StartInstances", awsbed.Running)
	f.edit("a", func(h *awsHost) { h.Maintenance = false })
	f.Apply()
	f.requireSettledAs(ids)

	f.edit("b", func(h *awsHost) { h.Protect = false })
	f.Apply()
	f.requireSettledAs(ids)

	f.cloud.Kill(f.instanceOf("c"))
	f.replaceInstance("c", awsbed.Machine{})
	f.Apply()
	ids = f.requireSettledAs(ids, "c")

	f.NoLifecycle = true
	f.Apply()
	f.replaceInstance("a", awsbed.Machine{})
	fixture.RequireText(t, f.ApplyError(), "Refusing to release", "create_before_destroy = true")
	f.requireProtection(true, resized)
	f.NoLifecycle = false
	f.Apply()
	f.terminate(resized)
	f.requireSettledAs(ids, "a")
	f.checkWriter()

	f.cloud.Kill(f.instancesOf("a", "b")...)
	f.destroyAndRequireLetGo()
}

func TestAWSThatThrottlesOrRefuses(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := newAWSFixture(t)
	var calls atomic.Int32
	f.cloud.Intercept(func(awsbed.Call) *awsbed.Fault {
		if calls.Add(1)%4 == 0 {
			return &awsbed.Fault{Code: "RequestLimitExceeded", Message: "Request limit exceeded.", Status: 503}
		}
		return nil
	})
	f.addInstances(awsTraits{protect: true, volume: true}, "a", "b", "c")
	ids := f.begin()
	f.replaceInstance("a", awsbed.Machine{})
	f.Apply()
	f.requireSettledAs(ids)

	const refusal = "You are not authorized to perform this operation."
	deny := func(prefix string) {
		f.cloud.Intercept(func(call awsbed.Call) *awsbed.Fault {
			if strings.HasPrefix(call.Action, prefix) {
				return &awsbed.Fault{Code: "UnauthorizedOperation", Message: refusal, Status: 403}
			}
			return nil
		})
	}
	deny("")
	fixture.RequireText(t, f.Plan().Output, "cannot be checked with AWS", refusal)

	f.replaceInstance("b", awsbed.Machine{})
	for _, action := range []string{"DetachVolume", "AttachVolume"} {
		deny(action)
		fixture.RequireText(t, f.ApplyError(), refusal)
	}
	f.cloud.Intercept(nil)
	f.Apply()
	f.requireSettledAs(ids)
	f.checkWriter()
}

func TestAWSBalancerLeadsThroughAFullReplacement(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := newAWSFixture(t)
	f.addBalancer("instance")
	f.addInstances(awsTraits{}, "a", "b", "c")
	ids := f.begin()
	f.requireBalanced()

	// Registration outlasts both the whole roll and the writer's patience.
	f.cloud.SetDelays(awsbed.Delays{Register: 25 * time.Second, Drain: 3 * time.Second})
	old := f.instancesOf("a", "b", "c")
	for name := range f.hosts {
		f.replaceInstance(name, awsbed.Machine{})
	}
	stopWatching := f.watchBalancer(3)
	fixture.RequireSequence(t, f.Apply().Steps(), "promote", "register", "drain", "remove")
	f.terminate(old...)
	stopWatching()
	f.requireBalanced()
	ids = f.requireSettledAs(ids, "a", "b", "c")

	f.cloud.SetDelays(awsbed.Delays{Register: awsbed.Never})
	f.replaceInstance("a", awsbed.Machine{})
	stopWatching = f.watchBalancer(3)
	f.applyInVain("Target registration is in progress", "No member was taken away")
	f.cloud.SetDelays(awsbed.Delays{})
	f.Apply()
	stopWatching()
	f.requireBalanced()
	ids = f.requireSettledAs(ids, "a")

	f.cloud.Do(awsbed.Balancing, "DeregisterTargets", awsbed.Params{"TargetGroupArn": f.balancer.TargetGroup, "Targets.member.1.Id": f.healthyTargets()[0]})
	fixture.RequireSequence(t, f.Apply().Steps(), "register")
	f.requireBalanced()
	f.requireSettledAs(ids)
	f.checkWriter()
	f.destroyAndRequireLetGo()
}

func TestImportOnAWS(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := newAWSFixture(t)
	f.addInstances(awsTraits{protect: true, volume: true}, "a")
	f.addGroup("b", awsTraits{volume: true})
	f.addBalancer("instance")
	ids := f.begin()
	f.Forget("etcd_host.aws", fixture.ClusterAddress)
	f.ExtraHCL += fixture.ImportHCL(fixture.ClusterAddress, f.instanceOf("b").Address)
	for name := range f.hosts {
		f.ExtraHCL += fixture.ImportHCL(fmt.Sprintf("etcd_host.aws[%q]", name), f.instanceOf(name).Address)
	}
	f.ApplyImports()
	f.requireSettledAs(ids)
	f.checkWriter()
}
