package sim

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// savedState is a copy of Terraform's state, and of the configuration that it was applied with.
type savedState struct {
	applied  config
	lastSeen cluster.LastSeen
	roster   cluster.Roster
}

// useOldState puts an earlier state and its configuration in the place of the present ones. Terraform forgets the hosts
// that came later, and makes new machines for those that are gone. The etcd_members live in another state.
func (u *user) useOldState(n int) {
	if len(u.states) == 0 || u.established == nil {
		return
	}
	old, isMember := u.states[n%len(u.states)], func(s seat) bool { return s.owner != cluster.ClusterOwner }
	u.displaced = cmp.Or(u.displaced, &displacedPKI{configured: u.config.trust, applied: u.applied.trust})
	appliedMembers, configuredMembers := filter(u.applied.seats, isMember), filter(u.config.seats, isMember)
	u.applied, u.config, u.lastSeen, u.roster = old.applied.clone(), old.applied.clone(), old.lastSeen, old.roster
	u.applied.seats = append(old.applied.owned(cluster.ClusterOwner), appliedMembers...)
	u.config.seats = append(old.applied.owned(cluster.ClusterOwner), configuredMembers...)
	u.hosts, u.tried = config{seats: slices.Concat(u.config.seats, filter(u.tried, isMember), appliedMembers)}.distinctHosts(), filter(u.tried, isMember)
	u.hosts = filter(u.hosts, func(h cluster.Host) bool { return !u.machineOf(h).destroyed })
	for i, s := range u.config.seats {
		if u.machineOf(s.Host).destroyed {
			u.replace(u.seat(i))
		}
	}
	u.wentBack = true
}

func (c config) distinctHosts() (hosts []cluster.Host) {
	for _, h := range c.hosts() {
		if !slices.ContainsFunc(hosts, func(other cluster.Host) bool { return other.ID == h.ID }) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// displacedPKI is the etcd_pki of the newest state, while an earlier one is in use.
type displacedPKI struct{ configured, applied certs.Trust }

// checkCAsKept holds that an earlier state has neither brought a retired CA back, nor dropped the one that signed the clients' certificates.
func (s *session) checkCAsKept() {
	if s.displaced == nil {
		return
	}
	newest, stateKnows := s.displaced.applied, func(ca certs.Fingerprint) bool { return slices.Contains(s.applied.trust.CAs, ca) }
	witnessed := slices.ContainsFunc(s.inSight(), func(f *folder) bool { return f.appliedTrust != nil && f.appliedTrust.Revision == newest.Revision })
	for _, ca := range s.config.trust.CAs {
		if witnessed && stateKnows(ca) && !slices.Contains(newest.CAs, ca) {
			s.violate("an earlier state has the members trust the retired CA %s", ca)
		}
	}
	if witnessed && !stateKnows(newest.Signer) {
		s.violate("an earlier state has locked out the clients of the CA %s", newest.Signer)
	}
	s.displaced = nil
}

// recordTrust leaves on the hosts what the provider does after a successful apply of the cluster.
func (s *session) recordTrust() {
	for _, st := range s.config.seats {
		if m := s.machineOf(st.Host); !m.down && !m.noSSH {
			s.folderOf(st.Host).appliedTrust = new(s.config.trust.Applied())
		}
	}
}

// useNewestPKI follows the advice for a state that is too old.
func (u *user) useNewestPKI() {
	if u.displaced != nil {
		u.config.trust, u.applied.trust, u.displaced = u.displaced.configured, u.displaced.applied, nil
	}
}
