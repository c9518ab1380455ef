package sshkey

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// ErrHostKeyMismatch is returned for a server that is not the expected one.
var ErrHostKeyMismatch = errors.New("host key mismatch")

var (
	// PlainAlgorithms are those of host keys without a certificate, best first.
	PlainAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	certificateAlgorithms = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}
)

// HostTrust is what one server may present. With nothing expected, any key that is not revoked passes.
type HostTrust struct {
	// source completes "does not match ...".
	source       string
	keys         []ssh.PublicKey
	authorities  []ssh.PublicKey
	fingerprints []string
	revoked      func(ssh.PublicKey) bool
}

// ValidateHostKey checks text that a user gave as a HostKey.
func ValidateHostKey(text string) error {
	_, err := ParseHostKey(text)
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("the host key is empty, as a failed ssh-keyscan leaves it, and so names no key to trust. " +
			"Give the machine's key, or null to trust the first one seen")
	case err == nil:
		return nil
	case strings.Contains(text, "BEGIN SSH2 PUBLIC KEY"):
		return errors.New("the host key is in the RFC 4716 format; convert it with ssh-keygen -i -f FILE")
	case strings.Contains(text, "PUBLIC KEY-----"):
		return errors.New("the host key is in the PEM format; convert it with ssh-keygen -i -m PKCS8 -f FILE")
	case strings.Contains(text, `\n`) && !strings.Contains(text, "PRIVATE KEY"):
		return fmt.Errorf(`the host key has a literal \n where a line break belongs: %w`, err)
	}
	return err
}

// ParseHostKey ignores the host names on known_hosts lines: the caller has already said whose keys these are.
func ParseHostKey(text string) (HostTrust, error) {
	lines := cleanLines(text)
	if strings.Contains(text, "PRIVATE KEY") {
		return HostTrust{}, errors.New("the host key is a private key; " +
			"give the public one, from /etc/ssh/ssh_host_ed25519_key.pub")
	}
	var revoked []ssh.PublicKey
	trust := HostTrust{source: "the expected host key"}
	for i, line := range lines {
		if strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Fields(line)
		key, fingerprint := findKey(fields), findFingerprint(fields)
		switch {
		case key != nil && strings.Contains(line, `\n`) && strings.Count(line, " AAAA") > 1:
			return HostTrust{}, fmt.Errorf("line %d holds several keys", i+1)
		case key != nil && fields[0] == "@cert-authority":
			trust.authorities = append(trust.authorities, key)
		case key != nil && fields[0] == "@revoked":
			revoked = append(revoked, key)
		case strings.HasPrefix(line, "@"):
			return HostTrust{}, fmt.Errorf("line %d of the host key must be @cert-authority or @revoked, "+
				"then a public key", i+1)
		case key != nil:
			trust.keys = append(trust.keys, key)
		case fingerprint != "":
			trust.fingerprints = append(trust.fingerprints, fingerprint)
		case looksLikePath(lines) && !strings.Contains(line, "SHA256:"):
			return HostTrust{}, errors.New("the host key looks like a file path; give the file's content, with file()")
		default:
			return HostTrust{}, fmt.Errorf(`line %d of the host key is neither a public key ("ssh-ed25519 AAAA..."), `+
				`a line from ssh-keyscan nor a whole SHA256: fingerprint`, i+1)
		}
	}
	if trust.FirstUse() {
		return HostTrust{}, errors.New("the host key names no key to trust; " +
			"give a public key, a line from ssh-keyscan or a SHA256: fingerprint")
	}
	trust.revoked = func(key ssh.PublicKey) bool { return containsKey(revoked, key) }
	return trust, nil
}

func findKey(fields []string) ssh.PublicKey {
	for _, field := range fields {
		if blob, err := base64.StdEncoding.DecodeString(field); err == nil {
			if key, err := ssh.ParsePublicKey(blob); err == nil {
				return Plain(key)
			}
		}
	}
	return nil
}

func findFingerprint(fields []string) string {
	for _, field := range fields {
		digest, ok := strings.CutPrefix(strings.TrimRight(field, "=."), "SHA256:")
		if raw, err := base64.RawStdEncoding.DecodeString(digest); ok && err == nil && len(raw) == sha256.Size {
			return "SHA256:" + digest
		}
	}
	return ""
}

