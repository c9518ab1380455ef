// Package tfkit adapts Terraform's plugin framework for the other packages of the provider.
// It has resources that are handed typed models, values, validators, diagnostics and private state.
package tfkit

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
)

// Resource is a resource that is handed its configuration, plan and state as models.
// No method is called if they cannot be decoded.
type Resource[Model any] interface {
	Schema(ctx context.Context) schema.Schema
	Validate(ctx context.Context, config Model, diags *diag.Diagnostics)
	// Plan completes the plan of a creation or an update. For a creation, state is the zero Model.
	Plan(ctx context.Context, plan *Model, state Model, call *Call[Model], diags *diag.Diagnostics)
	PlanDestroy(ctx context.Context, state Model, call *Call[Model], diags *diag.Diagnostics)
	Create(ctx context.Context, plan Model, call *Call[Model], diags *diag.Diagnostics)
	Read(ctx context.Context, state Model, call *Call[Model], diags *diag.Diagnostics)
	Update(ctx context.Context, plan, state Model, call *Call[Model], diags *diag.Diagnostics)
	Delete(ctx context.Context, state Model, call *Call[Model], diags *diag.Diagnostics)
}

// Importable is a resource that can also be imported. An error from Import is reported with the ID.
type Importable[Model any] interface {
	Resource[Model]
	Import(ctx context.Context, id string, call *Call[Model], diags *diag.Diagnostics) error
}

// Defaults is embedded for the methods that a resource may have no use for.
type Defaults[Model any] struct{}

// Validate leaves the checks to the schema.
func (Defaults[Model]) Validate(context.Context, Model, *diag.Diagnostics) {}

// PlanDestroy allows it.
func (Defaults[Model]) PlanDestroy(context.Context, Model, *Call[Model], *diag.Diagnostics) {}

// Delete removes nothing outside the state.
func (Defaults[Model]) Delete(context.Context, Model, *Call[Model], *diag.Diagnostics) {}

// Call is the rest of one request from Terraform, and the answer to it.
type Call[Model any] struct {
	Private PrivateData
	// State is what Terraform will record. It is nil while planning and deleting.
	State *tfsdk.State
	// Creating is set while planning an object that has no state.
	Creating bool
	// Replace lists, while planning, the attributes whose change replaces the object.
	Replace path.Paths

	config tfsdk.Config
	diags  *diag.Diagnostics
}

// Config alone has the write-only values, and tells a default from a value that was given.
// It is there for Plan, Create and Update.
func (c *Call[Model]) Config(ctx context.Context) Model {
	return Decode[Model](ctx, c.config, c.diags)
}

// Save sets the state, also after an error. Without it, the state stays as it was.
func (c *Call[Model]) Save(ctx context.Context, state Model) {
	c.diags.Append(c.State.Set(ctx, state)...)
}

// Encoded is a configuration, a plan or a state.
type Encoded interface {
	Get(ctx context.Context, target any) diag.Diagnostics
}

// Decode reads a configuration, a plan or a state into its model.
func Decode[Model any](ctx context.Context, from Encoded, diags *diag.Diagnostics) (model Model) {
	diags.Append(from.Get(ctx, &model)...)
	return model
}

// Serve gives the framework a resource. The name lacks the provider's prefix.
func Serve[Model any](name string, r Resource[Model]) resource.Resource {
	return served[Model]{name, r}
}

// ServeImportable is Serve for a resource that can be imported.
func ServeImportable[Model any](name string, r Importable[Model]) resource.Resource {
	return servedImportable[Model]{served[Model]{name, r}, r}
}

type served[Model any] struct {
	name  string
	typed Resource[Model]
}

var (
	_ resource.ResourceWithValidateConfig = served[struct{}]{}
	_ resource.ResourceWithModifyPlan     = served[struct{}]{}
	_ resource.ResourceWithImportState    = servedImportable[struct{}]{}
)

func (s served[Model]) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + s.name
}

func (s served[Model]) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = s.typed.Schema(ctx)
}

func (s served[Model]) ValidateConfig(
	ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse,
) {
	if config := Decode[Model](ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		s.typed.Validate(ctx, config, &resp.Diagnostics)
	}
}

func (s served[Model]) ModifyPlan(
	ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse,
) {
	call := &Call[Model]{
		Private: resp.Private, Creating: req.State.Raw.IsNull(), config: req.Config, diags: &resp.Diagnostics,
	}
	var state Model
	if !call.Creating {
		state = Decode[Model](ctx, req.State, call.diags)
	}
	if req.Plan.Raw.IsNull() {
		if !call.diags.HasError() {
			s.typed.PlanDestroy(ctx, state, call, call.diags)
		}
	} else if plan := Decode[Model](ctx, req.Plan, call.diags); !call.diags.HasError() {
		s.typed.Plan(ctx, &plan, state, call, call.diags)
		if resp.RequiresReplace = call.Replace; !call.diags.HasError() {
			call.diags.Append(resp.Plan.Set(ctx, plan)...)
		}
	}
}

func (s served[Model]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	call := &Call[Model]{Private: resp.Private, State: &resp.State, config: req.Config, diags: &resp.Diagnostics}
	if plan := Decode[Model](ctx, req.Plan, call.diags); !call.diags.HasError() {
		s.typed.Create(ctx, plan, call, call.diags)
	}
}

func (s served[Model]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	call := &Call[Model]{Private: resp.Private, State: &resp.State, diags: &resp.Diagnostics}
	if state := Decode[Model](ctx, req.State, call.diags); !call.diags.HasError() {
		s.typed.Read(ctx, state, call, call.diags)
	}
}

func (s served[Model]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	call := &Call[Model]{Private: resp.Private, State: &resp.State, config: req.Config, diags: &resp.Diagnostics}
	plan, state := Decode[Model](ctx, req.Plan, call.diags), Decode[Model](ctx, req.State, call.diags)
	if !call.diags.HasError() {
		s.typed.Update(ctx, plan, state, call, call.diags)
	}
}

func (s served[Model]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	call := &Call[Model]{Private: req.Private, diags: &resp.Diagnostics}
	if state := Decode[Model](ctx, req.State, call.diags); !call.diags.HasError() {
		s.typed.Delete(ctx, state, call, call.diags)
	}
}

// servedImportable is a type of its own, so that the framework refuses the import of any other resource.
type servedImportable[Model any] struct {
	served[Model]
	importer Importable[Model]
}

func (s servedImportable[Model]) ImportState(
	ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse,
) {
	call := &Call[Model]{Private: resp.Private, State: &resp.State, diags: &resp.Diagnostics}
	Failed(call.diags, fmt.Sprintf("Cannot import %q", req.ID), s.importer.Import(ctx, req.ID, call, call.diags))
}
