package tfkit

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Known reports whether the values hold nothing unknown, at any depth.
func Known(ctx context.Context, values ...attr.Value) bool {
	for _, value := range values {
		if raw, err := value.ToTerraformValue(ctx); err != nil || !raw.IsFullyKnown() {
			return false
		}
	}
	return true
}

// ObjectAs converts an object. A null or unknown one gives null fields.
func ObjectAs[Model any](ctx context.Context, object types.Object, diags *diag.Diagnostics) (model Model) {
	if IsSet(object) {
		diags.Append(object.As(ctx, &model, basetypes.ObjectAsOptions{})...)
	}
	return model
}

// StringsOf returns the elements that are known and not null.
func StringsOf(elements []attr.Value) []string {
	var texts []string
	for _, element := range elements {
		if text, ok := element.(types.String); ok && IsSet(text) {
			texts = append(texts, text.ValueString())
		}
	}
	return texts
}

// StringList gives a list that is empty, and never null, for no texts.
func StringList(texts []string) types.List {
	elements := make([]attr.Value, len(texts))
	for i, text := range texts {
		elements[i] = types.StringValue(text)
	}
	return types.ListValueMust(types.StringType, elements)
}

// nullIfZero gives null for a zero value, and otherwise converts it. The zero of each of the framework's
// primitive types is its null.
func nullIfZero[Value comparable, Converted types.String | types.Int64 | types.Bool](
	value Value, convert func(Value) Converted,
) (null Converted) {
	var zero Value
	if value == zero {
		return null
	}
	return convert(value)
}

// StringOrNull is null for the empty string.
func StringOrNull(text string) types.String { return nullIfZero(text, types.StringValue) }

// Int64OrNull is null for zero.
func Int64OrNull[Number int | int64](n Number) types.Int64 {
	return nullIfZero(int64(n), types.Int64Value)
}

// TrueOrNull is null for false.
func TrueOrNull(b bool) types.Bool { return nullIfZero(b, types.BoolValue) }

// TimeOrNull is null for the zero time.
func TimeOrNull(t time.Time) types.String { return nullIfZero(t.UTC(), TimeValue) }

// IsSet reports a value that is neither null nor unknown. What it holds may still be unknown.
func IsSet(value attr.Value) bool { return !value.IsNull() && !value.IsUnknown() }

// ObjectFrom is the inverse of ObjectAs.
func ObjectFrom[Model any](
	ctx context.Context, objectType attr.Type, model Model, diags *diag.Diagnostics,
) types.Object {
	object, problems := types.ObjectValueFrom(ctx, AttributeTypes(objectType), model)
	diags.Append(problems...)
	return object
}

// IDValue gives one of etcd's IDs in hexadecimal, or null for zero.
func IDValue(id cluster.ID) types.String {
	if id == 0 {
		return types.StringNull()
	}
	return types.StringValue(id.String())
}

// TimeValue gives a time in RFC 3339 form, in UTC.
func TimeValue(notAfter time.Time) types.String {
	return types.StringValue(notAfter.UTC().Format(time.RFC3339))
}

// VersionValue is null for a version that is not known.
func VersionValue(version cluster.Version) types.String {
	if version.Minor == 0 {
		return types.StringNull()
	}
	return types.StringValue(version.String())
}

// SetOrNull gives sorted texts as a set, or null for none.
func SetOrNull(texts []string) types.Set {
	if len(texts) == 0 {
		return types.SetNull(types.StringType)
	}
	return types.SetValueMust(types.StringType, StringList(slices.Compact(slices.Clone(texts))).Elements())
}

// NewID makes a random ID for a host, a cluster or an object in state.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// ObjectOrUnknowns is ObjectAs, except that an unknown object gives unknown fields.
func ObjectOrUnknowns[Model any](ctx context.Context, object types.Object, diags *diag.Diagnostics) Model {
	if object.IsUnknown() {
		fields := map[string]attr.Value{}
		for name, fieldType := range object.AttributeTypes(ctx) {
			// Every type has an unknown value.
			fields[name], _ = fieldType.ValueFromTerraform(ctx,
				tftypes.NewValue(fieldType.TerraformType(ctx), tftypes.UnknownValue))
		}
		object = types.ObjectValueMust(object.AttributeTypes(ctx), fields)
	}
	return ObjectAs[Model](ctx, object, diags)
}
