package plan

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const startOverAdvice = "Until a member of the provider's votes, destroying the etcd_hosts gives it up."

// checkAdoptionEarly refuses before any volume is mounted. Only the hosts may be able to reach the endpoints, so that is left for later.
func checkAdoptionEarly(v *view) Decision {
	if decision := checkAdoption(v); decision.Refusal != nil && decision.Refusal.Reason != cluster.Unreachable {
		return decision
	}
	return Decision{}
}

// checkAdoption refuses a cluster that cannot be adopted, before anything is touched.
func checkAdoption(v *view) Decision {
	w := v.wanted
	switch {
	case w.MayFound && w.Adopt != nil && v.founding():
		return refuse(cluster.Occupied, "these hosts hold an unfinished cluster %q that was begun without an adopt block. Destroy the etcd_hosts first.", w.Name)
	case !v.ownsSettings() && len(v.inheritors()) > 0:
		return refuse(cluster.Occupied, "the host of %q holds an old member, which only the etcd_cluster can take over. Put it in members.", v.inheritors()[0].name)
	case v.Roster.Adoption == nil || !v.ownsSettings():
		return Decision{}
	case v.pendingRestore() != nil:
		return v.checkSilentOld()
	case w.MayFound && w.Adopt == nil && v.Roster.Adoption.HasOld():
		return refuse(cluster.Occupied, "these hosts have begun to adopt the cluster with ID %s. Put the adopt block back to go on. %s", v.ClusterID, startOverAdvice)
	}
	for _, check := range []func() Decision{v.checkEndpoints, v.checkOldCA, v.checkOldHealth, v.checkOldVersions, v.checkPredecessors, v.checkOldPeers} {
		if decision := check(); !decision.Done() {
			return decision
		}
	}
	return Decision{}
}

// checkSilentOld keeps a restore from making a second cluster beside old members that are only out of reach.
func (v *view) checkSilentOld() Decision {
	var silent []string
	for _, m := range v.Roster.Adoption.Old {
		if v.wanted.Adopt == nil || !slices.Contains(v.wanted.Adopt.Drop, m.Name) {
			silent = append(silent, m.Name)
		}
	}
	voters := len(v.Roster.Adoption.Old) + len(v.where(func(p *place) bool { return p.entry != nil && p.entry.Voter }))
	if v.HasQuorum() || len(silent) == 0 || len(silent)+len(v.missingVoters()) < cluster.Majority(voters) {
		return Decision{}
	}
	return refuse(cluster.Pinned, "cannot restore while the old members may still have a quorum between them. Stop them for good, and say so in the adopt block:\n\n  drop = [%s]", quoted(silent))
}

// untouched reports a Create that has not yet changed any member.
func (v *view) untouched() bool {
	return v.wanted.MayFound && v.first(func(p *place) bool {
		return p.member != nil || p.marked && (p.Data != cluster.NoData || p.midHandover())
	}) == nil
}

func (v *view) checkEndpoints() Decision {
	for _, at := range v.AdoptionProbe.Endpoints {
		switch {
		case at.Barrier == "" && at.ClusterID != v.ClusterID && v.Roster.Epoch > 0:
			return refuse(cluster.Occupied, "%s leads to the cluster with ID %s, but these hosts have begun to adopt the one with ID %s. %s", at.Address, at.ClusterID, v.ClusterID, startOverAdvice)
		case at.Barrier == "" && at.ClusterID != v.ClusterID:
			return refuse(cluster.Unsupported, "the endpoints belong to different clusters:\n%s\nList the members of one.", describeContacts(v.AdoptionProbe.Endpoints))
		case !v.untouched(): // an endpoint may have been retired since
		case at.Barrier == cluster.Plaintext:
			return refuse(cluster.Unsupported, "%s serves plaintext. %s", at.Address, cluster.PlaintextAdvice)
		case at.Barrier == cluster.UnknownCA:
			return refuse(cluster.Unsupported, "the CA in pki is not the cluster's: %s %s. Give the etcd_pki the CA that signed the members' certificates:\n\n"+
				"  ca_cert_pem   = file(\"ca.crt\")\n  ca_key_pem_wo = file(\"ca.key\")", at.Address, at.Problem)
		case at.Barrier == cluster.TurnedAway:
			return refuse(cluster.Unsupported, "%s refuses a client certificate from the CA in pki (%s). Its --trusted-ca-file has to hold that CA.", at.Address, at.Problem)
		case at.Barrier == cluster.BadCertificate:
			return refuse(cluster.Unsupported, "the certificate of %s cannot be accepted: %s. Give an endpoint that it names, or have the old tool renew it.", at.Address, at.Problem)
		}
	}
	if v.untouched() && slices.ContainsFunc(v.AdoptionProbe.Endpoints, func(at cluster.Contact) bool { return at.Barrier != "" }) {
		return refuse(cluster.Unreachable, "cannot adopt a cluster unless each of its endpoints answers:\n%s\nThey are tried from the hosts in members.", describeContacts(v.AdoptionProbe.Endpoints))
	}
	return Decision{}
}

