package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// pkiExistsKey marks, in private data, a plan made for an existing etcd_pki. For a
// replacement Terraform plans again with no state, but passes the marker along.
const pkiExistsKey = "exists"

type pkiResource struct {
	provider *providerData
	now      func() time.Time
}

var (
	_ resource.ResourceWithConfigure      = (*pkiResource)(nil)
	_ resource.ResourceWithValidateConfig = (*pkiResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*pkiResource)(nil)
)

func newPKIResource() resource.Resource { return &pkiResource{now: time.Now} }

func (r *pkiResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_pki"
}

func (r *pkiResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.provider, _ = req.ProviderData.(*providerData)
}

func (r *pkiResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config pkiModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); !resp.Diagnostics.HasError() {
		config.spec(caArguments.withKey, &resp.Diagnostics)
	}
}

func (r *pkiResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var config, plan pkiModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if resp.Diagnostics.HasError() {
		return
	}

	if req.State.Raw.IsNull() {
		marker, diags := req.Private.GetKey(ctx, pkiExistsKey)
		resp.Diagnostics.Append(diags...)
		if marker != nil {
			resp.Diagnostics.AddError("An etcd_pki cannot be replaced",
				"A replacement would be an unrelated CA, which no member or client trusts. Run again without -replace or replace_triggered_by. "+
					"For a new CA, add one to generation or change ca_cert_pem: that rotates it with no outage.")
			return
		}
		r.forecast(ctx, "", plan, &resp.Diagnostics)
		r.checkKeyStorage(plan, pkiModel{}, true, &resp.Diagnostics)
		r.provider.sightings.notePlannedCA(r.rehearse(ctx, pki.New, config, plan))
		plan.Authority = authorityModel{ID: types.StringUnknown(), Revision: types.Int64Value(1), Material: types.StringUnknown()}.object()
	} else {
		var state pkiModel
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, pkiExistsKey, []byte("true"))...)
		if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
			return
		}
		plan = r.planUpdate(ctx, state, plan, &resp.Diagnostics)
		if !plan.sameCAs(state) || !plan.RevokedSerials.Equal(state.RevokedSerials) {
			if current := r.provider.openIfPossible(authorityFromObject(ctx, state.Authority, &resp.Diagnostics)); current != nil {
				r.provider.sightings.notePlannedCA(r.rehearse(ctx, current.Update, config, plan))
			}
		}
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)
}

// rehearse builds an authority like the one that the apply will, or returns nil. The plan has the defaults, and only the configuration has write-only keys.
func (r *pkiResource) rehearse(ctx context.Context, build func(pki.Spec, time.Time) (*pki.Authority, error), config, plan pkiModel) *pki.Authority {
	config.Generation, config.TrustPrevious = plan.Generation, plan.TrustPrevious
	if !known(ctx, append(config.caArguments(), config.RevokedSerials, config.CAKeyPEMWriteOnly, config.PeerCAKeyPEMWriteOnly)...) {
		return nil
	}
	authority, _ := build(config.spec(caArguments.withKey, &diag.Diagnostics{}), r.now()) // the forecast has reported any failure
	return authority
}

