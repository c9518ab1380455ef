package provider

import (
	"context"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// readStateKeys decides how CA keys are stored.
func (m providerModel) readStateKeys(ctx context.Context, data *configured.Provider, diags *diag.Diagnostics) {
	// Terraform plans again with known values before it stores anything.
	data.AllowReadableKeys = m.AllowReadableKeys.ValueBool() || m.AllowReadableKeys.IsUnknown()
	if data.StateKeysUnknown = !tfkit.Known(ctx, m.StateKey, m.PreviousStateKeys); data.StateKeysUnknown {
		return
	}
	key, given := m.StateKey.ValueString(), !m.StateKey.IsNull()
	if !given {
		key, given = os.LookupEnv(configured.StateKeyVariable)
	}
	data.StateKeys = pki.Keys{Current: key, Previous: tfkit.StringsOf(m.PreviousStateKeys.Elements())}
	const blankAdvice = "Such a key would protect nothing. Give a secret. " +
		"If a blank key has sealed the CA before, list that in previous_state_keys for one apply."
	switch {
	case !given || strings.TrimSpace(key) != "":
	case !m.StateKey.IsNull():
		diags.AddAttributeError(path.Root("state_key"), "state_key is empty or blank", blankAdvice)
	case key != "":
		diags.AddError(configured.StateKeyVariable+" is blank", blankAdvice)
	default:
		// This fails only what needs a key, so that a state whose key is readable already can still be planned.
		data.StateKeyMissing = true
	}
}
