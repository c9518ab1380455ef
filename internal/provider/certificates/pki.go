// Package certificates owns etcd_pki and etcd_client_certificate.
package certificates

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// pkiExistsKey marks, in private data, a plan made for an existing etcd_pki. For a
// replacement Terraform plans again with no state, but passes the marker along.
const pkiExistsKey = "exists"

type pkiResource struct {
	tfkit.Defaults[pkiModel]
	provider *configured.Provider
}

// NewPKIResource returns etcd_pki.
func NewPKIResource(p *configured.Provider) resource.Resource {
	return tfkit.ServeImportable("pki", &pkiResource{provider: p})
}

func (r *pkiResource) Validate(ctx context.Context, config pkiModel, diags *diag.Diagnostics) {
	config.spec(caArguments.withKey, nil, diags)
	config.validateSigner(ctx, diags)
}

func (r *pkiResource) Plan(
	ctx context.Context, plan *pkiModel, state pkiModel, call *tfkit.Call[pkiModel], diags *diag.Diagnostics,
) {
	config := call.Config(ctx)
	if call.Creating {
		if _, replacing := tfkit.Load[bool](ctx, call.Private, pkiExistsKey); replacing {
			diags.AddError("An etcd_pki cannot be replaced",
				"A replacement would be an unrelated CA, which no member or client trusts. "+
					"Run again without -replace or replace_triggered_by. "+
					"For a new CA, add one to generation or change ca_cert_pem: that rotates it with no outage.")
			return
		}
		outlook := r.forecast(ctx, "", *plan, pkiModel{}, diags)
		r.checkKeyStorage(*plan, pkiModel{}, plan.storesAKey(), diags)
		r.provider.Run.NotePlannedCA(r.rehearse(ctx, pki.New, config, *plan, outlook, diags))
		plan.Authority = handles.Authority{
			ID: types.StringUnknown(), Revision: types.Int64Value(1), Material: types.StringUnknown(),
		}.Object()
	} else {
		tfkit.Store(ctx, call.Private, pkiExistsKey, true, diags)
		outlook := r.planUpdate(ctx, state, plan, diags)
		if !plan.sameCAs(state) || !plan.RevokedSerials.Equal(state.RevokedSerials) {
			current := r.provider.OpenIfPossible(handles.AuthorityFrom(ctx, state.Authority, diags))
			if current != nil {
				r.provider.Run.NotePlannedCA(r.rehearse(ctx, updating(ctx, current), config, *plan, outlook, diags))
			}
		}
	}
}

// storesAKey reports that a new etcd_pki is known to have a key in state. A dynamic block may yet turn out empty.
func (m pkiModel) storesAKey() bool { return m.Signer.IsNull() || tfkit.IsSet(m.PeerCACertPEM) }

// builder makes the authority that a spec asks for.
type builder func(pki.Spec, time.Time) (*pki.Authority, error)

func updating(ctx context.Context, current *pki.Authority) builder {
	return func(spec pki.Spec, now time.Time) (*pki.Authority, error) { return current.Update(ctx, spec, now) }
}

// rehearse builds an authority like the one that the apply will, or returns nil.
// The plan has the defaults, and only the configuration has write-only keys.
func (r *pkiResource) rehearse(
	ctx context.Context, build builder, config, plan pkiModel, outlook pkiOutlook, diags *diag.Diagnostics,
) *pki.Authority {
	config.Generation, config.TrustPrevious = plan.Generation, plan.TrustPrevious
	if !outlook.known || !tfkit.Known(ctx,
		append(config.caArguments(), config.RevokedSerials, config.CAKeyPEMWriteOnly,
			config.PeerCAKeyPEMWriteOnly)...) {
		return nil
	}
	authority, err := build(config.spec(caArguments.withKey, outlook.signersCA, &diag.Diagnostics{}), r.provider.Now())
	// The forecast has reported any failure but that of an earlier CA's signer, which has to cross-sign.
	if _, ofSigner := errors.AsType[*pki.SignerError](err); ofSigner && !r.provider.AWSUnknown {
		addRefusedCAError(err, diags)
	}
	return authority
}

