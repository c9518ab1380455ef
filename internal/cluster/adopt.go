package cluster

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// OldestAdoptedMinor has learners. The provider does not run it: its members become 3.5 as they are adopted.
const OldestAdoptedMinor Minor = 4

// PlaintextAdvice is the way in for a cluster without TLS, whose members could not talk to ours.
const PlaintextAdvice = `The provider's members speak only TLS, and etcd cannot mix that with plaintext, so this cluster cannot be adopted while it runs. Move it through a snapshot: stop its writers, run

  etcdctl snapshot save old.db

and put this in the place of the adopt block, on hosts where its ports and data_dir are free:

  restore {
    id   = "from-plaintext"
    from = "old.db"
  }`

// Adopt is the user's request to take over a cluster that another tool runs.
type Adopt struct {
	// Endpoints are addresses with ports.
	Endpoints []string
	// Retire lets the members leave that are not on our hosts.
	Retire bool
	// Drop names the flags, listeners, certificate names and timers that the user can do without.
	Drop []string
}

// Adoption is the roster's record of a cluster that is not yet all ours.
type Adoption struct {
	Old []OldMember `json:"old,omitempty"`
	// Signer and PeerSigner are the CAs that the old members are known to accept.
	Signer     certs.Fingerprint `json:"signer"`
	PeerSigner certs.Fingerprint `json:"peer_signer,omitempty"`
	PeerDemand
}

// PeerDemand is zero unless the old members demand a common name of their peers that is not ours.
type PeerDemand struct {
	// PeerName is one that they all accept, and OldPeerNames are those that they show.
	PeerName     string   `json:"peer_name,omitempty"`
	OldPeerNames []string `json:"old_peer_names,omitempty"`
}

// OldMember is a member that another tool runs.
type OldMember struct {
	ID        ID     `json:"id"`
	Name      string `json:"name"`
	ClientURL string `json:"client_url"`
}

// HasOld reports whether any old member is left. The adoption may be nil, here and below.
func (a *Adoption) HasOld() bool { return a != nil && len(a.Old) > 0 }

// IsOld reports whether another tool runs the member.
func (a *Adoption) IsOld(id ID) bool {
	return a != nil && slices.ContainsFunc(a.Old, func(m OldMember) bool { return m.ID == id })
}

// BorrowedName is the common name for our members' peer certificates, or empty for the usual one.
func (a *Adoption) BorrowedName() string {
	if !a.HasOld() {
		return ""
	}
	return a.PeerName
}

// AnyPeerName, as OtherPeerNames, opens the peer port to every certificate of its CA.
const AnyPeerName = "*"

// Barrier is why a member cannot be talked to.
type Barrier string

// The barriers. None is the zero value.
const (
	NoAnswer  Barrier = "no answer"
	Plaintext Barrier = "plaintext"
	// UnknownCA: the member's certificate is not from our CA.
	UnknownCA Barrier = "unknown CA"
	// BadCertificate: it is, but it has expired or lacks the name that was dialled.
	BadCertificate Barrier = "bad certificate"
	// TurnedAway: the member refuses our certificate.
	TurnedAway Barrier = "turned away"
	// WrongSource: it does so only because the connection comes from an address that the certificate lacks.
	WrongSource Barrier = "wrong source"
	// NoLogin: it takes the certificate, if it asks for one, but knows its clients by password.
	NoLogin Barrier = "no login"
)

// Contact is the outcome of one attempt to reach an old member.
type Contact struct {
	Address string
	// From is the address of the host from which a peer port was tried.
	From    string
	Barrier Barrier
	Problem string
	// ClusterID is what a client port answered.
	ClusterID ID
	// CommonName is that of the certificate on a peer port.
	CommonName string
	// Direct is set if the host forwards nothing, so that the attempt came from the machine that runs Terraform.
	Direct bool
}

// AdoptionProbe is what a Create finds at the endpoints that it was given.
// Peer ports are tried only until the first record.
type AdoptionProbe struct {
	Endpoints, Peers []Contact
	PeerDemand
}

// Predecessor is another tool's etcd on a host.
type Predecessor struct {
	// ClusterID and MemberID come from the log in the host's folder. They are zero if it has none.
	ClusterID ID `json:"cluster_id,omitempty"`
	MemberID  ID `json:"member_id,omitempty"`
	// Elsewhere lists the folders of other etcds that run on the machine.
	Elsewhere []string `json:"elsewhere,omitempty"`
	// Running is set if a process has the folder's database open. All that follows describes that process.
	Running bool   `json:"running,omitempty"`
	Unit    string `json:"unit,omitempty"`
	// Hindrance says why it cannot be taken over in place.
	Hindrance string `json:"hindrance,omitempty"`
	// Flags are those in effect, from the command line, the environment or a file.
	Flags       Flags    `json:"flags,omitempty"`
	ServerNames []string `json:"server_names,omitempty"`
	// OtherCAs are the subjects of the CAs whose clients it accepts, and ours would not.
	OtherCAs   []string    `json:"other_cas,omitempty"`
	Dependents []Dependent `json:"dependents,omitempty"`
}

// Dependent is a timer, cron job or service that needs the old unit, or the old layout of its data.
type Dependent struct {
	Name        string `json:"name"`
	BacksUp     bool   `json:"backs_up,omitempty"`
	Defragments bool   `json:"defragments,omitempty"`
}
