package cluster

import (
	"maps"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// ProcessConfig is everything that a member reads only when it starts.
type ProcessConfig struct {
	Name        string              `json:"name"`
	Version     Version             `json:"version"`
	BinaryDir   string              `json:"binary_dir,omitempty"`
	Address     string              `json:"address"`
	ClientPort  int                 `json:"client_port"`
	PeerPort    int                 `json:"peer_port"`
	MetricsPort int                 `json:"metrics_port,omitempty"`
	Flags       Flags               `json:"flags,omitempty"`
	Trust       []certs.Fingerprint `json:"trust"`
	// PeerTrust is empty where the peer port trusts the same CAs.
	PeerTrust []certs.Fingerprint `json:"peer_trust,omitempty"`
	// OtherPeerNames are the common names that the peer port accepts besides our own, with commas between, or AnyGuest.
	OtherPeerNames string `json:"guests,omitempty"`
}

// PeerCAs are the CAs that the peer port trusts.
func (l ProcessConfig) PeerCAs() []certs.Fingerprint {
	if len(l.PeerTrust) == 0 {
		return l.Trust
	}
	return l.PeerTrust
}

// AllCAs are those of both ports.
func (l ProcessConfig) AllCAs() []certs.Fingerprint {
	all := slices.Concat(l.Trust, l.PeerTrust)
	slices.Sort(all)
	return slices.Compact(all)
}

// On places the launch on a host, under a name.
func (l ProcessConfig) On(name string, h Host) ProcessConfig {
	l.Name, l.BinaryDir, l.Address = name, h.BinaryDir, h.Address
	l.ClientPort, l.PeerPort, l.MetricsPort = h.ClientPort, h.PeerPort, h.MetricsPort
	return l
}

// Ports lists the ports on which the member listens.
func (l ProcessConfig) Ports() []int {
	return Host{ClientPort: l.ClientPort, PeerPort: l.PeerPort, MetricsPort: l.MetricsPort}.Ports()
}

// ClientAddress is the address and port for clients.
func (l ProcessConfig) ClientAddress() string { return hostPort(l.Address, l.ClientPort) }

// Changes says what a restart from l to next would change. A new name alone is not worth one.
func (l ProcessConfig) Changes(next ProcessConfig) []string {
	var changes []string
	if l.Version != next.Version {
		changes = append(changes, "etcd "+next.Version.String())
	} else if l.BinaryDir != next.BinaryDir {
		changes = append(changes, "another binary")
	}
	if !maps.Equal(l.Flags, next.Flags) {
		changes = append(changes, "new flags")
	}
	if l.Address != next.Address || !slices.Equal(l.Ports(), next.Ports()) {
		changes = append(changes, "a new address or port")
	}
	if !l.TrustsAlike(next) {
		changes = append(changes, "a new set of trusted CAs")
	}
	if l.OtherPeerNames != next.OtherPeerNames && next.OtherPeerNames == "" {
		changes = append(changes, "its peer port closed to all but the provider's members")
	} else if l.OtherPeerNames != next.OtherPeerNames {
		changes = append(changes, "its peer port open to the old members")
	}
	return changes
}

// TrustsAlike compares the CAs of both ports.
func (l ProcessConfig) TrustsAlike(other ProcessConfig) bool {
	return slices.Equal(l.Trust, other.Trust) && slices.Equal(l.PeerCAs(), other.PeerCAs())
}

// Peer is one element of etcd's --initial-cluster.
type Peer struct{ Name, URL string }

// Bootstrap is what a member needs for its first start only.
type Bootstrap struct {
	// Token is set when the member founds a cluster, and empty when it joins one.
	Token string
	Peers []Peer
}
