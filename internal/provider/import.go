package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// importedKey marks, in private data, an object that came from an import.
const importedKey = "imported"

// What imports need to know of a run. These count down, so that they stay clear of the other kinds.
const (
	// refreshed and refreshedImport are of an object's identity. Terraform refreshes each object once in a run.
	refreshed sightingKind = -1 - iota
	refreshedImport
	// clusterImported is of a UID.
	clusterImported
	// authorityOffered and refOffered are of an ID, a space and what goes with it. No host has the CA's key, so an imported
	// object gets it from the resource that it refers to, which Terraform refreshes first.
	authorityOffered
	refOffered
)

// first notes a sighting, and reports whether it is new.
func (s *sightings) first(what sightingKind, of string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.seen[sighting{what, of}]
	s.seen[sighting{what, of}] = true
	return !before
}

func (s *sightings) offer(what sightingKind, id, value string) { s.note(what, id+" "+value) }

func (s *sightings) offered(what sightingKind, id string) (value string, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for seen := range s.seen {
		if value, found := strings.CutPrefix(seen.of, id+" "); found && seen.what == what {
			return value, true
		}
	}
	return "", false
}

func addImportError(diags *diag.Diagnostics, id string, err error) {
	diags.AddError(fmt.Sprintf("Cannot import %q", id), sentence(err))
}

// discover finds the cluster that an import ID leads to, and gives the member that the ID names, if any.
func (d *providerData) discover(ctx context.Context, id string) (found ops.Discovery, member string, err error) {
	lead, member, err := parseHostID(id)
	if err != nil {
		return found, "", err
	}
	if d.accessUnknown && !lead.IsLocal() {
		return found, "", errors.New("the provider's ssh settings are not known yet, and an import has to log in. First apply or import what they depend on")
	}
	found, err = d.app.Discover(ctx, lead)
	return found, member, err
}

func (d *providerData) discoverEntry(ctx context.Context, id string) (ops.Discovery, cluster.Entry, error) {
	found, member, err := d.discover(ctx, id)
	if err != nil {
		return found, cluster.Entry{}, err
	}
	entry, err := found.Entry(member)
	return found, entry, err
}

// keylessMaterial stands in for the cluster's authority until a refresh or an apply brings the real one.
func keylessMaterial(found ops.Discovery) (string, error) {
	if len(found.CAs) == 0 {
		return "", fmt.Errorf("no host of cluster %q that can be reached has its certificates. Bring one back, or restore a snapshot into a new cluster", found.Roster.Name)
	}
	return pki.Keyless(found.Roster.PKI, found.CAs), nil
}

// markImported also gives the refresh that follows its leads, since the declared hosts may have left.
func markImported(ctx context.Context, found ops.Discovery, private privateData, diags *diag.Diagnostics) {
	store(ctx, private, importedKey, true, diags)
	store(ctx, private, observedKey, cluster.Observed{Roster: found.Roster}, diags)
}

// refuseTwin fails the second refresh of one thing in a run. Taking either twin out of the configuration would destroy what the other stands for.
func (d *providerData) refuseTwin(ctx context.Context, what, identity string, private privateData, diags *diag.Diagnostics) {
	if imported, _ := load[bool](ctx, private, importedKey); imported {
		d.sightings.note(refreshedImport, identity)
	}
	if !d.sightings.first(refreshed, identity) && d.sightings.saw(refreshedImport, identity) {
		diags.AddError("Two resources stand for "+what, "It was imported though the state holds it, or imported twice, and destroying either resource would act on both. "+
			"Take the import out, or drop one of the two with terraform state rm. To rename a resource, use a moved block.")
	}
}

// completeRef exchanges the ref that an import made up for the cluster's own, if this run has seen it.
func (d *providerData) completeRef(ref refModel) refModel {
	way := ref.access(&diag.Diagnostics{})
	if real, seen := d.sightings.offered(refOffered, ref.ID.ValueString()); seen && (way.Authority == "" || pki.IsKeyless(way.Authority)) {
		ref.Access = stringOrNull(real)
	}
	return ref
}
