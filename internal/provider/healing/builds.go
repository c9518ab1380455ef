package healing

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

// agentBuildsModel is what etcd_agent computes, and etcd_user_data takes.
type agentBuildsModel struct {
	URLs   types.Map `tfsdk:"urls"`
	SHA256 types.Map `tfsdk:"sha256"`
}

func agentBuildsModelOf(builds map[string]ops.AgentBuild) agentBuildsModel {
	urls, sums := map[string]attr.Value{}, map[string]attr.Value{}
	for arch, build := range builds {
		urls[arch], sums[arch] = types.StringValue(build.URL), types.StringValue(build.SHA256)
	}
	return agentBuildsModel{types.MapValueMust(types.StringType, urls), types.MapValueMust(types.StringType, sums)}
}

func (m agentBuildsModel) builds() map[string]ops.AgentBuild {
	builds := map[string]ops.AgentBuild{}
	for arch, element := range m.URLs.Elements() {
		url, _ := element.(types.String)
		sum, _ := m.SHA256.Elements()[arch].(types.String)
		builds[arch] = ops.AgentBuild{URL: url.ValueString(), SHA256: sum.ValueString()}
	}
	return builds
}
