// Package process owns how each member's process should be configured: in the end, at its first start,
// and when it is brought back.
package process

import (
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// fromSettings is what the cluster's settings ask of the node's member.
func fromSettings(v *view.View, n *view.Node) cluster.ProcessConfig {
	settings := v.Settings()
	return cluster.ProcessConfig{
		Version: settings.Version, Flags: settings.ProcessFlags(),
		Trust: TrustedCAs(v), PeerTrust: TrustedPeerCAs(v), OtherPeerNames: otherPeerNames(v, n),
		PasswordClients: settings.PasswordClients && safety.MayAcceptPasswords(v, n),
	}.On(n.Name, n.Host)
}

// Final is how the node's member should run in the end. An etcd_member leaves settings to its cluster.
func Final(v *view.View, n *view.Node) cluster.ProcessConfig {
	switch present, known := n.PresentConfig(); {
	case v.OwnsSettings():
		return fromSettings(v, n)
	case known && n.HoldsMember():
		return present.On(n.Name, n.Host)
	}
	return First(v, n)
}

// First is how a newcomer starts. It cannot join below the cluster's version, and an etcd_member never leads a change.
func First(v *view.View, n *view.Node) cluster.ProcessConfig {
	config := fromSettings(v, n)
	switch oldest, exists := oldestServing(v); {
	case exists && !v.OwnsSettings():
		oldest.PasswordClients = config.PasswordClients
		return oldest.On(n.Name, n.Host)
	case exists && oldest.Version.Minor > config.Version.Minor:
		config.Version, config.Flags = oldest.Version, oldest.Flags
	}
	return config
}

// oldestServing is the configuration of the serving voter with the lowest version, which the cluster's version follows.
func oldestServing(v *view.View) (oldest cluster.ProcessConfig, exists bool) {
	for _, n := range v.Where((*view.Node).ServingVoter) {
		config, known := n.PresentConfig()
		if known && (!exists || config.Version.Compare(oldest.Version) < 0) {
			oldest, exists = config, true
		}
	}
	return oldest, exists
}

// Outdated says why a running member needs a restart. It is empty if there is no need.
func Outdated(v *view.View, n *view.Node) string {
	keepsRunning := n.Kept() && n.Running && !n.Host.Maintenance
	if !keepsRunning || !v.Manages(n) || !n.HoldsMember() {
		return ""
	}
	present, known := n.PresentConfig()
	changedByHand := !known || n.Edited || !n.Enabled
	switch changes := present.Changes(Final(v, n)); {
	case known && len(changes) > 0:
		return "with " + strings.Join(changes, " and ")
	case !v.OwnsSettings():
	case changedByHand:
		return "because its service was changed by hand"
	case n.IgnoresRevocations && len(v.Roster.Ledger.Pressing()) > 0:
		return "so that it refuses revoked certificates"
	}
	return ""
}
