package plan

import (
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// The CAs' keys live in Terraform's state, so a state that goes back in time brings retired CAs back, and forgets new ones.
// Nothing in that state shows it. Only the hosts can.

// CheckState refuses a change that would undo a change of CAs which Terraform's state does not know of.
func CheckState(wanted cluster.Wanted, observed cluster.Observed) *cluster.Refusal {
	return refuseOldState(newView(wanted, observed)).Refusal
}

func refuseOldState(v *view) Decision {
	if v.wanted.StateTrust.PKI == "" || v.wanted.MayChangePKI || !v.ownsSettings() || !v.Roster.InService() {
		return Decision{}
	}
	revived, forgotten := v.undoneTrust()
	var harms []string
	if len(revived) > 0 {
		harms = append(harms, "the members would accept certificates from a CA that has been retired ("+abbreviated(revived)+")")
	}
	if len(forgotten) > 0 {
		harms = append(harms, "clients with certificates from a CA that this state has never seen would be locked out ("+abbreviated(forgotten)+")")
	}
	if len(harms) == 0 {
		return Decision{}
	}
	return refuse(cluster.OldState, "Terraform's state is older than cluster %q, whose CAs have changed since. If it were applied:\n%s\n"+
		"Put the newest state back, with its configuration. Or remove the etcd_pki from this state, and import it from a copy of its newest authority or from your own CA. "+
		"If the newest CA's key is lost, set allow_pki_change = true on the cluster for one apply, give every client a new certificate, and then rotate the CA.",
		v.wanted.Name, bullets(harms))
}

// undoneTrust gives the retired CAs that this run would trust again, and the ones in use that it would drop without knowing them.
// A CA that only the plan has is new, and one that only the state has is being retired: both are what the user asks for.
func (v *view) undoneTrust() (revived, forgotten []certs.Fingerprint) {
	state, planned := v.wanted.StateTrust, v.wanted.Trust.All()
	known, applied, running := union(state.All(), planned), v.NewestAppliedTrust(), v.trustedByMembers()
	switch {
	case v.Roster.Epoch < v.LastSeen.Epoch, applied != nil && applied.PKI == state.PKI && applied.Revision < state.Revision:
		return nil, nil // it is the hosts that are behind
	case applied != nil && (applied.PKI != state.PKI || applied.Revision > state.Revision):
		return without(common(state.All(), planned), applied.CAs), without(applied.CAs, known)
	case len(running) == 0:
		return nil, nil
	}
	// No later apply is on record, so what the members trust may be the work of one that failed.
	if !slices.Contains(running, state.Signer) {
		// That takes a rotation and a retirement. If the members know no other CA than the state does, they are from before both.
		if forgotten = without(running, known); len(without(running, state.All())) > 0 {
			return without(common(state.CAs, planned), running), forgotten
		}
	} else if applied == nil {
		// With no record at all, a retirement that finished cannot be told from one that failed at its very end.
		return without(common(state.CAs, planned), running), nil
	}
	return nil, nil
}

// trustedByMembers is every CA that some member's launch trusts. A stopped member may have missed a change, so it counts only if none runs.
func (v *view) trustedByMembers() (trusted []certs.Fingerprint) {
	members := v.where(func(p *place) bool { return v.survives(p) && p.Process != nil })
	anyRuns := slices.ContainsFunc(members, func(p *place) bool { return p.Running })
	for _, p := range members {
		if p.Running || !anyRuns {
			trusted = union(trusted, p.Process.AllCAs())
		}
	}
	return trusted
}

// outdatedInRef lists the CAs in an etcd_member's ref that no member trusts. The ref may come from an old copy of another state.
func (v *view) outdatedInRef() []certs.Fingerprint {
	if v.ownsSettings() {
		return nil
	}
	if trusted := v.trustedByMembers(); len(trusted) > 0 {
		return without(v.wanted.Trust.All(), trusted)
	}
	return nil
}

func without[Item comparable](items, others []Item) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return slices.Contains(others, item) })
}

func common[Item comparable](a, b []Item) []Item { return without(a, without(a, b)) }

func abbreviated(cas []certs.Fingerprint) string {
	const digits = 16
	short := make([]string, len(cas))
	for i, ca := range cas {
		short[i] = string(ca[:min(digits, len(ca))])
	}
	return "SHA-256 " + strings.Join(short, ", ")
}
