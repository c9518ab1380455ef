package clusters

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// A setting is an argument of etcd_cluster that becomes a field of cluster.Settings.
type setting[Argument attr.Value, Field any] struct {
	name     string
	argument *Argument
	field    *Field
	// Either attribute or block declares it.
	attribute schema.Attribute
	block     schema.Block
	// read converts the argument, which may be null. Validators have reported what cannot be parsed.
	read func(Argument) Field
	// write is the inverse of read, for an import. It gives null for a default.
	write func(Field) Argument

	// readable says whether read can be called yet. If it is nil, the argument has to be wholly known.
	readable func() bool
	// shapesCreation is set if the steps that create a cluster depend on it, and so are unknown while it is.
	shapesCreation bool
	// ignoredByAdoption lets a plan look at a cluster to adopt while it is unknown.
	ignoredByAdoption bool
}

// anySetting is a setting of any types.
type anySetting interface {
	declare(in schema.Schema)
	convert(ctx context.Context)
	fillIn()
	valueFor(purpose settingPurpose) (value attr.Value, matters bool)
}

// settingPurpose selects the settings that something depends on.
type settingPurpose int

const (
	forUpdate settingPurpose = iota
	forCreation
	forAdoption
)

func (s setting[Argument, Field]) declare(in schema.Schema) {
	if s.block != nil {
		in.Blocks[s.name] = s.block
	} else {
		in.Attributes[s.name] = s.attribute
	}
}

func (s setting[Argument, Field]) convert(ctx context.Context) {
	if s.isReadable(ctx) {
		*s.field = s.read(*s.argument)
	}
}

func (s setting[Argument, Field]) isReadable(ctx context.Context) bool {
	if s.readable != nil {
		return s.readable()
	}
	return tfkit.Known(ctx, *s.argument)
}

func (s setting[Argument, Field]) fillIn() { *s.argument = s.write(*s.field) }

func (s setting[Argument, Field]) valueFor(purpose settingPurpose) (attr.Value, bool) {
	matters := [...]bool{forUpdate: true, forCreation: s.shapesCreation, forAdoption: !s.ignoredByAdoption}
	return *s.argument, matters[purpose]
}

// parsedWith reads a string with the function that has validated it.
func parsedWith[Field any](parse func(string) (Field, error)) func(types.String) Field {
	return func(value types.String) Field {
		field, _ := parse(value.ValueString())
		return field
	}
}

// withSettings adds the settings to the rest of the schema.
func withSettings(ctx context.Context, rest schema.Schema) schema.Schema {
	for _, entry := range new(clusterModel).settingTable(ctx, &cluster.Settings{}, nil) {
		entry.declare(rest)
	}
	return rest
}

// settings converts what is known, and takes the rest from before.
func (m clusterModel) settings(ctx context.Context, before cluster.Settings, diags *diag.Diagnostics) cluster.Settings {
	for _, entry := range m.settingTable(ctx, &before, diags) {
		entry.convert(ctx)
	}
	return before
}

// setSettings is the inverse of settings. It leaves defaults out.
func (m *clusterModel) setSettings(ctx context.Context, s cluster.Settings, diags *diag.Diagnostics) {
	for _, entry := range m.settingTable(ctx, &s, diags) {
		entry.fillIn()
	}
}

// settingValues gives the settings that matter for a purpose, after any further values.
func (m clusterModel) settingValues(ctx context.Context, purpose settingPurpose, further ...attr.Value) []attr.Value {
	for _, entry := range m.settingTable(ctx, &cluster.Settings{}, nil) {
		if value, matters := entry.valueFor(purpose); matters {
			further = append(further, value)
		}
	}
	return further
}
