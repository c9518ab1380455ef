package clusters

import (
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
)

var scrapeTargetTypes = map[string]attr.Type{
	"etcd": types.ListType{ElemType: types.StringType}, "agent": types.ListType{ElemType: types.StringType},
}

func scrapeTargetsAttribute() schema.Attribute {
	return schema.ObjectAttribute{
		Computed: true, AttributeTypes: scrapeTargetTypes,
		MarkdownDescription: "Where Prometheus can scrape `members` over plain HTTP, as `HOST:PORT`. The list `etcd` " +
			"has the hosts with a `metrics_port`. The list `agent` is empty unless `agent_metrics_port` is set.",
	}
}

// setEndpoints fills in where clients and Prometheus find the members.
func (m *clusterModel) setEndpoints(specs []cluster.MemberSpec) {
	m.Endpoints = endpointsOf(specs)
	var etcd, agent []attr.Value
	for _, spec := range specs {
		if spec.Host.MetricsPort != 0 {
			etcd = append(etcd, scrapeTarget(spec.Host, spec.Host.MetricsPort))
		}
		if !m.AgentMetricsPort.IsNull() {
			agent = append(agent, scrapeTarget(spec.Host, int(m.AgentMetricsPort.ValueInt64())))
		}
	}
	m.ScrapeTargets = types.ObjectValueMust(scrapeTargetTypes, map[string]attr.Value{
		"etcd": types.ListValueMust(types.StringType, etcd), "agent": types.ListValueMust(types.StringType, agent),
	})
}

// planEndpoints is setEndpoints for a plan, in which a host's ports may not be known yet.
func (m *clusterModel) planEndpoints(members hosts.MemberHosts) {
	m.setEndpoints(members.Specs)
	if m.Members.IsUnknown() {
		m.Endpoints = types.ListUnknown(types.StringType)
	}
	if m.Members.IsUnknown() || m.AgentMetricsPort.IsUnknown() || slices.ContainsFunc(
		slices.Collect(maps.Values(m.Members.Elements())), metricsPortIsUnknown) {
		m.ScrapeTargets = types.ObjectUnknown(scrapeTargetTypes)
	}
}

func metricsPortIsUnknown(host attr.Value) bool {
	object, _ := host.(types.Object)
	port, has := object.Attributes()["metrics_port"]
	return !has || port.IsUnknown()
}

func scrapeTarget(h cluster.Host, port int) types.String {
	if h.Address == "" || h.ClientPort == 0 {
		return types.StringUnknown()
	}
	return types.StringValue(net.JoinHostPort(h.NameForClients(), strconv.Itoa(port)))
}
