package configured

import (
	"cmp"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
)

// CannotAskYet reports a signer that needs settings which only the apply will know.
func (p *Provider) CannotAskYet(address pki.SignerAddress) bool {
	if ops.LocateSigner(address).KMSKeyID != "" {
		return p.AWSUnknown
	}
	return p.VaultUnknown
}

// TrySigner runs a trial with the authority, if a signer has its key and can be asked during this plan.
// Terraform plans each resource again just before it applies it, when nothing is unknown.
//
// Where one plan creates several etcd_pkis, which cannot be told apart yet, it is enough that one passes.
func (p *Provider) TrySigner(authority handles.Authority, trial func(*pki.Authority) error) (failure error) {
	if !authority.Material.IsUnknown() {
		if public, _ := pki.ReadPublic(authority.Material.ValueString()); public.SignerAddress == "" {
			return nil // without unsealing a key for nothing
		}
	} else if authority.Revision.IsUnknown() {
		return nil // it need not come from an etcd_pki that this plan has seen
	}
	for _, candidate := range p.AuthoritiesFor(authority) {
		if !candidate.HasSigner() || p.CannotAskYet(candidate.Public().SignerAddress) {
			return nil
		}
		err := trial(candidate)
		if err == nil {
			return nil
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}
