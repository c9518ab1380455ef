package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

const applyTimeout = 30 * time.Minute

// user has a configuration and Terraform's state, and runs the provider as Terraform would.
type user struct {
	*world
	config config
	// applied is the state: it changes only when a resource's apply succeeds, so it may name only hosts that have left.
	applied config
	// tried are the seats of applies that failed, which the next one has to deal with.
	tried []seat
	uid   string
	// hosts are the etcd_hosts that exist, and roster is what they last read.
	hosts             []cluster.Host
	roster            cluster.Roster
	gone              []string
	armed             []Event
	editsSinceSuccess int
	race              race
	converged         bool
	// lastSeen is part of the state, and states are the earlier ones.
	lastSeen  cluster.LastSeen
	states    []savedState
	displaced *displacedPKI
	// restored lists the ids of the restores that were installed, and failure is what the last run ended with.
	restored      []string
	failure       error
	everDisturbed bool
}

func newUser() *user {
	u := &user{world: &world{begun: time.Now(), crossSigners: map[certs.Fingerprint][]certs.Fingerprint{}}}
	u.config.settings = cluster.Settings{Version: versions[0], Replacement: cluster.CreateBeforeDestroy, CertificateValidity: certificateValidity}
	u.config.trust = certs.Trust{PKI: "pki", Signer: "ca00", CAs: []certs.Fingerprint{"ca00"}}
	u.scale(3)
	return u
}

var commands = map[string]func(*user){
	"apply":   func(u *user) { u.run((*session).apply) },
	"destroy": func(u *user) { u.run((*session).destroy) },
	// apply-unpinned is an apply without create_before_destroy: the old hosts are deleted first.
	"apply-unpinned": func(u *user) {
		u.run(func(s *session, ctx context.Context) error {
			if err := s.releaseUnwanted(ctx); err != nil {
				return nil // a refusal is the right answer; destroyReleased judges each consent
			}
			return s.apply(ctx)
		})
	},
	"rebuild-kept":  func(u *user) { u.rebuild(true) },
	"rebuild-blank": func(u *user) { u.rebuild(false) },
	"heal":          (*user).heal,
	"expire":        (*user).expire,
	"settle":        (*user).settle,
}

func (u *user) run(command func(*session, context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), applyTimeout)
	defer cancel()
	s := &session{user: u, cancel: cancel, armed: u.armed, started: time.Now()}
	u.armed, u.race = nil, race{}
	u.checkEvidence()
	excuse := u.excuse()
	err := command(s, ctx)
	u.converged, u.failure = err == nil, err
	if err != nil {
		u.logf("ERROR %s", err)
		u.editsSinceSuccess++
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		u.violate("the run found no end: %v", err)
	case err != nil && !s.disturbed && excuse+u.excuse() == "" && !u.justifies(err):
		u.violate("the run failed for no good reason: %s", err)
	}
	if !s.killed && slices.ContainsFunc(u.folders(), func(f *folder) bool { return f.lock != nil && f.lock.holder == s }) {
		u.violate("a lock outlives the run")
	}
	s.killed = true
}

func (s *session) want(owner cluster.Owner) cluster.Wanted {
	w := cluster.Wanted{UID: s.uid, Name: "main", Token: "token", Owner: owner, Settings: s.config.settings, Trust: s.config.trust, StateTrust: s.applied.trust}
	for _, st := range s.config.owned(owner) {
		w.Members = append(w.Members, st.MemberSpec)
	}
	for _, st := range s.applied.owned(owner) {
		w.Applied = append(w.Applied, st.Host.ID)
	}
	if asked, done := s.config.restore, s.applied.restore; owner == cluster.ClusterOwner && asked != nil && (done == nil || done.ID != asked.ID) {
		w.Restore = asked
	}
	s.wanted = w
	return w
}

// known is what a resource's state can name: the cluster's hosts, and its own.
func (s *session) known(owner cluster.Owner) []cluster.Host {
	return config{seats: filter(s.applied.seats, func(st seat) bool { return st.owner == owner || st.owner == cluster.ClusterOwner })}.hosts()
}

func (s *session) owners() []cluster.Owner {
	owners := []cluster.Owner{cluster.ClusterOwner}
	for _, st := range slices.Concat(s.config.seats, s.applied.seats, s.tried) {
		if !slices.Contains(owners, st.owner) {
			owners = append(owners, st.owner)
		}
	}
	return owners
}

