package snapshot

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// Store holds the objects directly inside one folder or prefix. It is safe for
// concurrent use.
type Store interface {
	// Put stores all of body or, on failure, nothing: no reader ever sees a part.
	// sizeHint is roughly body's length.
	Put(ctx context.Context, name string, body io.Reader, sizeHint int64) error
	// Open fails with ErrNotFound if there is no such object.
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	// Stat fails with ErrNotFound if there is no such object.
	Stat(ctx context.Context, name string) (Object, error)
	// Delete succeeds if the object is already gone.
	Delete(ctx context.Context, name string) error
	// List returns every object, without descending into folders.
	List(ctx context.Context) ([]Object, error)
	// Beneath is the store for a folder inside this one.
	Beneath(folder string) Store
	// URL names an object, or the store when name is empty, for ParseLocation.
	URL(name string) string
}

// Object is a file in a Store.
type Object struct {
	Name     string
	Size     int64
	Modified time.Time
}

// CheckName refuses an object name that would reach outside its store.
func CheckName(name string) error {
	if slices.Contains([]string{"", ".", ".."}, name) || strings.ContainsAny(name, `/\`) {
		return fmt.Errorf("%q is not the name of a file", name)
	}
	return nil
}
