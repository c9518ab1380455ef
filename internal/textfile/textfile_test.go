package textfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/textfile"
)

func TestRead(t *testing.T) {
	const limit = 1 << 10
	for name, c := range map[string]struct{ stored, want, wantError string }{
		"UTF-8":                {stored: "é\n", want: "é\n"},
		"a byte-order mark":    {stored: "\ufeffé\n", want: "é\n"},
		"UTF-16 of PowerShell": {stored: "\xff\xfe\xe9\x00\n\x00", want: "é\n"},
		"at the limit":         {stored: strings.Repeat("x", limit), want: strings.Repeat("x", limit)},
		"past the limit":       {stored: strings.Repeat("x", limit+1), wantError: "is larger than 1 KiB"},
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(c.stored), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := textfile.Read(path, limit)
		refusal := ""
		if err != nil {
			refusal = strings.TrimPrefix(err.Error(), path+" ")
		}
		if got != c.want || refusal != c.wantError {
			t.Errorf("%s: got %q and the error %q, want %q and %q", name, got, refusal, c.want, c.wantError)
		}
	}
}
