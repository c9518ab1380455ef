package adoption

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety/advice"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

const giveUpAdvice = "Until a member of the provider's votes, destroying the etcd_hosts gives it up."

// CheckEarly refuses before any volume is mounted.
// Only the hosts may be able to reach the endpoints, so that is left for later.
func CheckEarly(v *view.View) *cluster.Refusal {
	if refusal := Check(v); refusal != nil && refusal.Reason != cluster.Unreachable {
		return refusal
	}
	return nil
}

// Check refuses a cluster that cannot be adopted, before anything is touched.
func Check(v *view.View) *cluster.Refusal {
	w := v.Wanted
	switch {
	case w.MayFound && w.Adopt != nil && v.Founding():
		return cluster.Refuse(cluster.Occupied,
			"these hosts hold an unfinished cluster %q that was begun without an adopt block. "+
				"Destroy the etcd_hosts first.", w.Name)
	case !v.OwnsSettings() && len(v.ToTakeOver()) > 0:
		return cluster.Refuse(cluster.Occupied,
			"the host of %q holds an old member, which only the etcd_cluster can take over. Put it in members.",
			v.ToTakeOver()[0].Name)
	case v.Roster.Adoption == nil || !v.OwnsSettings():
		return nil
	case v.PendingRestore() != nil:
		return safety.CheckOldMembersAreStopped(v)
	case w.MayFound && w.Adopt == nil && v.Roster.Adoption.HasOld():
		return cluster.Refuse(cluster.Occupied,
			"these hosts have begun to adopt the cluster with ID %s. Put the adopt block back to go on. %s",
			v.ClusterID, giveUpAdvice)
	}
	return rule.Check(
		checkEndpoints, safety.CheckCAStaysForOldMembers, checkMembers, safety.CheckHealthyEnoughToAdopt,
		checkVersions, checkHostsInPlace, checkPeerPorts,
	)(v).Refusal
}

func checkEndpoints(v *view.View) *cluster.Refusal {
	endpoints := v.AdoptionProbe.Endpoints
	for _, at := range endpoints {
		switch anotherCluster := at.Barrier == "" && at.ClusterID != v.ClusterID; {
		case anotherCluster && v.Roster.Epoch > 0:
			return cluster.Refuse(cluster.Occupied,
				"%s leads to the cluster with ID %s, but these hosts have begun to adopt the one with ID %s. %s",
				at.Address, at.ClusterID, v.ClusterID, giveUpAdvice)
		case anotherCluster:
			return cluster.Refuse(cluster.Unsupported,
				"the endpoints belong to different clusters:\n%s\nList the members of one.",
				describeContacts(endpoints))
		case !v.NothingAdoptedYet(): // an endpoint may have been retired since
		case at.Barrier == cluster.Plaintext:
			return cluster.Refuse(cluster.Unsupported, "%s serves plaintext. %s", at.Address, cluster.PlaintextAdvice)
		case at.Barrier == cluster.UnknownCA:
			return cluster.Refuse(cluster.Unsupported,
				"the CA in pki is not the cluster's: %s %s. Give the etcd_pki the CA that signed the members' "+
					"certificates:\n\n  ca_cert_pem   = file(\"ca.crt\")\n  ca_key_pem_wo = file(\"ca.key\")",
				at.Address, at.Problem)
		case at.Barrier == cluster.TurnedAway:
			return cluster.Refuse(cluster.Unsupported,
				"%s refuses a client certificate from the CA in pki (%s). Its --trusted-ca-file has to hold that CA.",
				at.Address, at.Problem)
		case at.Barrier == cluster.NoLogin:
			return cluster.Refuse(cluster.Unsupported, "cannot adopt the cluster at %s: %s.", at.Address, at.Problem)
		case at.Barrier == cluster.BadCertificate:
			return cluster.Refuse(cluster.Unsupported,
				"the certificate of %s cannot be accepted: %s. "+
					"Give an endpoint that it names, or have the old tool renew it.", at.Address, at.Problem)
		}
	}
	if v.NothingAdoptedYet() && slices.ContainsFunc(endpoints, func(at cluster.Contact) bool {
		return at.Barrier != ""
	}) {
		return cluster.Refuse(cluster.Unreachable,
			"cannot adopt a cluster unless each of its endpoints answers:\n%s\n"+
				"They are tried from the hosts in members.", describeContacts(endpoints))
	}
	return nil
}

func describeContacts(contacts []cluster.Contact) string {
	return words.Bullets(lists.Map(contacts, func(at cluster.Contact) string {
		if at.Barrier != "" {
			return at.Address + ": " + at.Problem
		}
		return fmt.Sprintf("%s: cluster %s", at.Address, at.ClusterID)
	}))
}

