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
		MarkdownDescription: "A cluster's health, for `check` blocks. An unhealthy or unreachable cluster is a result and not an error; what could not be seen is null. " +
			"With the provider's `endpoints`, members that those do not lead to are asked at the client URLs that they advertise.",
		Attributes: map[string]schema.Attribute{
			"cluster":            handles.OptionalRefAttribute(),
			"reachable":          tfkit.ComputedBool("Whether a member or a host of the cluster answered."),
			"has_quorum":         tfkit.ComputedBool("Whether a voter gave a linearizable read."),
			"healthy":            tfkit.ComputedBool("Whether every member serves, with no alarm. With `cluster`, every host must answer too."),
			"failures_tolerated": tfkit.ComputedInt64("How many more voters may fail without the loss of the quorum. It is 0 also when that is lost."),
			"problems":           tfkit.ComputedStrings("What is wrong, in words. With `cluster`, it includes failing and stale backups, which leave `healthy` true."),
			"alarms":             tfkit.ComputedStrings("`NOSPACE` or `CORRUPT`, if raised."),
			"cluster_id":         tfkit.ComputedString("etcd's ID of the cluster, in hexadecimal."),
			"leader":             tfkit.ComputedString("The leader's name."),
			"versions":           tfkit.ComputedStrings("The versions that members run, the oldest first."),
			"certificate_expiry": tfkit.ComputedString("When the first member's certificate expires, in RFC 3339 form."),
			"last_backup":        tfkit.ComputedString("When the last scheduled backup succeeded, in RFC 3339 form. It needs `cluster`."),
			"members": schema.ListNestedAttribute{
				Computed: true, MarkdownDescription: "etcd's member list, by name. It is empty if no member answered.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"id":                 tfkit.ComputedString("Its ID, in hexadecimal."),
					"name":               tfkit.ComputedString("Null until it has started."),
					"client_url":         tfkit.ComputedString("Its URL for clients."),
					"peer_url":           tfkit.ComputedString("Its URL for other members."),
					"learner":            tfkit.ComputedBool("Whether it has no vote."),
					"leader":             tfkit.ComputedBool("Whether it leads."),
					"serving":            tfkit.ComputedBool("Whether it gave a linearizable read or, as a learner, follows the leader."),
					"problem":            tfkit.ComputedString("Why it is not serving."),
					"version":            tfkit.ComputedString("The version that it runs."),
					"db_size":            tfkit.ComputedInt64("The size of its database file, in bytes."),
					"db_size_in_use":     tfkit.ComputedInt64("How much of that holds data. Defragmentation frees the rest."),
					"db_quota":           tfkit.ComputedInt64("The size at which etcd raises `NOSPACE`. Null if there is none, and for etcd 3.5 without `cluster`."),
					"certificate_expiry": tfkit.ComputedString("When its certificate expires, in RFC 3339 form."),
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
