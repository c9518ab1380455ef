package cluster

import "slices"

// etcd cannot make client certificates optional. So members that let clients in by password alone
// know nobody by certificate, and the provider and the agents need passwords too. Each host has a login of its own,
// which ends when the host leaves, as its certificates do.

// HostLoginPrefix begins the name of every host's user.
const HostLoginPrefix = "terraform-etcd-host-"

// Login is an etcd user and its password.
type Login struct {
	User     string `json:"user"`
	Password string `json:"password"`
}

// Auth is what etcd says of its authentication. It is zero if it was not asked, or did not answer.
type Auth struct {
	Enabled bool `json:"enabled,omitempty"`
	// HostUsers are the users whose names begin with HostLoginPrefix, and Roots those of them that have the role root.
	HostUsers []string `json:"host_users,omitempty"`
	Roots     []string `json:"roots,omitempty"`
}

// LoginNeeded is part of the problem of a member that the provider has no password for.
const LoginNeeded = "it knows its clients by password, and the provider has no login with the role root"

// LoginAdvice is the way in to such a member.
const LoginAdvice = "Give the provider the username and password of such a user, in its block or in ETCDCTL_USER"

// UsesLogins reports a cluster whose hosts have logins, or are to have them.
func (o Observed) UsesLogins() bool {
	return o.Roster.Settings.PasswordClients || slices.ContainsFunc(o.Hosts, func(status HostStatus) bool {
		isOurs := status.Marker != nil && status.Marker.Roster.UID == o.Roster.UID
		takesPasswords := status.Process != nil && status.Process.PasswordClients
		return isOurs && (status.LoginUser != "" || takesPasswords)
	})
}
