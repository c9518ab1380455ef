package provider

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// sentence makes an error fit to be a diagnostic's detail. A leading attribute name keeps its spelling.
func sentence(err error) string {
	text := strings.TrimSpace(err.Error())
	if word, _, _ := strings.Cut(text, " "); !strings.ContainsAny(word, "_.:/") && !slices.Contains([]string{"etcd", "pki", "ssh"}, word) {
		first, size := utf8.DecodeRuneInString(text)
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if lastLine := text[strings.LastIndex(text, "\n")+1:]; !strings.HasPrefix(lastLine, " ") && !strings.HasSuffix(text, ".") {
		text += "."
	}
	return text
}

func addFindings(diags *diag.Diagnostics, findings []cluster.Finding) {
	for _, finding := range findings {
		diags.AddWarning(finding.Summary, sentence(errors.New(finding.Detail)))
	}
}

func addInvalid(diags *diag.Diagnostics, at path.Path, err error) {
	if err != nil {
		diags.AddAttributeError(at, "Invalid "+at.String(), sentence(err))
	}
}

// failed reports an error under a summary, and says whether there was one.
func failed(diags *diag.Diagnostics, summary string, err error) bool {
	if err != nil {
		diags.AddError(summary, sentence(err))
	}
	return err != nil
}

// parseAt parses an argument, and reports at its path if that fails. A null or unknown one gives the zero value.
func parseAt[Parsed any](diags *diag.Diagnostics, at path.Path, value types.String, parse func(string) (Parsed, error)) (parsed Parsed) {
	if !isSet(value) {
		return parsed
	}
	parsed, err := parse(value.ValueString())
	addInvalid(diags, at, err)
	return parsed
}
