package snapshottest

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"testing"
)

// Gzip compresses data.
func Gzip(t testing.TB, data []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(data)
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

// Entry is a file in a zip.
type Entry struct {
	Name string
	Data []byte
}

// Zip packs entries with the package that k3s and RKE use.
func Zip(t testing.TB, entries ...Entry) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	for _, entry := range entries {
		file, err := writer.Create(entry.Name)
		if err == nil {
			_, err = file.Write(entry.Data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}
