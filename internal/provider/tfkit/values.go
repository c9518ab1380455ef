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

func StringList(texts []string) types.List {
	elements := make([]attr.Value, len(texts))
	for i, text := range texts {
		elements[i] = types.StringValue(text)
	}
	return types.ListValueMust(types.StringType, elements)
}

// nullIfZero gives null for a zero value, and otherwise converts it. The zero of each of the framework's
// primitive types is its null.
func nullIfZero[Value comparable, Converted types.String | types.Int64 | types.Bool](value Value, convert func(Value) Converted) (null Converted) {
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
func ObjectFrom[Model any](ctx context.Context, objectType attr.Type, model Model, diags *diag.Diagnostics) types.Object {
	object, problems := types.ObjectValueFrom(ctx, AttributeTypes(objectType), model)
	diags.Append(problems...)
	return object
}

func IDValue(id cluster.ID) types.String {
	if id == 0 {
		return types.StringNull()
	}
	return types.StringValue(id.String())
}

func TimeValue(notAfter time.Time) types.String {
	return types.StringValue(notAfter.UTC().Format(time.RFC3339))
}

func VersionValue(version cluster.Version) types.String {
	if version.Minor == 0 {
		return types.StringNull()
	}
	return types.StringValue(version.String())
}

func SetOrNull(texts []string) types.Set {
	if len(texts) == 0 {
		return types.SetNull(types.StringType)
	}
	return types.SetValueMust(types.StringType, StringList(slices.Compact(slices.Clone(texts))).Elements())
}

func NewID() string { return strings.ToLower(rand.Text()[:16]) }
