package clusters

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/clusters/blocks"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// settingsModel holds the arguments of etcd_cluster that become cluster.Settings. Each has an entry in settingTable.
type settingsModel struct {
	Version             types.String `tfsdk:"version"`
	Flags               types.Map    `tfsdk:"flags"`
	ExtraSANs           types.Set    `tfsdk:"extra_sans"`
	ClientListeners     types.Set    `tfsdk:"extra_client_listeners"`
	MetricsListeners    types.Set    `tfsdk:"extra_metrics_listeners"`
	StableEndpoint      types.String `tfsdk:"stable_endpoint"`
	StableEndpointDelay types.String `tfsdk:"stable_endpoint_delay"`
	TargetGroupARNs     types.Set    `tfsdk:"target_group_arns"`
	CertificateValidity types.String `tfsdk:"certificate_validity"`
	HostReplacement     types.String `tfsdk:"host_replacement"`
	ClientAuth          types.String `tfsdk:"client_auth"`
	Backup              types.Object `tfsdk:"backup"`
	Defragment          types.Object `tfsdk:"defragment"`
	HostUpdate          types.Object `tfsdk:"host_update"`
	Reboots             types.Object `tfsdk:"reboots"`
	RebootWait          types.String `tfsdk:"reboot_wait"`
	AgentMetricsPort    types.Int64  `tfsdk:"agent_metrics_port"`
}

