package step

import (
	"cmp"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// The steps in this file are for a cluster that lets clients in by password alone.

// AddLogins gives hosts users of their own, as which the provider and the agents log in.
type AddLogins struct {
	disruptsNobody
	Targets[Target]
}

func (s AddLogins) String() string {
	return "add a login with the role root for the host of " + s.who()
}

func (s AddLogins) predict(p *Prediction) {
	for _, t := range s.Targets {
		status := p.StatusOf(t.Host)
		status.LoginUser = cmp.Or(status.LoginUser, cluster.HostLoginPrefix+t.Host.ID)
		added := []string{status.LoginUser}
		p.Auth.HostUsers, p.Auth.Roots = lists.Union(p.Auth.HostUsers, added), lists.Union(p.Auth.Roots, added)
	}
}

// EnableAuth makes etcd check users and permissions.
type EnableAuth struct {
	disruptsNobody
	wholeCluster
}

func (EnableAuth) String() string { return "enable auth, if it is not enabled" }

func (EnableAuth) costs(cluster.Observed) []string {
	return []string{"clients that have no user are then refused"}
}

func (EnableAuth) predict(p *Prediction) { p.Auth.Enabled = true }

// RemoveLogins deletes users from etcd, and then the logins of its targets from their hosts.
type RemoveLogins struct {
	disruptsNobody
	Targets[Target]
	Users []string
}

func (RemoveLogins) String() string { return "delete the logins that hosts no longer need" }

func (s RemoveLogins) predict(p *Prediction) {
	p.Auth.HostUsers, p.Auth.Roots = lists.Without(p.Auth.HostUsers, s.Users), lists.Without(p.Auth.Roots, s.Users)
	for _, t := range s.Targets {
		p.StatusOf(t.Host).LoginUser = ""
	}
}
