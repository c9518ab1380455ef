package view

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// PeerSigner is the CA that is to sign the members' peer certificates.
func (v *View) PeerSigner() certs.Fingerprint {
	return cmp.Or(v.Wanted.Trust.PeerSigner, v.Wanted.Trust.Signer)
}

// DistrustsSigner reports a running member that would refuse a certificate which this run issues.
func (v *View) DistrustsSigner(n *Node) bool {
	if !n.Marked || !n.Running || n.Process == nil {
		return false
	}
	return !slices.Contains(n.Process.Trust, v.Wanted.Trust.Signer) ||
		!slices.Contains(n.Process.PeerCAs(), v.PeerSigner())
}

// RefusesPeers reports a running member whose peer CAs have all expired, so that it accepts no new connection from one.
func (n *Node) RefusesPeers() bool {
	return n.Running && n.Process != nil && n.AllExpired(n.Process.PeerCAs())
}

// OutOfSight reports a member that stays, and that cannot be given new CAs or revocations now.
func (n *Node) OutOfSight() bool { return n.MemberOutOfReach() && n.Kept() }

// TrustedByMembers is every CA that some member trusts.
// A stopped member may have missed a change, so it counts only if none runs.
func (v *View) TrustedByMembers() []certs.Fingerprint {
	members := v.Where(func(n *Node) bool { return v.Survives(n) && n.Process != nil })
	if running := members.Where(func(n *Node) bool { return n.Running }); len(running) > 0 {
		members = running
	}
	return lists.Union(lists.Map(members, func(n *Node) []certs.Fingerprint { return n.Process.AllCAs() })...)
}
