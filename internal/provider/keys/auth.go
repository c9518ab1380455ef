package keys

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/admin"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

const authID = "auth"

var errAuthStaysOn = errors.New("auth stays enabled. Only an etcd_auth with enabled = false disables it")

type authModel struct {
	objectLocation
	plainObject[authModel] `tfsdk:"-"`
	Enabled                types.Bool `tfsdk:"enabled"`
}

// NewAuthResource returns etcd_auth.
func NewAuthResource(p *configured.Provider) resource.Resource {
	return tfkit.ServeImportable("auth", &objectResource[authModel, *authModel]{provider: p})
}

func (*authModel) schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Turns etcd's checks of users and permissions on or off. The provider adds the user " +
			"`root` and the role `root` if they are missing. It refuses a change that would lock the provider itself " +
			"out.\n\n" +
			"Name your `etcd_user` resources in `depends_on`, so that their clients have users before auth is " +
			"enabled. Destroying this resource leaves auth as it is. Only `enabled = false` disables auth.",
		Attributes: withLocation("Always `auth`.", map[string]schema.Attribute{
			"enabled": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(true),
				MarkdownDescription: "Whether auth is enabled. Defaults to `true`.",
			},
		}),
	}
}

func (*authModel) identifier() types.String { return types.StringValue(authID) }

func (*authModel) describe() string { return "the auth setting" }

func (*authModel) validate(context.Context, *diag.Diagnostics) {}

func (*authModel) imported(id string) error {
	if id != authID {
		return errors.New(`the ID of an etcd_auth is "auth" or "ref:auth"`)
	}
	return nil
}

func (m *authModel) differences(before authModel) []string {
	return unequal(map[string][2]attr.Value{"enabled": {m.Enabled, before.Enabled}})
}

func (m *authModel) read(ctx context.Context, c *admin.Cluster, claim admin.Claim) (cluster.ID, error) {
	enabled, in, err := c.Auth(ctx, claim)
	m.Enabled = types.BoolValue(enabled)
	return in, err
}

func (m *authModel) write(ctx context.Context, c *admin.Cluster, _ admin.Claim, _, _ authModel) (cluster.ID, error) {
	if m.Enabled.ValueBool() {
		return c.EnableAuth(ctx)
	}
	return c.DisableAuth(ctx)
}

// remove leaves auth on: without it, every client could read and write every key.
func (m *authModel) remove(context.Context, *admin.Cluster, admin.Claim) error {
	if m.Enabled.ValueBool() {
		return errAuthStaysOn
	}
	return nil
}