func describeContacts(contacts []cluster.Contact) string {
	lines := make([]string, len(contacts))
	for i, at := range contacts {
		if lines[i] = fmt.Sprintf("  - %s: cluster %s", at.Address, at.ClusterID); at.Barrier != "" {
			lines[i] = fmt.Sprintf("  - %s: %s", at.Address, at.Problem)
		}
	}
	return strings.Join(lines, "\n")
}

func (v *view) checkOldCA() Decision {
	adoption, trust := v.Roster.Adoption, v.wanted.Trust
	// The roster may still list members that were removed by hand, or that a restore has left behind.
	left := len(v.oldMembers()) > 0 || adoption.HasOld() && !v.HasQuorum() && v.Roster.Restoring == nil
	if left && (trust.Signer != adoption.Signer || trust.PeerSigner != adoption.PeerSigner) {
		return refuse(cluster.Unsupported, "cannot change the CA while cluster %q has old members, which the provider cannot make trust another. "+
			"Retire them first, or if the old CA's key is lost, remove them with etcdctl.", v.wanted.Name)
	}
	return Decision{}
}

func (v *view) checkOldHealth() Decision {
	if !v.untouched() {
		return Decision{}
	}
	for _, m := range v.Members {
		switch {
		case strings.HasPrefix(m.PeerURL, "http://") || strings.HasPrefix(m.ClientURL, "http://"):
			return refuse(cluster.Unsupported, "member %q uses plaintext, at %s and %s. %s", v.nameOf(m), m.PeerURL, m.ClientURL, cluster.PlaintextAdvice)
		case m.Learner:
			return refuse(cluster.Unsupported, "cannot adopt a cluster that has a learner, %q at %s. Promote it, or run: etcdctl member remove %s", v.nameOf(m), m.PeerURL, m.ID)
		case strings.Contains(m.Problem, "user name is empty"):
			return refuse(cluster.Unsupported, "the cluster has authentication enabled, and member %q does not take a certificate's name as the user, "+
				"so the provider cannot act as root. Have the old tool restart each member with --client-cert-auth first.", v.nameOf(m))
		}
	}
	if len(v.Members) == 0 || !v.allServing() {
		return refuse(cluster.QuorumAtRisk, "cannot adopt a cluster that is not healthy:\n%s\nBring its members back, or remove those that are gone, first.", v.listMembers(v.Members))
	}
	if alarms := v.alarms(); len(alarms) > 0 {
		return refuse(cluster.Unsupported, "cannot adopt a cluster that is not healthy: it has the alarm %s. Deal with its cause, and disarm it, first.", strings.Join(alarms, ", "))
	}
	return Decision{}
}

// checkOldVersions keeps adoption apart from upgrades, whose checks need our own members. 3.4 has no other way in.
func (v *view) checkOldVersions() Decision {
	for _, m := range v.oldMembers() {
		switch runs := m.Version.Minor; {
		case runs == 0:
		case runs < cluster.OldestAdoptedMinor || runs > cluster.NewestMinor:
			return refuse(cluster.Unsupported, "member %q runs etcd %s, and only %s to %s can be adopted.", m.Name, m.Version, cluster.OldestAdoptedMinor, cluster.NewestMinor)
		case max(runs, cluster.OldestMinor) != v.settings().Version.Minor:
			return refuse(cluster.Unsupported, "the old member %q runs etcd %s, so version has to be a release of %s for now. Change it once all members are the provider's.",
				m.Name, m.Version, max(runs, cluster.OldestMinor))
		}
	}
	return Decision{}
}

func (v *view) checkPredecessors() Decision {
	if v.first((*place).midHandover) != nil {
		return Decision{} // that member comes back first
	}
	for _, p := range v.where(func(p *place) bool { return p.mine && p.wanted && p.Predecessor != nil }) {
		if decision := v.checkPredecessor(p); !decision.Done() {
			return decision
		}
	}
	return Decision{}
}

