package keys

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/admin"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/keyspace"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type roleModel struct {
	objectLocation
	plainObject[roleModel] `tfsdk:"-"`
	Name                   types.String `tfsdk:"name"`
	Permissions            types.Set    `tfsdk:"permission"`
}

var permissionType = types.ObjectType{AttrTypes: map[string]attr.Type{
	"access": types.StringType, "key": types.StringType, "prefix": types.StringType, "range_end": types.StringType,
}}

// NewRoleResource returns etcd_role.
func NewRoleResource(p *configured.Provider) resource.Resource {
	return tfkit.ServeImportable("role", &objectResource[roleModel, *roleModel]{provider: p})
}

func (*roleModel) schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Manages a role and all of its permissions. An apply revokes any permission that is not " +
			"declared here. If the role exists already, you must import it, unless it is `root`. While auth is " +
			"enabled, destroying the resource for `root` leaves that role in the cluster.",
		Attributes: withLocation("The same as `name`.",
			map[string]schema.Attribute{"name": objectName("The role's name.")}),
		Blocks: map[string]schema.Block{"permission": schema.SetNestedBlock{
			MarkdownDescription: "Grants access to one key, to all keys with a prefix, or to a range of keys.",
			NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
				"access": schema.StringAttribute{
					Required: true, MarkdownDescription: "The kind of access: `read`, `write` or `readwrite`.",
					Validators: []validator.String{
						stringvalidator.OneOf(string(keyspace.ReadAccess), string(keyspace.WriteAccess),
							string(keyspace.ReadWriteAccess)),
					},
				},
				"key": schema.StringAttribute{
					Optional: true,
					MarkdownDescription: "The key to grant access to. With `range_end`, it is the first key of a " +
						"range.",
				},
				"prefix":    schema.StringAttribute{Optional: true, MarkdownDescription: prefixDescription},
				"range_end": schema.StringAttribute{Optional: true, MarkdownDescription: rangeEndDescription},
			}},
		}},
	}
}

const (
	prefixDescription = "Selects all keys that begin with this text. The empty prefix selects every key. It cannot " +
		"be set together with `key`."
	rangeEndDescription = "The end of the range that begins at `key`. The end itself is not in the range. Give " +
		"`\"\\u0000\"` for a range with no end."
)

// keyRange reads the three ways of naming keys, which must be known.
func keyRange(key, prefix, end types.String) (keyspace.Range, error) {
	switch {
	case key.IsNull() == prefix.IsNull():
		return keyspace.Range{}, errors.New("give either key or prefix")
	case !prefix.IsNull() && !end.IsNull():
		return keyspace.Range{}, errors.New("range_end goes with key, and not with prefix")
	case !prefix.IsNull():
		return keyspace.WithPrefix(prefix.ValueString()), nil
	case key.ValueString() == "":
		return keyspace.Range{}, errors.New(`the key is empty. For all keys, write prefix = ""`)
	case end.IsNull():
		return keyspace.Range{Start: key.ValueString()}, nil
	}
	return keyspace.Between(key.ValueString(), end.ValueString())
}

func permissionOf(block attr.Value) (keyspace.Permission, error) {
	object, _ := block.(types.Object)
	text := func(name string) types.String {
		value, _ := object.Attributes()[name].(types.String)
		return value
	}
	keys, err := keyRange(text("key"), text("prefix"), text("range_end"))
	return keyspace.Permission{Range: keys, Access: keyspace.Access(text("access").ValueString())}, err
}

// permissionBlock quotes bytes that Terraform cannot hold.
// No configuration has those, so they show as something to revoke.
func permissionBlock(p keyspace.Permission) attr.Value {
	text := func(bytes string) types.String {
		if !isExactText(bytes) {
			bytes = strconv.QuoteToASCII(bytes)
		}
		return tfkit.StringOrNull(bytes)
	}
	block := map[string]attr.Value{
		"access": text(string(p.Access)), "key": text(p.Start), "range_end": text(p.End), "prefix": types.StringNull(),
	}
	if prefix, is := p.Prefix(); is {
		block["prefix"], block["key"], block["range_end"] = types.StringValue(text(prefix).ValueString()),
			types.StringNull(), types.StringNull()
	}
	return types.ObjectValueMust(permissionType.AttrTypes, block)
}

func (m *roleModel) identifier() types.String { return m.Name }

func (m *roleModel) describe() string { return "the role " + m.Name.String() }

func (m *roleModel) validate(ctx context.Context, diags *diag.Diagnostics) {
	at, seen := path.Root("permission"), map[keyspace.Range]bool{}
	if m.Name.ValueString() == admin.Root && len(m.Permissions.Elements()) > 0 {
		tfkit.AddInvalid(diags, at,
			errors.New("the role root may do everything, whatever its permissions. "+
				"Leave them out, or choose another name"))
	}
	for _, block := range m.Permissions.Elements() {
		if !tfkit.Known(ctx, block) {
			continue
		}
		p, err := permissionOf(block)
		if err == nil && seen[p.Range] {
			err = fmt.Errorf(`%s is given twice, and etcd keeps one permission for it. For both kinds of access, write "readwrite"`, p.Range)
		}
		seen[p.Range] = true
		tfkit.AddInvalid(diags, at, err)
	}
}

func (m *roleModel) imported(id string) (err error) {
	m.Permissions = types.SetValueMust(permissionType, nil)
	m.Name, err = importedName(id)
	return err
}

func (m *roleModel) differences(before roleModel) []string {
	return unequal(map[string][2]attr.Value{
		"name": {m.Name, before.Name}, "permission": {m.Permissions, before.Permissions},
	})
}

func (m *roleModel) permissions() (all []keyspace.Permission) {
	for _, block := range m.Permissions.Elements() {
		p, _ := permissionOf(block) // Terraform validates again before it applies
		all = append(all, p)
	}
	return all
}

// read keeps the spelling of each permission that is still there, since a prefix is also a range.
func (m *roleModel) read(ctx context.Context, c *admin.Cluster, claim admin.Claim) (cluster.ID, error) {
	before, spelled := m.permissions(), m.Permissions.Elements()
	held, in, err := c.Role(ctx, m.Name.ValueString(), claim)
	var blocks []attr.Value
	for _, p := range held {
		block := permissionBlock(p)
		if i := slices.Index(before, p); i >= 0 {
			block = spelled[i]
		}
		if !slices.ContainsFunc(blocks, block.Equal) {
			blocks = append(blocks, block)
		}
	}
	m.Permissions = types.SetValueMust(permissionType, blocks)
	return in, err
}

func (m *roleModel) write(
	ctx context.Context, c *admin.Cluster, claim admin.Claim, _, _ roleModel,
) (cluster.ID, error) {
	return c.PutRole(ctx, m.Name.ValueString(), m.permissions(), claim)
}

func (m *roleModel) remove(ctx context.Context, c *admin.Cluster, claim admin.Claim) error {
	return c.DeleteRole(ctx, m.Name.ValueString(), claim)
}
