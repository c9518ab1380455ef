package keys

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/admin"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type userModel struct {
	objectLocation
	plainObject[userModel] `tfsdk:"-"`
	Name                   types.String `tfsdk:"name"`
	Password               types.String `tfsdk:"password_wo"`
	PasswordVersion        types.Int64  `tfsdk:"password_wo_version"`
	Roles                  types.Set    `tfsdk:"roles"`
}

// NewUserResource returns etcd_user.
func NewUserResource(p *configured.Provider) resource.Resource {
	return tfkit.ServeImportable("user", &objectResource[userModel, *userModel]{provider: p})
}

// failedToBecome keeps a revert from looking done while etcd may have the new password.
func (m *userModel) failedToBecome(plan userModel) {
	if !m.PasswordVersion.IsNull() && !m.PasswordVersion.Equal(plan.PasswordVersion) {
		m.PasswordVersion = outdatedVersion
	}
}

func objectName(description string) schema.StringAttribute {
	return schema.StringAttribute{
		Required: true, Validators: []validator.String{stringvalidator.LengthAtLeast(1)},
		PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}, MarkdownDescription: description,
	}
}

func checkPassword(password string) error {
	if password == "" {
		return errors.New("it is empty. For a user that logs in by certificate only, leave it out")
	} else if len(password) > admin.MaxPasswordBytes {
		return fmt.Errorf("etcd takes at most %d bytes", admin.MaxPasswordBytes)
	}
	return nil
}

func (*userModel) schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Manages a user. The user logs in with a password, or with a client certificate whose " +
			"common name is the user's name. If the user exists already, you must import it, unless it is `root`. " +
			"While auth is enabled, destroying the resource for `root` leaves that user in the cluster.",
		Attributes: withLocation("The same as `name`.", map[string]schema.Attribute{
			"name": objectName("The user's name."),
			"password_wo": schema.StringAttribute{
				Optional: true, Sensitive: true, WriteOnly: true,
				Validators: append(tfkit.CheckedBy(checkPassword),
					stringvalidator.AlsoRequires(path.MatchRoot("password_wo_version"))),
				MarkdownDescription: "The user's password, of at most 72 bytes. It is write-only, so it is stored in " +
					"neither state nor plan. By default the user has no password, and logs in by certificate only.",
			},
			"password_wo_version": schema.Int64Attribute{
				Optional: true,
				Validators: append([]validator.Int64{
					int64validator.AlsoRequires(path.MatchRoot("password_wo")),
				}, versionValidators...),
				MarkdownDescription: "The version of `password_wo`. Terraform cannot see a change of the password, " +
					"so change this number to set it again. A restore may bring back an older password. After one, a " +
					"refresh sets this to -1, and the next apply sets your password again.",
			},
			"roles": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.Set{
					setvalidator.NoNullValues(), setvalidator.ValueStringsAre(stringvalidator.LengthAtLeast(1)),
				},
				MarkdownDescription: "All of the user's roles. An apply revokes any role that is not listed here. " +
					"The role `root` may do everything, and needs no `etcd_role`.",
			},
		}),
	}
}

func (m *userModel) identifier() types.String { return m.Name }

func (m *userModel) describe() string { return "the user " + m.Name.String() }

func (m *userModel) validate(ctx context.Context, diags *diag.Diagnostics) {
	if tfkit.Known(ctx, m.Roles) {
		tfkit.AddInvalid(diags, path.Root("roles"),
			admin.CheckRoles(m.Name.ValueString(), tfkit.StringsOf(m.Roles.Elements())))
	}
}

func (m *userModel) imported(id string) (err error) {
	m.Roles = types.SetNull(types.StringType)
	m.Name, err = importedName(id)
	return err
}

func (m *userModel) differences(before userModel) []string {
	return unequal(map[string][2]attr.Value{
		"name":        {m.Name, before.Name},
		"roles":       {m.Roles, before.Roles},
		"password_wo": {m.PasswordVersion, before.PasswordVersion},
	})
}

func (m *userModel) read(ctx context.Context, c *admin.Cluster, claim admin.Claim) (cluster.ID, error) {
	roles, in, err := c.User(ctx, m.Name.ValueString(), claim)
	if len(roles) > 0 || !m.Roles.IsNull() {
		m.Roles = types.SetValueMust(types.StringType, tfkit.StringList(roles).Elements())
	}
	if in != claim.ClusterID && !m.PasswordVersion.IsNull() {
		m.PasswordVersion = outdatedVersion
	}
	return in, err
}

func (m *userModel) write(
	ctx context.Context, c *admin.Cluster, claim admin.Claim, config, before userModel,
) (cluster.ID, error) {
	return c.PutUser(ctx, admin.User{
		Name: m.Name.ValueString(), Roles: tfkit.StringsOf(m.Roles.Elements()),
		Password: config.Password.ValueString(), PasswordChanged: !m.PasswordVersion.Equal(before.PasswordVersion),
	}, claim)
}

func (m *userModel) remove(ctx context.Context, c *admin.Cluster, claim admin.Claim) error {
	return c.DeleteUser(ctx, m.Name.ValueString(), claim)
}
