package safety

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// A member that asks for no client certificate is open to the network unless auth is enabled.

// MayAcceptPasswords reports whether a node's member may run without asking its clients for certificates.
// One that runs so already may go on: without a quorum, nothing can be said of auth.
// Restored data has no record of a process, and so starts with certificates, whatever its snapshot says of auth.
func MayAcceptPasswords(v *view.View, n *view.Node) bool {
	doesAlready := n.Process != nil && n.Process.PasswordClients
	providerKeepsItsWayIn := v.Any(func(other *view.Node) bool { return HasWorkingLogin(v, other) })
	return doesAlready || v.Auth.Enabled && providerKeepsItsWayIn
}

// HasWorkingLogin reports a host whose login is a user with the role root.
func HasWorkingLogin(v *view.View, n *view.Node) bool {
	return slices.Contains(v.Auth.Roots, n.LoginUser)
}

// CheckVersionGuardsPasswords refuses a release in which a client with no login can still do harm.
func CheckVersionGuardsPasswords(v *view.View) *cluster.Refusal {
	version := v.Settings().Version
	if !v.Settings().PasswordClients || version.Has(cluster.GuardsEveryRequest) {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		`client_auth = "password" needs etcd %s or later. In %s, anyone who can connect can compact the history, `+
			"raise alarms and revoke leases with no login (CVE-2026-33413).",
		cluster.GuardsEveryRequest.FirstFor(version.Minor), version)
}
