package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	ephemeralschema "github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// The framework's schemas take an attribute of any kind, so these serve resources and data sources alike.

// computedString declares a string that the provider computes.
func computedString(description string) schema.Attribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

// computedStrings declares a list of strings that the provider computes.
func computedStrings(description string) schema.Attribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}

// computedBool declares a boolean that the provider computes.
func computedBool(description string) schema.Attribute {
	return schema.BoolAttribute{Computed: true, MarkdownDescription: description}
}

// computedInt64 declares a number that the provider computes.
func computedInt64(description string) schema.Attribute {
	return schema.Int64Attribute{Computed: true, MarkdownDescription: description}
}

// ephemeralAttributes lets an ephemeral resource share the attributes of its namesake.
func ephemeralAttributes[Attribute schema.Attribute](attributes map[string]Attribute) map[string]ephemeralschema.Attribute {
	converted := map[string]ephemeralschema.Attribute{}
	for name, attribute := range attributes {
		converted[name] = attribute
	}
	return converted
}

// attributeTypes gives the types of a nested attribute's or a block's own attributes.
func attributeTypes(object attr.Type) map[string]attr.Type {
	return object.(types.ObjectType).AttrTypes
}
