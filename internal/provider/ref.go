package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const (
	refFormat = 1
	// maxRefSize has room for the largest authority.
	maxRefSize = 8 << 20
)

// refModel is the object that etcd_cluster computes and other resources take as cluster.
type refModel struct {
	ID     types.String `tfsdk:"id"`
	Access types.String `tfsdk:"access"`
}

var refAttrTypes = map[string]attr.Type{"id": types.StringType, "access": types.StringType}

const (
	refIDDescription     = "The cluster's identity. It stays the same for the cluster's whole life."
	refAccessDescription = "The cluster's hosts and its CA, in a format of the provider's own. The CA's keys are sealed when the provider has a `state_key`."
)

// access is what leads to a cluster. Any one of its hosts is enough, since their markers name the others.
type access struct {
	Format    int            `json:"format"`
	Name      string         `json:"name"`
	Hosts     []cluster.Host `json:"hosts"`
	Authority string         `json:"authority"`
}

func refInputAttribute() schema.SingleNestedAttribute {
	return schema.SingleNestedAttribute{
		Required:            true,
		MarkdownDescription: "The `ref` of an `etcd_cluster`, from this state or another.",
		Attributes: map[string]schema.Attribute{
			"id":     schema.StringAttribute{Required: true, MarkdownDescription: refIDDescription},
			"access": schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: refAccessDescription},
		},
	}
}

func refFromObject(ctx context.Context, object types.Object, diags *diag.Diagnostics) refModel {
	if object.IsUnknown() {
		return refModel{types.StringUnknown(), types.StringUnknown()}
	}
	return objectAs[refModel](ctx, object, diags)
}

func newRef(uid string, a access) refModel {
	a.Format = refFormat
	encoded, _ := json.Marshal(a) // strings and numbers only
	return refModel{types.StringValue(uid), types.StringValue(string(encoded))}
}

func (m refModel) object() types.Object {
	return types.ObjectValueMust(refAttrTypes, map[string]attr.Value{"id": m.ID, "access": m.Access})
}

func (m refModel) access(diags *diag.Diagnostics) access {
	var a access
	if len(m.Access.ValueString()) > maxRefSize {
		addInvalid(diags, path.Root("cluster"), fmt.Errorf("this is larger than %d bytes, so it is not the ref of an etcd_cluster. Pass that attribute unchanged", maxRefSize))
	} else if err := json.Unmarshal([]byte(m.Access.ValueString()), &a); a.Format > refFormat {
		addInvalid(diags, path.Root("cluster"), fmt.Errorf("this ref cannot be read, because %w", cluster.ErrNewerFormat))
	} else if err != nil || a.Format < 1 {
		addInvalid(diags, path.Root("cluster"), errors.New("this is not the ref of an etcd_cluster. Pass that attribute unchanged"))
	}
	return a
}

func (a access) authority() authorityModel {
	return authorityModel{ID: types.StringValue("of cluster " + a.Name), Material: types.StringValue(a.Authority)}
}

// optionalRefAttribute also serves data sources and ephemeral resources, whose schemas take any kind of attribute.
func optionalRefAttribute() schema.SingleNestedAttribute {
	attribute := refInputAttribute()
	attribute.Required, attribute.Optional = false, true
	attribute.MarkdownDescription += " Without it, the provider's `endpoints` are used."
	return attribute
}
