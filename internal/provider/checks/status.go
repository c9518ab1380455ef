// Package checks owns what only looks on: the data source etcd_cluster_status, and etcd_gate, which checks a plan.
package checks

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/admin"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type statusDataSource struct{ provider *configured.Provider }

type healthModel struct {
	Cluster           types.Object   `tfsdk:"cluster"`
	Reachable         types.Bool     `tfsdk:"reachable"`
	HasQuorum         types.Bool     `tfsdk:"has_quorum"`
	Healthy           types.Bool     `tfsdk:"healthy"`
	FailuresTolerated types.Int64    `tfsdk:"failures_tolerated"`
	Problems          types.List     `tfsdk:"problems"`
	Alarms            types.List     `tfsdk:"alarms"`
	ClusterID         types.String   `tfsdk:"cluster_id"`
	Leader            types.String   `tfsdk:"leader"`
	Versions          types.List     `tfsdk:"versions"`
	CertificateExpiry types.String   `tfsdk:"certificate_expiry"`
	LastBackup        types.String   `tfsdk:"last_backup"`
	Members           []memberHealth `tfsdk:"members"`
}

type memberHealth struct {
	ID                types.String `tfsdk:"id"`
	Name              types.String `tfsdk:"name"`
	ClientURL         types.String `tfsdk:"client_url"`
	PeerURL           types.String `tfsdk:"peer_url"`
	Learner           types.Bool   `tfsdk:"learner"`
	Leader            types.Bool   `tfsdk:"leader"`
	Serving           types.Bool   `tfsdk:"serving"`
	Problem           types.String `tfsdk:"problem"`
	Version           types.String `tfsdk:"version"`
	DBSize            types.Int64  `tfsdk:"db_size"`
	DBSizeInUse       types.Int64  `tfsdk:"db_size_in_use"`
	DBQuota           types.Int64  `tfsdk:"db_quota"`
	CertificateExpiry types.String `tfsdk:"certificate_expiry"`
}

// NewStatusDataSource returns the data source etcd_cluster_status.
func NewStatusDataSource(p *configured.Provider) datasource.DataSource {
	return tfkit.ServeDataSource("cluster_status", &statusDataSource{p})
}

func (*statusDataSource) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Reads a cluster's health, for use in `check` blocks. An unhealthy or unreachable " +
			"cluster causes no error. Attributes that could not be read are null.\n\n" +
			"Without `cluster`, the data source asks the provider's `endpoints`. It asks any other member at the " +
			"client URL that the member advertises.",
		Attributes: map[string]schema.Attribute{
			"cluster":   handles.OptionalRefAttribute(),
			"reachable": tfkit.ComputedBool("Whether a member or a host of the cluster answered."),
			"has_quorum": tfkit.ComputedBool(
				"Whether the cluster has quorum, which means that a voter answered a linearizable read."),
			"healthy": tfkit.ComputedBool(
				"Whether every member serves and no alarm is raised. If `cluster` is set, every host must answer too."),
			"failures_tolerated": tfkit.ComputedInt64(
				"How many more voters can fail before the cluster loses quorum. It is also 0 when quorum is already " +
					"lost."),
			"problems": tfkit.ComputedStrings(
				"A description of each thing that is wrong. If `cluster` is set, the list includes failing and stale " +
					"backups, although those leave `healthy` true."),
			"alarms": tfkit.ComputedStrings(
				"The alarms that etcd has raised: `NOSPACE`, `CORRUPT` or both."),
			"cluster_id": tfkit.ComputedString("etcd's ID of the cluster, in hexadecimal."),
			"leader":     tfkit.ComputedString("The leader's name."),
			"versions": tfkit.ComputedStrings(
				"The etcd versions that the members run, with the oldest first."),
			"certificate_expiry": tfkit.ComputedString(
				"The earliest time at which a member's certificate expires, in RFC 3339 form."),
			"last_backup": tfkit.ComputedString(
				"When the last scheduled backup succeeded, in RFC 3339 form. It is null unless `cluster` is set."),
			"members": schema.ListNestedAttribute{
				Computed: true, MarkdownDescription: "etcd's member list, by name. It is empty if no member answered.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"id": tfkit.ComputedString("The member's ID, in hexadecimal."),
					"name": tfkit.ComputedString(
						"The member's name. It is null until the member has started."),
					"client_url": tfkit.ComputedString("The URL at which clients reach the member."),
					"peer_url":   tfkit.ComputedString("The URL at which other members reach the member."),
					"learner":    tfkit.ComputedBool("Whether the member is a learner, which has no vote."),
					"leader":     tfkit.ComputedBool("Whether the member is the leader."),
					"serving": tfkit.ComputedBool(
						"Whether the member serves. A voter serves if it answers a linearizable read, and a learner " +
							"if it follows the leader."),
					"problem": tfkit.ComputedString("Why the member is not serving."),
					"version": tfkit.ComputedString("The etcd version that the member runs."),
					"db_size": tfkit.ComputedInt64("The size of the member's database file, in bytes."),
					"db_size_in_use": tfkit.ComputedInt64(
						"How many bytes of the database file hold data. Defragmentation frees the rest."),
					"db_quota": tfkit.ComputedInt64(
						"The database size, in bytes, at which etcd raises `NOSPACE`. It is null if there is no " +
							"quota. For etcd 3.5, it is also null unless `cluster` is set."),
					"certificate_expiry": tfkit.ComputedString(
						"When the member's certificate expires, in RFC 3339 form."),
				}},
			},
		},
	}
}

