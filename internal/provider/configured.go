package provider

import (
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// providerData is what every resource gets from the provider block.
type providerData struct {
	app *ops.App
	// Now is the clock by which certificates are issued and fall due.
	Now func() time.Time
	// accessUnknown is set while planning with SSH settings that are not yet known. No host is contacted then.
	accessUnknown     bool
	mirrorUnknown     bool
	s3Unknown         bool
	identitiesUnknown bool
	awsUnknown        bool
	stateKeys         pki.Keys
	stateKeysUnknown  bool
	// stateKeyMissing is set when the environment variable is there but empty.
	stateKeyMissing   bool
	allowReadableKeys bool
	sightings         sightings
	endpoints         providerEndpoints
}

func (d *providerData) openIfPossible(authority authorityModel) *pki.Authority {
	return authority.open(d.stateKeys, &diag.Diagnostics{})
}

// cannotRefresh warns when a refresh has to be skipped, because the provider's settings are not yet known.
func (d *providerData) cannotRefresh(what string, hosts []cluster.Host, diags *diag.Diagnostics) bool {
	if !d.cannotReachYet(hosts) {
		return false
	}
	diags.AddWarning("Cannot refresh "+what, "The provider's ssh or aws settings are not known until the apply, so this plan goes by what was last seen. The apply looks for itself before every step.")
	return true
}

// cannotReachYet reports that one of the hosts needs settings that only the apply will know.
func (d *providerData) cannotReachYet(hosts []cluster.Host) bool {
	needsSettings := slices.ContainsFunc(hosts, func(h cluster.Host) bool { return !h.IsLocal() })
	return needsSettings && (d.accessUnknown || d.awsUnknown)
}

// requestFor leads to the cluster of a ref. Hosts hold certificates of their own, so the CA's key is optional.
func (d *providerData) requestFor(ref refModel, way access) ops.Request {
	return ops.Request{
		Wanted: cluster.Wanted{UID: ref.ID.ValueString(), Name: way.Name},
		Leads:  way.Hosts, Authority: d.openIfPossible(way.authority()),
	}
}

// cannotLogInYet reports that the host needs SSH settings that only the apply will know.
func (d *providerData) cannotLogInYet(h cluster.Host) bool { return d.accessUnknown && !h.IsLocal() }
