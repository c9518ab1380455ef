package ops

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnImportedFileMayComeFromWindows(t *testing.T) {
	for form, stored := range map[string]string{
		"UTF-8":               `{}`,
		"with a mark":         "\ufeff{}",
		"PowerShell's UTF-16": "\xff\xfe{\x00}\x00",
	} {
		file := filepath.Join(t.TempDir(), "authority.json")
		if err := os.WriteFile(file, []byte(stored), 0o600); err != nil {
			t.Fatal(err)
		}
		if text, err := ReadSmallFile(file); text != `{}` || err != nil {
			t.Errorf("%s: got %q, %v", form, text, err)
		}
	}
}
