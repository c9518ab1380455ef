package cluster

import (
	"strings"
	"testing"
)

// FuzzTypedValues covers what users type, and what then goes into unit files, URLs and certificates.
func FuzzTypedValues(f *testing.F) {
	for _, text := range []string{"10.0.0.1", " [FD00::1] ", "::ffff:10.0.0.1", "*.Etcd.Example.", "https://lb.example:443/", "[::1]:2379", "--snapshot-count", "v3.6.18", "22:00 - 04:30"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, parse := range map[string]func(string) (string, error){
			"address": ParseAddress, "name": ParseSAN, "endpoint": ParseEndpoint, "flag": ParseFlagName,
			"version": func(text string) (string, error) { v, err := ParseVersion(text); return v.String(), err },
			"window":  func(text string) (string, error) { w, err := ParseWindow(text); return w.String(), err },
		} {
			canonical, err := parse(text)
			if err != nil {
				continue
			}
			if again, err := parse(canonical); err != nil || again != canonical {
				t.Errorf("the %s %q became %q, and then %q, %v", name, text, canonical, again, err)
			}
			if canonical == "" || strings.Trim(canonical, "abcdefghijklmnopqrstuvwxyz0123456789.:_-*[]") != "" {
				t.Errorf("the %s %q became %q", name, text, canonical)
			}
		}
	})
}
