package members

import (
	"fmt"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// UnfinishedUID gives the UID of the cluster that an earlier create of the same name and PKI left on the hosts, if any.
func UnfinishedUID(wanted cluster.Wanted, observed cluster.Observed) (uid string) {
	for _, status := range observed.Hosts {
		if status.Marker == nil || status.Marker.Retired || status.Marker.Roster.Name != wanted.Name {
			continue
		}
		roster := status.Marker.Roster
		// An adopted cluster's CA is the user's, and stays the same if a kill loses the etcd_pki.
		sameCA := roster.Adoption != nil && roster.Adoption.Signer == wanted.Trust.Signer
		samePKI := roster.PKI == wanted.Trust.PKI || sameCA
		if samePKI && (uid == "" || roster.Phase == cluster.Running) {
			uid = roster.UID
		}
	}
	return uid
}

// foundingToken differs for each attempt, so that the founders of two attempts can never form one cluster.
func foundingToken(r cluster.Roster) string {
	if len(r.Entries) == 0 {
		return ""
	}
	return fmt.Sprintf("%s-%d", r.UID, r.Entries[0].Since)
}

// AbandonFounding clears an unfinished founding that cannot be resumed as it was begun.
func AbandonFounding(v *view.View) rule.Decision {
	if !v.Founding() {
		return rule.Decision{}
	}
	roster, afresh := v.Roster, FoundsAfresh(v)
	if afresh || !roster.Exists() {
		roster = v.BlankRoster()
	}
	return ClearUnfinished(roster, v.Where(func(n *view.Node) bool {
		unmarkedFounder := afresh && n.LostItsMarker() && n.Unaccounted()
		ofAnotherAttempt := n.InUse() && foundingToken(n.Marker.Roster) != foundingToken(roster)
		ofAnotherCreate := n.Wanted && v.UnfinishedCreate(n)
		return unmarkedFounder || ofAnotherAttempt || ofAnotherCreate
	}))
}

// ClearUnfinished clears what a create that failed has left on hosts.
func ClearUnfinished(roster cluster.Roster, nodes view.Nodes) rule.Decision {
	return retireKeepingData(nodes, roster, "after an unfinished create")
}

// FoundsAfresh reports a founding that was begun, and whose founders cannot go on as they are.
func FoundsAfresh(v *view.View) bool {
	begun := v.Founding() && len(v.Roster.Entries) > 0
	return begun && v.Any(func(n *view.Node) bool { return !canGoOnFounding(v, n) })
}

func canGoOnFounding(v *view.View, n *view.Node) bool {
	switch {
	case !n.Wanted:
		return n.Entry == nil
	case n.Entry == nil || n.Entry.Name != n.Name || n.Entry.Host.PeerURL() != n.Host.PeerURL():
		return false // the other founders were told of another
	case !n.InUse():
		// It may have started before, and another founder would remember that.
		return !v.Any(func(other *view.Node) bool {
			return other != n && other.WasEverMarked() && other.HasData()
		})
	case n.Process == nil:
		return !n.HasData()
	case n.Data != cluster.WholeData && (!n.Running || n.AnswersAs != 0):
		return false // it has started, and lost its data since
	}
	// A founder that is not enabled was stopped because founding failed, and its data may be why.
	return n.MayRun() && len(n.Process.Changes(process.Final(v, n))) == 0
}

// Found starts the founders that are not yet running.
// If all run, the step only waits, and reports those that never serve.
func Found(v *view.View) rule.Decision {
	if !v.Founding() {
		return rule.Decision{}
	}
	founding := step.Found{Bootstrap: cluster.Bootstrap{Token: foundingToken(v.Roster)}}
	for _, n := range v.Where(func(n *view.Node) bool { return n.Wanted }) {
		founding.Targets = append(founding.Targets, n.RunningWith(process.Final(v, n)))
		founding.Bootstrap.Peers = append(founding.Bootstrap.Peers, cluster.Peer{Name: n.Name, URL: n.Host.PeerURL()})
	}
	return rule.Take(founding)
}

// FoundersServe reports that all that is left of founding is to record it.
func FoundersServe(v *view.View) bool {
	begun := v.Founding() && len(v.Roster.Entries) > 0
	anyIsMissing := v.Any(func(n *view.Node) bool { return n.Wanted && (!n.HoldsMember() || !n.Serving()) })
	return begun && v.HasQuorum() && !anyIsMissing
}