// settingTable ties each argument in m to its field in s. The schema, the conversion, the detection of a change,
// the checks for unknown values and the import all go by it.
func (m *clusterModel) settingTable(ctx context.Context, s *cluster.Settings, diags *diag.Diagnostics) []anySetting {
	listenersKnown := func() bool { return tfkit.Known(ctx, m.ClientListeners, m.MetricsListeners) }
	return []anySetting{
		setting[types.String, cluster.Version]{
			name: "version", argument: &m.Version, field: &s.Version,
			attribute: schema.StringAttribute{
				Required: true, Validators: tfkit.ParsedBy(cluster.ParseVersion),
				MarkdownDescription: "The etcd release to run, such as `3.6.18`. It must be a release of 3.5, 3.6 or " +
					"3.7. Changing it upgrades or downgrades the members one at a time. One apply can move by at " +
					"most one minor version.",
			},
			read:           parsedWith(cluster.ParseVersion),
			write:          tfkit.VersionValue,
			shapesCreation: true,
		},
		setting[types.Map, cluster.Flags]{
			name: "flags", argument: &m.Flags, field: &s.Flags,
			attribute: schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.Map{
					mapvalidator.KeysAre(tfkit.ParsedBy(cluster.ParseFlagName)...), blocks.FlagsCheck{},
				},
				MarkdownDescription: "etcd's command-line options, such as `{ quota-backend-bytes = \"8589934592\" " +
					"}`. A change restarts the members one at a time. The provider refuses the flags that it sets " +
					"itself: names, folders, URLs, certificates, membership and log outputs. Every user of a host " +
					"can read the flags, so put no secret in them. All flags together may take 32 KiB.",
			},
			read: func(value types.Map) cluster.Flags {
				flags, err := blocks.FlagsOf(value)
				tfkit.AddInvalid(diags, path.Root("flags"), err)
				return flags
			},
			write: blocks.FlagsValue,
		},
		setting[types.Set, []string]{
			name: "extra_sans", argument: &m.ExtraSANs, field: &s.ExtraSANs,
			attribute: schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.Set{setvalidator.ValueStringsAre(tfkit.ParsedBy(cluster.ParseSAN)...)},
				MarkdownDescription: "More DNS names and IP addresses to put in the members' certificates. A change " +
					"restarts no member.",
			},
			read:  sansOf,
			write: tfkit.SetOrNull,
		},
		setting[types.Set, []string]{
			name: "extra_client_listeners", argument: &m.ClientListeners, field: &s.ClientListeners,
			attribute: listenersAttribute(cluster.ParseClientListener,
				"More URLs on which every member serves clients, such as `https://127.0.0.1:2379`. Use "+
					"`https://0.0.0.0:2379` for every interface. An `http` URL is allowed only on a loopback "+
					"address, and lets every user of the machine in without a certificate."),
			read:  listenersOf,
			write: tfkit.SetOrNull,
			// The two kinds of listener are checked against each other, so a forecast takes both or neither.
			readable: listenersKnown,
		},
		setting[types.Set, []string]{
			name: "extra_metrics_listeners", argument: &m.MetricsListeners, field: &s.MetricsListeners,
			attribute: listenersAttribute(cluster.ParseListener,
				"More URLs on which every member serves metrics and health checks, such as `http://127.0.0.1:2381`. "+
					"They come in addition to the `metrics_port` of the member's host."),
			read:     listenersOf,
			write:    tfkit.SetOrNull,
			readable: listenersKnown,
		},
		setting[types.String, string]{
			name: "stable_endpoint", argument: &m.StableEndpoint, field: &s.StableEndpoint,
			attribute: schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(cluster.ParseEndpoint),
				MarkdownDescription: "The load balancer or DNS name through which clients reach the cluster. Give a " +
					"name, `name:port` or an `https` URL. The port defaults to 2379. The provider puts the name in " +
					"the members' certificates. Old members stay until this endpoint reaches enough of the others, " +
					"and finish their requests before they go.",
			},
			read:  parsedWith(cluster.ParseEndpoint),
			write: tfkit.StringOrNull,
		},
		setting[types.String, time.Duration]{
			name: "stable_endpoint_delay", argument: &m.StableEndpointDelay, field: &s.StableEndpointDelay,
			attribute: schema.StringAttribute{
				Optional: true,
				Validators: append(tfkit.ParsedBy(tfkit.ParseDuration),
					stringvalidator.AlsoRequires(path.MatchRoot("stable_endpoint"))),
				MarkdownDescription: "How long old members stay after `stable_endpoint` has reached the others, such " +
					"as `5m`. Give at least the TTL of its DNS record. The default is `1m` for a name and `10s` for " +
					"an IP address. With `target_group_arns` there is no delay by default.",
			},
			read:              parsedWith(tfkit.ParseDuration),
			write:             func(delay time.Duration) types.String { return tfkit.DurationUnless(delay, 0) },
			ignoredByAdoption: true,
		},
		setting[types.Set, []string]{
			name: "target_group_arns", argument: &m.TargetGroupARNs, field: &s.TargetGroups,
			attribute: schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.Set{setvalidator.ValueStringsAre(tfkit.CheckedBy(ops.CheckTargetGroupARN)...)},
				MarkdownDescription: "The AWS target groups in which the provider registers every voter's " +
					"`client_port`. The groups must be of type `ip` or `instance`. An old member leaves only after " +
					"the load balancer reports the new members healthy, and has drained the old one.",
			},
			read:              targetGroupsOf,
			write:             tfkit.SetOrNull,
			readable:          func() bool { return !m.TargetGroupARNs.IsUnknown() },
			ignoredByAdoption: true,
		},
		setting[types.String, time.Duration]{
			name: "certificate_validity", argument: &m.CertificateValidity, field: &s.CertificateValidity,
			attribute: schema.StringAttribute{
				Optional:   true,
				Validators: append(tfkit.ParsedBy(parseValidity), tfkit.StringCheck(tfkit.CheckNotMonths)),
				MarkdownDescription: "How long the members' certificates last, such as `90d`. By default they last " +
					"as long as their CA. A host's certificates are revoked when the host leaves the cluster. If you " +
					"set this, apply regularly, because only an apply renews the certificates. It renews them once a " +
					"third of their validity is left, and restarts no member.",
			},
			read:              parsedWith(parseValidity),
			write:             func(validity time.Duration) types.String { return tfkit.DurationUnless(validity, 0) },
			ignoredByAdoption: true,
		},
		setting[types.String, cluster.Replacement]{
			name: "host_replacement", argument: &m.HostReplacement, field: &s.Replacement,
			attribute: schema.StringAttribute{
				Optional: true,
				Computed: true,
				Default:  stringdefault.StaticString(string(cluster.CreateBeforeDestroy)),
				Validators: []validator.String{
					stringvalidator.OneOf(string(cluster.CreateBeforeDestroy), string(cluster.DestroyBeforeCreate)),
				},
				MarkdownDescription: "The order in which machines are replaced. Use `create_before_destroy` if a new " +
					"machine can run beside the old one. Use `destroy_before_create` if it cannot, as with a fixed " +
					"address. Defaults to `create_before_destroy`. With `destroy_before_create`, leave out the " +
					"cluster's `lifecycle` block, and replace only one machine in each apply.",
			},
			read: func(value types.String) cluster.Replacement {
				return cluster.Replacement(value.ValueString())
			},
			write:             func(order cluster.Replacement) types.String { return types.StringValue(string(order)) },
			ignoredByAdoption: true,
		},
		setting[types.String, bool]{
			name: "client_auth", argument: &m.ClientAuth, field: &s.PasswordClients,
			attribute: schema.StringAttribute{
				Optional: true, Validators: []validator.String{stringvalidator.OneOf(byCertificate, byPassword)},
				MarkdownDescription: "What clients need to get in. With `certificate`, the default, every client " +
					"needs a certificate from the `etcd_pki`. With `password`, clients verify the members over TLS " +
					"and log in as an `etcd_user` with a password, and no client is known by its certificate. " +
					"The provider then enables auth before any member stops asking for certificates, and keeps it " +
					"enabled. A change restarts the members one at a time.",
			},
			read: func(value types.String) bool { return value.ValueString() == byPassword },
			write: func(passwords bool) types.String {
				if passwords {
					return types.StringValue(byPassword)
				}
				return types.StringNull()
			},
			shapesCreation: true,
		},
		setting[types.Object, *cluster.Backup]{
			name: "backup", argument: &m.Backup, field: &s.Backup,
			block: blocks.Backup(),
			read: func(block types.Object) *cluster.Backup {
				members := hosts.OfMembers(ctx, m.Members, &diag.Diagnostics{}) // the plan reports on members
				return blocks.BackupFrom(ctx, block, members, diags)
			},
			write: func(backup *cluster.Backup) types.Object {
				return blocks.BackupToObject(ctx, backup, diags)
			},
			shapesCreation: true,
		},
		setting[types.Object, *cluster.Defrag]{
			name: "defragment", argument: &m.Defragment, field: &s.Defrag,
			block:          blocks.Defragment(),
			read:           func(block types.Object) *cluster.Defrag { return blocks.DefragFrom(ctx, block, diags) },
			write:          blocks.DefragToObject,
			shapesCreation: true,
		},
		setting[types.Object, *cluster.HostUpdate]{
			name: "host_update", argument: &m.HostUpdate, field: &s.HostUpdate,
			block:          blocks.HostUpdate(),
			read:           func(block types.Object) *cluster.HostUpdate { return blocks.HostUpdateFrom(ctx, block, diags) },
			write:          blocks.HostUpdateToObject,
			shapesCreation: true, ignoredByAdoption: true,
		},
		setting[types.Object, *cluster.Reboots]{
			name: "reboots", argument: &m.Reboots, field: &s.Reboots,
			block:             blocks.Reboots(),
			read:              func(block types.Object) *cluster.Reboots { return blocks.RebootsFrom(ctx, block, diags) },
			write:             blocks.RebootsToObject,
			ignoredByAdoption: true,
		},
		setting[types.String, time.Duration]{
			name: "reboot_wait", argument: &m.RebootWait, field: &s.RebootWait,
			attribute:         blocks.RebootWait(),
			read:              blocks.RebootWaitFrom,
			write:             blocks.RebootWaitValue,
			ignoredByAdoption: true,
		},
		setting[types.Int64, int]{
			name: "agent_metrics_port", argument: &m.AgentMetricsPort, field: &s.AgentMetricsPort,
			attribute:         blocks.AgentMetricsPort(),
			read:              func(port types.Int64) int { return int(port.ValueInt64()) },
			write:             tfkit.Int64OrNull[int],
			ignoredByAdoption: true,
		},
	}
}

