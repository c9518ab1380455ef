package cluster

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"time"
)

// Owner names the resource that decides whether a member exists, and where.
type Owner string

// ClusterOwner is etcd_cluster. Any other value is an etcd_member.
const ClusterOwner Owner = ""

// Replacement is the order in which Terraform replaces a member's machine.
type Replacement string

// The two orders.
const (
	CreateBeforeDestroy Replacement = "create_before_destroy"
	DestroyBeforeCreate Replacement = "destroy_before_create"
)

// Seat asks for one member on one host.
type Seat struct {
	Name    string `json:"name"`
	Host    Host   `json:"host"`
	Learner bool   `json:"learner,omitempty"`
}

// Settings apply to every member of ours, whoever owns it.
type Settings struct {
	Version             Version       `json:"version"`
	Flags               Flags         `json:"flags,omitempty"`
	ExtraSANs           []string      `json:"extra_sans,omitempty"`
	StableEndpoint      string        `json:"stable_endpoint,omitempty"`
	Replacement         Replacement   `json:"host_replacement"`
	CertificateValidity time.Duration `json:"certificate_validity_ns"`
	Backup              *Backup       `json:"backup,omitempty"`
	Defrag              *Defrag       `json:"defrag,omitempty"`
	// ClientListeners and MetricsListeners are URLs on which every member listens besides its own, sorted.
	ClientListeners  []string `json:"client_listeners,omitempty"`
	MetricsListeners []string `json:"metrics_listeners,omitempty"`
	// TargetGroups are ARNs, sorted.
	TargetGroups []string `json:"target_groups,omitempty"`
}

// ServerNames are the names in a member's certificate for clients, sorted.
func (s Settings) ServerNames(h Host) []string {
	names := append([]string{h.Address, "localhost", "127.0.0.1", "::1"}, s.ExtraSANs...)
	if name, _, err := net.SplitHostPort(s.StableEndpoint); err == nil {
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Fingerprint identifies a CA certificate.
type Fingerprint string

// Trust is the PKI as far as planning needs it.
type Trust struct {
	// PKI is the identity of the etcd_pki, which outlives rotations.
	PKI string
	// Revision is that of the etcd_pki's authority, which rises with every change of its CAs.
	Revision int64
	Signer   Fingerprint
	// CAs are sorted, and include Signer.
	CAs []Fingerprint
	// PeerSigner is empty unless the peer port has a CA of its own.
	PeerSigner Fingerprint
	// ClientCAs are trusted besides, on the client port alone.
	ClientCAs []Fingerprint
	// Names are those of all these CAs.
	Names []IssuerName
	// Chain has the serials of the certificates that follow a new leaf, and Revoked those that the etcd_pki revokes.
	Chain, Revoked []Serial
}

// All lists the CAs of both ports, sorted.
func (t Trust) All() []Fingerprint {
	all := slices.Concat(t.CAs, t.ClientCAs)
	if t.PeerSigner != "" {
		all = append(all, t.PeerSigner)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Wanted is what one resource asks of a cluster.
type Wanted struct {
	// UID identifies the cluster for its whole life, through restores that change etcd's own ID.
	UID  string
	Name string
	// Token identifies the etcd_cluster object in Terraform's state. Only its holder may destroy the cluster.
	Token string
	Owner Owner
	Seats []Seat
	// Settings are ignored unless the owner is the cluster.
	Settings Settings
	Trust    Trust
	// StateTrust is the Trust of the last successful apply, according to Terraform's state. Zero claims nothing.
	StateTrust Trust
	// Restore is nil unless the configuration asks for one that Terraform's state does not record as done.
	Restore *Restore
	// Adopt is nil without an adopt block.
	Adopt *Adopt
	// MayChangePKI allows a move to an etcd_pki that the members do not know, or back to an older state of their own.
	MayChangePKI bool
	// MayFound is set only by Create, so that blank hosts never found a second cluster.
	MayFound bool
	// Applied lists the host IDs of the last successful apply. These may be unreachable without failing this one.
	Applied []string
}

func sharedResource(a, b Host) string {
	switch {
	case a.InGroup() && a.Group.ARN == b.Group.ARN:
		return "the Auto Scaling group " + a.Group.ARN
	case a.Volume.EBS != "" && a.Volume.EBS == b.Volume.EBS:
		return "the volume " + a.Volume.EBS
	case a.Volume.Device != "" && a.Volume.Device == b.Volume.Device && a.Address != "" && a.Address == b.Address:
		return "the device " + a.Volume.Device + " on " + a.Address
	}
	return ""
}

// CheckSeats refuses seats that cannot form one cluster.
func CheckSeats(seats []Seat) error {
	var problems []error
	for i, seat := range seats {
		problems = append(problems, CheckName(seat.Name))
		for _, other := range seats[:i] {
			if shared := sharedResource(seat.Host, other.Host); shared != "" {
				problems = append(problems, fmt.Errorf("%q and %q both use %s: give each host its own", other.Name, seat.Name, shared))
			} else if seat.Host.Address == "" || other.Host.Address == "" {
				continue // the group has yet to say
			} else if port, shared := seat.Host.SharedPort(other.Host); shared {
				problems = append(problems, fmt.Errorf("%q and %q both use address %s and port %d: give each host its own address, or its own client_port and peer_port",
					other.Name, seat.Name, seat.Host.Address, port))
			} else if seat.Host.Location() == other.Host.Location() {
				problems = append(problems, fmt.Errorf("%q and %q both use data_dir %s on one machine: give each host its own", other.Name, seat.Name, seat.Host.DataDir))
			}
		}
	}
	return errors.Join(problems...)
}

// Subject names the resource in a warning's title. Terraform shows only the first of the warnings that share a title.
func (w Wanted) Subject() string {
	if w.Owner != ClusterOwner && len(w.Seats) == 1 {
		return fmt.Sprintf("member %q", w.Seats[0].Name)
	}
	return fmt.Sprintf("cluster %q", w.Name)
}
