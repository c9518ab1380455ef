package certificates

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

const (
	pkiIDForms = "no host has the CA's key, so the ID has to bring it: " +
		"HOST,ca_cert_pem=FILE,ca_key_pem=FILE for your own CA, " +
		"HOST,aws_kms_key_id=KEY or HOST,vault_mount=PATH,vault_role=NAME for a signer, " +
		"or authority=FILE for a copy of the authority attribute in JSON. " +
		"If the key is lost, do not import the etcd_pki: " +
		"let Terraform create one, and set allow_pki_change = true on the cluster"
)

// authorityCopy is the authority attribute as Terraform prints it in JSON.
type authorityCopy struct {
	ID       string `json:"id"`
	Revision int64  `json:"revision"`
	Material string `json:"material"`
}

func (c authorityCopy) model() handles.Authority {
	return handles.Authority{
		ID: types.StringValue(c.ID), Revision: types.Int64Value(c.Revision), Material: types.StringValue(c.Material),
	}
}

func (r *pkiResource) Import(
	ctx context.Context, id string, call *tfkit.Call[pkiModel], diags *diag.Diagnostics,
) error {
	if strings.Contains(id, "PRIVATE KEY") || strings.Contains(id, `"material"`) {
		diags.AddError("The import ID holds a key",
			"Terraform shows an import ID in plans and logs. Give the name of a file, and not its content.")
		return nil
	}
	id, signer, err := cutSigner(id)
	if err != nil {
		return err
	}
	hasSigner := signer != ops.SignerLocation{}
	hostID, files, err := readPKIID(id, hasSigner, func(name string) bool {
		return call.State.Schema.GetAttributes()[name] != nil
	})
	if err != nil {
		return err
	}
	if r.provider.StateKeysUnknown {
		return errors.New("state_key is not known yet. First apply or import what it depends on")
	}
	copied := files["authority"]
	delete(files, "authority")
	config := pkiModelOf(ctx, files, *call.State, diags)
	for name := range files {
		if r.provider.StateKeys.Current != "" && strings.HasSuffix(name, "key_pem") {
			delete(files, name) // the configuration gives it write-only
		}
	}
	state := pkiModelOf(ctx, files, *call.State, diags)
	if hasSigner {
		config.Signer = signerObject(ctx, signer, diags)
		state.Signer = config.Signer
	}
	if hostID == "" {
		err = r.importCopy(ctx, copied, &state, diags)
	} else {
		err = r.importOwn(ctx, hostID, config, &state, diags)
	}
	if err == nil && !diags.HasError() {
		call.Save(ctx, state)
	}
	return err
}

// cutSigner takes the arguments of a signer out of an ID.
func cutSigner(id string) (rest string, signer ops.SignerLocation, err error) {
	arguments := map[string]struct {
		into  *string
		check func(string) error
	}{
		"aws_kms_key_id": {&signer.KMSKeyID, ops.CheckKMSKeyID},
		"vault_mount":    {&signer.Vault.Mount, ops.CheckVaultMount},
		"vault_role":     {&signer.Vault.Name, ops.CheckVaultName},
		"vault_issuer":   {&signer.Vault.Issuer, ops.CheckVaultName},
	}
	var others []string
	for part := range strings.SplitSeq(id, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		if argument, ofSigner := arguments[name]; ofSigner {
			*argument.into, err = value, cmp.Or(err, argument.check(value))
		} else {
			others = append(others, part)
		}
	}
	role := signer.Vault
	if role != (ops.VaultRole{}) && (role.Mount == "" || role.Name == "" || signer.KMSKeyID != "") {
		err = cmp.Or(err, errors.New("a signer is either aws_kms_key_id, or both vault_mount and vault_role"))
	}
	return strings.Join(others, ","), signer, err
}

// readPKIID returns the ID of a host, unless there is a copy of the authority,
// and the content of each file by its argument.
func readPKIID(
	id string, hasSigner bool, isAttribute func(string) bool,
) (hostID string, files map[string]string, err error) {
	parts, files := strings.Split(id, ","), map[string]string{}
	if !strings.Contains(parts[0], "=") {
		hostID, parts = parts[0], parts[1:]
	}
	for _, part := range parts {
		name, file, _ := strings.Cut(strings.TrimSpace(part), "=")
		name = strings.TrimSuffix(name, "_wo")
		isPEMArgument := name != "ca_pem" && strings.HasSuffix(name, "_pem") && isAttribute(name)
		takesFile := name == "authority" || isPEMArgument
		if _, twice := files[name]; twice || !takesFile || file == "" {
			return "", nil, fmt.Errorf("%q is not ARGUMENT=FILE, or repeats an argument, and %s", part, pkiIDForms)
		}
		if files[name], err = ops.ReadSmallFile(file); err != nil {
			return "", nil, fmt.Errorf("%s cannot be read: %w", name, err)
		}
	}
	_, copied := files["authority"]
	_, own := files["ca_cert_pem"]
	bringsACopy, bringsACA := copied && hostID == "" && !hasSigner, !copied && hostID != "" && (own || hasSigner)
	if !bringsACopy && !bringsACA {
		return "", nil, errors.New(pkiIDForms)
	}
	return hostID, files, nil
}