// checkMembers refuses members that the provider could not talk to, or join a newcomer beside.
func checkMembers(v *view.View) *cluster.Refusal {
	for _, m := range v.Members {
		switch {
		case !v.NothingAdoptedYet():
		case strings.HasPrefix(m.PeerURL, "http://") || strings.HasPrefix(m.ClientURL, "http://"):
			return cluster.Refuse(cluster.Unsupported,
				"member %q uses plaintext, at %s and %s. %s",
				v.NameOf(m), m.PeerURL, m.ClientURL, cluster.PlaintextAdvice)
		case m.Learner:
			return cluster.Refuse(cluster.Unsupported,
				"cannot adopt a cluster that has a learner, %q at %s. Promote it, or run: etcdctl member remove %s",
				v.NameOf(m), m.PeerURL, m.ID)
		case strings.Contains(m.Problem, cluster.LoginNeeded):
			return cluster.Refuse(cluster.Unsupported, "cannot adopt member %q: %s.", v.NameOf(m), m.Problem)
		}
	}
	return nil
}

// checkVersions keeps adoption apart from upgrades, whose checks need our own members. etcd 3.4 has no other way in.
func checkVersions(v *view.View) *cluster.Refusal {
	for _, m := range lists.Filter(v.OldMembers(), cluster.Member.Answered) {
		switch runs, becomes := m.Version.Minor, max(m.Version.Minor, cluster.OldestMinor); {
		case runs < cluster.OldestAdoptedMinor || runs > cluster.NewestMinor:
			return cluster.Refuse(cluster.Unsupported,
				"member %q runs etcd %s, and only %s to %s can be adopted.",
				m.Name, m.Version, cluster.OldestAdoptedMinor, cluster.NewestMinor)
		case becomes != v.Settings().Version.Minor:
			return cluster.Refuse(cluster.Unsupported,
				"the old member %q runs etcd %s, so version has to be a release of %s for now. "+
					"Change it once all members are the provider's.", m.Name, m.Version, becomes)
		}
	}
	return nil
}

// checkHostsInPlace looks at the wanted hosts on which another etcd has data or ports.
func checkHostsInPlace(v *view.View) *cluster.Refusal {
	if v.Any((*view.Node).MidHandover) {
		return nil // that member comes back first
	}
	for _, n := range v.Where(func(n *view.Node) bool { return n.OwnedAndWanted() && n.Predecessor != nil }) {
		elsewhere := lists.Map(n.Predecessor.Elsewhere, hclString)
		if !n.OtherToolsData && len(elsewhere) > 0 && safety.CheckPorts(v, n) != nil {
			return advice.CannotTakeOver(n, "its ports are in use, and its data_dir holds no member. "+
				"To take over the etcd that runs there, put this in its etcd_host:\n\n"+
				"  data_dir = "+strings.Join(elsewhere, " # or "))
		}
		if refusal := safety.CheckInPlace(v, n); refusal != nil {
			return refusal
		}
	}
	return nil
}

func checkPeerPorts(v *view.View) *cluster.Refusal {
	for _, at := range v.AdoptionProbe.Peers {
		switch at.Barrier {
		case "":
		case cluster.UnknownCA:
			return cluster.Refuse(cluster.Unsupported,
				"the peer port %s has a CA of its own: it %s. Give that CA to the etcd_pki too:\n\n"+
					"  peer_ca_cert_pem   = file(\"peer-ca.crt\")\n  peer_ca_key_pem_wo = file(\"peer-ca.key\")\n\n"+
					"If there is none, as with --peer-auto-tls, move the data through a snapshot and a restore block.",
				at.Address, at.Problem)
		case cluster.BadCertificate:
			return cluster.Refuse(cluster.Unsupported,
				"the certificate on the peer port %s cannot be accepted: %s. Have the old tool renew it.",
				at.Address, at.Problem)
		case cluster.WrongSource:
			return cluster.Refuse(cluster.Unsupported,
				"the peer port %s demands that a certificate name the address that the connection comes from, "+
					"and from %s that is another one, as behind NAT or with several interfaces. "+
					"Add that address to extra_sans.", at.Address, at.From)
		case cluster.TurnedAway:
			return cluster.Refuse(cluster.Unsupported,
				"the peer port %s refuses the certificate of a new member, under any common name (%s). "+
					"If it has --peer-cert-allowed-hostname, add that name to extra_sans. "+
					"Otherwise its --peer-trusted-ca-file lacks the CA.", at.Address, at.Problem)
		default:
			return cluster.Refuse(cluster.Unreachable,
				"%s cannot connect to the peer port %s: %s. Check routes and firewalls, in both directions.",
				at.From, at.Address, at.Problem)
		}
	}
	return nil
}
