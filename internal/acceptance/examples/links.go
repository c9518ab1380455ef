package examples

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
)

var (
	markdownLink    = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)$|<a id="(.*?)">`)
	notInAnchor     = regexp.MustCompile(`[^\w -]`)
)

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	repository, links := os.DirFS("../.."), 0
	for _, pattern := range []string{"*.md", "contributing/*.md", "docs/*.md", "docs/*/*.md", "modules/*/*.md"} {
		pages, err := fs.Glob(repository, pattern)
		fixture.NoError(t, err)
		for _, page := range pages {
			text, err := fs.ReadFile(repository, page)
			fixture.NoError(t, err)
			for _, link := range markdownLink.FindAllStringSubmatch(string(text), -1) {
				if links++; !leadsSomewhere(repository, page, link[1]) {
					t.Errorf("%s links to %s, which does not exist", page, link[1])
				}
			}
		}
	}
	if links < 100 {
		t.Fatalf("found only %d links", links)
	}
}

func leadsSomewhere(repository fs.FS, page, link string) bool {
	file, anchor, hasAnchor := strings.Cut(link, "#")
	if file != "" {
		page = path.Join(path.Dir(page), file)
	}
	if !hasAnchor {
		_, err := fs.Stat(repository, page)
		return err == nil
	}
	text, _ := fs.ReadFile(repository, page)
	return slices.ContainsFunc(markdownHeading.FindAllStringSubmatch(string(text), -1), func(heading []string) bool {
		words := notInAnchor.ReplaceAllString(strings.ToLower(heading[1]+heading[2]), "")
		return strings.ReplaceAll(words, " ", "-") == anchor
	})
}