func (s *session) apply(ctx context.Context) error {
	// Each etcd_host is updated before the resources that use it.
	for _, h := range s.config.hosts() {
		s.hosts[slices.IndexFunc(s.hosts, func(other cluster.Host) bool { return other.ID == h.ID })] = h
	}
	lagging := s.leavingMaintenance()
	for _, owner := range s.owners() {
		if err := s.applyResource(ctx, owner); err != nil {
			return err
		}
	}
	s.tried = nil
	for _, f := range s.paused {
		// An etcd_member that is no longer listed is for its own resource to add, whose plan then warns of the host.
		st := s.seatAt(f)
		isAnothersToAdd := st != nil && st.owner != cluster.ClusterOwner && f.data != nil && s.established.member(f.data.id) == nil
		if f.process == nil && f.machine.noSSH && !isAnothersToAdd {
			s.violate("the apply succeeded, but left %s stopped", f)
		}
	}
	if !s.disturbed {
		s.checkConverged(ctx, lagging)
	}
	s.editsSinceSuccess = 0
	s.states = append(s.states, savedState{s.applied.clone(), s.lastSeen, s.roster})
	return s.releaseUnwanted(ctx)
}

// leavingMaintenance lists each etcd_member whose maintenance ends with this apply.
// The cluster comes first and still leaves it alone, so new settings reach it only with the next apply.
func (u *user) leavingMaintenance() (owners []cluster.Owner) {
	for _, was := range slices.Concat(u.applied.seats, u.tried) {
		staysInIt := slices.ContainsFunc(u.config.owned(was.owner), func(st seat) bool { return st.Host.Maintenance })
		if was.owner != cluster.ClusterOwner && was.Host.Maintenance && !staysInIt {
			owners = append(owners, was.owner)
		}
	}
	return owners
}

func (s *session) applyResource(ctx context.Context, owner cluster.Owner) error {
	// The plan for destroy_before_create expects hosts to be deleted first, which only rebuild does.
	wanted, healthy := s.want(owner), s.healthy() && s.roster.Settings.Replacement != cluster.DestroyBeforeCreate
	s.logf("-- resource %q", owner)
	var before cluster.Observed
	if s.established != nil {
		if before = s.engine().Observe(ctx, s.uid, s.known(owner)); before.Roster.Exists() {
			s.roster, s.lastSeen = before.Roster, before.LastSeen
		}
	} else {
		wanted.UID, wanted.MayFound = "uid-"+s.newID().String(), true
		healthy = !slices.ContainsFunc(s.folders(), func(f *folder) bool { return f.marker != nil })
	}
	outlook := s.forecast(wanted, before)
	if outlook.Refusal != nil && outlook.Refusal.Reason == cluster.Pinned {
		return outlook.Refusal
	}
	// A plan cannot know what a failed apply has left on hosts that the roster does not list yet.
	followsAFailure := slices.ContainsFunc(s.tried, func(st seat) bool { return st.owner == owner && !s.roster.Mentions(st.Host.ID) })
	s.tried = append(s.tried, s.config.owned(owner)...)
	s.steps, s.announced, s.leaderMoves = nil, nil, 0
	after, err := s.converge(ctx, wanted)
	if healthy && !followsAFailure && !s.disturbed && s.excuse() == "" {
		s.checkCandour(outlook, err)
	}
	if err != nil {
		return err
	}
	s.roster, s.lastSeen = after.Roster, after.LastSeen
	s.applied.seats = append(filter(s.applied.seats, func(st seat) bool { return st.owner != owner }), s.config.owned(owner)...)
	slices.SortStableFunc(s.applied.seats, func(a, b seat) int { return len(a.owner) - len(b.owner) })
	if owner == cluster.ClusterOwner {
		s.checkCAsKept()
		s.recordTrust()
		s.applied.settings, s.applied.trust, s.applied.restore = s.config.settings, s.config.trust, s.config.restore
	}
	return nil
}

func (s *session) converge(ctx context.Context, wanted cluster.Wanted) (cluster.Observed, error) {
	if s.established != nil {
		known := s.known(wanted.Owner)
		s.startRival = func() {
			rivalCtx, cancel := context.WithTimeout(context.Background(), applyTimeout)
			rival := &session{user: s.user, wanted: wanted, started: s.started, disturbed: true}
			s.rivals.Go(func() {
				defer cancel()
				_, _ = rival.engine().Converge(rivalCtx, wanted, known) // only its actions are judged
			})
		}
		defer func() { s.startRival = nil; s.rivals.Wait() }()
		return s.engine().Converge(ctx, wanted, known)
	}
	after, err := s.engine().Create(ctx, wanted)
	if err == nil {
		s.uid, s.established = after.Roster.UID, find(s.groups, func(g *group) bool { return g.id == after.ClusterID })
	}
	return after, err
}

