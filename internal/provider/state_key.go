package provider

import (
	"context"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

const (
	stateKeyVariable = "TF_ETCD_STATE_KEY"

	stateKeyAdvice = "Set a state key, which encrypts it:\n\n" +
		"  export " + stateKeyVariable + "=\"$(openssl rand -base64 32)\"\n\n" +
		"Keep that value safe, for example in your secret store: every later plan and apply needs it, and the CA is lost without it. " +
		"The provider's state_key argument does the same."
	readableKeysAdvice = "If your state and plan files are encrypted by other means, set allow_readable_keys = true on the provider instead."
	emptyVariableCause = stateKeyVariable + " is set but empty, as a missing CI secret leaves it."
)

// readStateKeys decides how CA keys are stored.
func (m providerModel) readStateKeys(ctx context.Context, data *providerData, diags *diag.Diagnostics) {
	// Terraform plans again with known values before it stores anything.
	data.allowReadableKeys = m.AllowReadableKeys.ValueBool() || m.AllowReadableKeys.IsUnknown()
	if data.stateKeysUnknown = !known(ctx, m.StateKey, m.PreviousStateKeys); data.stateKeysUnknown {
		return
	}
	key, given := m.StateKey.ValueString(), !m.StateKey.IsNull()
	if !given {
		key, given = os.LookupEnv(stateKeyVariable)
	}
	data.stateKeys = pki.Keys{Current: key, Previous: stringsOf(m.PreviousStateKeys.Elements())}
	const blankAdvice = "Such a key would protect nothing. Give a secret. If a blank key has sealed the CA before, list that in previous_state_keys for one apply."
	switch {
	case !given || strings.TrimSpace(key) != "":
	case !m.StateKey.IsNull():
		diags.AddAttributeError(path.Root("state_key"), "state_key is empty or blank", blankAdvice)
	case key != "":
		diags.AddError(stateKeyVariable+" is blank", blankAdvice)
	default:
		// This fails only what needs a key, so that a state whose key is readable already can still be planned.
		data.stateKeyMissing = true
	}
}

// checkNewKey refuses to put a CA's key into state readable. The subject says which key that is.
func (d *providerData) checkNewKey(subject string, diags *diag.Diagnostics) {
	const summary = "Refusing to store a CA's key readable"
	harm := subject + " would be readable in Terraform's state and saved plans, and whoever has it can act as root on the cluster."
	switch {
	case d.stateKeysUnknown, d.stateKeys.Current != "":
	case d.stateKeyMissing && d.allowReadableKeys:
		diags.AddError(summary, emptyVariableCause+" "+harm+"\n\nGive the variable its secret. To go by allow_readable_keys, unset it.")
	case d.stateKeyMissing:
		diags.AddError(summary, emptyVariableCause+" "+harm+"\n\n"+stateKeyAdvice+"\n\n"+
			"If your state and plan files are encrypted by other means, unset the variable and set allow_readable_keys = true on the provider.")
	case !d.allowReadableKeys:
		diags.AddError(summary, harm+"\n\n"+stateKeyAdvice+"\n\n"+readableKeysAdvice)
	}
}
