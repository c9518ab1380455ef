package tfkit

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Sentence makes an error fit to be a diagnostic's detail. A leading attribute name keeps its spelling.
func Sentence(err error) string {
	text := strings.TrimSpace(err.Error())
	word, _, _ := strings.Cut(text, " ")
	if !strings.ContainsAny(word, "_.:/") && !slices.Contains([]string{"etcd", "pki", "ssh"}, word) {
		first, size := utf8.DecodeRuneInString(text)
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	lastLine := text[strings.LastIndex(text, "\n")+1:]
	if !strings.HasPrefix(lastLine, " ") && !strings.HasSuffix(text, ".") {
		text += "."
	}
	if failed, wasAChange := errors.AsType[*ops.FailedChange](err); wasAChange {
		text += "\n\n" + failed.Aftermath
	}
	return text
}

// AddFindings reports each finding as a warning.
func AddFindings(diags *diag.Diagnostics, findings []cluster.Finding) {
	for _, finding := range findings {
		diags.AddWarning(finding.Summary, Sentence(errors.New(finding.Detail)))
	}
}

// AddInvalid reports an error, if there is one, at an argument.
func AddInvalid(diags *diag.Diagnostics, at path.Path, err error) {
	if err != nil {
		diags.AddAttributeError(at, "Invalid "+at.String(), Sentence(err))
	}
}

// Failed reports an error under a summary, and says whether there was one.
func Failed(diags *diag.Diagnostics, summary string, err error) bool {
	if err != nil {
		diags.AddError(summary, Sentence(err))
	}
	return err != nil
}

// ParseAt parses an argument, and reports at its path if that fails. A null or unknown one gives the zero value.
func ParseAt[Parsed any](
	diags *diag.Diagnostics, at path.Path, value types.String, parse func(string) (Parsed, error),
) (parsed Parsed) {
	if !IsSet(value) {
		return parsed
	}
	parsed, err := parse(value.ValueString())
	AddInvalid(diags, at, err)
	return parsed
}
