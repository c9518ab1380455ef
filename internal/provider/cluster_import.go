package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// unknownRevision is not one below any real revision, which a forecast would take for a rotation.
const unknownRevision = -1

var _ resource.ResourceWithImportState = (*clusterResource)(nil)

// ImportState writes nothing to the hosts: the object takes the token that they record.
func (r *clusterResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	found, member, err := r.provider.discover(ctx, req.ID)
	var material string
	if err == nil && member != "" {
		err = errors.New("the ID of a cluster is any one of its hosts, with no name after it")
	} else if err == nil {
		material, err = keylessMaterial(found)
	}
	if err != nil {
		addImportError(diags, req.ID, err)
		return
	}
	roster := found.Roster
	state, declared := loadArguments[clusterModel](ctx, r.provider.app.Declared(ctx, found, cluster.ClusterOwner), resp.State, diags)
	if !declared {
		state.setMembers(ctx, roster, diags)
		state.setSettings(ctx, roster.Settings, diags)
	}
	state.Name, state.ID, state.Steps = types.StringValue(roster.Name), types.StringValue(roster.Token), stringList(nil)
	state.PKI = authorityModel{ID: types.StringValue(roster.PKI), Revision: types.Int64Value(unknownRevision), Material: types.StringValue(material)}.object()
	state.setAddresses(ctx, roster.UID, seatingOf(ctx, state.Members, diags).seats, diags)
	r.provider.sightings.note(clusterImported, roster.UID)
	markImported(ctx, found, resp.Private, diags)
	diags.Append(resp.State.Set(ctx, state)...)
}

func (m *clusterModel) setMembers(ctx context.Context, roster cluster.Roster, diags *diag.Diagnostics) {
	members := map[string]hostModel{}
	for _, entry := range roster.Entries {
		if entry.Owner == cluster.ClusterOwner && !entry.Leaving {
			members[entry.Name] = hostModelOf(ctx, entry.Host)
		}
	}
	var problems diag.Diagnostics
	m.Members, problems = types.MapValueFrom(ctx, m.Members.ElementType(ctx), members)
	diags.Append(problems...)
}

// setSettings is the inverse of settings, on a model of nulls. It leaves defaults out, and protects the cluster.
func (m *clusterModel) setSettings(ctx context.Context, s cluster.Settings, diags *diag.Diagnostics) {
	m.Version, m.HostReplacement, m.DeletionProtection = versionValue(s.Version), types.StringValue(string(s.Replacement)), types.BoolValue(true)
	m.ExtraSANs, m.TargetGroupARNs, m.StableEndpoint = setOrNull(s.ExtraSANs), setOrNull(s.TargetGroups), stringOrNull(s.StableEndpoint)
	m.CertificateValidity, m.Defragment = durationUnless(s.CertificateValidity, 0), defragToObject(s.Defrag)
	m.ClientListeners, m.MetricsListeners = setOrNull(s.ClientListeners), setOrNull(s.MetricsListeners)
	var problems diag.Diagnostics
	if len(s.Flags) > 0 {
		m.Flags, problems = types.MapValueFrom(ctx, types.StringType, s.Flags)
		diags.Append(problems...)
	}
	if s.Backup != nil && !s.Backup.Equal(backupFromObject(ctx, types.ObjectNull(nil), seating{}, diags)) {
		m.Backup, problems = types.ObjectValueFrom(ctx, m.Backup.AttributeTypes(ctx), backupModelOf(*s.Backup))
		diags.Append(problems...)
	}
}

func backupModelOf(b cluster.Backup) backupModel {
	every, keep := backupModel{Destination: stringOrNull(b.Destination)}.defaults()
	usualPeriod, _ := parseBackupPeriod(every)
	model := backupModel{
		Destination: stringOrNull(b.Destination), Every: durationUnless(b.Every, usualPeriod), MaxAge: durationUnless(b.MaxAge, 0),
		Recipients: types.ListNull(types.StringType), KMSKeyID: stringOrNull(b.EncryptionKey),
		Endpoint: stringOrNull(b.Endpoint), Region: stringOrNull(b.Region), MetricsDir: stringOrNull(b.MetricsDir),
	}
	if b.Keep != 0 && (b.Keep != keep || b.MaxAge != 0) {
		model.Keep = types.Int64Value(int64(b.Keep))
	}
	if len(b.Recipients) > 0 {
		model.Recipients = stringList(b.Recipients)
	}
	if b.PathStyle {
		model.PathStyle = types.BoolValue(true)
	}
	return model
}

func durationUnless(d, usual time.Duration) types.String {
	if d == usual {
		return types.StringNull()
	}
	return types.StringValue(strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String()))
}

func setOrNull(texts []string) types.Set {
	if len(texts) == 0 {
		return types.SetNull(types.StringType)
	}
	return types.SetValueMust(types.StringType, stringList(slices.Compact(slices.Clone(texts))).Elements())
}

// completeImport begins a refresh. It gives an imported cluster its etcd_pki's authority, and offers the ref to what depends on it.
func (r *clusterResource) completeImport(ctx context.Context, state *clusterModel, private privateData, diags *diag.Diagnostics) {
	r.provider.refuseTwin(ctx, state.describe(), "cluster "+state.ID.ValueString(), private, diags)
	uid, authority := refFromObject(ctx, state.Ref, diags).ID.ValueString(), authorityFromObject(ctx, state.PKI, diags)
	if real, seen := r.provider.offeredAuthority(authority.ID.ValueString()); seen && pki.IsKeyless(authority.Material.ValueString()) {
		state.PKI = real.object()
		state.setAddresses(ctx, uid, seatingOf(ctx, state.Members, diags).seats, diags)
	}
	r.provider.sightings.offer(refOffered, uid, refFromObject(ctx, state.Ref, diags).Access.ValueString())
}

// refuseRestoreOnImport keeps a restore that this cluster has never done out of the plan that imports it.
func (r *clusterResource) refuseRestoreOnImport(ctx context.Context, plan, state clusterModel, private privateData, diags *diag.Diagnostics) {
	if plan.Restore.IsNull() || !r.provider.sightings.saw(clusterImported, refFromObject(ctx, state.Ref, diags).ID.ValueString()) {
		return
	}
	observed, _ := load[cluster.Observed](ctx, private, observedKey)
	done := append(stringList(observed.Roster.Restored).Elements(), objectAs[restoreModel](ctx, state.Restore, diags).ID)
	if id := objectAs[restoreModel](ctx, plan.Restore, diags).ID; id.IsNull() || !slices.ContainsFunc(done, id.Equal) {
		diags.AddAttributeError(path.Root("restore"), "Refusing to restore "+plan.describe()+" while importing it", fmt.Sprintf(
			"Its hosts know of no restore with the id %s, so this block would replace its data. If it is left over, take it out. "+
				"If you mean it, import the cluster first, without the block or with terraform import, and restore in a later apply.", id))
	}
}
