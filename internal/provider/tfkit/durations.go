package tfkit

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/go-openapi/strfmt"
	actionschema "github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// ParseDuration reads every duration that the provider takes. A day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	duration, err := strfmt.ParseDuration(strings.TrimSpace(text))
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%q is not a positive duration, such as 30s, 15m, 1d12h, 2w or 90 days. "+
			"The units are s, m (minutes), h, d and w, in lower case: write a month as 30d, and a year as 365d", text)
	}
	return duration, nil
}

var bareMinutes = regexp.MustCompile(`^([0-9.]+) *m$`)

// mostMonths is the largest number before an m that may be meant as months.
const mostMonths = 120

// CheckNotMonths is for how long something is kept or stays valid,
// where "12m" is far more likely to mean a year than 12 minutes.
// It is only for validators: a value that is already in state must still be read.
func CheckNotMonths(text string) error {
	duration, err := ParseDuration(text)
	match := bareMinutes.FindStringSubmatch(strings.TrimSpace(text))
	if err == nil && match != nil && duration <= mostMonths*time.Minute {
		return fmt.Errorf("in %q, m is minutes, not months. Write %.0fd for months, or %smin if you do mean minutes",
			text, duration.Minutes()*30, match[1])
	}
	return nil
}

// WithDurations makes a timeouts block take what ParseDuration does. The library's own validators know no days.
func WithDurations(block schema.Block) schema.Block {
	attributes := block.(schema.SingleNestedBlock).Attributes
	for name, attribute := range attributes {
		timeout := attribute.(schema.StringAttribute)
		timeout.Validators = ParsedBy(ParseDuration)
		attributes[name] = timeout
	}
	return block
}

// ActionWithDurations is WithDurations for an action, whose schema has types of its own.
func ActionWithDurations(block actionschema.Block) actionschema.Block {
	attributes := block.(actionschema.SingleNestedBlock).Attributes
	timeout := attributes["invoke"].(actionschema.StringAttribute)
	timeout.Validators = ParsedBy(ParseDuration)
	attributes["invoke"] = timeout
	return block
}

// WithTimeout bounds an operation by its entry in a timeouts block. Validators have reported what cannot be parsed.
func WithTimeout(
	ctx context.Context, timeouts types.Object, operation string, fallback time.Duration,
) (context.Context, context.CancelFunc) {
	text, _ := timeouts.Attributes()[operation].(types.String)
	timeout, err := ParseDuration(text.ValueString())
	if err != nil {
		timeout = fallback
	}
	return context.WithTimeout(ctx, timeout)
}

// DurationUnless spells a duration as a person would, and is null for the usual one.
func DurationUnless(d, usual time.Duration) types.String {
	if d == usual {
		return types.StringNull()
	}
	return types.StringValue(words.Duration(d))
}

// ChangeTimeout bounds an operation on a cluster, unless a timeouts block says otherwise.
const ChangeTimeout = time.Hour
