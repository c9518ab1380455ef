package local

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const secret = "wJalr/XUtn+FEMI=K7#MDENG"

func loadText(t *testing.T, text string) error {
	t.Setenv("SECRET", "")
	path := filepath.Join(t.TempDir(), "etcd-agent")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadEnvironment(path)
}

func TestEnvironmentFilesAsPeopleWriteThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("SECRET=@\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, form := range []string{
		"SECRET=@", "# keys\rSECRET=@\r", "export SECRET=@\n", "export\tSECRET=\"@\"\r\n", "\uFEFFSECRET='@'\r\n", "  SECRET = @  \n",
		"#!/bin/sh\n\n; old\n# SECRET=old\nSECRET=@ # from the vault\n", "SECRET=\"@\" # it's new\n",
	} {
		if err := loadText(t, strings.ReplaceAll(form, "@", secret)); err != nil || os.Getenv("SECRET") != secret {
			t.Errorf("%q gave %q, %v", form, os.Getenv("SECRET"), err)
		}
	}
	if err := loadText(t, utf16); err != nil || os.Getenv("SECRET") != "@" {
		t.Errorf("UTF-16 gave %q, %v", os.Getenv("SECRET"), err)
	}
	if err := LoadEnvironment(filepath.Join(t.TempDir(), "absent")); err != nil {
		t.Errorf("the file is optional: %v", err)
	}
}

func TestABadEnvironmentFileIsNamedByLineAndNeverQuoted(t *testing.T) {
	for _, line := range []string{"SECRET=\"@", "@", "set SECRET=@", "$env:SECRET = '@'", "[default]\nSECRET=@", "SECRET=\x00@"} {
		err := loadText(t, "# keys\n"+strings.ReplaceAll(line, "@", secret)+"\n")
		if err == nil || !strings.Contains(err.Error(), "line 2 of") || strings.Contains(err.Error(), secret[:5]) {
			t.Errorf("%q gave %v", line, err)
		}
	}
}
