package aws

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/awsbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

const awsHostsHCL = `
variable "hosts" {
  type = map(object({
    instance = optional(string), address = optional(string), protect = optional(bool, false), maintenance = optional(bool)
    volume   = optional(string), size = optional(number), group = optional(string), version = optional(number)
    data_dir = optional(string)
  }))
}

resource "etcd_host" "aws" {
  for_each    = var.hosts
  address     = each.value.address
  machine_id  = each.value.instance
  maintenance = each.value.maintenance
  data_dir    = each.value.data_dir
  dynamic "ec2" {
    for_each = compact([each.value.instance])
    content { protect = each.value.protect ? null : false } # an ec2 block protects by default
  }
  dynamic "volume" {
    for_each = compact([each.value.volume])
    content {
      ebs_id = volume.value
      size   = each.value.size
    }
  }
  dynamic "autoscaling_group" {
    for_each = compact([each.value.group])
    content {
      arn                     = autoscaling_group.value
      launch_template_version = each.value.version
    }
  }
}
`

// awsHost is the arguments of an etcd_host.
type awsHost struct {
	Instance    string `json:"instance,omitempty"`
	Address     string `json:"address,omitempty"`
	Protect     bool   `json:"protect,omitempty"`
	Maintenance bool   `json:"maintenance,omitempty"`
	Volume      string `json:"volume,omitempty"`
	Size        int    `json:"size,omitempty"`
	Group       string `json:"group,omitempty"`
	Version     int    `json:"version,omitempty"`
	DataDir     string `json:"data_dir,omitempty"`

	zone int
}

// awsFixture is the usual configuration on instances, volumes and groups that the test makes itself,
// which saves running the AWS provider. The modules' tests run that.
type awsFixture struct {
	*fixture.Fixture
	cloud    *awsbed.Cloud
	hosts    map[string]*awsHost
	groups   map[string]*awsbed.Group
	balancer awsbed.Balancer
}

// awsTraits are what a member has besides its instance or group.
type awsTraits struct{ protect, volume, fixedInterface bool }

func newAWSFixture(t *testing.T) *awsFixture {
	t.Helper()
	f := newUnconnectedAWSFixture(t)
	f.cloud.Connect(f.Workspace)
	return f
}

// newUnconnectedAWSFixture puts no credentials, region or endpoint in Terraform's environment.
func newUnconnectedAWSFixture(t *testing.T) *awsFixture {
	t.Helper()
	f := &awsFixture{cloud: awsbed.New(t), hosts: map[string]*awsHost{}, groups: map[string]*awsbed.Group{}}
	f.Fixture = fixture.New(t, machines.SSH)
	f.Members, f.ExtraHCL = "etcd_host.aws", awsHostsHCL
	t.Cleanup(func() {
		for _, call := range f.cloud.Calls("DetachVolume") {
			if call.Params["Force"] == "true" {
				t.Errorf("a detach was forced: %s", call)
			}
		}
	})
	return f
}

// edit changes a member's etcd_host.
func (f *awsFixture) edit(name string, change func(*awsHost)) {
	f.T.Helper()
	change(f.hosts[name])
	f.Set("hosts", f.hosts)
}

func (f *awsFixture) addHost(name string, traits awsTraits) *awsHost {
	f.T.Helper()
	h := &awsHost{Protect: traits.protect, zone: len(f.hosts) % len(awsbed.Zones)}
	if traits.volume {
		h.Volume = f.cloud.NewVolume(h.zone, 1)
	}
	f.hosts[name] = h
	return h
}

func (f *awsFixture) addInstances(traits awsTraits, names ...string) {
	f.T.Helper()
	for _, name := range names {
		f.addHost(name, traits)
		f.replaceInstance(name, awsbed.Machine{})
	}
}

// replaceInstance gives a member's host a new instance, and returns that. The old one runs on.
func (f *awsFixture) replaceInstance(name string, m awsbed.Machine) *awsbed.Instance {
	f.T.Helper()
	m.Zone = f.hosts[name].zone
	i := f.cloud.NewInstance(m)
	f.useInstance(name, i)
	return i
}

func (f *awsFixture) useInstance(name string, i *awsbed.Instance) {
	f.T.Helper()
	f.edit(name, func(h *awsHost) { h.Instance, h.Address = i.ID, i.Address })
}

func (f *awsFixture) addGroup(name string, traits awsTraits) {
	f.T.Helper()
	h := f.addHost(name, traits)
	m := awsbed.Machine{Zone: h.zone, Image: awsbed.Image1}
	if traits.fixedInterface {
		m.Interface, h.Address = f.cloud.NewInterface(h.zone)
	}
	f.useGroup(name, f.cloud.NewGroup(name, m))
}