func (d *statusDataSource) Read(ctx context.Context, m *healthModel, diags *diag.Diagnostics) {
	status, err := d.status(ctx, m.Cluster)
	if errors.Is(err, configured.ErrNotYetKnown) {
		status.Problems = []string{err.Error()}
	} else if err != nil {
		configured.AddUnread(diags, "the cluster's status", err)
		return
	}
	m.set(status)
}

func (d *statusDataSource) status(ctx context.Context, ref types.Object) (admin.Status, error) {
	if ref.IsNull() {
		direct, err := d.provider.Endpoints.Get()
		if err != nil {
			return admin.Status{}, err
		}
		return direct.Status(ctx)
	}
	request, err := d.provider.RefRequest(ctx, ref)
	if err != nil {
		return admin.Status{}, err
	}
	return d.provider.Ops.Status(ctx, request()), nil
}

func (m *healthModel) set(status admin.Status) {
	o := status.Observed
	m.Reachable, m.HasQuorum, m.Healthy = types.BoolValue(o.ClusterID != 0), types.BoolValue(o.HasQuorum()),
		types.BoolValue(status.Healthy)
	m.FailuresTolerated, m.ClusterID = types.Int64Value(int64(max(0, o.Tally().Tolerated()))),
		tfkit.IDValue(o.ClusterID)
	m.Problems, m.Alarms, m.Versions = tfkit.StringList(status.Problems), tfkit.StringList(status.Alarms()),
		tfkit.StringList(status.Versions())
	m.CertificateExpiry, m.LastBackup = tfkit.TimeOrNull(status.FirstExpiry()), tfkit.TimeOrNull(status.LastBackup)
	m.Members = []memberHealth{}
	for _, member := range slices.SortedFunc(slices.Values(o.Members), func(a, b cluster.Member) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	}) {
		if member.ID == o.Leader {
			m.Leader = tfkit.StringOrNull(member.Name)
		}
		m.Members = append(m.Members, memberHealth{
			ID:                tfkit.IDValue(member.ID),
			Name:              tfkit.StringOrNull(member.Name),
			ClientURL:         tfkit.StringOrNull(member.ClientURL),
			PeerURL:           tfkit.StringOrNull(member.PeerURL),
			Learner:           types.BoolValue(member.Learner),
			Leader:            types.BoolValue(member.ID == o.Leader),
			Serving:           types.BoolValue(member.Serving),
			Problem:           tfkit.StringOrNull(member.Problem),
			Version:           tfkit.VersionValue(member.Version),
			CertificateExpiry: tfkit.TimeOrNull(status.Expiries[member.ID]),
			DBSize:            tfkit.Int64OrNull(max(0, member.Space.Size)),
			DBSizeInUse:       tfkit.Int64OrNull(max(0, member.Space.InUse)),
			DBQuota:           tfkit.Int64OrNull(max(0, member.Space.Quota)),
		})
	}
}
