package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// importedKey marks, in private data, an object that came from an import.
const importedKey = "imported"

// discover finds the cluster that an import ID leads to, and gives the member that the ID names, if any.
func (d *providerData) discover(ctx context.Context, id string) (found ops.Discovery, member string, err error) {
	lead, member, err := parseHostID(id)
	if err != nil {
		return found, "", err
	}
	if d.cannotLogInYet(lead) {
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
	_, again := d.sightings.facts.LoadOrStore(sighting{refreshed, identity}, true)
	if again && d.sightings.saw(refreshedImport, identity) {
		diags.AddError("Two resources stand for "+what, "It was imported though the state holds it, or imported twice, and destroying either resource would act on both. "+
			"Take the import out, or drop one of the two with terraform state rm. To rename a resource, use a moved block.")
	}
}

// completeRef exchanges the ref that an import made up for the cluster's own, if this run has seen it.
func (d *providerData) completeRef(ref refModel) refModel {
	way := ref.access(&diag.Diagnostics{})
	if real, seen := d.sightings.refs.Load(ref.ID.ValueString()); seen && (way.Authority == "" || pki.IsKeyless(way.Authority)) {
		ref.Access = stringOrNull(real)
	}
	return ref
}

// declare leaves the arguments of a successful apply on the owner's hosts. The roster has neither their spelling nor
// those that only Terraform acts on, and Terraform shows a diff for any that an import gets wrong.
func (d *providerData) declare(ctx context.Context, state *tfsdk.State, private privateData, owner cluster.Owner, diags *diag.Diagnostics) {
	if diags.HasError() {
		return
	}
	arguments, err := encodeArguments(ctx, *state)
	if err != nil {
		diags.AddWarning("Cannot record the arguments for a later import", sentence(err))
		return
	}
	d.app.Declare(ctx, lastObserved(ctx, private), owner, arguments)
}

// lastObserved is what the last refresh or apply saw. It is zero if the private state was lost.
func lastObserved(ctx context.Context, private privateData) cluster.Observed {
	observed, _ := load[cluster.Observed](ctx, private, observedKey)
	return observed
}
