// Package textfile reads the small text files that users name: keys, certificates, tokens and settings.
package textfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UsualLimit is ample for a key, a token or a bundle of certificates.
const UsualLimit = 1 << 20

// Read refuses a file of more than limit bytes. It allows for a byte-order mark,
// and for the UTF-16 in which PowerShell redirects output.
func Read(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(content) > limit {
		return "", fmt.Errorf("%s is larger than %d KiB", path, limit>>10)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	return text, err
}
