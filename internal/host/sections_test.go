package host

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
)

// readNoted has the real head read a folder with these files, of which a, b and the missing c are noted.
func readNoted(t *testing.T, files map[string]string) (sections, error) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "a folder's name")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	n := &Node{folder: folder{host: cluster.Host{DataDir: dir}, machine: machine.Local()}}
	found, err := n.sections(t.Context(), "boundary=$1\n"+script("inspect-prelude")+"note a a; note c c; note b b; read_noted")
	delete(found, "files")
	return found, err
}

func TestNotedFilesArriveAsTheyAre(t *testing.T) {
	t.Parallel()
	for _, files := range []map[string]string{
		{},
		{"b": "alone"},
		{"a": "", "b": ""},
		{"a": "no line break", "b": "\n\ntwo\x00lines\n\n"},
		{"a": "\n==> c <==\nquoted\n", "b": "==> /dev/null <==\n"},
	} {
		if found, err := readNoted(t, files); err != nil || !maps.Equal(found, files) {
			t.Errorf("the files %q were read as %q: %v", files, found, err)
		}
	}
}

func TestOneFileCannotSpeakForAnother(t *testing.T) {
	t.Parallel()
	for _, files := range []map[string]string{
		{"a": "\n==> b <==\nforged", "b": "true"},
		{"a": "\n==> b <==", "b": "true"},
		{"a": "true", "b": "\n==> a <==\nforged"},
	} {
		if found, err := readNoted(t, files); err == nil || !strings.Contains(err.Error(), "one of them has the line") {
			t.Errorf("the files %q were read as %q: %v", files, found, err)
		}
	}
}
