package provider

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func FuzzRef(f *testing.F) {
	hosts := []cluster.Host{{ID: "h", Address: "10.0.0.1", ClientPort: 2379, PeerPort: 2380, DataDir: "/data"}}
	f.Add(newRef("uid", access{Name: "main", Hosts: hosts, Authority: "{}"}).Access.ValueString())
	f.Add(`{"format":99,"hosts":"elsewhere"}`)
	f.Fuzz(func(t *testing.T, text string) {
		var diags diag.Diagnostics
		found := refModel{Access: types.StringValue(text)}.access(&diags)
		if diags.HasError() {
			return
		}
		written := newRef("uid", found)
		if again := newRef("uid", written.access(&diags)); found.Format < 1 || diags.HasError() || !again.Access.Equal(written.Access) {
			t.Fatalf("%s came back as %s, %v", written.Access, again.Access, diags)
		}
	})
}
