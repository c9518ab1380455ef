// Package provider owns the Terraform schemas and diagnostics. A resource only converts, calls and reports.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// providerData is what every resource gets from the provider block.
type providerData struct {
	app *ops.App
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
	sightings         *sightings
	endpoints         providerEndpoints
	residents         residentLocks
}

type etcdProvider struct{ version string }

var _ provider.ProviderWithEphemeralResources = (*etcdProvider)(nil)

// New returns the provider's factory.
func New(version string) func() provider.Provider {
	return func() provider.Provider { return &etcdProvider{version: version} }
}

func (p *etcdProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "etcd", p.version
}

func (p *etcdProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	var config providerModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); resp.Diagnostics.HasError() {
		return
	}
	data := config.data(ctx, &resp.Diagnostics)
	resp.ResourceData, resp.DataSourceData, resp.EphemeralResourceData, resp.ActionData = data, data, data, data
}

func (p *etcdProvider) Resources(context.Context) []func() resource.Resource {
	return append(healingResources, newPKIResource, newClientCertificateResource, newHostResource, newClusterResource, newMemberResource, newSnapshotResource,
		newAuthResource, newUserResource, newRoleResource, newKeyResource)
}

func (p *etcdProvider) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{newClientCertificateEphemeral, newGateEphemeral, newKeyEphemeral}
}

func (p *etcdProvider) DataSources(context.Context) []func() datasource.DataSource {
	return append(healingDataSources, newSnapshotsDataSource, newStatusDataSource, newKeyDataSource, newKeysDataSource)
}

// configured gives a resource the provider's data.
type configured struct{ provider *providerData }

func (c *configured) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	c.provider, _ = req.ProviderData.(*providerData)
}
