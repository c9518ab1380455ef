package records

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// SecureLogins prepares a cluster for clients that have only a password: first the provider's own way in, then auth.
// Until both are there, no member stops asking for certificates.
func SecureLogins(v *view.View) rule.Decision {
	if !v.Settings().PasswordClients {
		return rule.Decision{}
	}
	lacking := v.Where(v.Manages).Where(func(n *view.Node) bool {
		return n.Wanted && n.InUse() && !safety.HasWorkingLogin(v, n)
	})
	if len(lacking) > 0 {
		return rule.Take(step.AddLogins{Targets: lacking.Targets()})
	}
	if !v.Auth.Enabled {
		return rule.Take(step.EnableAuth{})
	}
	return rule.Decision{}
}

// RemoveLogins deletes the users of hosts that have left, and all of them once every member asks for certificates.
func RemoveLogins(v *view.View) rule.Decision {
	// A host that cannot be looked at may have any of the logins, and its member may depend on auth.
	if v.Any(func(n *view.Node) bool { return n.Entry != nil && !n.Reachable() }) {
		return rule.Decision{}
	}
	holders := v.Where(func(n *view.Node) bool { return n.InUse() && n.LoginUser != "" })
	takesPasswords := func(n *view.Node) bool { return n.InUse() && n.Process != nil && n.Process.PasswordClients }
	removal := step.RemoveLogins{Users: v.Auth.HostUsers}
	if v.Settings().PasswordClients || v.Any(takesPasswords) {
		removal.Users = lists.Without(removal.Users, lists.Map(holders, func(n *view.Node) string { return n.LoginUser }))
	} else {
		removal.Targets = holders.Where(v.Manages).Targets()
	}
	if len(removal.Users)+len(removal.Targets) == 0 {
		return rule.Decision{}
	}
	return rule.Take(removal)
}
