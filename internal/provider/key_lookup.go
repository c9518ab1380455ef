package provider

import (
	"context"
	"errors"
	"strconv"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	ephemeralschema "github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/keyspace"
)

// keyFacts are null for a key that does not exist.
type keyFacts struct {
	Value          types.String `tfsdk:"value"`
	Base64         types.String `tfsdk:"value_base64"`
	CreateRevision types.Int64  `tfsdk:"create_revision"`
	ModRevision    types.Int64  `tfsdk:"mod_revision"`
	Version        types.Int64  `tfsdk:"version"`
	Lease          types.String `tfsdk:"lease"`
}

func keyFactsAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"value":           schema.StringAttribute{Computed: true, Sensitive: true, MarkdownDescription: "The value as text, which Terraform normalises to NFC. Null if it is not UTF-8."},
		"value_base64":    schema.StringAttribute{Computed: true, Sensitive: true, MarkdownDescription: "The value's exact bytes, in base64."},
		"create_revision": schema.Int64Attribute{Computed: true, MarkdownDescription: createRevisionDescription},
		"mod_revision":    schema.Int64Attribute{Computed: true, MarkdownDescription: modRevisionDescription},
		"version":         schema.Int64Attribute{Computed: true, MarkdownDescription: "How often the key was written since it was created."},
		"lease":           schema.StringAttribute{Computed: true, MarkdownDescription: "The ID of its lease, in hexadecimal. Null if it has none."},
	}
}

func factsOfKey(key keyspace.Key) keyFacts {
	facts := keyFacts{
		Base64: base64Value(key.Value), CreateRevision: types.Int64Value(key.Created), ModRevision: types.Int64Value(key.Modified), Version: types.Int64Value(key.Version),
	}
	if utf8.ValidString(key.Value) {
		facts.Value = types.StringValue(key.Value)
	}
	if key.Lease != 0 {
		facts.Lease = types.StringValue(strconv.FormatInt(key.Lease, 16))
	}
	return facts
}

type keyLookupModel struct {
	Cluster   types.Object `tfsdk:"cluster"`
	Key       types.String `tfsdk:"key"`
	MustExist types.Bool   `tfsdk:"must_exist"`
	Found     types.Bool   `tfsdk:"found"`
	keyFacts
}

func keyLookupAttributes() map[string]schema.Attribute {
	attributes := keyFactsAttributes()
	attributes["cluster"] = optionalRefAttribute()
	attributes["key"] = schema.StringAttribute{Required: true, Validators: []validator.String{stringvalidator.LengthAtLeast(1)}, MarkdownDescription: "The key."}
	attributes["must_exist"] = schema.BoolAttribute{Optional: true, MarkdownDescription: "Defaults to `true`, which makes a missing key an error."}
	attributes["found"] = schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether the key exists. If not, its other attributes are null."}
	return attributes
}

func (d *providerData) lookUpKey(ctx context.Context, config tfsdk.Config, diags *diag.Diagnostics) (m keyLookupModel, err error) {
	if diags.Append(config.Get(ctx, &m)...); diags.HasError() {
		return m, nil
	}
	c, err := d.reach(ctx, m.Cluster)
	if err != nil {
		return m, err
	}
	key, err := c.LookUp(ctx, m.Key.ValueString())
	if m.Found = types.BoolValue(key.Created != 0); key.Created != 0 {
		m.keyFacts = factsOfKey(key)
	} else if err == nil && !m.MustExist.Equal(types.BoolValue(false)) {
		err = errors.New("it does not exist. To allow for that, set must_exist = false")
	}
	return m, err
}

// configuredSource gives a data source the provider's data.
type configuredSource struct{ provider *providerData }

func (c *configuredSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	c.provider, _ = req.ProviderData.(*providerData)
}

type keyDataSource struct{ configuredSource }

func newKeyDataSource() datasource.DataSource { return &keyDataSource{} }

func (d *keyDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_key"
}

func (d *keyDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Reads one key. Its value goes into state: for a secret, use the ephemeral `etcd_key`.", Attributes: keyLookupAttributes()}
}

func (d *keyDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	if m, err := d.provider.lookUpKey(ctx, req.Config, &resp.Diagnostics); err != nil {
		addUnread(&resp.Diagnostics, "the key "+m.Key.String(), err)
	} else {
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
}

type keyEphemeral struct{ provider *providerData }

func newKeyEphemeral() ephemeral.EphemeralResource { return &keyEphemeral{} }

func (e *keyEphemeral) Metadata(_ context.Context, req ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_key"
}

func (e *keyEphemeral) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	e.provider, _ = req.ProviderData.(*providerData)
}

func (e *keyEphemeral) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema = ephemeralschema.Schema{MarkdownDescription: "Reads one key, and keeps its value out of state and plan.", Attributes: map[string]ephemeralschema.Attribute{}}
	for name, attribute := range keyLookupAttributes() {
		resp.Schema.Attributes[name] = attribute
	}
}

func (e *keyEphemeral) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	if m, err := e.provider.lookUpKey(ctx, req.Config, &resp.Diagnostics); err != nil {
		addUnread(&resp.Diagnostics, "the key "+m.Key.String(), err)
	} else {
		resp.Diagnostics.Append(resp.Result.Set(ctx, m)...)
	}
}
