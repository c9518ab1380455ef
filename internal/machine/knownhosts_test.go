package machine

import (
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
	key := authorizedKey(publicOf(fixedKey(1)))
	for name, line := range map[string]string{
		"wrapped":            "db.example " + key[:50] + "\n" + key[50:],
		"wrapped and hashed": knownhosts.HashHostname("db.example") + "\n" + key,
		"a cut authority":    "@cert-authority *.example " + key[:50],
		"a mistyped marker":  "@cert_authority *.example " + key,
	} {
		files := knownHostsFile(t, "elsewhere "+key+"\n"+line)
		if _, err := knownHostsTrust(files, "db.example:22"); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("%s: got %v", name, err)
		}
		if trust, err := knownHostsTrust(files, "10.0.0.1:22"); err != nil || !trust.firstUse() {
			t.Errorf("%s: another machine got %v", name, err)
		}
	}
}

func TestBastionPinCountsUnlessAKeyIsNamed(t *testing.T) {
	pinned, named := publicOf(fixedKey(1)), publicOf(fixedKey(2))
	for name, c := range map[string]struct {
		hostKey, knownHosts string
		pinCounts           bool
	}{
		"not listed": {knownHosts: "elsewhere " + authorizedKey(named), pinCounts: true},
		"listed":     {knownHosts: "bastion " + authorizedKey(named)},
		"given":      {hostKey: authorizedKey(named)},
	} {
		bastion := Bastion{Address: "bastion", Credentials: Credentials{PrivateKey: openSSH(fixedKey(3))}, HostKey: c.hostKey, PinnedKey: authorizedKey(pinned)}
		e, err := newEndpoint(bastion, knownHostsFile(t, c.knownHosts))
		if err != nil {
			t.Fatal(err)
		}
		if (e.trust.check("bastion:22", pinned) == nil) != c.pinCounts || (e.trust.check("bastion:22", named) == nil) == c.pinCounts {
			t.Errorf("%s: it trusts %q", name, e.trust.describe())
		}
	}
}
