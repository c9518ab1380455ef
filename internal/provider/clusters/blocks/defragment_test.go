package blocks

import (
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestADefragScheduleSurvivesConversion(t *testing.T) {
	for _, every := range []time.Duration{
		12 * time.Hour, 10 * time.Hour, 90 * time.Minute, 10 * time.Minute, 70 * time.Second,
	} {
		want := cluster.Defrag{
			Every:            every,
			MinUnusedPercent: defaultUnusedPercent,
			MinUnusedMiB:     7,
			Window:           cluster.Window{From: 23 * time.Hour},
			AllowPause:       true,
		}
		var diags diag.Diagnostics
		if got := DefragFrom(t.Context(), DefragToObject(&want), &diags); diags.HasError() || *got != want {
			t.Errorf("got %+v, want %+v (%v)", got, want, diags)
		}
	}
	if !DefragToObject(nil).IsNull() {
		t.Error("no schedule must give no block")
	}
}
