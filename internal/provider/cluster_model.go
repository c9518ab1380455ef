package provider

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

type clusterModel struct {
	Name                types.String   `tfsdk:"name"`
	Version             types.String   `tfsdk:"version"`
	PKI                 types.Object   `tfsdk:"pki"`
	Members             types.Map      `tfsdk:"members"`
	Flags               types.Map      `tfsdk:"flags"`
	ExtraSANs           types.Set      `tfsdk:"extra_sans"`
	ClientListeners     types.Set      `tfsdk:"extra_client_listeners"`
	MetricsListeners    types.Set      `tfsdk:"extra_metrics_listeners"`
	StableEndpoint      types.String   `tfsdk:"stable_endpoint"`
	TargetGroupARNs     types.Set      `tfsdk:"target_group_arns"`
	CertificateValidity types.String   `tfsdk:"certificate_validity"`
	HostReplacement     types.String   `tfsdk:"host_replacement"`
	DeletionProtection  types.Bool     `tfsdk:"deletion_protection"`
	AllowPKIChange      types.Bool     `tfsdk:"allow_pki_change"`
	Backup              types.Object   `tfsdk:"backup"`
	Defragment          types.Object   `tfsdk:"defragment"`
	Restore             types.Object   `tfsdk:"restore"`
	Adopt               types.Object   `tfsdk:"adopt"`
	Timeouts            timeouts.Value `tfsdk:"timeouts"`

	ID           types.String `tfsdk:"id"`
	ClusterID    types.String `tfsdk:"cluster_id"`
	Endpoints    types.List   `tfsdk:"endpoints"`
	Healthy      types.Bool   `tfsdk:"healthy"`
	Steps        types.List   `tfsdk:"steps"`
	Ref          types.Object `tfsdk:"ref"`
	MemberStatus types.Map    `tfsdk:"member_status"`
	LastRestore  types.Object `tfsdk:"last_restore"`
	RestoreIDs   types.List   `tfsdk:"restore_ids"`
}

var memberStatusType = types.ObjectType{AttrTypes: map[string]attr.Type{
	"id": types.StringType, "condition": types.StringType, "version": types.StringType, "client_url": types.StringType, "peer_url": types.StringType,
}}

// shortestValidity leaves an apply the time to finish before the certificates that it issued are due again.
const shortestValidity = 30 * time.Second

func parseValidity(text string) (time.Duration, error) {
	validity, err := parseDuration(text)
	if err == nil && validity < shortestValidity {
		return 0, fmt.Errorf("%s is too short: give at least %s", text, shortestValidity)
	}
	return validity, err
}

// settingValues are the arguments, other than members and pki, that reach the cluster.
func (m clusterModel) settingValues() []attr.Value {
	return []attr.Value{
		m.Version, m.Flags, m.ExtraSANs, m.ClientListeners, m.MetricsListeners, m.StableEndpoint, m.TargetGroupARNs,
		m.CertificateValidity, m.HostReplacement, m.Backup, m.Defragment, m.Restore,
	}
}

// settings converts what is known, and takes the rest from before. Validators have reported what cannot be parsed.
func (m clusterModel) settings(ctx context.Context, before cluster.Settings, diags *diag.Diagnostics) cluster.Settings {
	s := before
	if known(ctx, m.Version) {
		s.Version, _ = cluster.ParseVersion(m.Version.ValueString())
	}
	if known(ctx, m.Flags) {
		var err error
		s.Flags, err = flagsOf(m.Flags)
		addInvalid(diags, path.Root("flags"), err)
	}
	if known(ctx, m.ExtraSANs) {
		s.ExtraSANs = nil
		for _, text := range stringsOf(m.ExtraSANs.Elements()) {
			name, _ := cluster.ParseSAN(text)
			s.ExtraSANs = append(s.ExtraSANs, name)
		}
		slices.Sort(s.ExtraSANs)
	}
	if known(ctx, m.ClientListeners, m.MetricsListeners) {
		s.ClientListeners, s.MetricsListeners = listenersOf(m.ClientListeners), listenersOf(m.MetricsListeners)
	}
	if known(ctx, m.StableEndpoint) {
		s.StableEndpoint, _ = cluster.ParseEndpoint(m.StableEndpoint.ValueString())
	}
	if !m.TargetGroupARNs.IsUnknown() {
		s.TargetGroups = stringsOf(m.TargetGroupARNs.Elements())
		if !known(ctx, m.TargetGroupARNs) {
			s.TargetGroups = append(s.TargetGroups, notYetKnown)
		}
		slices.Sort(s.TargetGroups)
	}
	if known(ctx, m.CertificateValidity) {
		s.CertificateValidity, _ = parseValidity(m.CertificateValidity.ValueString())
	}
	if known(ctx, m.Backup) {
		s.Backup = backupFromObject(ctx, m.Backup, seatingOf(ctx, m.Members, &diag.Diagnostics{}), diags) // the plan reports on members
	}
	if known(ctx, m.Defragment) {
		s.Defrag = defragFromObject(ctx, m.Defragment, diags)
	}
	if known(ctx, m.HostReplacement) {
		s.Replacement = cluster.Replacement(m.HostReplacement.ValueString())
	}
	return s
}