func (r *pkiResource) planUpdate(ctx context.Context, state, plan pkiModel, diags *diag.Diagnostics) pkiModel {
	authority := authorityFromObject(ctx, state.Authority, diags)
	reseal := r.needsReseal(authority, diags)
	if diags.HasError() {
		return plan
	}
	plan.ID, plan.CAPEM, plan.ExpiresAt = state.ID, state.CAPEM, state.ExpiresAt

	change, known := r.forecast(ctx, authority.Material.ValueString(), plan, diags)
	r.checkKeyStorage(plan, state, change.NewKey, diags)
	if reseal && !change.NewKey && pki.IsSealed(authority.Material.ValueString()) {
		r.provider.checkNewKey("The CA's key, which is sealed now,", diags)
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
	mayReseal := reseal || r.provider.stateKeysUnknown && !plan.RevokedSerials.Equal(state.RevokedSerials)
	switch {
	case mayReseal || !known || !plan.sameCAs(state):
		authority.Material = types.StringUnknown() // sealing is random
	case change.Revoked:
		material, err := pki.WithRevoked(authority.Material.ValueString(), plan.revokedSerials(diags))
		if err != nil {
			addUnreadableAuthorityError(err, diags)
		}
		authority.Material = types.StringValue(material)
	}
	plan.Authority = authority.object()
	return plan
}

func (r *pkiResource) needsReseal(stored authorityModel, diags *diag.Diagnostics) bool {
	if r.provider.stateKeysUnknown {
		// A key is on its way. Whether it differs from an earlier one shows in the next plan.
		return !pki.IsSealed(stored.Material.ValueString())
	}
	authority := stored.open(r.provider.stateKeys, diags)
	return authority != nil && authority.NeedsReseal(r.provider.stateKeys)
}

// forecast reports the refusals and warnings of a change, if its inputs are known.
func (r *pkiResource) forecast(ctx context.Context, material string, plan pkiModel, diags *diag.Diagnostics) (change pki.Change, foreseen bool) {
	if !known(ctx, plan.Generation, plan.TrustPrevious, plan.CACertPEM, plan.PeerCACertPEM, plan.ClientCACertsPEM, plan.RevokedSerials) {
		return pki.Change{}, false
	}
	change, err := pki.PlanChange(material, plan.spec(caArguments.certificate, diags), r.now())
	if err != nil {
		addRefusedCAError(err, diags)
	}
	for _, warning := range change.Warnings {
		diags.AddWarning("This change of CA needs care", warning)
	}
	return change, true
}

// checkKeyStorage refuses to make a key readable that is not so already.
func (r *pkiResource) checkKeyStorage(plan, state pkiModel, newKey bool, diags *diag.Diagnostics) {
	if newKey {
		r.provider.checkNewKey("The new CA key", diags)
	}
	if !r.provider.allowReadableKeys {
		sealing := r.provider.stateKeys.Current != ""
		plan.signingCA().checkStorage(state.signingCA(), newKey, sealing, diags)
		plan.peerCA().checkStorage(state.peerCA(), newKey, sealing, diags)
	}
}

func (r *pkiResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var config, plan pkiModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if r.apply(ctx, pki.New, config, &plan, &resp.Diagnostics) {
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *pkiResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var config, plan, state pkiModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	if known(ctx, plan.Authority) { // only revoked_serials has changed, and the plan has the material
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
		return
	}
	current := authorityFromObject(ctx, state.Authority, &resp.Diagnostics).open(r.provider.stateKeys, &resp.Diagnostics)
	if current != nil && r.apply(ctx, current.Update, config, &plan, &resp.Diagnostics) {
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

// apply builds the planned authority and fills in the plan's computed attributes.
func (r *pkiResource) apply(ctx context.Context, build func(pki.Spec, time.Time) (*pki.Authority, error),
	config pkiModel, plan *pkiModel, diags *diag.Diagnostics,
) bool {
	config.Generation, config.TrustPrevious = plan.Generation, plan.TrustPrevious
	spec := config.spec(caArguments.withKey, diags)
	// Terraform plans again with known values just before it applies, so the revision is known.
	stored := authorityFromObject(ctx, plan.Authority, diags)
	if diags.HasError() {
		return false
	}
	authority, err := build(spec, r.now())
	if err != nil {
		addRefusedCAError(err, diags)
		return false
	}
	material, err := authority.Seal(r.provider.stateKeys)
	if err != nil {
		diags.AddError("Cannot store the CA", err.Error()+".")
		return false
	}
	public := authority.Public()
	stored.ID, stored.Material = types.StringValue(public.ID), types.StringValue(material)
	plan.ID, plan.Authority = stored.ID, stored.object()
	plan.CAPEM, plan.ExpiresAt = types.StringValue(public.ClientBundle), expiryValue(public.Signer.NotAfter)
	return true
}

// Read has nothing outside the state to look at, so it only watches the calendar.
func (r *pkiResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state pkiModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	authority := authorityFromObject(ctx, state.Authority, &resp.Diagnostics)
	r.provider.offerAuthority(authority)
	public, ok := authority.public(&resp.Diagnostics)
	if !ok || public.Signer.NotAfter.After(r.now().AddDate(1, 0, 0)) {
		return
	}
	summary := "The CA expires within a year"
	if !public.Signer.NotAfter.After(r.now()) {
		summary = "The CA has expired"
	}
	wayOut := "Put a renewed or new CA in ca_cert_pem"
	if state.CACertPEM.IsNull() {
		wayOut = fmt.Sprintf("Rotate it by setting generation = %d", state.Generation.ValueInt64()+1)
	}
	resp.Diagnostics.AddWarning(summary, fmt.Sprintf("The signing CA, and with it every certificate that it issued, ends at %s. %s.",
		state.ExpiresAt.ValueString(), wayOut))
}

// Delete has nothing to remove outside the state.
func (r *pkiResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}

func addRefusedCAError(err error, diags *diag.Diagnostics) {
	diags.AddError("Cannot use this CA", err.Error()+".")
}
