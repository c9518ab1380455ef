package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/admin"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

// errNotYetKnown is met only while planning.
var errNotYetKnown = errors.New("the provider's settings that lead to the cluster are not known until the apply")

// reach leads to the cluster of a ref, or for null to the provider's endpoints. It contacts nothing.
func (d *providerData) reach(ctx context.Context, ref types.Object) (*admin.Cluster, error) {
	if ref.IsNull() {
		direct, err := d.endpoints.get()
		if err != nil {
			return nil, err
		}
		return direct.Cluster, nil
	}
	request, err := d.refRequest(ctx, ref)
	if err != nil {
		return nil, err
	}
	return d.app.Admin(ctx, ref.String(), request), nil
}

func (e providerEndpoints) get() (*admin.Direct, error) {
	if e.unknown {
		return nil, errNotYetKnown
	}
	return e.direct, e.problem
}

// refRequest puts off unsealing the CA, which is too slow to do for every key.
func (d *providerData) refRequest(ctx context.Context, object types.Object) (func() ops.Request, error) {
	if !known(ctx, object) {
		return nil, errNotYetKnown
	}
	var diags diag.Diagnostics
	ref := refFromObject(ctx, object, &diags)
	way := ref.access(&diags)
	if diags.HasError() {
		return nil, fmt.Errorf("cluster: %s", diags.Errors()[0].Detail())
	}
	if d.cannotReachYet(way.Hosts) {
		return nil, errNotYetKnown
	}
	return func() ops.Request { return d.requestFor(ref, way) }, nil
}

// addUnread reports why a data source has no answer.
func addUnread(diags *diag.Diagnostics, what string, err error) {
	detail := sentence(err)
	if errors.Is(err, errNotYetKnown) {
		detail += " Give this block a depends_on on what they come from."
	}
	diags.AddError("Cannot read "+what, detail)
}

// providerEndpoints has one field set.
type providerEndpoints struct {
	direct  *admin.Direct
	unknown bool
	// problem is reported only to what needs the endpoints, so that stray ETCDCTL_* variables break nothing else.
	problem error
}