// forecast also holds that the plan does not depend on what Terraform may not yet know of a new host.
func (s *session) forecast(wanted cluster.Wanted, observed cluster.Observed) forecast.Outlook {
	outlook := forecast.Of(wanted, observed)
	wanted.Members = slices.Clone(wanted.Members)
	for i, st := range wanted.Members {
		seen := observed.Roster.Mentions(st.Host.ID) || slices.ContainsFunc(observed.Hosts, func(status cluster.HostStatus) bool { return status.Host.ID == st.Host.ID })
		if !seen {
			wanted.Members[i].Host = cluster.Host{Maintenance: st.Host.Maintenance}
		}
	}
	if blind := forecast.Of(wanted, observed); fmt.Sprint(blind) != fmt.Sprint(outlook) {
		s.violate("the forecast changes once new hosts are known:\n%v\n%v", blind, outlook)
	}
	return outlook
}

func (s *session) release(ctx context.Context, h cluster.Host) error {
	s.logf("-- release %s", h.MachineID)
	if m := s.machineOf(h); !m.destroyed {
		s.releasing = m.folder(h.DataDir)
		defer func() { s.releasing = nil }()
	}
	err := s.engine().Release(ctx, h, s.roster)
	if err == nil && s.killed {
		return errKilled
	}
	if err == nil {
		s.hosts = filter(s.hosts, func(other cluster.Host) bool { return other.ID != h.ID })
	}
	return err
}

func (u *user) unwantedHosts() []cluster.Host {
	return filter(u.hosts, func(h cluster.Host) bool {
		return !slices.ContainsFunc(u.config.seats, func(st seat) bool { return st.Host.ID == h.ID })
	})
}

func (s *session) releaseUnwanted(ctx context.Context) error {
	for _, h := range s.unwantedHosts() {
		if err := s.release(ctx, h); err != nil {
			return err
		}
		s.destroyReleased(s.machineOf(h), false)
	}
	return nil
}

// destroy ends the cluster. The same hosts then take a new one.
func (s *session) destroy(ctx context.Context) error {
	if s.established == nil {
		return nil
	}
	s.destroying = true
	findable := s.findable()
	wanted := s.want(cluster.ClusterOwner)
	wanted.Members = nil
	known := s.known(cluster.ClusterOwner)
	_, err := s.engine().Destroy(ctx, wanted, known)
	if err != nil || s.disturbed || s.unreachable() {
		s.logf("destroying again after: %v", err)
		s.heal()
		again := &session{user: s.user, destroying: true}
		s.killed = true
		if _, err = again.engine().Destroy(context.Background(), wanted, slices.Concat(known, s.hosts)); err != nil && findable {
			s.violate("a destroy without faults failed: %s", err)
		}
	}
	for _, p := range s.running(s.established) {
		if p.folder.path != strangerFolder && p.folder.marker != nil && findable {
			s.violate("%s still runs after a destroy", p.folder)
		}
	}
	for _, f := range s.folders() {
		f.past = nil
		f.machine.staged = nil // a plan cannot know what a new cluster's hosts already have
		if s.disturbed {
			f.certificates = nil // a disk may have gone back halfway through its clearing
		}
		neverListed := f.marker != nil && !f.marker.Retired && f.data == nil
		unaccounted := f.marker == nil || neverListed || !findable
		wentBack := f.data != nil && f.data.forgetful
		if unaccounted || wentBack {
			*f = folder{machine: f.machine, path: f.path} // the user clears what no marker accounts for
		}
	}
	s.established, s.applied, s.tried, s.roster = nil, config{}, nil, cluster.Roster{}
	s.lastSeen, s.states, s.displaced, s.config.restore = cluster.LastSeen{}, nil, nil, nil
	return nil
}

// rebuild replaces one machine by another at the same address, under destroy_before_create.
func (u *user) rebuild(keepsDisk bool) {
	armed := u.armed
	u.armed, u.config.settings.Replacement = nil, cluster.DestroyBeforeCreate
	u.editsSinceSuccess++
	if u.run((*session).apply); u.converged {
		u.armed = armed
		u.run(func(s *session, ctx context.Context) error { return s.rebuild(ctx, u.seat(len(u.machines)), keepsDisk) })
	}
	u.config.settings.Replacement = cluster.CreateBeforeDestroy
}

func (s *session) rebuild(ctx context.Context, st *seat, keepsDisk bool) error {
	if err := s.release(ctx, st.Host); err != nil {
		return err
	}
	old := s.machineOf(st.Host)
	disk := *old.folder(st.Host.DataDir)
	s.destroyReleased(old, keepsDisk)
	m := s.newMachine(old.addresses...)
	if f := m.folder(disk.path); keepsDisk {
		f.marker, f.data, f.launch, f.certificates = disk.marker, disk.data, disk.launch, disk.certificates
	}
	st.Host.ID, st.Host.MachineID = s.newHost(m).ID, m.id
	return s.apply(ctx)
}
