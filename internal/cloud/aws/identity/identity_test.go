package identity

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheFirstFileWithAnInstanceIDCounts(t *testing.T) {
	dir := t.TempDir()
	files := []string{filepath.Join(dir, "missing")}
	for _, content := range []string{"iid-datasource-none\n", "i-0123456789abcdef0\n", "i-0fedcba9876543210\n"} {
		files = append(files, filepath.Join(dir, content[:4]))
		if err := os.WriteFile(files[len(files)-1], []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, none := readID(files), readID(files[:2]); got != "i-0123456789abcdef0" || none != "" {
		t.Errorf("got %q, and %q from files without one", got, none)
	}
}
