package configured

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// ImportedKey marks, in private data, an object that came from an import.
const ImportedKey = "imported"

// Discover finds the cluster that an import ID leads to, and gives the member that the ID names, if any.
func (p *Provider) Discover(ctx context.Context, id string) (found ops.Discovery, member string, err error) {
	first, member, err := ops.ParseHostID(id)
	if err != nil {
		return found, "", err
	}
	if p.CannotLogInYet(first) {
		return found, "", errors.New("the provider's ssh settings are not known yet, and an import has to log in. " +
			"First apply or import what they depend on")
	}
	found, err = p.Ops.Discover(ctx, first)
	return found, member, err
}

// DiscoverEntry is Discover for the ID of one host or member.
func (p *Provider) DiscoverEntry(ctx context.Context, id string) (ops.Discovery, cluster.Entry, error) {
	found, member, err := p.Discover(ctx, id)
	if err != nil {
		return found, cluster.Entry{}, err
	}
	entry, err := found.Entry(member)
	return found, entry, err
}

// MarkImported also leaves the roster for the refresh that follows, since the declared hosts may have left.
func MarkImported(ctx context.Context, found ops.Discovery, private tfkit.PrivateData, diags *diag.Diagnostics) {
	tfkit.Store(ctx, private, ImportedKey, true, diags)
	tfkit.Store(ctx, private, tfkit.ObservedKey, cluster.Observed{Roster: found.Roster}, diags)
}

// RefuseTwin fails the second refresh of one thing in a run.
// Taking either twin out of the configuration would destroy what the other stands for.
func (p *Provider) RefuseTwin(
	ctx context.Context, what, identity string, private tfkit.PrivateData, diags *diag.Diagnostics,
) {
	if imported, _ := tfkit.Load[bool](ctx, private, ImportedKey); imported {
		p.Run.Note(refreshedImport, identity)
	}
	_, again := p.Run.facts.LoadOrStore(fact{refreshed, identity}, true)
	if again && p.Run.Saw(refreshedImport, identity) {
		diags.AddError("Two resources stand for "+what,
			"It was imported though the state holds it, or imported twice, "+
				"and destroying either resource would act on both. "+
				"Take the import out, or drop one of the two with terraform state rm. "+
				"To rename a resource, use a moved block.")
	}
}

// CompleteRef exchanges the ref that an import made up for the cluster's own, if this run has seen it.
func (p *Provider) CompleteRef(ref handles.Ref) handles.Ref {
	access := ref.Decode(&diag.Diagnostics{})
	real, seen := p.Run.Refs.Load(ref.ID.ValueString())
	if seen && (access.Authority == "" || pki.IsKeyless(access.Authority)) {
		ref.Access = tfkit.StringOrNull(real)
	}
	return ref
}

// Declare leaves the arguments of a successful apply on the owner's hosts. The roster has neither their spelling nor
// those that only Terraform acts on, and Terraform shows a diff for any that an import gets wrong.
func (p *Provider) Declare(
	ctx context.Context, state *tfsdk.State, private tfkit.PrivateData, owner cluster.Owner, diags *diag.Diagnostics,
) {
	if diags.HasError() {
		return
	}
	arguments, err := tfkit.EncodeArguments(ctx, *state)
	if err != nil {
		diags.AddWarning("Cannot record the arguments for a later import", tfkit.Sentence(err))
		return
	}
	p.Ops.Declare(ctx, LastObserved(ctx, private), owner, arguments)
}

// LastObserved is what the last refresh or apply saw. It is zero if the private state was lost.
func LastObserved(ctx context.Context, private tfkit.PrivateData) cluster.Observed {
	observed, _ := tfkit.Load[cluster.Observed](ctx, private, tfkit.ObservedKey)
	return observed
}
