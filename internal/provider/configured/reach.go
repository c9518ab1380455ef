package configured

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/admin"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// ErrNotYetKnown is met only while planning.
var ErrNotYetKnown = errors.New("the provider's settings that lead to the cluster are not known until the apply")

// Reach leads to the cluster of a ref, or for null to the provider's endpoints. It contacts nothing.
func (p *Provider) Reach(ctx context.Context, ref types.Object) (*admin.Cluster, error) {
	if ref.IsNull() {
		direct, err := p.Endpoints.Get()
		if err != nil {
			return nil, err
		}
		return direct.Cluster, nil
	}
	request, err := p.RefRequest(ctx, ref)
	if err != nil {
		return nil, err
	}
	return p.Ops.Admin(ctx, ref.String(), request), nil
}

// Get fails if the endpoints are unknown, missing or unusable.
func (e Endpoints) Get() (*admin.Direct, error) {
	if e.Unknown {
		return nil, ErrNotYetKnown
	}
	return e.Direct, e.Problem
}

// RefRequest puts off unsealing the CA, which is too slow to do for every key.
func (p *Provider) RefRequest(ctx context.Context, object types.Object) (func() ops.Request, error) {
	if !tfkit.Known(ctx, object) {
		return nil, ErrNotYetKnown
	}
	var diags diag.Diagnostics
	ref := handles.RefFrom(ctx, object, &diags)
	access := ref.Decode(&diags)
	if diags.HasError() {
		return nil, fmt.Errorf("cluster: %s", diags.Errors()[0].Detail())
	}
	if p.cannotReachYet(access.Hosts) {
		return nil, ErrNotYetKnown
	}
	return func() ops.Request { return p.RequestFor(ref, access) }, nil
}

// AddUnread reports why a data source has no answer.
func AddUnread(diags *diag.Diagnostics, what string, err error) {
	detail := tfkit.Sentence(err)
	if errors.Is(err, ErrNotYetKnown) {
		detail += " Give this block a depends_on on what they come from."
	}
	diags.AddError("Cannot read "+what, detail)
}

// Endpoints has one field set.
type Endpoints struct {
	Direct  *admin.Direct
	Unknown bool
	// Problem is reported only to what needs the endpoints, so that stray ETCDCTL_* variables break nothing else.
	Problem error
}
