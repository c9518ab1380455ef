package tfkit

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	ephemeralschema "github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// The framework's schemas take an attribute of any kind, so these serve resources and data sources alike.

// ComputedString declares a string that the provider computes.
func ComputedString(description string) schema.Attribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

// ComputedStrings declares a list of strings that the provider computes.
func ComputedStrings(description string) schema.Attribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}

// ComputedBool declares a boolean that the provider computes.
func ComputedBool(description string) schema.Attribute {
	return schema.BoolAttribute{Computed: true, MarkdownDescription: description}
}

// ComputedInt64 declares a number that the provider computes.
func ComputedInt64(description string) schema.Attribute {
	return schema.Int64Attribute{Computed: true, MarkdownDescription: description}
}

// EphemeralAttributes lets an ephemeral resource share the attributes of its namesake.
func EphemeralAttributes[Attribute schema.Attribute](
	attributes map[string]Attribute,
) map[string]ephemeralschema.Attribute {
	converted := map[string]ephemeralschema.Attribute{}
	for name, attribute := range attributes {
		converted[name] = attribute
	}
	return converted
}

// AttributeTypes gives the types of a nested attribute's or a block's own attributes.
func AttributeTypes(object attr.Type) map[string]attr.Type {
	return object.(types.ObjectType).AttrTypes
}
