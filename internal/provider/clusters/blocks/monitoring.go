package blocks

import (
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// AgentMetricsPort declares the argument agent_metrics_port.
func AgentMetricsPort() schema.Attribute {
	return schema.Int64Attribute{
		Optional: true, Validators: []validator.Int64{int64validator.Between(1024, 65535)},
		MarkdownDescription: "A port from 1024 up, such as `2382`, on which each host's agent serves its gauges to " +
			"Prometheus. It is plain HTTP with no login, on the address of the client port. By default the agent " +
			"does not listen. Changing it restarts no member.",
	}
}

// CheckAgentMetricsPort refuses a port on which some agent could not listen.
func CheckAgentMetricsPort(port types.Int64, members hosts.MemberHosts, diags *diag.Diagnostics) {
	at := path.Root("agent_metrics_port")
	if port.IsNull() || port.IsUnknown() || !checkAgentRuns(at, members, "Remove it", diags) {
		return
	}
	for i, spec := range members.Specs {
		sharesAddress := slices.ContainsFunc(members.Specs[:i], func(other cluster.MemberSpec) bool {
			return other.Host.Address != "" && other.Host.Address == spec.Host.Address
		})
		switch {
		case slices.Contains(spec.Host.Ports(), int(port.ValueInt64())):
			tfkit.AddInvalid(diags, at, fmt.Errorf("the member %q listens on that port itself. Choose another", spec.Name))
		case sharesAddress:
			tfkit.AddInvalid(diags, at, fmt.Errorf("%q shares its address with another member, and their agents cannot "+
				"share a port. Use metrics_dir in the backup block instead", spec.Name))
		}
	}
}
