package host

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
)

func TestOnlyAWholeUploadGetsItsName(t *testing.T) {
	t.Parallel()
	program := bytes.Repeat([]byte("a program "), 1000)
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression) // so that a changed byte still unpacks
	_, err := packer.Write(program)
	succeed(t, errors.Join(err, packer.Close()))
	whole := packed.Bytes()
	changed := slices.Clone(whole)
	changed[len(changed)/2]++

	for name, sent := range map[string][]byte{
		"whole": whole, "empty": nil, "cut short": whole[:len(whole)/2], "without its checksum": whole[:len(whole)-8],
		"with a changed byte": changed, "twice": slices.Concat(whole, whole),
	} {
		dir := t.TempDir()
		at := folder{host: cluster.Host{DataDir: dir}, machine: machine.Local()}
		err := at.do(t.Context(), script("upload"), bytes.NewReader(sent), filepath.Join(dir, "etcd"), strconv.Itoa(len(program)))
		arrived, _ := os.ReadFile(filepath.Join(dir, "etcd"))
		left, _ := os.ReadDir(dir)
		if name == "whole" && (err != nil || !bytes.Equal(arrived, program)) || name != "whole" && (err == nil || len(left) > 0) {
			t.Errorf("%s: the upload gives %v, and leaves %v", name, err, left)
		}
	}
}
