package singlegroup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/awsbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

const agentHCL = `
variable "ssh_key" { sensitive = true }
variable "bucket" {}
variable "names" { type = set(string) }
variable "group" { default = null }
variable "balancer" { default = null }
variable "replace_after" { default = null }

provider "etcd" {
  ssh {
    user        = "` + testbed.User + `"
    private_key = var.ssh_key
  }
  s3 { path_style = true }
}

resource "etcd_agent" "main" {
  destination = "s3://${var.bucket}/agent"
}

data "etcd_user_data" "group" {
  agent        = etcd_agent.main
  shared_group = true
}

output "user_data" { value = data.etcd_user_data.group.script }
`

const clusterHCL = `
resource "etcd_pki" "main" {}

resource "etcd_host" "node" {
  for_each = var.names
  autoscaling_group {
    arn                     = var.group.arn
    launch_template_version = var.group.version
    shared                  = true
    replace_after           = var.replace_after
  }
}

resource "etcd_cluster" "main" {
  name                = "main"
  version             = "` + mirror.V36 + `"
  pki                 = etcd_pki.main.authority
  members             = etcd_host.node
  stable_endpoint     = "https://${var.balancer.endpoint}"
  target_group_arns   = [var.balancer.target_group]
  deletion_protection = false
  backup {
    destination   = "s3://${var.bucket}/main"
    s3_path_style = true
  }
  %s
  lifecycle { create_before_destroy = %t }
}

resource "etcd_client_certificate" "writer" {
  pki         = etcd_pki.main.authority
  common_name = "writer"
}

output "endpoints" { value = [etcd_cluster.main.stable_endpoint] }
output "ca_pem" { value = etcd_client_certificate.writer.ca_pem }
output "cert_pem" { value = etcd_client_certificate.writer.cert_pem }
output "key_pem" {
  value     = etcd_client_certificate.writer.key_pem
  sensitive = true
}
`

// Site is a cluster in one group behind a load balancer, which is all that its clients know.
type Site struct {
	*workspace.Workspace
	Cloud    *awsbed.Cloud
	Group    *awsbed.Group
	t        testing.TB
	balancer awsbed.Balancer
	userData string
	clients  traffic.Cluster
	writer   *traffic.Writer
}

// Prepare makes all but the cluster. The group is empty, as the module makes it.
func Prepare(t testing.TB, size int) *Site {
	c := awsbed.New(t)
	s := &Site{Workspace: workspace.New(t), Cloud: c, t: t}
	c.Connect(s.Workspace)
	s.Set("ssh_key", testbed.ClientKey().PrivatePEM)
	s.Set("bucket", c.NewBucket("etcd"))
	s.resize(size)
	s.Config(agentHCL)
	s.Apply()
	s.userData, s.balancer = s.OutputString("user_data"), c.NewBalancer("etcd", "ip", 2379)
	s.Set("balancer", map[string]string{"endpoint": s.balancer.Endpoint, "target_group": s.balancer.TargetGroup})
	s.use(s.newGroup("etcd", s.userData))
	s.configure("")
	return s
}

// Start creates a cluster of that many members, and starts a writer.
func Start(t testing.TB, size int) *Site {
	s := Prepare(t, size)
	s.create()
	return s
}

func (s *Site) create() {
	s.t.Helper()
	s.Apply()
	s.clients = s.Cluster()
	s.startWriter()
}

func (s *Site) startWriter() {
	s.t.Helper()
	s.writer = s.clients.StartWriter(s.t, traffic.WriterOptions{Pinned: true})
}

func (s *Site) newGroup(name, userData string) *awsbed.Group {
	const hook, tag = "LifecycleHookSpecificationList.member.1.", "Tags.member.1."
	g := s.Cloud.NewSpreadGroup(name, 0, awsbed.Machine{Image: awsbed.Image1, UserData: userData}, awsbed.Params{
		"MaxSize":                  "7",
		hook + "LifecycleHookName": cloud.HandoverHook, hook + "HeartbeatTimeout": "900", hook + "DefaultResult": "CONTINUE",
		hook + "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING",
		tag + "Key":                  "etcd-cluster", tag + "Value": "main", tag + "PropagateAtLaunch": "true",
	})
	g.Do("SuspendProcesses", awsbed.Params{"ScalingProcesses.member.1": "AZRebalance"})
	return g
}

// use puts a group, at its present version, in the configuration.
func (s *Site) use(g *awsbed.Group) {
	s.Group = g
	s.Set("group", map[string]string{"arn": g.ARN, "version": fmt.Sprint(g.Version)})
}

func (s *Site) resize(size int) { s.Set("names", strings.Split("abcde"[:size], "")) }

// configure gives the cluster further arguments.
func (s *Site) configure(arguments string) {
	s.Config(agentHCL + fmt.Sprintf(clusterHCL, arguments, true))
}

func peerURL(i *awsbed.Instance) string { return "https://" + i.Address + ":2380" }

func (s *Site) Instances() []*awsbed.Instance { return s.Cloud.GroupInstances(s.Group.Name) }

func (s *Site) leader() *awsbed.Instance {
	s.t.Helper()
	leader := s.clients.Leader(s.t)
	for _, i := range s.Instances() {
		if leader.PeerURLs[0] == peerURL(i) {
			return i
		}
	}
	s.t.Fatalf("the leader %v is on no instance of the group", leader)
	return nil
}

