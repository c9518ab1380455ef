package sshkey

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
)

func value[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func armor(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func newEd25519() crypto.Signer {
	return ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:32])
}

func openSSH(key crypto.Signer) string {
	return string(pem.EncodeToMemory(value(ssh.MarshalPrivateKey(key, ""))))
}

func publicOf(key crypto.Signer) ssh.PublicKey { return value(ssh.NewPublicKey(key.Public())) }

// manglings are what editors, shells and heredocs do to text.
var manglings = map[string]func(string) string{
	"untouched":   func(s string) string { return s },
	"CRLF":        func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"CR":          func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
	"BOM":         func(s string) string { return "\ufeff" + s },
	"indented":    func(s string) string { return "\n\n \t" + strings.ReplaceAll(s, "\n", " \n \t") },
	"blank lines": func(s string) string { return strings.ReplaceAll(s, "\n", "\n\n") },
	"UTF-16": func(s string) string {
		return value(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
	},
}

func TestPrivateKeyForms(t *testing.T) {
	rsaKey, ecKey, edKey := value(rsa.GenerateKey(rand.Reader, 2048)), value(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), newEd25519()
	legacy := value(x509.EncryptPEMBlock(rand.Reader, "EC PRIVATE KEY", value(x509.MarshalECPrivateKey(ecKey)), []byte("secret"), x509.PEMCipherAES128)) //nolint:staticcheck // People still have such keys.
	for name, form := range map[string]struct {
		key  crypto.Signer
		text string
	}{
		"OpenSSH RSA":      {rsaKey, openSSH(rsaKey)},
		"OpenSSH ECDSA":    {ecKey, openSSH(ecKey)},
		"OpenSSH Ed25519":  {edKey, openSSH(edKey)},
		"joined by spaces": {edKey, strings.ReplaceAll(openSSH(edKey), "\n", " ")},
		"escaped newlines": {edKey, strings.ReplaceAll(openSSH(edKey), "\n", `\n`)},
		"PKCS#1":           {rsaKey, armor("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey))},
		"SEC1":             {ecKey, armor("EC PARAMETERS", []byte{6, 0}) + armor("EC PRIVATE KEY", value(x509.MarshalECPrivateKey(ecKey)))},
		"encrypted SEC1":   {ecKey, string(pem.EncodeToMemory(legacy))},
		"PKCS#8":           {edKey, armor("PRIVATE KEY", value(x509.MarshalPKCS8PrivateKey(edKey)))},
		"encrypted PKCS#8": {rsaKey, armor("ENCRYPTED PRIVATE KEY", value(pkcs8.MarshalPrivateKey(rsaKey, []byte("secret"), nil)))},
	} {
		for mangling, mangle := range manglings {
			signer, err := parsePrivateKey(mangle(form.text), "secret\n")
			if err != nil || !Equal(signer.PublicKey(), publicOf(form.key)) {
				t.Errorf("%s, %s: got another key or %v", name, mangling, err)
			}
		}
	}
}

func TestUnusableCredentialsAreExplainedWithoutBeingQuoted(t *testing.T) {
	key := newEd25519()
	text, public := openSSH(key), AuthorizedForm(publicOf(key))
	encrypted := string(pem.EncodeToMemory(value(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("right")))))
	encryptedPKCS8 := armor("ENCRYPTED PRIVATE KEY", value(pkcs8.MarshalPrivateKey(key, []byte("right"), nil)))
	for _, c := range []struct {
		given Credentials
		want  string
	}{
		{Credentials{PrivateKey: " \n"}, "blank"},
		{Credentials{PrivateKey: public}, "public key"},
		{Credentials{PrivateKey: "~/.ssh/deploy_key"}, "file path"},
		{Credentials{PrivateKey: `C:\keys\deploy.pem`}, "file path"},
		{Credentials{PrivateKey: text[:200]}, "cut short"},
		{Credentials{PrivateKey: armor("OPENSSH PRIVATE KEY", []byte("rubbish"))}, "damaged"},
		{Credentials{PrivateKey: base64.StdEncoding.EncodeToString([]byte(text))}, "base64decode"},
		{Credentials{PrivateKey: "PuTTY-User-Key-File-3: ssh-ed25519\n"}, "puttygen"},
		{Credentials{PrivateKey: "swordfish"}, "no BEGIN line"},
		{Credentials{PrivateKey: encrypted}, "give its passphrase"},
		{Credentials{PrivateKey: encryptedPKCS8}, "give its passphrase"},
		{Credentials{PrivateKey: encrypted, Passphrase: "swordfish"}, "does not decrypt"},
		{Credentials{PrivateKey: encryptedPKCS8, Passphrase: "swordfish"}, "does not decrypt"},
		{Credentials{Certificate: public}, "-cert.pub"},
		{Credentials{Certificate: text}, "-cert.pub"},
		{Credentials{Certificate: "~/.ssh/deploy-cert.pub"}, "file path"},
	} {
		err := c.given.Validate()
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		config := struct{ Credentials Credentials }{c.given}
		shown := fmt.Sprintf("%v %+v %#v", err, config, config)
		for word := range strings.FieldsSeq(c.given.PrivateKey + " " + c.given.Passphrase + " " + c.given.Certificate) {
			if len(word) > 8 && strings.Contains(shown, word) {
				t.Errorf("%q quotes the input", shown)
			}
		}
	}
}

func TestHostKeyForms(t *testing.T) {
	key, other := publicOf(newEd25519()), publicOf(newEd25519())
	line, fingerprint := AuthorizedForm(key), ssh.FingerprintSHA256(key)
	for _, text := range []string{
		line + " a comment\n", "# host:22 SSH-2.0-OpenSSH\n[host]:2222,10.0.0.1 " + line + "\n",
		fingerprint, fingerprint + "=", "256 " + fingerprint + " root@host (ED25519)\n",
	} {
		for mangling, mangle := range manglings {
			trust, err := ParseHostKey(mangle(text))
			if err != nil || trust.Check("host:22", key) != nil || trust.Check("host:22", other) == nil {
				t.Errorf("%q, %s: does not trust just that key: %v", text, mangling, err)
			}
		}
	}
	for text, want := range map[string]string{
		"":                                  "is empty",
		" ":                                 "names no key",
		line + `\n`:                         `literal \n`,
		line + `\n` + AuthorizedForm(other): `literal \n`,
		"---- BEGIN SSH2 PUBLIC KEY ----\n" + strings.Fields(line)[1] + "\n---- END SSH2 PUBLIC KEY ----": "ssh-keygen -i",
		"# only a comment":          "names no key",
		"@revoked * " + line:        "names no key",
		"@authority * " + line:      "@cert-authority or @revoked",
		line + "\n" + line[:40]:     "line 2",
		fingerprint[:30]:            "whole SHA256",
		"MD5:00:11:22:33":           "SHA256",
		"/etc/ssh/ssh_host_key.pub": "file path",
		openSSH(newEd25519()):       "private key",
	} {
		if err := ValidateHostKey(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