// Plain is the key in a certificate, or else the key itself.
func Plain(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func containsKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(k ssh.PublicKey) bool { return Equal(k, key) })
}

// PinnedTo trusts only a key that the server has already shown.
func PinnedTo(key ssh.PublicKey) HostTrust {
	return HostTrust{source: "the key it presented earlier", keys: []ssh.PublicKey{key}}
}

// WithPin trusts the keys in text, which the server showed on an earlier run. What is revoked stays so.
func (t HostTrust) WithPin(text string) (HostTrust, error) {
	pinned, err := ParseHostKey(text)
	t.source, t.keys, t.fingerprints = "the key that was pinned for it", pinned.keys, pinned.fingerprints
	return t, err
}

// FirstUse reports that no key is expected.
func (t HostTrust) FirstUse() bool { return len(t.keys)+len(t.authorities)+len(t.fingerprints) == 0 }

// Algorithms lists those under which the server could present a trusted key, best first.
func (t HostTrust) Algorithms() []string {
	var algorithms []string
	if len(t.authorities) > 0 {
		algorithms = slices.Clone(certificateAlgorithms)
	}
	for _, algorithm := range PlainAlgorithms {
		known := slices.ContainsFunc(t.keys, func(key ssh.PublicKey) bool { return Presents(algorithm, key) })
		if known || len(t.fingerprints) > 0 {
			algorithms = append(algorithms, algorithm)
		}
	}
	return algorithms
}

// Presents reports whether a server shows keys of this type under algorithm.
func Presents(algorithm string, key ssh.PublicKey) bool {
	return strings.NewReplacer(ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA256,
		ssh.KeyAlgoRSA).Replace(algorithm) == key.Type()
}

// Check fails with ErrHostKeyMismatch unless the server at address may present this key.
func (t HostTrust) Check(address string, presented ssh.PublicKey) error {
	key := Plain(presented)
	fingerprint := ssh.FingerprintSHA256(key)
	certificate, certified := presented.(*ssh.Certificate)
	revoked := func(key ssh.PublicKey) bool { return t.revoked != nil && t.revoked(key) }
	if revoked(key) || certified && revoked(certificate.SignatureKey) {
		return fmt.Errorf("%w: the server's key %s or its authority is revoked; give the machine a new host key",
			ErrHostKeyMismatch, fingerprint)
	}
	if t.FirstUse() || containsKey(t.keys, key) || slices.Contains(t.fingerprints, fingerprint) {
		return nil
	}
	if certified && containsKey(t.authorities, certificate.SignatureKey) {
		checker := ssh.CertChecker{IsHostAuthority: func(ssh.PublicKey, string) bool { return true }}
		if err := checker.CheckHostKey(address, &net.TCPAddr{}, certificate); err != nil {
			return fmt.Errorf("%w: the server's certificate is not valid: %w", ErrHostKeyMismatch, err)
		}
		return nil
	}
	if !certified && len(t.keys)+len(t.fingerprints) == 0 {
		return fmt.Errorf("%w: %s is a @cert-authority line, but the server presented no certificate, only %s %s. "+
			"If that is the machine's key, give it in host_key",
			ErrHostKeyMismatch, t.source, key.Type(), fingerprint)
	}
	return fmt.Errorf("%w: the server presented %s %s, which does not match %s (%s). "+
		"Either the machine was reinstalled or replaced, and its new key must be given, "+
		"or another machine answers at this address",
		ErrHostKeyMismatch, key.Type(), fingerprint, t.source, t.describe())
}

func (t HostTrust) describe() string {
	expected := slices.Clone(t.fingerprints)
	for _, key := range t.keys {
		expected = append(expected, ssh.FingerprintSHA256(key))
	}
	for _, key := range t.authorities {
		expected = append(expected, "a certificate signed by "+ssh.FingerprintSHA256(key))
	}
	return strings.Join(expected, " or ")
}

// AuthorizedForm is the key as a line of authorized_keys.
func AuthorizedForm(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}
