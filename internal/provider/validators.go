package provider

import (
	"context"

	"filippo.io/age"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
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
	if isSet(req.ConfigValue) {
		addInvalid(&resp.Diagnostics, req.Path, c(req.ConfigValue.ValueString()))
	}
}

func checked(read func(string) (string, error), check func(string) error) func(string) (string, error) {
	return func(text string) (string, error) {
		parsed, err := read(text)
		if err != nil {
			return "", err
		}
		return parsed, check(parsed)
	}
}

// recipientValidators check one public key to which snapshots are encrypted.
var recipientValidators = parsedBy(func(text string) ([]age.Recipient, error) { return snapshot.ParseRecipients(text) })
