package soak

import (
	"fmt"
	"maps"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/singlegroup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/awsbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

// groupSite has all members in one Auto Scaling group, whose agents heal it between and beside the applies.
type groupSite struct {
	*singlegroup.Site
	life  *life
	rolls int
	// mayTerminate is for one instance in a round. Two could be a majority, which nothing heals.
	mayTerminate bool
}

const groupOverride = `
provider "etcd" {
  ssh {
    user            = "` + testbed.User + `"
    private_key     = var.ssh_key
    connect_timeout = "10s"
  }
}
resource "etcd_pki" "main" {
  %s
}
resource "etcd_cluster" "main" {
  version = %q
  %s
}
`

func newGroupSite(l *life) site {
	s := &groupSite{Site: singlegroup.Prepare(l.t, 3), life: l}
	l.saboteur.terminate = s.terminate
	return s
}

func (s *groupSite) workspace() *workspace.Workspace { return s.Workspace }

func (s *groupSite) configure(c soakConfig) {
	s.Set("names", slices.Sorted(maps.Keys(c.images)))
	if c.rolls != s.rolls {
		images := []string{awsbed.Image1, awsbed.Image2, awsbed.Image3}
		s.SetImage(images[c.rolls%len(images)])
		s.rolls = c.rolls
	}
	s.WriteFile("soak_override.tf", fmt.Sprintf(groupOverride, c.pkiHCL(), c.version, busyAgents+c.flagsHCL("")))
}

func (s *groupSite) hosts() []*testbed.Host {
	hosts := lists.Map(s.Instances(), (*awsbed.Instance).HostIfRunning)
	return slices.DeleteFunc(hosts, func(h *testbed.Host) bool { return h == nil })
}

func (s *groupSite) terminate(h *testbed.Host) (hit bool) {
	instance := lists.Find(s.Instances(), func(i *awsbed.Instance) bool { return i.HostIfRunning() == h })
	if instance == nil || !s.mayTerminate {
		return false
	}
	s.mayTerminate = false
	s.Cloud.Kill(*instance)
	return true
}

func (s *groupSite) beginRound(round) { s.mayTerminate = true }

func (s *groupSite) members(soakConfig) []wantedMember {
	return lists.Map(s.Instances(), func(i *awsbed.Instance) wantedMember {
		if want := s.Group.Machine.Image; i.Image != want {
			s.life.t.Fatalf("%s has the image %s, want %s", i.ID, i.Image, want)
		}
		return wantedMember{host: i.Host()}
	})
}

func (s *groupSite) endRound(soakConfig) {}
