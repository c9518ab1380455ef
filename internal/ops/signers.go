package ops

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/vault"
)

// SignerLocation has one field set. Its JSON form is stored in an authority's material.
type SignerLocation struct {
	KMSKeyID string    `json:"aws_kms_key_id,omitempty"`
	Vault    VaultRole `json:"vault,omitzero"`
}

// Address gives the stored form.
func (l SignerLocation) Address() pki.SignerAddress {
	encoded, _ := json.Marshal(l) // strings only
	return pki.SignerAddress(encoded)
}

// LocateSigner reads the stored form. One that is damaged names a signer that does not exist.
func LocateSigner(address pki.SignerAddress) (l SignerLocation) {
	_ = json.Unmarshal([]byte(address), &l)
	return l
}

// Signer implements pki.Signers.
func (op *Operator) Signer(address pki.SignerAddress) pki.Signer {
	location := LocateSigner(address)
	if location.KMSKeyID != "" {
		return op.kms.Signer(location.KMSKeyID)
	}
	return vault.Signer{Config: op.config.Vault, Role: location.Vault}
}

// TrySigner has a signer sign certificates like those that the named members are to get, and throws them away.
// It leaves out addresses that are not known yet, and does nothing for a CA whose key is at hand.
func TrySigner(ctx context.Context, authority *pki.Authority, wanted cluster.Wanted, members []string) error {
	if authority == nil || !authority.HasSigner() || len(members) == 0 {
		return nil
	}
	forbidden, names := TrustOf(authority.Public()).ForbiddenLoopback, []string{}
	for _, spec := range wanted.Members {
		if slices.Contains(members, spec.Name) {
			names = lists.Union(names, wanted.Settings.ServerNames(spec.Host, forbidden...))
		}
	}
	names = lists.Filter(names, func(name string) bool {
		_, malformed := pki.CanonicalNames([]string{name})
		return malformed == nil && !cluster.Host{Address: name}.IsPlaceholder()
	})
	return authority.TryMember(ctx, names, wanted.Settings.MemberValidity())
}
