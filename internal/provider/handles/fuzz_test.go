package handles

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func FuzzRef(f *testing.F) {
	hosts := []cluster.Host{{ID: "h", Address: "10.0.0.1", ClientPort: 2379, PeerPort: 2380, DataDir: "/data"}}
	f.Add(NewRef("uid", Access{Name: "main", Hosts: hosts, Authority: "{}"}).Access.ValueString())
	f.Add(`{"format":99,"hosts":"elsewhere"}`)
	f.Fuzz(func(t *testing.T, text string) {
		var diags diag.Diagnostics
		found := Ref{Access: types.StringValue(text)}.Decode(&diags)
		if diags.HasError() {
			return
		}
		written := NewRef("uid", found)
		again := NewRef("uid", written.Decode(&diags))
		if found.Format < 1 || diags.HasError() || !again.Access.Equal(written.Access) {
			t.Fatalf("%s came back as %s, %v", written.Access, again.Access, diags)
		}
	})
}
