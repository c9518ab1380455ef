package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

func (m authorityModel) trust(diags *diag.Diagnostics) certs.Trust {
	public, _ := m.public(diags)
	trust := ops.TrustOf(public)
	trust.Revision = m.Revision.ValueInt64()
	return trust
}

// stateTrust is what the state says was last applied. An imported cluster has no word of its own, and takes its etcd_pki's.
func stateTrust(state, planned certs.Trust) certs.Trust {
	if state.Revision == unknownRevision {
		return planned
	}
	return state
}

// refuseOldState fails the plan even if the configuration has not changed, since the plan would also hand out certificates of the old CA.
// The forecast cannot do this, because it has only a placeholder for a CA that is not yet known.
func (d *providerData) refuseOldState(ctx context.Context, plan, state clusterModel, observed cluster.Observed, diags *diag.Diagnostics) {
	wanted := state.wanted(ctx, diags)
	planned, foreseen := d.foreseeTrust(authorityFromObject(ctx, plan.PKI, diags), wanted.Trust, diags)
	if !foreseen || plan.AllowPKIChange.IsUnknown() {
		return // the apply checks before its first step
	}
	wanted.Trust, wanted.StateTrust, wanted.MayChangePKI = planned, stateTrust(wanted.Trust, planned), plan.AllowPKIChange.ValueBool()
	if refusal := ops.CheckState(wanted, observed); refusal != nil {
		diags.AddError("Refusing to apply an old state to "+plan.describe(), sentence(refusal))
	}
}

// foreseeTrust gives the CAs that the apply will have. One that is yet to be generated has a stand-in, which no member trusts either.
func (d *providerData) foreseeTrust(after authorityModel, before certs.Trust, diags *diag.Diagnostics) (planned certs.Trust, foreseen bool) {
	switch {
	case !after.Material.IsUnknown():
		return after.trust(diags), true
	case after.ID.ValueString() != before.PKI || after.Revision.IsUnknown():
		return planned, false
	case after.Revision.ValueInt64() == before.Revision:
		return before, true
	}
	rehearsed := d.authoritiesFor(after)
	if len(rehearsed) == 0 {
		return planned, false
	}
	planned = ops.TrustOf(rehearsed[0].Public())
	planned.Revision = after.Revision.ValueInt64()
	return planned, true
}
