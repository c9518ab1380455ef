package clusters

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/clusters/blocks"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// unknownRevision is not one below any real revision, which a forecast would take for a rotation.
const unknownRevision = -1

// Import writes nothing to the hosts: the object takes the token that they record.
func (r *clusterResource) Import(
	ctx context.Context, id string, call *tfkit.Call[clusterModel], diags *diag.Diagnostics,
) error {
	found, member, err := r.provider.Discover(ctx, id)
	if err != nil {
		return err
	}
	if member != "" {
		return errors.New("the ID of a cluster is any one of its hosts, with no name after it")
	}
	material, err := found.KeylessMaterial()
	if err != nil {
		return err
	}
	roster := found.Roster
	state, declared := tfkit.LoadArguments[clusterModel](ctx, r.provider.Ops.Declared(ctx, found, cluster.ClusterOwner),
		*call.State, diags)
	if !declared {
		state.setMembers(ctx, roster, diags)
		state.setSettings(ctx, roster.Settings, diags)
		state.DeletionProtection = types.BoolValue(true)
	}
	state.Name, state.ID, state.Steps = types.StringValue(roster.Name), types.StringValue(roster.Token),
		tfkit.StringList(nil)
	state.PKI = handles.Authority{
		ID:       types.StringValue(roster.PKI),
		Revision: types.Int64Value(unknownRevision),
		Material: types.StringValue(material),
	}.Object()
	state.setAddresses(ctx, roster.UID, hosts.OfMembers(ctx, state.Members, diags).Specs, diags)
	r.provider.Run.Note(configured.ClusterImported, roster.UID)
	configured.MarkImported(ctx, found, call.Private, diags)
	call.Save(ctx, state)
	return nil
}

func (m *clusterModel) setMembers(ctx context.Context, roster cluster.Roster, diags *diag.Diagnostics) {
	hostType, members := m.Members.ElementType(ctx), map[string]attr.Value{}
	for _, entry := range roster.Entries {
		if entry.Owner == cluster.ClusterOwner && !entry.Leaving {
			members[entry.Name] = tfkit.ObjectFrom(ctx, hostType, hosts.ModelOf(entry.Host), diags)
		}
	}
	m.Members = types.MapValueMust(hostType, members)
}

// completeImport begins a refresh.
// It gives an imported cluster its etcd_pki's authority, and offers the ref to what depends on it.
func (r *clusterResource) completeImport(
	ctx context.Context, state *clusterModel, private tfkit.PrivateData, diags *diag.Diagnostics,
) {
	r.provider.RefuseTwin(ctx, state.describe(), "cluster "+state.ID.ValueString(), private, diags)
	uid, authority := handles.RefFrom(ctx, state.Ref, diags).ID.ValueString(),
		handles.AuthorityFrom(ctx, state.PKI, diags)
	real, seen := r.provider.Run.Authorities.Load(authority.ID.ValueString())
	if seen && pki.IsKeyless(authority.Material.ValueString()) {
		state.PKI = real.Object()
		state.setAddresses(ctx, uid, hosts.OfMembers(ctx, state.Members, diags).Specs, diags)
	}
	r.provider.Run.Refs.Store(uid, handles.RefFrom(ctx, state.Ref, diags).Access.ValueString())
}

// refuseRestoreOnImport keeps a restore that this cluster has never done out of the plan that imports it.
func (r *clusterResource) refuseRestoreOnImport(
	ctx context.Context, plan, state clusterModel, private tfkit.PrivateData, diags *diag.Diagnostics,
) {
	if plan.Restore.IsNull() ||
		!r.provider.Run.Saw(configured.ClusterImported, handles.RefFrom(ctx, state.Ref, diags).ID.ValueString()) {
		return
	}
	done := append(tfkit.StringList(configured.LastObserved(ctx, private).Roster.Restored).Elements(),
		tfkit.ObjectAs[blocks.RestoreModel](ctx, state.Restore, diags).ID)
	id := tfkit.ObjectAs[blocks.RestoreModel](ctx, plan.Restore, diags).ID
	if id.IsNull() || !slices.ContainsFunc(done, id.Equal) {
		diags.AddAttributeError(path.Root("restore"), "Refusing to restore "+plan.describe()+" while importing it",
			fmt.Sprintf(
				"Its hosts know of no restore with the id %s, so this block would replace its data. "+
					"If it is left over, take it out. "+
					"If you mean it, import the cluster first, without the block or with terraform import, "+
					"and restore in a later apply.", id))
	}
}
