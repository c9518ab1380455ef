package plan

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// A member reads its CAs only when it starts. Once they have expired it accepts no new connection, so it cannot be
// asked, and no restarted member can rejoin it. All have to stop before any starts with the new CA.
// That is left to the user, since they may still be serving over the connections that are open.

const stopAllAdvice = "Stop every member yourself (over SSH, its unit is etcd-member-*), and apply again: that starts them all on their data, with the new CA."

// refuseExpiredPeerTrust keeps a roll from restarting a member that could not rejoin.
func refuseExpiredPeerTrust(v *view) Decision {
	closed, voters := v.where(func(p *place) bool { return p.voter() && v.distrustsSigner(p) && p.closedToPeers() }), v.Tally().Voters
	if !v.ownsSettings() || !v.HasQuorum() || voters == 1 || voters-len(closed) >= cluster.Majority(voters) {
		return Decision{}
	}
	return refuse(cluster.Unsupported, "cannot restart the members one at a time: the CA that %s trust for their peers has expired, so a member that stopped could not rejoin. "+
		"The cluster still serves over the connections that are open, so the provider does not stop it. %s", quotedNames(closed), stopAllAdvice)
}

// majoritySurvives reports that stopping every member and starting them again would leave a quorum.
func (v *view) majoritySurvives() bool {
	voters := v.where(func(p *place) bool { return p.entry != nil && p.entry.Voter })
	returning := slices.DeleteFunc(slices.Clone(voters), func(p *place) bool { return !v.survives(p) || p.Host.Maintenance })
	return len(returning) >= cluster.Majority(len(voters))
}

// stranded reports a member whose certificates come from a CA that its process does not trust.
func (v *view) stranded(p *place) bool {
	return v.distrustsSigner(p) && p.Certificates != nil && p.Certificates.Issuer == v.wanted.Trust.Signer
}

func (p *place) closedToPeers() bool {
	return p.Running && p.Process != nil && p.AllExpired(p.Process.PeerCAs())
}

// closedToProvider reports a process that refuses the provider, whatever certificates it is given.
func closedToProvider(status cluster.HostStatus, trust certs.Trust) bool {
	forClientsOnly := func(ca certs.Fingerprint) bool {
		return slices.Contains(trust.ClientCAs, ca) && !slices.Contains(trust.CAs, ca)
	}
	return status.Running && status.Process != nil && status.AllExpired(slices.DeleteFunc(slices.Clone(status.Process.Trust), forClientsOnly))
}

// trustAdvice is for a cluster that may only seem to have no quorum, and that a restore would harm for nothing. Otherwise it is empty.
func (v *view) trustAdvice() string {
	expired := v.where(func(p *place) bool {
		return p.marked && (closedToProvider(p.HostStatus, v.wanted.Trust) || p.closedToPeers())
	})
	stranded := v.where(func(p *place) bool { return v.stranded(p) && (p.AnswersAs == 0 || p.closedToPeers()) })
	listless := v.where(func(p *place) bool { return p.marked && p.Running && p.BrokenRevocationList })
	switch {
	case !v.majoritySurvives():
	case len(listless) > 0:
		return fmt.Sprintf("The revocation list of %s is missing or damaged, so they accept no new connection. That needs no restore: apply, which writes it again.",
			quotedNames(listless))
	case len(stranded) > 0:
		advice := fmt.Sprintf("The certificates of %s come from a CA that their processes do not trust yet, which is enough to keep them from answering, and needs no restore. "+
			"They may still be serving clients, so the provider does not stop them. %s", quotedNames(stranded), stopAllAdvice)
		if missing := v.missingMembers(); len(missing) > 0 {
			advice += "\n\n" + goneAdvice(missing...)
		}
		return advice
	case len(expired) > 0:
		return fmt.Sprintf("The CA that %s trust has expired, so they accept no new connection. That needs no restore: give the etcd_pki a new CA, and apply.", quotedNames(expired))
	}
	return ""
}

func quotedNames(places []*place) string {
	names := make([]string, len(places))
	for i, p := range places {
		names[i] = p.name
	}
	return quoted(names)
}
