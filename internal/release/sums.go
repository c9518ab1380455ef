package release

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	sumsName    = "SHA256SUMS"
	maxSumsSize = 1 << 20
)

var (
	gnuLine = regexp.MustCompile(`^(?P<sum>[[:xdigit:]]{64})\s+\*?(?P<name>.+)$`)
	bsdLine = regexp.MustCompile(`^SHA(?:2-)?256 ?\((?P<name>.+)\) ?= ?(?P<sum>[[:xdigit:]]{64})$`)
)

// parseSums maps file names, without their folders, to lower-case hashes.
// Like sha256sum, it passes over lines that are not checksums: an archive that
// is not listed is refused anyway.
func parseSums(data []byte) (map[string]string, error) {
	if len(data) > maxSumsSize {
		return nil, fmt.Errorf("%w: the list is larger than %d bytes", ErrChecksum, maxSumsSize)
	}
	// PowerShell redirects output as UTF-16.
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return nil, fmt.Errorf("%w: the list is not text: %w", ErrChecksum, err)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "<") {
		return nil, fmt.Errorf("%w: got a web page instead of checksums. "+
			"Check the mirror's URL, and whether it or a proxy wants a login", ErrChecksum)
	}
	sums := map[string]string{}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		name, sum := parseSumLine(strings.Join(strings.Fields(line), " "))
		if name == "" {
			continue
		}
		if earlier, seen := sums[name]; seen && earlier != sum {
			return nil, fmt.Errorf("%w: %q is listed with two different checksums. Write the list again", ErrChecksum, name)
		}
		sums[name] = sum
	}
	if len(sums) == 0 {
		return nil, fmt.Errorf("%w: no line holds a SHA-256 checksum and a file name. "+
			"Write the list with `sha256sum etcd-* > %s`", ErrChecksum, sumsName)
	}
	return sums, nil
}

func parseSumLine(line string) (name, sum string) {
	for _, form := range []*regexp.Regexp{gnuLine, bsdLine} {
		if match := form.FindStringSubmatch(line); match != nil {
			path := match[form.SubexpIndex("name")]
			return path[strings.LastIndexAny(path, `/\`)+1:], strings.ToLower(match[form.SubexpIndex("sum")])
		}
	}
	return "", ""
}
