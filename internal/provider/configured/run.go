package configured

import (
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
)

// A fact is one fact about the Terraform run that this process serves.
type fact struct {
	what FactKind
	// of is a name or an ID. Empty stands for a name that is not yet known.
	of string
}

// FactKind says what happened to the subject of a fact.
type FactKind int

const (
	// ClusterPlanned and MemberPlanned are of a name.
	ClusterPlanned FactKind = iota
	MemberPlanned
	// InState and ToBeCreated are of each thing that identifies a cluster or a member. Both at once mean a replacement.
	// Terraform plans the halves of a renamed resource in any order,
	// so each notes its own before it looks for the other.
	InState
	ToBeCreated
	// Created is of a cluster's UID, or of a member's key.
	Created
	// Contested is of a key, user or role that a Create found already there.
	Contested
	// refreshed and refreshedImport are of an object's identity. Terraform refreshes each object once in a run.
	refreshed
	refreshedImport
	// ClusterImported is of a UID.
	ClusterImported
	// RepairPlanned is of the UID of a cluster that is not healthy, and on which the apply will work.
	RepairPlanned
)

// Run is what this process has seen of the Terraform run that it serves. It shows what no single call does:
// that a cluster being created was also refreshed, or that -target left a cluster out. The zero value is ready for use.
type Run struct {
	facts syncMap[fact, bool]
	// Authorities and Refs hold those that were refreshed, by ID.
	// No host has the CA's key, so an imported object gets it from the resource that it refers to,
	// which Terraform refreshes first.
	Authorities syncMap[string, handles.Authority]
	Refs        syncMap[string, string]
	// StayingHosts holds, by UID, the hosts that a cluster keeps in a plan that makes its ref unknown.
	StayingHosts syncMap[string, []cluster.Host]
	locks        syncMap[string, *sync.Mutex]

	mu sync.Mutex
	// hosts are the etcd_hosts in state that have been planned so far.
	hosts []cluster.Host
	// plannedCAs stand in for the etcd_pkis that this run is to create. One whose arguments are not yet known is nil.
	plannedCAs []*pki.Authority
}

// Note records a fact about each subject.
func (s *Run) Note(what FactKind, eachOf ...string) {
	for _, of := range eachOf {
		s.facts.Store(fact{what, of}, true)
	}
}

// Saw reports whether the fact was noted about any of the subjects.
func (s *Run) Saw(what FactKind, anyOf ...string) bool {
	return slices.ContainsFunc(anyOf, func(of string) bool {
		_, seen := s.facts.Load(fact{what, of})
		return seen
	})
}

// Lock keeps the creation and the deletion of one name apart, which Terraform runs at once for a renamed resource.
// It takes several names in one order, so that two callers cannot wait for each other.
func (s *Run) Lock(names ...string) (unlock func()) {
	held := lists.Map(lists.Union(names), func(name string) *sync.Mutex {
		mu, _ := s.locks.LoadOrStore(name, &sync.Mutex{})
		mu.Lock()
		return mu
	})
	return func() {
		for _, mu := range held {
			mu.Unlock()
		}
	}
}

// NoteHost records an etcd_host that is in state and is being planned.
func (s *Run) NoteHost(h cluster.Host) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts = append(s.hosts, h)
}

// HostsInState gives the hosts that were noted so far.
func (s *Run) HostsInState() []cluster.Host {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.hosts)
}

// NotePlannedCA lets the first plan reach a cluster with a CA that is not yet in state.
// Nil stands for one that is not known.
func (s *Run) NotePlannedCA(authority *pki.Authority) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plannedCAs = append(s.plannedCAs, authority)
}

// AuthoritiesFor gives what the cluster's pki may turn out to be, or nothing if that cannot be told.
func (p *Provider) AuthoritiesFor(authority handles.Authority) []*pki.Authority {
	candidates := []*pki.Authority{p.OpenIfPossible(authority)}
	if authority.Material.IsUnknown() {
		p.Run.mu.Lock()
		defer p.Run.mu.Unlock()
		candidates = slices.Clone(p.Run.plannedCAs)
		if id := authority.ID; !id.IsUnknown() {
			candidates = slices.DeleteFunc(candidates, func(a *pki.Authority) bool {
				return a != nil && a.Public().ID != id.ValueString()
			})
		}
	}
	if slices.Contains(candidates, nil) {
		return nil
	}
	return candidates
}

// ForeseenPublic gives the CAs of an authority. While its material is unknown, they come from the rehearsal that its
// etcd_pki made in this plan. A CA that is yet to be generated then has another fingerprint than it will have.
func (p *Provider) ForeseenPublic(authority handles.Authority, diags *diag.Diagnostics) (_ pki.Public, known bool) {
	if !authority.Material.IsUnknown() {
		return authority.Public(diags)
	}
	rehearsed := p.AuthoritiesFor(authority)
	if authority.ID.IsUnknown() || len(rehearsed) == 0 {
		return pki.Public{}, false
	}
	return rehearsed[0].Public(), true
}

// syncMap is a sync.Map with types.
type syncMap[Key comparable, Value any] struct{ entries sync.Map }

func (m *syncMap[Key, Value]) Store(key Key, value Value) { m.entries.Store(key, value) }

func (m *syncMap[Key, Value]) Load(key Key) (Value, bool) {
	stored, _ := m.entries.Load(key)
	value, found := stored.(Value)
	return value, found
}

func (m *syncMap[Key, Value]) LoadOrStore(key Key, value Value) (actual Value, loaded bool) {
	stored, loaded := m.entries.LoadOrStore(key, value)
	return stored.(Value), loaded
}