func pkiModelOf(ctx context.Context, files map[string]string, state tfsdk.State, diags *diag.Diagnostics) pkiModel {
	arguments, _ := json.Marshal(files) // strings only
	model, _ := tfkit.LoadArguments[pkiModel](ctx, arguments, state, diags)
	model.Generation, model.TrustPrevious = types.Int64Value(1), types.BoolValue(true)
	return model
}

func (r *pkiResource) importCopy(ctx context.Context, content string, state *pkiModel, diags *diag.Diagnostics) error {
	var copied authorityCopy
	if json.Unmarshal([]byte(content), &copied) != nil || copied.Material == "" { // the decoder's error may quote a key
		return errors.New("the file is not an authority. " +
			"It must hold one JSON object with id, revision and material, " +
			"as an etcd_pki has in authority and a cluster in pki")
	}
	authority := copied.model().Open(r.provider.StateKeys, diags)
	if authority == nil {
		return nil
	}
	if pki.HasReadableKeys(copied.Material) {
		r.provider.CheckNewKey("The imported CA key", diags)
		var err error
		if copied.Material, err = authority.Seal(r.provider.StateKeys); err != nil {
			return err
		}
	}
	public := authority.Public()
	state.RevokedSerials = tfkit.SetOrNull(authority.Revoked())
	if public.SignerAddress != "" {
		state.Signer = signerObject(ctx, ops.LocateSigner(public.SignerAddress), diags)
	}
	copied.ID = public.ID
	state.ID, state.Authority = types.StringValue(public.ID), copied.model().Object()
	state.CAPEM, state.ExpiresAt = types.StringValue(public.ClientBundle), tfkit.TimeValue(public.Signer.NotAfter)
	retired := copied.Revision > 1 && authority.Generation() > 1 && len(public.Trusted) == 1
	state.Generation, state.TrustPrevious = types.Int64Value(authority.Generation()), types.BoolValue(!retired)
	return nil
}

// importOwn gives the user's CA the identity by which the cluster knows it.
func (r *pkiResource) importOwn(
	ctx context.Context, hostID string, config pkiModel, state *pkiModel, diags *diag.Diagnostics,
) error {
	if config.validateSigner(ctx, diags); config.storesAKey() {
		r.provider.CheckNewKey("The imported CA key", diags)
	}
	if diags.HasError() {
		return nil
	}
	found, _, err := r.provider.Discover(ctx, hostID)
	if err != nil {
		return err
	}
	revision := int64(1)
	if applied := found.NewestAppliedTrust(); applied != nil && applied.Revision > 1 {
		// A lower revision would pass for an old state, and the very next for a rotation.
		revision = applied.Revision + 2
	}
	state.Authority = handles.Authority{Revision: types.Int64Value(revision)}.Object()
	reclaim := func(spec pki.Spec, now time.Time) (*pki.Authority, error) {
		return pki.Reclaim(found.Roster.PKI, spec, now)
	}
	before, err := r.findSelfSigned(ctx, config, found, state, diags)
	if err != nil {
		return err
	}
	if !r.apply(ctx, reclaim, config, before, state, diags) {
		return nil
	}
	public, _ := handles.AuthorityFrom(ctx, state.Authority, diags).Public(diags)
	if !slices.ContainsFunc(found.CAs, func(ca pki.CA) bool { return ca.Fingerprint == public.Signer.Fingerprint }) {
		return fmt.Errorf("the members of cluster %q do not trust this CA certificate. "+
			"Give the one that they have, or move to this one: "+
			"let Terraform create the etcd_pki, and set allow_pki_change = true on the cluster", found.Roster.Name)
	}
	if slices.ContainsFunc(found.CAs, func(ca pki.CA) bool {
		return !slices.ContainsFunc(slices.Concat(public.Trusted, public.ClientCAs),
			func(held pki.CA) bool { return held.Fingerprint == ca.Fingerprint })
	}) {
		diags.AddWarning("The members trust another CA too",
			"The imported etcd_pki holds only the CA that you gave, so the next apply retires the other, "+
				"and shuts out the clients that still have its certificates.")
	}
	return nil
}

// findSelfSigned takes the certificate that the provider once made for a signer's key from the hosts.
// It returns an earlier state that has it, or a blank one, and gives the imported state its generation.
func (r *pkiResource) findSelfSigned(
	ctx context.Context, config pkiModel, found ops.Discovery, state *pkiModel, diags *diag.Diagnostics,
) (before pkiModel, _ error) {
	if config.Signer.IsNull() {
		return before, nil
	}
	address := config.signerAddress(ctx, diags)
	if r.provider.CannotAskYet(address) {
		return before, errors.New("the provider's settings that lead to the signer are not known yet. " +
			"First apply or import what they depend on")
	}
	if !config.CACertPEM.IsNull() {
		return before, nil
	}
	material, generation, err := pki.ReclaimSelfSigned(ctx, found.Roster.PKI, r.provider.Ops.Signer(address), found.CAs)
	if material != "" {
		state.Generation = types.Int64Value(generation)
		before.Authority = handles.Authority{Material: types.StringValue(material)}.Object()
	}
	return before, err
}
