package clusters

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestAZoneThatHoldsTheQuorumIsWarnedOf(t *testing.T) {
	for zones, want := range map[string]string{
		"x,x,y": `Zone "x" holds 2 of the 3 voters`, "x,y,y,z,y": `Zone "y" holds 3 of the 5 voters`,
		"x,y,z": "", "x,x,y,y,z": "", "x": "", ",,": "",
	} {
		var specs []cluster.MemberSpec
		for zone := range strings.SplitSeq(zones, ",") {
			specs = append(specs, cluster.MemberSpec{Host: cluster.Host{Zone: zone}})
		}
		var diags diag.Diagnostics
		warnOfLayout(clusterModel{}, specs, &diags)
		warned := slices.ContainsFunc(diags.Warnings(),
			func(d diag.Diagnostic) bool { return strings.Contains(d.Detail(), want) })
		if warned != (want != "") {
			t.Errorf("%s: got %v, want %q", zones, diags, want)
		}
	}
}
