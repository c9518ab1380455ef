package certificates

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

func TestBadImportIDsOfAPKI(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, size := range map[string]int{"small": 1, "large": 1<<20 + 1} {
		if err := os.WriteFile(name, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	typed := &pkiResource{provider: &configured.Provider{}}
	r := NewPKIResource(typed.provider).(resource.ResourceWithImportState)
	for id, want := range map[string]string{
		"node.test":                                "If the key is lost",
		"ca_cert_pem=small":                        "HOST,ca_cert_pem=FILE",
		"node.test,authority=small":                "HOST,ca_cert_pem=FILE",
		"node.test,ca.pem":                         "is not ARGUMENT=FILE",
		"node.test,cert_pem=small":                 "is not ARGUMENT=FILE",
		"authority=small,authority=small":          "repeats",
		"authority=absent":                         "no such file",
		"authority=large":                          "larger than",
		"node.test,vault_mount=pki":                "both vault_mount and vault_role",
		"node.test,aws_kms_key_id=etcd":            "not a KMS key",
		"authority=small,aws_kms_key_id=alias/a":   "HOST,aws_kms_key_id=KEY",
		"authority=small":                          "not an authority",
		`{"material":"secret"}`:                    "name of a file",
		"a,ca_key_pem=-----BEGIN PRIVATE KEY-----": "name of a file",
	} {
		resp := resource.ImportStateResponse{State: tfsdk.State{Schema: typed.Schema(t.Context())}}
		r.ImportState(t.Context(), resource.ImportStateRequest{ID: id}, &resp)
		errs := resp.Diagnostics.Errors()
		if len(errs) != 1 || !strings.Contains(errs[0].Detail(), want) ||
			strings.Contains(errs[0].Summary(), "secret") {
			t.Errorf("%q gave %v, want %q", id, errs, want)
		}
	}
}

// The acceptance library cannot see warnings, so this calls Read itself.
func TestPKIExpiryWarning(t *testing.T) {
	ctx, clock := t.Context(), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	r := &pkiResource{provider: &configured.Provider{Now: func() time.Time { return clock }}}
	state := tfsdk.State{Schema: r.Schema(ctx)}
	model := pkiModel{
		Generation:     types.Int64Value(1),
		Authority:      handles.Authority{}.Object(),
		RevokedSerials: types.SetNull(types.StringType),
		Signer:         types.ObjectNull(tfkit.AttributeTypes(signerBlock().Type())),
	}
	var diags diag.Diagnostics
	r.apply(ctx, pki.New, model, pkiModel{}, &model, &diags)
	if diags.Append(state.Set(ctx, model)...); diags.HasError() {
		t.Fatal(diags)
	}
	for year, want := range map[int]string{2038: "", 2039: "The CA expires within a year", 2040: "The CA has expired"} {
		clock = time.Date(year, 1, 2, 0, 0, 0, 0, time.UTC)
		resp := resource.ReadResponse{State: state}
		NewPKIResource(r.provider).Read(ctx, resource.ReadRequest{State: state}, &resp)
		var got string
		for _, warning := range resp.Diagnostics.Warnings() {
			got += warning.Summary()
		}
		if got != want || resp.Diagnostics.HasError() {
			t.Errorf("in %d: got %v, want the warning %q", year, resp.Diagnostics, want)
		}
	}
}