// The values of client_auth.
const byCertificate, byPassword = "certificate", "password"

// shortestValidity leaves an apply the time to finish before the certificates that it issued are due again.
const shortestValidity = 30 * time.Second

func parseValidity(text string) (time.Duration, error) {
	validity, err := tfkit.ParseDuration(text)
	if err == nil && validity < shortestValidity {
		return 0, fmt.Errorf("%s is too short: give at least %s", text, shortestValidity)
	}
	return validity, err
}

func listenersAttribute(parse func(string) (cluster.Listener, error), description string) schema.Attribute {
	return schema.SetAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: description,
		Validators: []validator.Set{setvalidator.ValueStringsAre(tfkit.ParsedBy(parse)...)},
	}
}

// listenersOf gives the URLs in one spelling, sorted.
func listenersOf(urls types.Set) []string {
	var listeners []string
	for _, text := range tfkit.StringsOf(urls.Elements()) {
		if listener, err := cluster.ParseListener(text); err == nil {
			listeners = append(listeners, listener.String())
		}
	}
	slices.Sort(listeners)
	return slices.Compact(listeners)
}

func sansOf(value types.Set) (names []string) {
	for _, text := range tfkit.StringsOf(value.Elements()) {
		name, _ := cluster.ParseSAN(text)
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// targetGroupsOf has one stand-in for the ARNs that are unknown, since a forecast needs to know that there are any.
func targetGroupsOf(value types.Set) []string {
	arns := tfkit.StringsOf(value.Elements())
	if slices.ContainsFunc(value.Elements(), attr.Value.IsUnknown) {
		arns = append(arns, hosts.NotYetKnown)
	}
	slices.Sort(arns)
	return arns
}
