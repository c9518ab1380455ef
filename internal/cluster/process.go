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
	OtherAddresses
	// PasswordClients is set if the client port asks for no certificate, and so knows clients by password alone.
	PasswordClients bool `json:"password_clients,omitempty"`
}

// PeerCAs are the CAs that the peer port trusts.
func (c ProcessConfig) PeerCAs() []certs.Fingerprint {
	if len(c.PeerTrust) == 0 {
		return c.Trust
	}
	return c.PeerTrust
}

// AllCAs are those of both ports.
func (c ProcessConfig) AllCAs() []certs.Fingerprint {
	all := slices.Concat(c.Trust, c.PeerTrust)
	slices.Sort(all)
	return slices.Compact(all)
}

// On places the configuration on a host, under a name.
func (c ProcessConfig) On(name string, h Host) ProcessConfig {
	c.Name, c.BinaryDir, c.Address, c.OtherAddresses = name, h.BinaryDir, h.Address, h.OtherAddresses
	c.ClientPort, c.PeerPort, c.MetricsPort = h.ClientPort, h.PeerPort, h.MetricsPort
	return c
}

// Host has the addresses and ports of the process, and nothing else.
// While a change is under way, they differ from those of its etcd_host.
func (c ProcessConfig) Host() Host {
	return Host{
		Address: c.Address, OtherAddresses: c.OtherAddresses,
		ClientPort: c.ClientPort, PeerPort: c.PeerPort, MetricsPort: c.MetricsPort,
	}
}

// Ports lists the ports on which the member listens.
func (c ProcessConfig) Ports() []int { return c.Host().Ports() }

// EndpointVia is where a member with this configuration is asked, by way of its host.
func (c ProcessConfig) EndpointVia(h Host) Endpoint {
	at := c.Host().Endpoint()
	at.Via = h
	return at
}

// Changes says what a restart from l to next would change. A new name alone is not worth one.
func (c ProcessConfig) Changes(next ProcessConfig) []string {
	var changes []string
	if c.Version != next.Version {
		changes = append(changes, "etcd "+next.Version.String())
	} else if c.BinaryDir != next.BinaryDir {
		changes = append(changes, "another binary")
	}
	if !maps.Equal(c.Flags, next.Flags) {
		changes = append(changes, "new flags")
	}
	if c.Host() != next.Host() {
		changes = append(changes, "a new address or port")
	}
	if !c.TrustsAlike(next) {
		changes = append(changes, "a new set of trusted CAs")
	}
	if c.PasswordClients != next.PasswordClients && next.PasswordClients {
		changes = append(changes, "logins by password in the place of client certificates")
	} else if c.PasswordClients != next.PasswordClients {
		changes = append(changes, "client certificates required")
	}
	if c.OtherPeerNames != next.OtherPeerNames && next.OtherPeerNames == "" {
		changes = append(changes, "its peer port closed to all but the provider's members")
	} else if c.OtherPeerNames != next.OtherPeerNames {
		changes = append(changes, "its peer port open to the old members")
	}
	return changes
}

// TrustsAlike compares the CAs of both ports.
func (c ProcessConfig) TrustsAlike(other ProcessConfig) bool {
	return slices.Equal(c.Trust, other.Trust) && slices.Equal(c.PeerCAs(), other.PeerCAs())
}

// Peer is one element of etcd's --initial-cluster.
type Peer struct{ Name, URL string }

// Bootstrap is what a member needs for its first start only.
type Bootstrap struct {
	// Token is set when the member founds a cluster, and empty when it joins one.
	Token string
	Peers []Peer
}

// Joining lists every peer URL of every member, since etcd turns a newcomer away whose list differs from its own.
// The others go by their IDs, since an old and a new member may share a name.
func Joining(members []Member, newcomer ID, newcomersName string) (b Bootstrap) {
	for _, m := range members {
		name, urls := "member-"+m.ID.String(), m.ListedPeerURLs
		if m.ID == newcomer {
			name = newcomersName
		}
		if len(urls) == 0 {
			urls = []string{m.PeerURL}
		}
		for _, url := range urls {
			b.Peers = append(b.Peers, Peer{Name: name, URL: url})
		}
	}
	return b
}
