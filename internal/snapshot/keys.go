package snapshot

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"
)

var (
	// publicKeyLabel is how age-keygen prints the public key.
	publicKeyLabel  = regexp.MustCompile(`(?i)^public key:\s*`)
	trailingComment = regexp.MustCompile(`\s+#.*`)
	privateKey      = regexp.MustCompile(`(?i)AGE-SECRET-KEY-|PRIVATE KEY-----`)
	// escapedLineEnd shows a file that was put on one line, as in a CI variable.
	// A backslash in a comment does not match it.
	escapedLineEnd = regexp.MustCompile(`\\n(#|age1|AGE-|ssh-|-----|\s*$)`)
)

// ParseRecipients reads public keys: age1... or SSH (Ed25519 or RSA). Each text
// is one key or a recipients file. Errors never quote the text, since it may be
// a private key given by mistake.
func ParseRecipients(texts ...string) ([]age.Recipient, error) {
	var recipients []age.Recipient
	for i, text := range texts {
		lines := keyLines(text)
		switch {
		case privateKey.MatchString(text):
			return nil, fmt.Errorf("recipient %d holds a private key, which must not reach the hosts. "+
				"Give only the public key: "+
				"`age-keygen -y FILE` prints it, and that of an SSH key is in its .pub file", i+1)
		case len(lines) == 0 && strings.Contains(text, "#"):
			// A key that was commented out must stay out.
			return nil, fmt.Errorf("recipient %d has only comments; if its public key follows a #, take the # away", i+1)
		case len(lines) == 0:
			return nil, fmt.Errorf("recipient %d is empty; give an age or SSH public key", i+1)
		}
		for _, line := range lines {
			recipient, ok := parseRecipient(publicKeyLabel.ReplaceAllString(line, ""))
			if !ok {
				return nil, fmt.Errorf("recipient %d is not a public key (age1..., ssh-ed25519 or ssh-rsa); "+
					"give the whole key on one line, not the path of its file", i+1)
			}
			recipients = append(recipients, recipient)
		}
	}
	return recipients, nil
}

func parseRecipient(line string) (age.Recipient, bool) {
	if strings.HasPrefix(line, "ssh-") {
		recipient, err := agessh.ParseRecipient(line)
		return recipient, err == nil
	}
	recipients, err := age.ParseRecipients(strings.NewReader(line))
	if err != nil {
		return nil, false
	}
	return recipients[0], true
}

// ParseIdentities reads private keys. Each text is a file from age-keygen, its
// AGE-SECRET-KEY-... line, or an SSH private key without a passphrase.
func ParseIdentities(texts ...string) ([]age.Identity, error) {
	var identities []age.Identity
	for i, text := range texts {
		lines := slices.DeleteFunc(keyLines(text), publicKeyLabel.MatchString)
		parsed, err := parseIdentityFile(strings.Join(lines, "\n"))
		if err != nil {
			return nil, fmt.Errorf("identity %d: %w", i+1, err)
		}
		identities = append(identities, parsed...)
	}
	return identities, nil
}

func parseIdentityFile(text string) ([]age.Identity, error) {
	if strings.HasPrefix(text, "-----BEGIN") {
		identity, err := agessh.ParseIdentity([]byte(text))
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
			return nil, errors.New("the SSH key has a passphrase; " +
				"give a copy without one, which `ssh-keygen -p -f COPY` makes")
		}
		if err != nil {
			return nil, errors.New("not a usable SSH key; give an Ed25519 or RSA private key without a passphrase")
		}
		return []age.Identity{identity}, nil
	}
	identities, err := age.ParseIdentities(strings.NewReader(text))
	if err != nil && privateKey.MatchString(text) {
		return nil, errors.New("the key is cut short, altered or has other text around it; " +
			"give the file that age-keygen wrote, or its AGE-SECRET-KEY-... line alone")
	}
	if err != nil {
		return nil, errors.New("not a private key; give the contents of the file that age-keygen wrote " +
			"(AGE-SECRET-KEY-...), not its path or the public key")
	}
	return identities, nil
}

// keyLines leaves out comments and blank lines.
func keyLines(text string) []string {
	if escapedLineEnd.MatchString(text) {
		text = strings.NewReplacer(`\r\n`, "\n", `\n`, "\n").Replace(text)
	}
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r", "\n")) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, trailingComment.ReplaceAllString(line, ""))
		}
	}
	return lines
}
