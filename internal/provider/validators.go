package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
)

var portValidators = []validator.Int64{int64validator.Between(1, 65535)}

// stringCheck validates with the function that later reads the value, so the two cannot disagree.
type stringCheck func(string) error

func checkedBy(check func(string) error) []validator.String {
	return []validator.String{stringCheck(check)}
}

func parsedBy[Parsed any](parse func(string) (Parsed, error)) []validator.String {
	return checkedBy(func(text string) error {
		_, err := parse(text)
		return err
	})
}

func (stringCheck) Description(context.Context) string { return "must be well formed" }

func (c stringCheck) MarkdownDescription(ctx context.Context) string { return c.Description(ctx) }

func (c stringCheck) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if !req.ConfigValue.IsNull() && !req.ConfigValue.IsUnknown() {
		addInvalid(&resp.Diagnostics, req.Path, c(req.ConfigValue.ValueString()))
	}
}

func addInvalid(diags *diag.Diagnostics, at path.Path, err error) {
	if err != nil {
		diags.AddAttributeError(at, "Invalid "+at.String(), sentence(err))
	}
}

func notBlank(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("it is empty. Give a value, or null for none")
	}
	return nil
}