func (v *view) checkPredecessor(p *place) Decision {
	old, m := p.Predecessor, v.inherited(p)
	cannot := func(format string, args ...any) Decision {
		return refuse(cluster.Occupied, "cannot take over %q on %s in place: %s", p.name, p.Host.Address, fmt.Sprintf(format, args...))
	}
	switch walDir := old.Flags["wal-dir"]; {
	case !p.OtherToolsData && len(old.Elsewhere) > 0 && !v.checkPorts(p).Done():
		return cannot("its ports are in use, and its data_dir holds no member. To take over the etcd that runs there, put this in its etcd_host:\n\n  data_dir = %s",
			strings.Join(hclStrings(old.Elsewhere), " # or "))
	case !p.OtherToolsData || len(v.Members) == 0:
		return Decision{}
	case walDir != "" && walDir != p.Host.DataDir+"/member/wal": // without its log, the folder does not say whose it is
		return cannot("it keeps its log apart, in %s. Have the old tool move that to member/wal, or adopt the cluster onto new hosts.", walDir)
	case m == nil:
		return cannot("%s holds the data of an etcd that is not a member of the cluster with ID %s. Choose another data_dir, or move that data away.", p.Host.DataDir, v.ClusterID)
	case !old.Running && m.Serving:
		return cannot("member %s serves, but no process has its database in %s open, so that is only a copy. Give the data_dir that it runs on.", m.ID, p.Host.DataDir)
	case !old.Running:
		return refuse(cluster.QuorumAtRisk, "cannot take over %q on %s: its old member is not running. Start it first.", p.name, p.Host.Address)
	case old.Hindrance != "":
		return cannot("%s. Adopt the cluster onto new hosts, if that cannot be changed.", old.Hindrance)
	case p.Data != cluster.NoData:
		return cannot("%s holds both member and data. Move data away.", p.Host.DataDir)
	case p.Host.Maintenance:
		return cannot("its host has maintenance set.")
	case isOn(old.Flags["force-new-cluster"]):
		return cannot("it runs with force-new-cluster, so it would expel the others if it had to be started again. Take that flag out and restart it.")
	case !samePeerURL(m.PeerURL, p.Host):
		listed, _ := url.Parse(m.PeerURL)
		return cannot("the others know it as %s. Put this in its etcd_host, with an ssh block if SSH needs another address:\n\n  address   = %q\n  peer_port = %s",
			m.PeerURL, listed.Hostname(), listed.Port())
	}
	return Decision{}
}

// samePeerURL allows for another spelling of the address.
func samePeerURL(listed string, h cluster.Host) bool {
	address, err := cluster.ParseEndpoint(listed)
	return err != nil || address == h.PeerAddress() // what cannot be read is refused as plaintext, or when its peer port is tried
}

func (v *view) checkOldPeers() Decision {
	for _, at := range v.AdoptionProbe.Peers {
		switch at.Barrier {
		case "":
		case cluster.UnknownCA:
			return refuse(cluster.Unsupported, "the peer port %s has a CA of its own: it %s. Give that CA to the etcd_pki too:\n\n"+
				"  peer_ca_cert_pem   = file(\"peer-ca.crt\")\n  peer_ca_key_pem_wo = file(\"peer-ca.key\")\n\n"+
				"If there is none, as with --peer-auto-tls, move the data through a snapshot and a restore block.", at.Address, at.Problem)
		case cluster.BadCertificate:
			return refuse(cluster.Unsupported, "the certificate on the peer port %s cannot be accepted: %s. Have the old tool renew it.", at.Address, at.Problem)
		case cluster.WrongSource:
			return refuse(cluster.Unsupported, "the peer port %s demands that a certificate name the address that the connection comes from, and from %s that is another one, "+
				"as behind NAT or with several interfaces. Add that address to extra_sans.", at.Address, at.From)
		case cluster.TurnedAway:
			return refuse(cluster.Unsupported, "the peer port %s refuses the certificate of a new member, under any common name (%s). "+
				"If it has --peer-cert-allowed-hostname, add that name to extra_sans. Otherwise its --peer-trusted-ca-file lacks the CA.", at.Address, at.Problem)
		default:
			return refuse(cluster.Unreachable, "%s cannot connect to the peer port %s: %s. Check routes and firewalls, in both directions.", at.From, at.Address, at.Problem)
		}
	}
	return Decision{}
}