func (r *pkiResource) planUpdate(ctx context.Context, state pkiModel, plan *pkiModel, diags *diag.Diagnostics) pkiOutlook {
	authority := handles.AuthorityFrom(ctx, state.Authority, diags)
	reseal := r.needsReseal(authority, diags)
	if diags.HasError() {
		return pkiOutlook{}
	}
	plan.ID, plan.CAPEM, plan.ExpiresAt = state.ID, state.CAPEM, state.ExpiresAt

	outlook := r.forecast(ctx, authority.Material.ValueString(), *plan, state, diags)
	change, known := outlook.Change, outlook.known
	r.checkKeyStorage(*plan, state, change.NewKey, diags)
	if reseal && !change.NewKey && pki.IsSealed(authority.Material.ValueString()) {
		r.provider.CheckNewKey("The CA's key, which is sealed now,", diags)
	}
	if !known || change.Certificates {
		plan.CAPEM, plan.ExpiresAt = types.StringUnknown(), types.StringUnknown()
		authority.Revision = types.Int64Value(authority.Revision.ValueInt64() + 1)
	}
	if change.Extras || change.Revoked {
		// A cluster forecasts a rise by one as a rotation, without waiting for the material.
		authority.Revision = types.Int64Value(authority.Revision.ValueInt64() + 2)
	}
	if !known {
		// The inputs may yet resolve to their old values.
		authority.Revision = types.Int64Unknown()
	}
	mayReseal := reseal || r.provider.StateKeysUnknown && !plan.RevokedSerials.Equal(state.RevokedSerials)
	switch {
	case mayReseal || !known || !plan.sameCAs(state):
		authority.Material = types.StringUnknown() // sealing is random
	case change.Revoked:
		material, err := pki.WithRevoked(authority.Material.ValueString(), plan.revokedSerials(diags))
		if err != nil {
			handles.AddUnreadableAuthorityError(err, diags)
		}
		authority.Material = types.StringValue(material)
	}
	plan.Authority = authority.Object()
	return outlook
}

func (r *pkiResource) needsReseal(stored handles.Authority, diags *diag.Diagnostics) bool {
	if r.provider.StateKeysUnknown {
		// A key is on its way. Whether it differs from an earlier one shows in the next plan.
		return pki.HasReadableKeys(stored.Material.ValueString())
	}
	authority := stored.Open(r.provider.StateKeys, diags)
	return authority != nil && authority.NeedsReseal(r.provider.StateKeys)
}

// pkiOutlook is what a plan can tell of a change.
type pkiOutlook struct {
	pki.Change
	known bool
	// signersCA is nil without a signer.
	signersCA *pki.OwnCA
}

// forecast reports the refusals and warnings of a change, if its inputs are known.
func (r *pkiResource) forecast(
	ctx context.Context, material string, plan, state pkiModel, diags *diag.Diagnostics,
) pkiOutlook {
	signersCA, known := r.signersCA(ctx, plan, state, material, diags)
	if !known || !tfkit.Known(ctx, plan.Generation, plan.TrustPrevious, plan.CACertPEM, plan.PeerCACertPEM,
		plan.ClientCACertsPEM, plan.RevokedSerials) {
		return pkiOutlook{}
	}
	change, err := pki.PlanChange(material, plan.spec(caArguments.certificate, signersCA, diags), r.provider.Now())
	if err != nil {
		addRefusedCAError(err, diags)
	}
	for _, warning := range change.Warnings {
		diags.AddWarning("This change of CA needs care", warning)
	}
	return pkiOutlook{Change: change, known: true, signersCA: signersCA}
}

// checkKeyStorage refuses to make a key readable that is not so already.
func (r *pkiResource) checkKeyStorage(plan, state pkiModel, newKey bool, diags *diag.Diagnostics) {
	if newKey {
		r.provider.CheckNewKey("The new CA key", diags)
	}
	if !r.provider.AllowReadableKeys {
		sealing := r.provider.StateKeys.Current != ""
		plan.signingCA().checkStorage(state.signingCA(), newKey, sealing, diags)
		plan.peerCA().checkStorage(state.peerCA(), newKey, sealing, diags)
	}
}

