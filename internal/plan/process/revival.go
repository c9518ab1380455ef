package process

import (
	"cmp"
	"maps"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// ShouldStart reports a stopped member that this run is to start on its data.
func ShouldStart(v *view.View, n *view.Node) bool {
	stoppedForMaintenance := n.Wanted && n.Host.Maintenance
	if v.Founding() || stoppedForMaintenance || !safety.MayStart(v, n) {
		return false
	}
	// Another resource's member that is not enabled was stopped on purpose.
	isOursToStart := n.Owned || v.OwnsSettings() && n.Enabled
	// Without a quorum, any member may be the voter that is missing.
	return !v.HasQuorum() || n.Kept() && isOursToStart
}

// AsLastRun is how a member that is down comes back: as it last ran, so that a repair is not also a change.
func AsLastRun(v *view.View, n *view.Node) cluster.ProcessConfig {
	config, last := First(v, n), n.Process
	if last == nil {
		if made := seedVersion(v, n); canHave(n, made) {
			config.Version = cmp.Or(made, config.Version)
		}
		return config
	}
	if canHave(n, last.Version) {
		config.Version, config.Flags = last.Version, last.Flags
	}
	config.PasswordClients = config.PasswordClients && last.PasswordClients
	if !v.OwnsSettings() { // only the cluster retires a CA
		if len(config.PeerTrust)+len(last.PeerTrust) > 0 {
			config.PeerTrust = lists.Union(config.PeerCAs(), last.PeerCAs())
		}
		config.Trust = lists.Union(config.Trust, last.Trust)
	}
	return config
}

// canHave is false if the user's own binary_dir has another version by now.
func canHave(n *view.Node, version cluster.Version) bool {
	return n.Host.BinaryDir == "" || slices.Contains(n.Staged, version)
}

// seedVersion is zero, unless the node has restored data. The wanted version may have changed since that was made.
func seedVersion(v *view.View, n *view.Node) cluster.Version {
	if restoring := v.Roster.Restoring; restoring != nil && n.RestoredFor == restoring.Seed.ClusterID {
		return restoring.Seed.Version
	}
	return cluster.Version{}
}

// DataOwner names a node in a step by the member whose data it holds, which is known even while etcd gives no list.
func DataOwner(v *view.View, n *view.Node) step.Target {
	return step.Target{Name: n.Name, Host: n.Host, Member: v.DataOwner(n)}
}

// Revival says how to bring a member back, and what to try if it exits.
func Revival(v *view.View, n *view.Node) step.Revival {
	config := AsLastRun(v, n)
	revival := step.Revival{Process: step.Process{Target: DataOwner(v, n), Config: config}}
	revival.Rebuildable = v.HasQuorum() || anotherRuns(v, n, config)
	fallback := fallbackFrom(v, n, config)
	if len(config.Changes(fallback)) > 0 && slices.Contains(n.Staged, fallback.Version) {
		revival.Fallback, revival.Rebuildable = &fallback, revival.Rebuildable || anotherRuns(v, n, fallback)
	}
	return revival
}

// fallbackFrom undoes a change that was cut short. It is what the serving voters run, or without any, what is wanted.
func fallbackFrom(v *view.View, n *view.Node, last cluster.ProcessConfig) cluster.ProcessConfig {
	fallback := First(v, n)
	fallback.PasswordClients = last.PasswordClients
	proven, anyServes := oldestServing(v)
	upgraded := v.First(func(other *view.Node) bool {
		runs := other.Marked && other.Running && other.Process != nil
		return runs && other.Process.Version.Minor > last.Version.Minor
	})
	// A repair begins no upgrade, and restored data cannot go back to an earlier version. The wanted flags may still help.
	keepsItsVersion := fallback.Version.Minor > last.Version.Minor || fallback.Version.Minor < seedVersion(v, n).Minor
	switch {
	case anyServes:
		fallback.Version, fallback.Flags = proven.Version, proven.Flags
	case upgraded != nil: // a disk that has gone back in time may have missed an upgrade
		fallback.Version, fallback.Flags = upgraded.Process.Version, upgraded.Process.Flags
	case keepsItsVersion, !slices.Contains(n.Staged, fallback.Version):
		fallback.Version = last.Version
	}
	return fallback
}

// anotherRuns reports that a version and flags are known to work, because another member has them.
func anotherRuns(v *view.View, n *view.Node, config cluster.ProcessConfig) bool {
	return v.Any(func(other *view.Node) bool {
		isAMember := other != n && other.Marked && other.Process != nil
		return isAMember && other.Process.Version == config.Version && maps.Equal(other.Process.Flags, config.Flags)
	})
}
