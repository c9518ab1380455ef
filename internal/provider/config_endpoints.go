package provider

import (
	"context"
	"os"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// endpointsModel is the part of the provider block that leads to a cluster for resources that name none.
type endpointsModel struct {
	Endpoints        types.List   `tfsdk:"endpoints"`
	CACert           types.String `tfsdk:"ca_cert"`
	Cert             types.String `tfsdk:"cert"`
	Key              types.String `tfsdk:"key"`
	SkipVerify       types.Bool   `tfsdk:"insecure_skip_tls_verify"`
	Username         types.String `tfsdk:"username"`
	Password         types.String `tfsdk:"password"`
	PreviousPassword types.String `tfsdk:"previous_password"`
}

func endpointsAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"endpoints": schema.ListAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: "The client URLs of one cluster. Keys, users, roles, auth and data sources use this " +
				"cluster when they have no `cluster` argument. The provider connects directly, not through SSH. " +
				"Defaults to `ETCDCTL_ENDPOINTS`. An endpoint without a scheme uses TLS if any TLS setting is given.",
		},
		"ca_cert": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "The CA certificates with which the provider verifies `endpoints`, as PEM or the " +
				"path of a file. Defaults to `ETCDCTL_CACERT`, and then to the system's CAs.",
		},
		"cert": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "The client certificate that the provider presents to `endpoints`, as PEM or the " +
				"path of a file. Defaults to `ETCDCTL_CERT`.",
		},
		"key": schema.StringAttribute{
			Optional: true, Sensitive: true,
			MarkdownDescription: "The private key of `cert`, as PEM or the path of a file. Defaults to `ETCDCTL_KEY`.",
		},
		"insecure_skip_tls_verify": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Accepts any server certificate from `endpoints`, without verifying it. Defaults to " +
				"`ETCDCTL_INSECURE_SKIP_TLS_VERIFY`.",
		},
		"username": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "The etcd user as which the provider logs in at `endpoints`. Defaults to " +
				"`ETCDCTL_USER` (`name` or `name:password`), and then to `ETCDCTL_USERNAME`. With no user name, the " +
				"provider acts as the common name of `cert`. The provider also uses this login to adopt a cluster " +
				"that knows its clients by password alone.",
		},
		"password": schema.StringAttribute{
			Optional: true, Sensitive: true,
			MarkdownDescription: "The password of `username`. Defaults to `ETCDCTL_PASSWORD`.",
		},
		"previous_password": schema.StringAttribute{
			Optional: true, Sensitive: true,
			MarkdownDescription: "A second password, which the provider tries if `password` is rejected. You need it " +
				"only for the apply in which an `etcd_user` changes the provider's own password.",
		},
	}
}

func (m endpointsModel) open(
	ctx context.Context, patience time.Duration, diags *diag.Diagnostics,
) configured.Endpoints {
	if !tfkit.Known(ctx, m.Endpoints, m.CACert, m.Cert, m.Key, m.SkipVerify, m.Username, m.Password,
		m.PreviousPassword) {
		return configured.Endpoints{Unknown: true}
	}
	endpoints, err := m.settings().Resolve(os.Getenv)
	if err == nil {
		return configured.Endpoints{Direct: endpoints.Open(patience)}
	}
	if !m.Endpoints.IsNull() {
		diags.AddError("Cannot use the provider's endpoints", tfkit.Sentence(err))
	}
	return configured.Endpoints{Problem: err}
}

func (m endpointsModel) settings() ops.EndpointSettings {
	return ops.EndpointSettings{
		Endpoints: tfkit.StringsOf(m.Endpoints.Elements()), EndpointsGiven: !m.Endpoints.IsNull(),
		CACert: m.CACert.ValueStringPointer(), Cert: m.Cert.ValueStringPointer(), Key: m.Key.ValueStringPointer(),
		SkipVerify: m.SkipVerify.ValueBoolPointer(), Username: m.Username.ValueStringPointer(),
		Password: m.Password.ValueString(), PreviousPassword: m.PreviousPassword.ValueString(),
	}
}
