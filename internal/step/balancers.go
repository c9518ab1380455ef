package step

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// The steps in this file change where a load balancer sends clients.

// Balanced is some members, and the targets by which their target groups know them.
type Balanced struct {
	Targets[Target]
	InGroups []cloud.BalancerTarget
}

// Register adds targets, and waits until the load balancer sends them traffic.
type Register struct {
	disruptsNobody
	Balanced
}

func (s Register) String() string {
	return "register " + s.who() + " with the load balancer, and wait for the health check"
}

func (s Register) predict(p *Prediction) {
	p.deregister(s.InGroups)
	for _, target := range s.InGroups {
		group := p.TargetGroup(target.TargetGroup)
		group.Targets = append(group.Targets, cloud.Registration{Target: target.Target, Health: cloud.Healthy})
	}
}

// Drain takes targets out, and waits until the load balancer has let them go.
type Drain struct {
	disruptsNobody
	Balanced
}

func (s Drain) String() string { return "drain " + s.who() + " from the load balancer" }

func (s Drain) predict(p *Prediction) { p.deregister(s.InGroups) }

// Deregister takes out targets that lead to no member.
type Deregister struct {
	disruptsNobody
	wholeCluster
	InGroups []cloud.BalancerTarget
}

func (Deregister) String() string { return "take former members out of the load balancer" }

func (s Deregister) predict(p *Prediction) { p.deregister(s.InGroups) }

func (p *Prediction) deregister(targets []cloud.BalancerTarget) {
	for _, target := range targets {
		group := p.TargetGroup(target.TargetGroup)
		group.Targets = lists.Filter(group.Targets, func(r cloud.Registration) bool {
			return r.Target != target.Target
		})
	}
}
