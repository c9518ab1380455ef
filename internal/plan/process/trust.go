package process

import (
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// TrustedCAs is the wanted set of CAs, and any that a member's certificate still comes from.
func TrustedCAs(v *view.View) []certs.Fingerprint {
	wanted := slices.Concat(v.Wanted.Trust.CAs, v.Wanted.Trust.ClientCAs)
	return withIssuersInUse(v, wanted, func(leaves *certs.Leaves) certs.Fingerprint { return leaves.Issuer })
}

// TrustedPeerCAs is the same for the peer port. It is empty where that comes to the same set.
func TrustedPeerCAs(v *view.View) []certs.Fingerprint {
	wanted := v.Wanted.Trust.CAs
	if v.Wanted.Trust.PeerSigner != "" {
		wanted = []certs.Fingerprint{v.Wanted.Trust.PeerSigner}
	}
	trusted := withIssuersInUse(v, wanted, (*certs.Leaves).IssuerForPeers)
	if slices.Equal(trusted, TrustedCAs(v)) {
		return nil
	}
	return trusted
}

func withIssuersInUse(
	v *view.View, wanted []certs.Fingerprint, issuer func(*certs.Leaves) certs.Fingerprint,
) []certs.Fingerprint {
	trusted := lists.Without(wanted, safety.RetiredCAsInRef(v))
	for _, n := range v.Nodes {
		isAMember := n.Marked && n.HasData() && !v.Founding()
		if isAMember && n.Certificates != nil && n.Certificates.Issuer != "" {
			trusted = append(trusted, issuer(n.Certificates))
		}
	}
	return lists.Union(trusted)
}

// namesListSince is the first release that takes several names in --peer-cert-allowed-cn.
var namesListSince = cluster.Version{Minor: 5, Patch: 15}

// otherPeerNames says whom the node's member must accept as peers besides ours, while an adoption lasts.
// It accepts no more than the old members do.
func otherPeerNames(v *view.View, n *view.Node) string {
	adoption := v.Roster.Adoption
	if adoption == nil {
		return ""
	}
	isTheLastOld := lists.All(adoption.Old, func(m cluster.OldMember) bool { return m.ID == v.FutureMember(n) })
	fitInAList := lists.All(adoption.OldPeerNames, func(name string) bool {
		return name != "" && !strings.Contains(name, ",")
	})
	switch {
	case adoption.PeerName == "" && isTheLastOld:
		return ""
	case adoption.PeerName != "" && fitInAList && v.Settings().Version.Compare(namesListSince) >= 0:
		return strings.Join(adoption.OldPeerNames, ",")
	}
	return cluster.AnyPeerName
}
