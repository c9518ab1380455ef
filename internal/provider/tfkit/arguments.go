package tfkit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// EncodeArguments gives a state as JSON, without what is sensitive or only computed.
func EncodeArguments(ctx context.Context, state tfsdk.State) (json.RawMessage, error) {
	arguments, err := tftypes.Transform(state.Raw,
		func(at *tftypes.AttributePath, value tftypes.Value) (tftypes.Value, error) {
			// It fails for blocks and elements, which stay.
			attribute, err := state.Schema.AttributeAtTerraformPath(ctx, at)
			if err == nil && !isPlainArgument(attribute) {
				return tftypes.NewValue(value.Type(), nil), nil
			}
			return value, nil
		})
	if err != nil {
		return nil, err
	}
	return json.Marshal(jsonValue{arguments})
}

// decodeArguments replaces a state.
// An attribute that the schema has lost is dropped, and one that it has gained is null.
func decodeArguments(ctx context.Context, arguments []byte, state *tfsdk.State) error {
	options := tfprotov6.UnmarshalOpts{ValueFromJSONOpts: tftypes.ValueFromJSONOpts{IgnoreUndefinedAttributes: true}}
	decoded, err := tfprotov6.RawState{JSON: arguments}.UnmarshalWithOpts(state.Schema.Type().TerraformType(ctx),
		options)
	if err == nil && decoded.IsNull() {
		return errors.New("there are no arguments")
	} else if err == nil {
		state.Raw = decoded
	}
	return err
}

// LoadArguments fills a model from arguments.
// If they cannot be read it reports false, and gives every field a null of its type.
func LoadArguments[Model any](
	ctx context.Context, arguments []byte, state tfsdk.State, diags *diag.Diagnostics,
) (model Model, loaded bool) {
	if loaded = decodeArguments(ctx, arguments, &state) == nil; !loaded {
		_ = decodeArguments(ctx, []byte("{}"), &state) // it fits every schema
	}
	diags.Append(state.Get(ctx, &model)...)
	return model, loaded
}

// jsonValue writes a value as Terraform does in its state.
type jsonValue struct{ tftypes.Value }

func (v jsonValue) MarshalJSON() ([]byte, error) {
	if v.IsNull() {
		return []byte("null"), nil
	}
	var (
		text       string
		truth      bool
		number     big.Float
		elements   []tftypes.Value
		attributes map[string]tftypes.Value
	)
	switch {
	case v.As(&text) == nil:
		return json.Marshal(text)
	case v.As(&truth) == nil:
		return json.Marshal(truth)
	case v.As(&number) == nil:
		return number.Append(nil, 'f', -1), nil
	case v.As(&elements) == nil:
		list := make([]jsonValue, len(elements))
		for i, element := range elements {
			list[i] = jsonValue{element}
		}
		return json.Marshal(list)
	case v.As(&attributes) == nil:
		object := map[string]jsonValue{}
		for name, attribute := range attributes {
			object[name] = jsonValue{attribute}
		}
		return json.Marshal(object)
	}
	return nil, fmt.Errorf("a value of type %s is unknown", v.Type())
}

func isPlainArgument(attribute schema.Attribute) bool {
	return !attribute.IsSensitive() && (attribute.IsOptional() || attribute.IsRequired())
}
