package tfkit

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	datasourceschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// DataSource is a data source that is handed its configuration as a model.
type DataSource[Model any] interface {
	Schema() datasourceschema.Schema
	// Read fills in the computed attributes. The model becomes the state, unless there is an error.
	Read(ctx context.Context, model *Model, diags *diag.Diagnostics)
}

// ServeDataSource gives the framework a data source. The name lacks the provider's prefix.
func ServeDataSource[Model any](name string, d DataSource[Model]) datasource.DataSource {
	return servedDataSource[Model]{name, d}
}

type servedDataSource[Model any] struct {
	name  string
	typed DataSource[Model]
}

func (s servedDataSource[Model]) Metadata(
	_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse,
) {
	resp.TypeName = req.ProviderTypeName + "_" + s.name
}

func (s servedDataSource[Model]) Schema(
	_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse,
) {
	resp.Schema = s.typed.Schema()
}

func (s servedDataSource[Model]) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	if model := Decode[Model](ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		if s.typed.Read(ctx, &model, &resp.Diagnostics); !resp.Diagnostics.HasError() {
			resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
		}
	}
}
