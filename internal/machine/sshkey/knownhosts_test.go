package sshkey

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh/knownhosts"
)

func knownHostsFile(t *testing.T, content string) []string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "known_hosts")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{file}
}

func TestDamagedEntryIsNoFirstUse(t *testing.T) {
	key := AuthorizedForm(publicOf(fixedKey(1)))
	for name, line := range map[string]string{
		"wrapped":            "db.example " + key[:50] + "\n" + key[50:],
		"wrapped and hashed": knownhosts.HashHostname("db.example") + "\n" + key,
		"a cut authority":    "@cert-authority *.example " + key[:50],
		"a mistyped marker":  "@cert_authority *.example " + key,
	} {
		files := knownHostsFile(t, "elsewhere "+key+"\n"+line)
		if _, err := KnownHostsTrust(files, "db.example:22"); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("%s: got %v", name, err)
		}
		if trust, err := KnownHostsTrust(files, "10.0.0.1:22"); err != nil || !trust.FirstUse() {
			t.Errorf("%s: another machine got %v", name, err)
		}
	}
}

func TestKnownHostsSizeLimit(t *testing.T) {
	file := filepath.Join(t.TempDir(), "known_hosts")
	if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Truncate(file, maxKnownHostsSize+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := KnownHostsTrust([]string{file}, "db.example:22"); err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("got %v", err)
	}
}