func (s *Site) followers() []*awsbed.Instance {
	s.t.Helper()
	leader := s.leader()
	return slices.DeleteFunc(s.Instances(), func(i *awsbed.Instance) bool { return i == leader })
}

// KillLeader ends the leader's instance, and returns as the group launches its successor.
func (s *Site) KillLeader() {
	s.t.Helper()
	before := s.Instances()
	s.Cloud.Kill(s.leader())
	s.awaitLaunches(1, before...)
}

// awaitLaunches waits until the group has launched that many besides the earlier ones. They may still be booting.
func (s *Site) awaitLaunches(count int, earlier ...*awsbed.Instance) (launched []*awsbed.Instance) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		if launched = lists.Without(s.Instances(), earlier); len(launched) != count {
			return fmt.Errorf("there are %d successors, want %d", len(launched), count)
		}
		return nil
	})
	return launched
}

// AwaitVoters waits until the group has that many instances, and the members are one serving voter on each.
func (s *Site) AwaitVoters(count int) {
	s.t.Helper()
	client := s.clients.Client(s.t)
	defer func() { _ = client.Close() }()
	testbed.Eventually(s.t, func() error {
		ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Second)
		defer cancel()
		list, err := client.MemberList(ctx)
		if err != nil {
			return err
		}
		instances := s.Instances()
		for _, i := range instances {
			votes := func(m *pb.Member) bool { return !m.IsLearner && m.Name != "" && m.PeerURLs[0] == peerURL(i) }
			if !slices.ContainsFunc(list.Members, votes) {
				return fmt.Errorf("%s (%s) has no voter among %v", i.ID, i.Address, list.Members)
			}
		}
		if len(instances) != count || len(list.Members) != count {
			return fmt.Errorf("want %d voters, and there are %d instances for %v", count, len(instances), list.Members)
		}
		return nil
	})
	for _, i := range s.Instances() {
		s.clients.At(i.Address + ":2379").Members(s.t)
	}
}

// awaitHealed is AwaitVoters, and then waits for all that the agents do after a promotion.
func (s *Site) awaitHealed(count int) {
	s.t.Helper()
	s.AwaitVoters(count)
	testbed.Eventually(s.t, func() error {
		targets := s.Cloud.Targets(s.balancer.TargetGroup)
		for _, i := range s.Instances() {
			if len(targets) != count || targets[i.Address] != awsbed.Healthy || !i.ProtectedFromScaleIn() {
				return fmt.Errorf("%s is protected: %t, and the targets are %v", i.Address, i.ProtectedFromScaleIn(), targets)
			}
			if _, err := i.Host().Exec(`systemctl is-active etcd-agent-2379 && [ ! -s /run/etcd-member/etcd-member-2379.lock ]`); err != nil {
				return fmt.Errorf("%s has no agent, or is locked: %w", i.ID, err)
			}
		}
		return nil
	})
}

// memberIDs are those that one instance's member lists, whether or not it has a quorum.
func (s *Site) memberIDs(i *awsbed.Instance) string {
	s.t.Helper()
	return i.Host().Run(s.t, `etcd-agent ctl member list --consistency s | cut -d, -f1 | sort`)
}

// awaitAgentSays waits until the agent on one of the instances has logged a text.
func (s *Site) awaitAgentSays(text string, on ...*awsbed.Instance) {
	s.t.Helper()
	testbed.Eventually(s.t, func() (err error) {
		for _, i := range on {
			if _, err = i.Host().Exec(`journalctl -u 'etcd-agent-*' -u etcd-heal-group -o cat | grep -F -- "$1"`, text); err == nil {
				return nil
			}
		}
		return fmt.Errorf("no agent has said %q: %w", text, err)
	})
}

// requireSettled requires an empty plan without a warning.
func (s *Site) requireSettled() {
	s.t.Helper()
	if result := s.RequireEmptyPlan(); len(result.Warnings()) > 0 {
		s.t.Fatalf("the plan warns:\n%s", result.Output)
	}
}

func (s *Site) requireZones(want ...int) {
	s.t.Helper()
	counts := make([]int, len(awsbed.Zones))
	for _, i := range s.Instances() {
		counts[slices.Index(awsbed.Zones[:], i.Zone)]++
	}
	if slices.Sort(counts); !slices.Equal(counts, want) {
		s.t.Fatalf("the zones have %v instances, want %v", counts, want)
	}
}

// requireNoMemberOn requires that nothing was started or certified on the instances.
func (s *Site) requireNoMemberOn(instances ...*awsbed.Instance) {
	s.t.Helper()
	for _, i := range instances {
		_, err := i.Host().Exec(`! pgrep -x etcd && [ ! -e /var/lib/etcd-member/2379/tls/peer.pem ]`)
		fixture.NoError(s.t, err)
	}
}

// reports are the calls that have marked an instance as unhealthy.
func (s *Site) reports() []awsbed.Call {
	return slices.DeleteFunc(s.Cloud.Calls("SetInstanceHealth"),
		func(call awsbed.Call) bool { return call.Params["HealthStatus"] != "Unhealthy" })
}
