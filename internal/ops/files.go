package ops

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxTextFile = 1 << 20

// ReadSmallFile reads a file that an import ID names.
func ReadSmallFile(name string) (string, error) {
	path, err := ParseLocalPath(name)
	if err != nil {
		return "", err
	}
	return readText(path)
}

// readText allows for a byte-order mark, and for the UTF-16 in which PowerShell redirects output.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxTextFile+1))
	if err != nil {
		return "", err
	}
	if len(content) > maxTextFile {
		return "", fmt.Errorf("%s is larger than %d bytes", path, maxTextFile)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	return text, err
}