// wanted converts a model whose arguments are all known.
func (m clusterModel) wanted(ctx context.Context, diags *diag.Diagnostics) cluster.Wanted {
	trust := authorityFromObject(ctx, m.PKI, diags).trust(diags)
	specs := seatingOf(ctx, m.Members, diags).seats
	return cluster.Wanted{
		UID: refFromObject(ctx, m.Ref, diags).ID.ValueString(), Name: m.Name.ValueString(), Token: m.ID.ValueString(),
		Members: specs, Applied: hostIDs(specs), Settings: m.settings(ctx, cluster.Settings{}, diags),
		Trust: trust, StateTrust: trust, MayChangePKI: m.AllowPKIChange.ValueBool(), Adopt: adoptRequest(ctx, m.Adopt, diags),
	}
}

// changesCluster reports whether the arguments ask anything new of the cluster itself.
func (m clusterModel) changesCluster(ctx context.Context, state clusterModel, diags *diag.Diagnostics) bool {
	after, before := authorityFromObject(ctx, m.PKI, diags), authorityFromObject(ctx, state.PKI, diags)
	return !m.Members.Equal(state.Members) || !after.ID.Equal(before.ID) || !after.Revision.Equal(before.Revision) ||
		!slices.EqualFunc(m.settingValues(), state.settingValues(), attr.Value.Equal) || beginsRetirement(ctx, m.Adopt, state.Adopt, diags)
}

func (m clusterModel) describe() string { return "cluster " + m.Name.String() }

// setAddresses fills in what follows from the arguments alone.
func (m *clusterModel) setAddresses(ctx context.Context, uid string, specs []cluster.MemberSpec, diags *diag.Diagnostics) {
	if !known(ctx, m.Endpoints) {
		m.Endpoints = endpointsOf(specs)
	}
	m.Ref = newRef(uid, access{Name: m.Name.ValueString(), Hosts: hostsOf(specs), Authority: authorityFromObject(ctx, m.PKI, diags).Material.ValueString()}).object()
}

func endpointsOf(specs []cluster.MemberSpec) types.List {
	urls := make([]attr.Value, len(specs))
	for i, spec := range specs {
		urls[i] = types.StringValue(spec.Host.ClientURL())
		if spec.Host.Address == "" || spec.Host.ClientPort == 0 {
			urls[i] = types.StringUnknown()
		}
	}
	return types.ListValueMust(types.StringType, urls)
}

func (m *clusterModel) setStatus(report cluster.Report) {
	statuses := map[string]attr.Value{}
	var specs []cluster.MemberSpec
	for _, status := range report.Members {
		specs = append(specs, status.Spec)
		statuses[status.Spec.Name] = types.ObjectValueMust(memberStatusType.AttrTypes, map[string]attr.Value{
			"id": idValue(status.MemberID), "condition": types.StringValue(string(status.Condition)), "version": versionValue(status.Version),
			"client_url": types.StringValue(status.Spec.Host.ClientURL()), "peer_url": types.StringValue(status.Spec.Host.PeerURL()),
		})
	}
	// Only an observation tells where a group's instance is.
	if !slices.ContainsFunc(specs, func(spec cluster.MemberSpec) bool { return spec.Host.InGroup() && spec.Host.MachineID == "" }) {
		m.Endpoints = endpointsOf(specs)
	}
	m.Healthy, m.MemberStatus = types.BoolValue(report.Healthy), types.MapValueMust(memberStatusType, statuses)
}

func versionValue(version cluster.Version) types.String {
	if version.Minor == 0 {
		return types.StringNull()
	}
	return types.StringValue(version.String())
}