func (f *awsFixture) useGroup(name string, g *awsbed.Group) {
	f.T.Helper()
	f.groups[name] = g
	f.edit(name, func(h *awsHost) { h.Group, h.Version = g.ARN, g.Version })
}

// setAMI gives the members' groups a new version of their launch template.
func (f *awsFixture) setAMI(image string, names ...string) {
	f.T.Helper()
	for _, name := range names {
		f.groups[name].SetImage(image)
		f.useGroup(name, f.groups[name])
	}
}

// instanceOf returns a member's configured instance, or waits for its group to have just one.
func (f *awsFixture) instanceOf(name string) *awsbed.Instance {
	f.T.Helper()
	if g := f.groups[name]; g != nil {
		return g.Instance()
	}
	return f.cloud.Instance(f.hosts[name].Instance)
}

func (f *awsFixture) instancesOf(names ...string) (instances []*awsbed.Instance) {
	f.T.Helper()
	for _, name := range names {
		instances = append(instances, f.instanceOf(name))
	}
	return instances
}

// terminate fails the test if an instance is still protected.
func (f *awsFixture) terminate(instances ...*awsbed.Instance) {
	f.T.Helper()
	for _, i := range instances {
		f.cloud.Do(awsbed.EC2, "TerminateInstances", awsbed.Params{"InstanceId.1": i.ID})
	}
}

func (f *awsFixture) switchInstance(i *awsbed.Instance, action string, to awsbed.State) {
	f.T.Helper()
	f.cloud.Do(awsbed.EC2, action, awsbed.Params{"InstanceId.1": i.ID})
	i.Await(to)
}

func (f *awsFixture) requireProtection(want bool, instances ...*awsbed.Instance) {
	f.T.Helper()
	for _, i := range instances {
		if termination, stop := i.Protection(); termination != want || stop != want {
			f.T.Fatalf("%s has termination protection %t and stop protection %t, want %t", i.ID, termination, stop, want)
		}
	}
}

// requireInPlace checks, without asking the provider, that each member votes on its instance, with its volume and its protection.
func (f *awsFixture) requireInPlace() (ids map[string]uint64) {
	f.T.Helper()
	ids = map[string]uint64{}
	members := f.Cluster().Members(f.T)
	for _, member := range members {
		h := f.hosts[member.Name]
		if h == nil || member.IsLearner || len(members) != len(f.hosts) {
			f.T.Fatalf("the members are %v, want the voters %q", members, slices.Sorted(maps.Keys(f.hosts)))
		}
		i := f.instanceOf(member.Name)
		ids[member.Name] = member.ID
		if want := "https://" + i.Address + ":2380"; member.PeerURLs[0] != want {
			f.T.Fatalf("%q is at %s, want %s", member.Name, member.PeerURLs, want)
		}
		// The database must be on the volume, and not under its mount point.
		source := i.Host().Run(f.T, `findmnt -no SOURCE -T "$(readlink /proc/"$(pgrep -x etcd)"/fd/* | grep -m1 /snap/db)"`)
		if h.Volume != "" && (f.cloud.Holder(h.Volume) != i.ID || !strings.HasPrefix(source, "/dev/")) {
			f.T.Fatalf("%q on %s has its data on %s, and its volume is on %q", member.Name, i.ID, source, f.cloud.Holder(h.Volume))
		}
		if g := f.groups[member.Name]; g == nil {
			f.requireProtection(h.Protect, i)
		} else if !i.ProtectedFromScaleIn() || i.Image != g.Machine.Image {
			f.T.Fatalf("the instance of %q has the image %s, want %s, and scale-in protection is %t", member.Name, i.Image, g.Machine.Image, i.ProtectedFromScaleIn())
		}
	}
	return ids
}

// requireSettledAs is requireInPlace after a change: exactly the renewed members have new IDs, and the plan is empty and does not warn.
func (f *awsFixture) requireSettledAs(before map[string]uint64, renewed ...string) map[string]uint64 {
	f.T.Helper()
	after := f.requireInPlace()
	for name, id := range after {
		if changed := id != before[name]; changed != slices.Contains(renewed, name) {
			f.T.Fatalf("%q went from the ID %x to %x, and only %q should be new", name, before[name], id, renewed)
		}
	}
	f.RequireCalmPlan()
	return after
}

// begin creates the cluster, starts the writer, and returns the members' IDs.
func (f *awsFixture) begin() map[string]uint64 {
	f.T.Helper()
	f.Apply()
	if f.balancer.Endpoint == "" {
		f.StartWriter()
	} else {
		f.Writer = f.Cluster().At(f.balancer.Endpoint).StartWriter(f.T, traffic.WriterOptions{Pinned: true})
	}
	return f.requireInPlace()
}

// checkWriter is for changes that must never cost the quorum.
func (f *awsFixture) checkWriter() {
	f.T.Helper()
	f.Writer.CheckUnbroken(f.T)
}

