package host

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
)

// sections is a script's output, by the names that it gave to the parts.
type sections map[string]string

// sections runs a script that is given a boundary as its first argument, and parts its output.
func (n *Node) sections(ctx context.Context, text string, args ...string) (sections, error) {
	boundary := rand.Text()
	output, err := n.run(ctx, text, nil, append([]string{boundary}, args...)...)
	if err != nil {
		return nil, err
	}
	return splitSections(output, boundary)
}

func (s sections) has(name string) bool {
	_, present := s[name]
	return present
}

// notedFile is one that the script only named at first, as inspect-prelude.sh describes.
type notedFile struct{ section, path string }

// heading is what head prints before the file.
func (f notedFile) heading() string { return "\n==> " + f.path + " <==\n" }

func splitSections(output, boundary string) (sections, error) {
	found := sections{}
	var noted []notedFile
	for _, part := range strings.Split(output, "\n"+boundary+" ")[1:] {
		name, content, _ := strings.Cut(part, "\n")
		if words := strings.Fields(name); len(words) == 3 && words[0] == "file" {
			noted = append(noted, notedFile{section: words[1], path: words[2]})
		} else {
			found[name] = content
		}
	}
	return found, found.addFiles(noted)
}

// addFiles parts what head has printed. The member's user can write some of the files, and must not be able to
// speak for another by quoting its heading. So each heading has to come exactly as often as its file was noted.
func (s sections) addFiles(noted []notedFile) error {
	rest, expected := s["files"], map[string]int{}
	for _, file := range noted {
		expected[file.path]++
	}
	for _, file := range noted {
		// Without the line breaks, since two headings in a row could share one.
		if strings.Count(rest, strings.TrimSpace(file.heading())) != expected[file.path] {
			return fmt.Errorf("cannot tell %s from the other files in the member's folder: one of them has the line %q",
				file.path, strings.TrimSpace(file.heading()))
		}
	}
	for i, file := range noted {
		if i == 0 {
			_, rest, _ = strings.Cut(rest, file.heading())
		}
		content := rest
		if i+1 < len(noted) {
			content, rest, _ = strings.Cut(rest, noted[i+1].heading())
		}
		s[file.section] += content
	}
	return nil
}
