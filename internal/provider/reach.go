package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/admin"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

// errNotYetKnown is met only while planning.
var errNotYetKnown = errors.New("the provider's settings that lead to the cluster are not known until the apply")

// optionalRefAttribute also serves data sources and ephemeral resources, whose schemas take any kind of attribute.
func optionalRefAttribute() schema.SingleNestedAttribute {
	attribute := refInputAttribute()
	attribute.Required, attribute.Optional = false, true
	attribute.MarkdownDescription += " Without it, the provider's `endpoints` are used."
	return attribute
}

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
	if (d.accessUnknown || d.awsUnknown) && slices.ContainsFunc(way.Hosts, func(h cluster.Host) bool { return !h.IsLocal() }) {
		return nil, errNotYetKnown
	}
	return func() ops.Request {
		return ops.Request{Wanted: cluster.Wanted{UID: ref.ID.ValueString(), Name: way.Name}, Leads: way.Hosts, Authority: d.openIfPossible(way.authority())}
	}, nil
}

// addUnread reports why a data source has no answer.
func addUnread(diags *diag.Diagnostics, what string, err error) {
	detail := sentence(err)
	if errors.Is(err, errNotYetKnown) {
		detail += " Give this block a depends_on on what they come from."
	}
	diags.AddError("Cannot read "+what, detail)
}
