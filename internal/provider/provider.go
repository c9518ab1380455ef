// Package provider owns the Terraform schemas and diagnostics. A resource only converts, calls and reports.
package provider

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

type etcdProvider struct {
	version string
	now     func() time.Time
	// data is nil until Configure. Terraform asks for schemas and validates before that.
	data atomic.Pointer[providerData]
}

var (
	_ provider.ProviderWithEphemeralResources = (*etcdProvider)(nil)
	_ provider.ProviderWithActions            = (*etcdProvider)(nil)
)

// New returns the provider's factory. Certificates are issued and fall due by the clock now.
func New(version string, now func() time.Time) func() provider.Provider {
	return func() provider.Provider { return &etcdProvider{version: version, now: now} }
}

func (p *etcdProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "etcd", p.version
}

func (p *etcdProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	if config := decode[providerModel](ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		p.data.Store(config.data(ctx, p.now, &resp.Diagnostics))
	}
}

func (p *etcdProvider) Resources(context.Context) []func() resource.Resource {
	return factories(p,
		newClusterResource, newMemberResource, newHostResource,
		newPKIResource, newClientCertificateResource,
		newSnapshotResource, newAgentResource,
		newAuthResource, newUserResource, newRoleResource, newKeyResource,
	)
}

func (p *etcdProvider) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return factories(p, newClientCertificateEphemeral, newGateEphemeral, newKeyEphemeral)
}

func (p *etcdProvider) DataSources(context.Context) []func() datasource.DataSource {
	return factories(p, newUserDataDataSource, newSnapshotsDataSource, newStatusDataSource, newKeyDataSource, newKeysDataSource)
}

func (p *etcdProvider) Actions(context.Context) []func() action.Action {
	return factories(p, newSnapshotAction, newDefragmentAction, newRestartAction)
}

// factories hand the configured provider to each constructor. The framework calls a factory afresh for every request.
func factories[Kind any](p *etcdProvider, constructors ...func(*providerData) Kind) (all []func() Kind) {
	for _, construct := range constructors {
		all = append(all, func() Kind { return construct(p.data.Load()) })
	}
	return all
}
