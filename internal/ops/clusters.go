package ops

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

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
	// Leads are other hosts that may know the cluster.
	Leads []cluster.Host
	// LastSeen is what the resource's state remembers of the cluster.
	LastSeen cluster.LastSeen
	// Promised is that of the preview that the user approved.
	Promised []string
	// FlagsChange is set if the flags are not those of the last apply that succeeded.
	FlagsChange bool
}

// TrustOf gives the planner its view of a PKI.
func TrustOf(public pki.Public) certs.Trust {
	trust := certs.Trust{PKI: public.ID, Signer: certs.Fingerprint(public.Signer.Fingerprint), PeerSigner: certs.Fingerprint(public.PeerSigner.Fingerprint)}
	trust.Names = certs.Retyped[certs.IssuerName](public.Names)
	trust.Chain, trust.Revoked = certs.Retyped[certs.Serial](public.Chain), certs.Retyped[certs.Serial](public.Revoked)
	for _, ca := range public.ClientCAs {
		trust.ClientCAs = append(trust.ClientCAs, certs.Fingerprint(ca.Fingerprint))
	}
	for _, ca := range public.Trusted {
		trust.CAs = append(trust.CAs, certs.Fingerprint(ca.Fingerprint))
	}
	return trust
}

// CheckVersion fails only if the source of releases says that it has no such version.
func (a *App) CheckVersion(ctx context.Context, version cluster.Version) error {
	ctx, cancel := context.WithTimeout(ctx, versionCheckTimeout)
	defer cancel()
	if err := a.config.Releases.Check(ctx, version.String()); errors.Is(err, release.ErrUnknownVersion) {
		return err
	}
	return nil
}

func (a *App) beginFor(ctx context.Context, r Request) *session {
	s := a.begin(ctx, r.Authority)
	s.engine.LastSeen, s.engine.Promised, s.known = r.LastSeen, r.Promised, slices.Clone(r.Leads)
	if r.FlagsChange {
		s.engine.NewFlags = r.Wanted.Settings.ProcessFlags()
	}
	for _, spec := range r.Wanted.Members {
		s.known = append(s.known, spec.Host)
	}
	return s
}

// Observe looks at a cluster and changes nothing.
func (a *App) Observe(ctx context.Context, r Request) cluster.Observed {
	s := a.beginFor(ctx, r)
	defer s.end()
	var hosts []cluster.Host
	for _, spec := range r.Wanted.Members {
		hosts = append(hosts, spec.Host)
	}
	observed := s.engine.Observe(ctx, r.Wanted.UID, append(hosts, r.Leads...))
	if !observed.Roster.Exists() {
		// The host of an etcd_member may be all that is left, and only its own refresh finds it.
		if roster := a.rosters.of(ctx, r.Wanted.UID, siblingPatience); roster.Exists() {
			observed = s.engine.Observe(ctx, r.Wanted.UID, append(hosts, roster.Hosts()...))
		}
	}
	return observed
}

// Create founds a cluster, or resumes an unfinished one. The observation's roster has its UID.
func (a *App) Create(ctx context.Context, r Request) (cluster.Observed, error) {
	s := a.beginFor(ctx, r)
	defer s.end()
	s.restoring = r.Wanted
	observed, err := s.engine.Create(ctx, r.Wanted)
	if err == nil {
		s.recordTrust(ctx, r.Wanted, observed)
	}
	return observed, err
}

// Converge changes a cluster until it is as wanted, and returns the last observation even with an error.
func (a *App) Converge(ctx context.Context, r Request) (observed cluster.Observed, err error) {
	err = a.turns.take(ctx, r.Wanted.UID, describeOwner(r.Wanted), func() error {
		s := a.beginFor(ctx, r)
		defer s.end()
		s.restoring = r.Wanted
		if observed, err = s.engine.Converge(ctx, r.Wanted, r.Leads); err == nil {
			s.recordTrust(ctx, r.Wanted, observed)
		}
		return err
	})
	return observed, err
}

// Destroy stops a cluster for good.
func (a *App) Destroy(ctx context.Context, r Request) (cluster.Observed, error) {
	s := a.beginFor(ctx, r)
	defer s.end()
	return s.engine.Destroy(ctx, r.Wanted, r.Leads)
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
func (a *App) AddMember(ctx context.Context, r Request) (cluster.Observed, error) {
	observed, spec := a.Observe(ctx, r), r.Wanted.Members[0]
	taken := slices.ContainsFunc(observed.Roster.Entries, func(e cluster.Entry) bool {
		m := observed.Member(e.MemberID)
		return e.Owner == r.Wanted.Owner && !e.Leaving && m != nil && m.Serving && m.Learner == e.Learner && e.Host.Location() != spec.Host.Location()
	})
	if taken {
		return observed, cluster.Refuse(cluster.Occupied, "cluster %q already has a member that an etcd_member added under the name %q, on another host. Choose another name.", r.Wanted.Name, spec.Name)
	}
	return a.Converge(ctx, r)
}

// RemoveMember takes an etcd_member's member out of its cluster, if there still is one.
func (a *App) RemoveMember(ctx context.Context, r Request) error {
	for _, spec := range r.Wanted.Members {
		r.Leads = append(r.Leads, spec.Host)
	}
	r.Wanted.Members = nil
	return a.turns.take(ctx, r.Wanted.UID, describeOwner(r.Wanted), func() error {
		s := a.beginFor(ctx, r)
		defer s.end()
		_, err := s.engine.Converge(ctx, r.Wanted, r.Leads)
		if refusal, refused := errors.AsType[*cluster.Refusal](err); refused && refusal.Reason == cluster.Missing {
			return nil
		}
		return err
	})
}
