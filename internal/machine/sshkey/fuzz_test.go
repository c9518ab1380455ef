package sshkey

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

// fixedKey is the same in every process, as a fuzzer's workers need.
func fixedKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

func addKnownHosts(f *testing.F) {
	key := AuthorizedForm(publicOf(fixedKey(1)))
	for _, text := range []string{
		key, "\ufeffdb.example " + key + "\r\n", "# ours\n@cert-authority *.example " + key, "@revoked * " + key + "\n[db.example]:22,!other " + key,
		"|1|c2FsdA==|aGFzaA== " + key, ssh.FingerprintSHA256(publicOf(fixedKey(1))),
	} {
		f.Add(text)
	}
}

// requireStrangerRefused checks that text which names any key never lets another through.
func requireStrangerRefused(t *testing.T, trust HostTrust) {
	if err := trust.Check("db.example:22", publicOf(fixedKey(2))); err == nil {
		t.Fatalf("a stranger passes for %s", trust.describe())
	}
}

func FuzzHostKey(f *testing.F) {
	addKnownHosts(f)
	f.Fuzz(func(t *testing.T, text string) {
		if trust, err := ParseHostKey(text); err == nil {
			requireStrangerRefused(t, trust)
		}
	})
}

func FuzzKnownHosts(f *testing.F) {
	addKnownHosts(f)
	file := filepath.Join(f.TempDir(), "known_hosts")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if trust, err := KnownHostsTrust([]string{file}, "db.example:22"); err == nil && !trust.FirstUse() {
			requireStrangerRefused(t, trust)
		}
	})
}

func FuzzPrivateKey(f *testing.F) {
	key := openSSH(fixedKey(1))
	secret := strings.Split(key, "\n")[3]
	for _, text := range []string{key, strings.ReplaceAll(key, "\n", `\n`), strings.ReplaceAll(key, "\n", " "), key[:200]} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		signer, err := parsePrivateKey(text, "")
		if (signer == nil) == (err == nil) || err != nil && strings.Contains(err.Error(), secret) {
			t.Fatalf("got %v, %v", signer, err)
		}
	})
}
