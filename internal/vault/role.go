package vault

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Role is a role of a PKI secrets engine. Its JSON form is stored in an authority's material.
type Role struct {
	Mount string `json:"mount"`
	Name  string `json:"role"`
	// Issuer is empty for the one that the role names.
	Issuer string `json:"issuer,omitempty"`
}

// CheckMount refuses a path that would lead to another part of Vault's API.
func CheckMount(text string) error {
	if slices.ContainsFunc(segments(text), isUnfitName) {
		return fmt.Errorf("%q is not the path of a secrets engine, such as pki or team/pki", text)
	}
	return nil
}

// CheckName is CheckMount for the name of a role or an issuer.
func CheckName(text string) error {
	if isUnfitName(strings.TrimSpace(text)) {
		return fmt.Errorf("%q is not a name. Give the name alone, without its path", text)
	}
	return nil
}

func isUnfitName(name string) bool {
	return strings.Trim(name, ".") == "" || strings.ContainsAny(name, "/:")
}

func segments(mount string) []string { return strings.Split(strings.Trim(mount, "/ \t\r\n"), "/") }

// path is where the role signs, as a policy names it.
func (r Role) path() string {
	parts := segments(r.Mount)
	if r.Issuer != "" {
		parts = append(parts, "issuer", strings.TrimSpace(r.Issuer))
	}
	return strings.Join(append(parts, "sign", strings.TrimSpace(r.Name)), "/")
}

func (r Role) url(address string) string {
	return address + (&url.URL{Path: "/v1/" + r.path()}).EscapedPath()
}
