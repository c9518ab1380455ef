// Package configured is what the resources of one provider block share:
// its settings, the ways to a cluster, and what has been seen of the present Terraform run.
package configured

import (
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
)

// Provider is what every resource gets from the provider block.
type Provider struct {
	Ops *ops.Operator
	// Now is the clock by which certificates are issued and fall due.
	Now func() time.Time
	// SSHUnknown is set while planning with SSH settings that are not yet known. No host is contacted then.
	SSHUnknown        bool
	MirrorUnknown     bool
	S3Unknown         bool
	IdentitiesUnknown bool
	AWSUnknown        bool
	VaultUnknown      bool
	StateKeys         pki.Keys
	StateKeysUnknown  bool
	// StateKeyMissing is set when the environment variable is there but empty.
	StateKeyMissing   bool
	AllowReadableKeys bool
	Run               Run
	Endpoints         Endpoints
}

// OpenIfPossible gives nil, and reports nothing, if the CA's key is not at hand.
func (p *Provider) OpenIfPossible(authority handles.Authority) *pki.Authority {
	return authority.Open(p.StateKeys, &diag.Diagnostics{})
}

// CannotRefresh warns when a refresh has to be skipped, because the provider's settings are not yet known.
func (p *Provider) CannotRefresh(what string, hosts []cluster.Host, diags *diag.Diagnostics) bool {
	if !p.cannotReachYet(hosts) {
		return false
	}
	diags.AddWarning("Cannot refresh "+what,
		"The provider's ssh or aws settings are not known until the apply, so this plan goes by what was last seen. "+
			"The apply looks for itself before every step.")
	return true
}

// cannotReachYet reports that one of the hosts needs settings that only the apply will know.
func (p *Provider) cannotReachYet(hosts []cluster.Host) bool {
	needsSettings := slices.ContainsFunc(hosts, func(h cluster.Host) bool { return !h.IsLocal() })
	return needsSettings && (p.SSHUnknown || p.AWSUnknown)
}

// RequestFor leads to the cluster of a ref. Hosts hold certificates of their own, so the CA's key is optional.
func (p *Provider) RequestFor(ref handles.Ref, access handles.Access) ops.Request {
	return ops.Request{
		Wanted:     cluster.Wanted{UID: ref.ID.ValueString(), Name: access.Name},
		OtherHosts: access.Hosts, Authority: p.OpenIfPossible(access.PKI()),
	}
}

// CannotLogInYet reports that the host needs SSH settings that only the apply will know.
func (p *Provider) CannotLogInYet(h cluster.Host) bool { return p.SSHUnknown && !h.IsLocal() }
