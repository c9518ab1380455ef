package ops

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/release"
)

// Request is what one resource asks, with what it knows of the way to its cluster.
type Request struct {
	Wanted cluster.Wanted
	// Authority is nil where the CA's key is not needed and not at hand.
	Authority *pki.Authority
	// OtherHosts may know the cluster, besides those of the wanted members.
	OtherHosts []cluster.Host
	// LastSeen is what the resource's state remembers of the cluster.
	LastSeen cluster.LastSeen
	// Promised is that of the preview that the user approved.
	Promised []string

	// FlagsChange is set if the flags are not those of the last apply that succeeded.
	FlagsChange bool
}

// TrustOf gives the planner its view of a PKI.
func TrustOf(public pki.Public) certs.Trust {
	return certs.Trust{
		PKI:        public.ID,
		Signer:     certs.Fingerprint(public.Signer.Fingerprint),
		PeerSigner: certs.Fingerprint(public.PeerSigner.Fingerprint),
		CAs:        fingerprints(public.Trusted),
		Unlinked:   fingerprints(public.Unlinked),
		ClientCAs:  fingerprints(public.ClientCAs),
		Names:      certs.Retyped[certs.IssuerName](public.Names),
		Chain:      certs.Retyped[certs.Serial](public.Chain),
		Revoked:    certs.Retyped[certs.Serial](public.Revoked),

		ForbiddenLoopback:    append(public.Constraints.Forbidden(cluster.LoopbackNames()), public.DeclinedNames...),
		SignerChoosesSerials: public.SignerChoosesSerials,
	}
}

func fingerprints(cas []pki.CA) (all []certs.Fingerprint) {
	for _, ca := range cas {
		all = append(all, certs.Fingerprint(ca.Fingerprint))
	}
	return all
}

// CheckVersion fails only if the source of releases says that it has no such version.
func (op *Operator) CheckVersion(ctx context.Context, version cluster.Version) error {
	ctx, cancel := context.WithTimeout(ctx, versionCheckTimeout)
	defer cancel()
	if err := op.config.Releases.Check(ctx, version.String()); errors.Is(err, release.ErrUnknownVersion) {
		return err
	}
	return nil
}

func (op *Operator) beginFor(ctx context.Context, r Request) *operation {
	s := op.begin(ctx, r.Authority)
	s.engine.LastSeen, s.engine.Promised = r.LastSeen, r.Promised
	s.ClusterName, s.BackupHosts = r.Wanted.Name, slices.Concat(r.OtherHosts, HostsOf(r.Wanted.Members))
	if r.FlagsChange {
		s.engine.NewFlags = r.Wanted.Settings.ProcessFlags()
	}
	return s
}

// Observe looks at a cluster and changes nothing.
func (op *Operator) Observe(ctx context.Context, r Request) cluster.Observed {
	s := op.beginFor(ctx, r)
	defer s.Close()
	hosts := HostsOf(r.Wanted.Members)
	observed := s.engine.Observe(ctx, r.Wanted.UID, append(hosts, r.OtherHosts...))
	if !observed.Roster.Exists() {
		// The host of an etcd_member may be all that is left, and only its own refresh finds it.
		if roster := op.rosters.Of(ctx, r.Wanted.UID, otherRefreshPatience); roster.Exists() {
			observed = s.engine.Observe(ctx, r.Wanted.UID, append(hosts, roster.Hosts()...))
		}
	}
	return observed
}

// Create founds a cluster, or resumes an unfinished one. The observation's roster has its UID.
func (op *Operator) Create(ctx context.Context, r Request) (cluster.Observed, error) {
	s := op.beginFor(ctx, r)
	defer s.Close()
	observed, err := s.engine.Create(ctx, r.Wanted)
	if err == nil {
		s.recordTrust(ctx, r.Wanted, observed)
	}
	return observed, s.withAftermath(ctx, r, observed, err)
}

