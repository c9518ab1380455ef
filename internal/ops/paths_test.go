package ops

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestRelativePathIsTheSameThroughALink(t *testing.T) {
	folder, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(folder, link); err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
	direct, first := ParseLocalPath("members")
	t.Chdir(link)
	linked, second := ParseLocalPath("members")
	if err := errors.Join(first, second); err != nil || direct != linked || !filepath.IsAbs(direct) {
		t.Errorf("got %q and %q (%v)", direct, linked, err)
	}
}
