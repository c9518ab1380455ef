package safety

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety/advice"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// CheckPKI refuses CAs that have nothing to do with those that the members trust.
// Moving to them locks every client out.
func CheckPKI(v *view.View) *cluster.Refusal {
	isAnother := !v.Founding() && v.Wanted.Trust.PKI != v.Roster.PKI
	if !isAnother || v.Wanted.MayChangePKI || !v.Any(v.DistrustsSigner) {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		"pki is not the etcd_pki that cluster %q was made with, "+
			"and moving to it locks out every client of the old one. To rotate the CA, "+
			"raise generation on the same etcd_pki. To move all the same, set allow_pki_change = true on the cluster.",
		v.Wanted.Name)
}

// CheckStateIsCurrent refuses a change that would undo a change of CAs which Terraform's state does not know of.
// The CAs' keys live in that state, so an old copy of it brings retired CAs back, and forgets new ones.
// Nothing in the state shows that it is old. Only the hosts can.
func CheckStateIsCurrent(v *view.View) *cluster.Refusal {
	canBeCompared := v.Wanted.StateTrust.PKI != "" && v.OwnsSettings() && v.Roster.InService()
	if !canBeCompared || v.Wanted.MayChangePKI {
		return nil
	}
	revived, forgotten := undoneTrust(v)
	var harms []string
	if len(revived) > 0 {
		harms = append(harms,
			"the members would accept certificates from a CA that has been retired "+abbreviated(revived))
	}
	if len(forgotten) > 0 {
		harms = append(harms,
			"clients with certificates from a CA that this state has never seen would be locked out "+
				abbreviated(forgotten))
	}
	if len(harms) == 0 {
		return nil
	}
	return cluster.Refuse(cluster.OldState,
		"Terraform's state is older than cluster %q, whose CAs have changed since. If it were applied:\n"+
			"%s\nPut the newest state back, with its configuration. Or remove the etcd_pki from this state, "+
			"and import it from a copy of its newest authority or from your own CA. "+
			"If the newest CA's key is lost, set allow_pki_change = true on the cluster for one apply, "+
			"give every client a new certificate, and then rotate the CA.", v.Wanted.Name, words.Bullets(harms))
}

// undoneTrust gives the retired CAs that this run would trust again, and those in use that it would drop unknowingly.
// A CA that only the plan has is new, and one that only the state has is being retired: the user asks for both.
func undoneTrust(v *view.View) (revived, forgotten []certs.Fingerprint) {
	state, planned := v.Wanted.StateTrust, v.Wanted.Trust.All()
	known, applied, running := lists.Union(state.All(), planned), v.NewestAppliedTrust(), v.TrustedByMembers()
	samePKI := applied != nil && applied.PKI == state.PKI
	hostsAreBehind := v.Roster.Epoch < v.LastSeen.Epoch || samePKI && applied.Revision < state.Revision
	laterApplyIsOnRecord := applied != nil && (!samePKI || applied.Revision > state.Revision)
	notRunning := lists.Without(lists.Common(state.CAs, planned), running)
	switch {
	case hostsAreBehind:
	case laterApplyIsOnRecord:
		return lists.Without(lists.Common(state.All(), planned), applied.CAs), lists.Without(applied.CAs, known)
	// From here on, what the members trust may be the work of an apply that failed.
	case !slices.Contains(running, state.Signer):
		// That takes a rotation and a retirement.
		// Members that know no other CA than the state does are from before both.
		if len(lists.Without(running, state.All())) > 0 {
			return notRunning, lists.Without(running, known)
		}
	case applied == nil:
		// With no record at all, a retirement that finished cannot be told from one that failed at its very end.
		return notRunning, nil
	}
	return nil, nil
}

func abbreviated(cas []certs.Fingerprint) string {
	short := lists.Map(cas, func(ca certs.Fingerprint) string { return fmt.Sprintf("%.16s", ca) })
	return "(SHA-256 " + strings.Join(short, ", ") + ")"
}

// RetiredCAsInRef lists the CAs in an etcd_member's ref that no member trusts,
// and that its member must not trust either.
// The ref may come from an old copy of another state.
func RetiredCAsInRef(v *view.View) []certs.Fingerprint {
	if v.OwnsSettings() || len(v.TrustedByMembers()) == 0 {
		return nil
	}
	return lists.Without(v.Wanted.Trust.All(), v.TrustedByMembers())
}

