package configured

import "github.com/hashicorp/terraform-plugin-framework/diag"

const (
	StateKeyVariable = "TF_ETCD_STATE_KEY"

	stateKeyAdvice = "Set a state key, which encrypts it:\n\n" +
		"  export " + StateKeyVariable + "=\"$(openssl rand -base64 32)\"\n\n" +
		"Keep that value safe, for example in your secret store: " +
		"every later plan and apply needs it, and the CA is lost without it. " +
		"The provider's state_key argument does the same."
	ReadableKeysAdvice = "If your state and plan files are encrypted by other means, " +
		"set allow_readable_keys = true on the provider instead."
	emptyVariableCause = StateKeyVariable + " is set but empty, as a missing CI secret leaves it."
)

// CheckNewKey refuses to put a CA's key into state readable. The subject says which key that is.
func (p *Provider) CheckNewKey(subject string, diags *diag.Diagnostics) {
	const summary = "Refusing to store a CA's key readable"
	harm := subject +
		" would be readable in Terraform's state and saved plans, and whoever has it can act as root on the cluster."
	switch {
	case p.StateKeysUnknown, p.StateKeys.Current != "":
	case p.StateKeyMissing && p.AllowReadableKeys:
		diags.AddError(summary,
			emptyVariableCause+" "+harm+"\n\nGive the variable its secret. To go by allow_readable_keys, unset it.")
	case p.StateKeyMissing:
		diags.AddError(summary, emptyVariableCause+" "+harm+"\n\n"+stateKeyAdvice+"\n\n"+
			"If your state and plan files are encrypted by other means, "+
			"unset the variable and set allow_readable_keys = true on the provider.")
	case !p.AllowReadableKeys:
		diags.AddError(summary, harm+"\n\n"+stateKeyAdvice+"\n\n"+ReadableKeysAdvice)
	}
}