// checkWriterAfterOutage first tells the writer where the members are, since it had nobody to follow.
func (f *awsFixture) checkWriterAfterOutage() {
	f.T.Helper()
	f.Writer.Redirect(f.Cluster().Endpoints...)
	f.Writer.Check(f.T)
}

// applyInVain is for an apply that waits for what never comes, and must say so when its time is up.
// On a busy machine the time may be up before the wait has begun, so it then gets more.
func (f *awsFixture) applyInVain(parts ...string) {
	f.T.Helper()
	unbounded, output := f.ClusterHCL, ""
	for limit := 30 * time.Second; limit <= 4*time.Minute && !strings.Contains(output, parts[0]); limit *= 2 {
		f.ClusterHCL = fmt.Sprintf("%s\ntimeouts { update = %q }", unbounded, limit)
		output = f.ApplyError()
	}
	f.ClusterHCL = unbounded
	fixture.RequireText(f.T, output, parts...)
}

// awaitCalls waits until there have been that many calls of an action.
func (f *awsFixture) awaitCalls(action string, count int) {
	f.T.Helper()
	testbed.Eventually(f.T, func() error {
		if made := len(f.cloud.Calls(action)); made < count {
			return fmt.Errorf("%s was called %d times, want %d", action, made, count)
		}
		return nil
	})
}

// addBalancer puts the cluster behind a load balancer, which is then all that the writer knows.
func (f *awsFixture) addBalancer(targetType string) {
	f.T.Helper()
	f.balancer = f.cloud.NewBalancer("etcd", targetType, 2379)
	f.ClusterHCL = fmt.Sprintf("stable_endpoint = \"https://%s\"\ntarget_group_arns = [%q]", f.balancer.Endpoint, f.balancer.TargetGroup)
}

func (f *awsFixture) healthyTargets() (ids []string) {
	for id, health := range f.cloud.Targets(f.balancer.TargetGroup) {
		if health == awsbed.Healthy {
			ids = append(ids, id)
		}
	}
	return ids
}

// requireBalanced waits until the members, by instance or by address, are all the targets, and healthy.
func (f *awsFixture) requireBalanced() {
	f.T.Helper()
	instances := f.instancesOf(slices.Collect(maps.Keys(f.hosts))...)
	testbed.Eventually(f.T, func() error {
		targets := f.cloud.Targets(f.balancer.TargetGroup)
		for _, i := range instances {
			if len(targets) != len(instances) || targets[i.ID] != awsbed.Healthy && targets[i.Address] != awsbed.Healthy {
				return fmt.Errorf("the targets are %v, want %s (%s) among %d", targets, i.ID, i.Address, len(instances))
			}
		}
		return nil
	})
}

// watchBalancer fails the test if fewer targets are ever healthy, or if a member stops before its target has drained.
func (f *awsFixture) watchBalancer(least int) (stop func()) {
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(250 * time.Millisecond):
			}
			if err := f.balancerProblem(least); err != nil {
				f.T.Error(err)
				return
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		watching.Wait()
	})
	f.T.Cleanup(stop)
	return stop
}

func (f *awsFixture) balancerProblem(least int) error {
	targets := f.cloud.Targets(f.balancer.TargetGroup)
	if healthy := f.healthyTargets(); len(healthy) < least {
		return fmt.Errorf("only %q are healthy, want %d of %v", healthy, least, targets)
	}
	for _, i := range f.cloud.Instances() {
		for _, id := range []string{i.ID, i.Address} {
			if targets[id] != awsbed.Draining {
				continue
			}
			if conn, err := net.DialTimeout("tcp", i.Address+":2379", time.Minute); err == nil {
				_ = conn.Close()
			} else if f.cloud.Targets(f.balancer.TargetGroup)[id] == awsbed.Draining {
				return fmt.Errorf("the member on %s stopped while it was draining: %w", id, err)
			}
		}
	}
	return nil
}

// destroyAndRequireLetGo checks that no member runs, and that nothing is protected from termination, attached or registered.
func (f *awsFixture) destroyAndRequireLetGo() {
	f.T.Helper()
	f.Render()
	f.Destroy()
	for _, i := range f.cloud.Instances() {
		f.requireProtection(false, i)
		if running := i.Host().Run(f.T, "pgrep -ax etcd || true"); running != "" {
			f.T.Fatalf("%s still runs %s", i.ID, running)
		}
	}
	for name, h := range f.hosts {
		if holder := f.cloud.Holder(h.Volume); holder != "" {
			f.T.Fatalf("the volume of %q is still attached to %s", name, holder)
		}
	}
	for id, health := range f.cloud.Targets(f.balancer.TargetGroup) {
		if health != awsbed.Draining {
			f.T.Fatalf("%s is still a target, and %s", id, health)
		}
	}
}
