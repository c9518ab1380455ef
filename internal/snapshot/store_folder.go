package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder is a Store in a directory on this machine, which the first Put creates.
// Only the owner can read what it writes.
type Folder string

// URL implements Store.
func (f Folder) URL(name string) string { return filepath.Join(string(f), name) }

// Beneath implements Store.
func (f Folder) Beneath(folder string) Store { return Folder(f.URL(folder)) }

// Put implements Store.
func (f Folder) Put(ctx context.Context, name string, body io.Reader, _ int64) error {
	if err := CheckName(name); err != nil {
		return err
	}
	partial, err := newScratch(string(f))
	if err != nil {
		return err
	}
	defer partial.discard()
	if _, err := io.CopyBuffer(partial, cancellable{ctx, body}, make([]byte, chunkSize)); err != nil {
		return err
	}
	return partial.keepAs(f.URL(name))
}

// Open implements Store.
func (f Folder) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if _, err := f.Stat(ctx, name); err != nil {
		return nil, err
	}
	file, err := os.Open(f.URL(name))
	if err != nil {
		return nil, f.readError(name, err)
	}
	return file, nil
}

// Stat implements Store.
func (f Folder) Stat(_ context.Context, name string) (Object, error) {
	if err := CheckName(name); err != nil {
		return Object{}, err
	}
	info, err := os.Stat(f.URL(name))
	if err == nil && !info.Mode().IsRegular() {
		err = fs.ErrNotExist
	}
	if err != nil {
		return Object{}, f.readError(name, err)
	}
	return Object{Name: name, Size: info.Size(), Modified: info.ModTime()}, nil
}

func (f Folder) readError(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", f.URL(name), ErrNotFound)
	}
	return err
}

// Delete implements Store.
func (f Folder) Delete(_ context.Context, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if err := os.Remove(f.URL(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// List implements Store.
func (f Folder) List(ctx context.Context) ([]Object, error) {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var objects []Object
	for _, entry := range entries {
		if CheckName(entry.Name()) != nil {
			continue
		}
		object, err := f.Stat(ctx, entry.Name())
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