// CheckRefIsCurrent keeps an etcd_member from giving its member certificates that the others would refuse.
func CheckRefIsCurrent(v *view.View) *cluster.Refusal {
	signerIsRefused := v.Any(v.DistrustsSigner) || slices.Contains(RetiredCAsInRef(v), v.Wanted.Trust.Signer)
	if v.OwnsSettings() || !signerIsRefused {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		"the members of cluster %q do not trust the CA in the ref given as cluster. "+
			"Apply the cluster first, then use its current ref.", v.Wanted.Name)
}

// MayReplaceCertificates reports that every member would accept what takes the place of a member's valid certificates.
// One that is out of sight may not trust a new CA yet.
func MayReplaceCertificates(v *view.View, present *certs.Leaves) bool {
	changesCA := present.Issuer != v.Wanted.Trust.Signer
	mayBeRefusedUnseen := changesCA && v.Any((*view.Node).OutOfSight)
	return !v.Any(v.DistrustsSigner) && !mayBeRefusedUnseen
}

// CheckMembersCouldRejoin keeps a roll from stopping a member that its peers would not let back in.
// A member reads its CAs only when it starts. Once they have expired, it accepts no new connection.
func CheckMembersCouldRejoin(v *view.View) *cluster.Refusal {
	closed := v.Where(func(n *view.Node) bool { return n.Voter() && v.DistrustsSigner(n) && n.RefusesPeers() })
	voters := v.Tally().Voters
	couldRejoin := voters == 1 || voters-len(closed) >= quorum.Majority(voters)
	if couldRejoin || !v.OwnsSettings() || !v.HasQuorum() {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		"cannot restart the members one at a time: the CA that %s trust for their peers has expired, "+
			"so a member that stopped could not rejoin. "+
			"The cluster still serves over the connections that are open, so the provider does not stop it. %s",
		closed.Names(), advice.StopAll)
}

// CheckRotationIsComplete keeps an apply from succeeding while certificates wait for a member that is out of sight.
func CheckRotationIsComplete(v *view.View) *cluster.Refusal {
	waiting := v.Where((*view.Node).HoldsMember).First(func(n *view.Node) bool {
		return n.Wanted && n.Certificates != nil && n.Certificates.Issuer != v.Wanted.Trust.Signer
	})
	hidden := v.First((*view.Node).OutOfSight)
	if !v.OwnsSettings() || waiting == nil || hidden == nil {
		return nil
	}
	return cluster.Refuse(cluster.Unreachable,
		"cannot give %q certificates from the new CA: %q may not trust it yet, and its host cannot be reached (%s). "+
			"Bring it back or replace it first.", waiting.Name, hidden.Name, hidden.Unreachable)
}

// CheckRevocationsAreRead refuses serials that members would never read, so that nobody relies on them being revoked.
func CheckRevocationsAreRead(v *view.View) *cluster.Refusal {
	if !v.OwnsSettings() || len(v.Wanted.Trust.Revoked) == 0 || !v.Settings().HasOwnRevocationList() {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		"the etcd_pki revokes certificates, but etcd reads one list for each port, and flags names your own. "+
			"Take %s and %s out of flags, and put the serials of your list in revoked_serials.",
		cluster.ClientRevocationFlag, cluster.PeerRevocationFlag)
}

// CheckRevocationIsComplete keeps the apply that revokes a serial from succeeding while some member
// would still accept it.
func CheckRevocationIsComplete(v *view.View) *cluster.Refusal {
	added, hidden := lists.Without(v.Wanted.Trust.Revoked, v.Wanted.StateTrust.Revoked),
		v.First((*view.Node).OutOfSight)
	if !v.OwnsSettings() || len(added) == 0 || hidden == nil {
		return nil
	}
	return cluster.Refuse(cluster.Unreachable,
		"cannot revoke certificates on %q: its host cannot be reached (%s). The other members refuse them already. "+
			"Bring it back or replace it, and apply again.", hidden.Name, hidden.Unreachable)
}
