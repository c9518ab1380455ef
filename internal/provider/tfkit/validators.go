package tfkit

import (
	"context"

	"filippo.io/age"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// PortValidators accept a TCP port.
var PortValidators = []validator.Int64{int64validator.Between(1, 65535)}

// StringCheck validates with the function that later reads the value, so the two cannot disagree.
type StringCheck func(string) error

// CheckedBy validates a string that is known and not null.
func CheckedBy(check func(string) error) []validator.String {
	return []validator.String{StringCheck(check)}
}

// ParsedBy is CheckedBy for a parser.
func ParsedBy[Parsed any](parse func(string) (Parsed, error)) []validator.String {
	return CheckedBy(func(text string) error {
		_, err := parse(text)
		return err
	})
}

func (StringCheck) Description(context.Context) string { return "must be well formed" }

func (c StringCheck) MarkdownDescription(ctx context.Context) string { return c.Description(ctx) }

func (c StringCheck) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if IsSet(req.ConfigValue) {
		AddInvalid(&resp.Diagnostics, req.Path, c(req.ConfigValue.ValueString()))
	}
}

// ThenCheck adds a check of what a parser gives.
func ThenCheck(read func(string) (string, error), check func(string) error) func(string) (string, error) {
	return func(text string) (string, error) {
		parsed, err := read(text)
		if err != nil {
			return "", err
		}
		return parsed, check(parsed)
	}
}

// RecipientValidators check one public key to which snapshots are encrypted.
var RecipientValidators = ParsedBy(func(text string) ([]age.Recipient, error) { return snapshot.ParseRecipients(text) })