func (r *pkiResource) Create(ctx context.Context, plan pkiModel, call *tfkit.Call[pkiModel], diags *diag.Diagnostics) {
	if r.apply(ctx, pki.New, call.Config(ctx), pkiModel{}, &plan, diags) {
		call.Save(ctx, plan)
	}
}

func (r *pkiResource) Update(
	ctx context.Context, plan, state pkiModel, call *tfkit.Call[pkiModel], diags *diag.Diagnostics,
) {
	if tfkit.Known(ctx, plan.Authority) { // only revoked_serials has changed, and the plan has the material
		call.Save(ctx, plan)
		return
	}
	current := handles.AuthorityFrom(ctx, state.Authority, diags).Open(r.provider.StateKeys, diags)
	if current != nil && r.apply(ctx, updating(ctx, current), call.Config(ctx), state, &plan, diags) {
		call.Save(ctx, plan)
	}
}

// apply builds the planned authority and fills in the plan's computed attributes.
func (r *pkiResource) apply(
	ctx context.Context, build builder, config, state pkiModel, plan *pkiModel, diags *diag.Diagnostics,
) bool {
	config.Generation, config.TrustPrevious = plan.Generation, plan.TrustPrevious
	signersCA, _ := r.signersCA(ctx, config, state,
		handles.AuthorityFrom(ctx, state.Authority, diags).Material.ValueString(), diags)
	spec := config.spec(caArguments.withKey, signersCA, diags)
	// Terraform plans again with known values just before it applies, so the revision is known.
	stored := handles.AuthorityFrom(ctx, plan.Authority, diags)
	if diags.HasError() {
		return false
	}
	authority, err := build(spec, r.provider.Now())
	if err != nil {
		addRefusedCAError(err, diags)
		return false
	}
	material, err := authority.Seal(r.provider.StateKeys)
	if err != nil {
		diags.AddError("Cannot store the CA", err.Error()+".")
		return false
	}
	public := authority.Public()
	stored.ID, stored.Material = types.StringValue(public.ID), types.StringValue(material)
	plan.ID, plan.Authority = stored.ID, stored.Object()
	plan.CAPEM, plan.ExpiresAt = types.StringValue(public.ClientBundle), tfkit.TimeValue(public.Signer.NotAfter)
	return true
}

// Read has nothing outside the state to look at, so it only watches the calendar.
func (r *pkiResource) Read(ctx context.Context, state pkiModel, call *tfkit.Call[pkiModel], diags *diag.Diagnostics) {
	authority := handles.AuthorityFrom(ctx, state.Authority, diags)
	// A cluster that was imported takes the authority from here, and so has no diff.
	r.provider.Run.Authorities.Store(authority.ID.ValueString(), authority)
	public, ok := authority.Public(diags)
	if !ok || public.Signer.NotAfter.After(r.provider.Now().AddDate(1, 0, 0)) {
		return
	}
	summary := "The CA expires within a year"
	if !public.Signer.NotAfter.After(r.provider.Now()) {
		summary = "The CA has expired"
	}
	wayOut := "Put a renewed or new CA in ca_cert_pem"
	if state.CACertPEM.IsNull() {
		wayOut = fmt.Sprintf("Rotate it by setting generation = %d", state.Generation.ValueInt64()+1)
	}
	if state.CACertPEM.IsNull() && public.SignerChoosesSerials {
		wayOut = "Give the signer a new CA. " + wayOut
	}
	diags.AddWarning(summary,
		fmt.Sprintf("The signing CA, and with it every certificate that it issued, ends at %s. %s.",
			state.ExpiresAt.ValueString(), wayOut))
}

func addRefusedCAError(err error, diags *diag.Diagnostics) {
	diags.AddError("Cannot use this CA", err.Error()+".")
}