// Converge changes a cluster until it is as wanted, and returns the last observation even with an error.
func (op *Operator) Converge(ctx context.Context, r Request) (observed cluster.Observed, err error) {
	err = op.turns.take(ctx, r.Wanted.UID, describeOwner(r.Wanted), func() error {
		s := op.beginFor(ctx, r)
		defer s.Close()
		if observed, err = s.engine.Converge(ctx, r.Wanted, r.OtherHosts); err == nil {
			s.recordTrust(ctx, r.Wanted, observed)
		}
		return s.withAftermath(ctx, r, observed, err)
	})
	return observed, err
}

// Destroy stops a cluster for good.
func (op *Operator) Destroy(ctx context.Context, r Request) (cluster.Observed, error) {
	s := op.beginFor(ctx, r)
	defer s.Close()
	observed, err := s.engine.Destroy(ctx, r.Wanted, r.OtherHosts)
	return observed, s.withAftermath(ctx, r, observed, err)
}

// MemberOwner is the identity of an etcd_member. It comes from the name, so that a Create finds what a failed one left.
func MemberOwner(name string) cluster.Owner { return cluster.Owner(memberPrefix + name) }

const (
	memberPrefix        = "member/"
	versionCheckTimeout = 10 * time.Second
)

func describeOwner(w cluster.Wanted) string {
	if name, isMember := strings.CutPrefix(string(w.Owner), memberPrefix); isMember {
		return "member " + strconv.Quote(name)
	}
	return "cluster " + strconv.Quote(w.Name)
}

// AddMember is Converge for a new etcd_member, which must not take over a live one of its name.
func (op *Operator) AddMember(ctx context.Context, r Request) (cluster.Observed, error) {
	observed, spec := op.Observe(ctx, r), r.Wanted.Members[0]
	taken := slices.ContainsFunc(observed.Roster.Entries, func(e cluster.Entry) bool {
		m := observed.Member(e.MemberID)
		sameOwner := e.Owner == r.Wanted.Owner && !e.Leaving
		live := m != nil && m.Serving && m.Learner == e.Learner
		return sameOwner && live && e.Host.Location() != spec.Host.Location()
	})
	if taken {
		return observed, cluster.Refuse(cluster.Occupied,
			"cluster %q already has a member that an etcd_member added under the name %q, on another host. "+
				"Choose another name.", r.Wanted.Name, spec.Name)
	}
	return op.Converge(ctx, r)
}

// RemoveMember takes an etcd_member's member out of its cluster, if there still is one.
func (op *Operator) RemoveMember(ctx context.Context, r Request) error {
	r.OtherHosts = append(r.OtherHosts, HostsOf(r.Wanted.Members)...)
	r.Wanted.Members = nil
	return op.turns.take(ctx, r.Wanted.UID, describeOwner(r.Wanted), func() error {
		s := op.beginFor(ctx, r)
		defer s.Close()
		observed, err := s.engine.Converge(ctx, r.Wanted, r.OtherHosts)
		if refusal, refused := errors.AsType[*cluster.Refusal](err); refused && refusal.Reason == cluster.Missing {
			return nil
		}
		return s.withAftermath(ctx, r, observed, err)
	})
}

// CheckState refuses a plan that would undo a change of CAs which Terraform's state does not know of.
func CheckState(wanted cluster.Wanted, observed cluster.Observed) *cluster.Refusal {
	return safety.CheckStateIsCurrent(safety.Examine(wanted, observed))
}

// recordTrust ends a cluster's successful apply, after which clients may depend on its CAs. It is no step of the loop:
// an apply that is killed at any step must stay one that the state it began with can resume. A failure is only logged.
func (s *operation) recordTrust(ctx context.Context, wanted cluster.Wanted, observed cluster.Observed) {
	if wanted.Owner != cluster.ClusterOwner {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, declareTimeout)
	defer cancel()
	applied := wanted.Trust.Applied()
	var writing sync.WaitGroup
	for i, status := range observed.Hosts {
		if !holds(status, observed.Roster.UID) || reflect.DeepEqual(status.AppliedTrust, &applied) {
			continue
		}
		writing.Go(func() {
			if err := s.RecordTrust(ctx, status.Host, applied); err != nil {
				s.engine.Progress("the CAs of this apply were not recorded on " + status.Host.Address + ": " +
					err.Error())
				return
			}
			observed.Hosts[i].AppliedTrust = &applied
		})
	}
	writing.Wait()
}
