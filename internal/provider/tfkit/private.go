package tfkit

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Private data holds only what the last refresh saw, for the plan to go by. Terraform loses it when a provider
// is killed, so nothing depends on it but forecasts, hosts to ask and further evidence of a
// disk that went back in time.
const (
	ObservedKey = "observed_v1"
	RosterKey   = "roster_v1"
	// PlannedKey marks a plan made for an existing object.
	// For a replacement Terraform plans again with no state, but passes it along.
	PlannedKey = "planned"
)

// PrivateData is a resource's private state.
type PrivateData interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// Storable lists what is kept in private state.
type Storable interface {
	cluster.Observed | cluster.Roster | bool
}

// Load reads private state. What cannot be decoded counts as absent.
func Load[Value Storable](ctx context.Context, private PrivateData, key string) (value Value, present bool) {
	stored, _ := private.GetKey(ctx, key) // it fails only for a reserved key
	var none Value
	if json.Unmarshal(stored, &value) != nil {
		return none, false
	}
	return value, true
}

// Store writes private state.
func Store[Value Storable](ctx context.Context, private PrivateData, key string, value Value, diags *diag.Diagnostics) {
	encoded, err := json.Marshal(value)
	if Failed(diags, "Cannot store what was observed", err) {
		return
	}
	diags.Append(private.SetKey(ctx, key, encoded)...)
}
