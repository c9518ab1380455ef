package snapshot

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"

	"filippo.io/age"
	"filippo.io/age/armor"
)

const ageHeader = "age-encryption.org/"

// Fetch copies a snapshot, ours or foreign, to a private local file that etcdutl
// can restore. It decrypts and unpacks if need be, and checks the trailer, the database and
// any manifest. The file appears at path, replacing any other, only on success.
//
// Its typed errors are ErrNotFound, ErrTruncated, ErrAltered, ErrNotSnapshot,
// ErrNoChecksum, ErrArchiveLimit, ErrWrongKey, ErrManifest and ErrNoSpace.
func Fetch(ctx context.Context, store Store, name, path string, identities ...age.Identity) (Contents, error) {
	return fetchAfresh(ctx, store, Snapshot{Name: name}, path, identities)
}

// fetchAfresh goes by the size and the manifest that the store has now.
func fetchAfresh(
	ctx context.Context, store Store, known Snapshot, path string, identities []age.Identity,
) (Contents, error) {
	s, err := Stat(ctx, store, known.Name)
	if err != nil {
		return Contents{}, err
	}
	s.mayLackChecksum = known.mayLackChecksum
	contents, err := fetch(ctx, store, s, path, identities)
	if err != nil {
		return Contents{}, fmt.Errorf("fetching %s: %w", s.URL, err)
	}
	return contents, nil
}

func fetch(ctx context.Context, store Store, s Snapshot, path string, identities []age.Identity) (Contents, error) {
	if s.Problem != nil {
		return Contents{}, s.Problem
	}
	body, err := store.Open(ctx, s.Name)
	if err != nil {
		return Contents{}, err
	}
	defer func() { _ = body.Close() }()
	spool, err := newScratch(filepath.Dir(path))
	if err != nil {
		return Contents{}, err
	}
	defer spool.discard()

	download := &download{r: progress.Copy(ctx, "fetching "+s.URL, s.Size, body)}
	in := intake{to: spool, storedSize: s.Size, addChecksum: s.mayLackChecksum}
	contents, storedSum, err := in.unseal(ctx, download, identities)
	if download.failure != nil {
		return Contents{}, fmt.Errorf("the download broke off: %w", download.failure)
	}
	if contents, err = s.judge(contents, storedSum, err); err != nil {
		return Contents{}, err
	}
	return contents, spool.keepAs(path)
}

// judge compares what was read, or the failure to read it, with the manifest.
func (s Snapshot) judge(contents Contents, storedSum string, err error) (Contents, error) {
	if m := s.Manifest; m != nil {
		// The object has the size that was saved, so a fault is a later change, unless the hash is the same too.
		faulty := errors.Is(err, ErrTruncated) || errors.Is(err, ErrNotSnapshot) || errors.Is(err, ErrNoChecksum)
		damaged := faulty && contents.SHA256 != m.Plain.SHA256
		replaced := err == nil && (storedSum != m.SHA256 || contents.SHA256 != m.Plain.SHA256)
		if damaged || replaced {
			return Contents{}, fmt.Errorf("%w: it is not the file that its manifest describes. "+
				"Copy it again, or use another snapshot", ErrAltered)
		}
		if contents.StorageVersion == "" {
			contents.StorageVersion = m.Plain.StorageVersion
		}
	}
	return contents, err
}

// unseal receives a stored object, and also returns the SHA-256 that a manifest would have for it.
func (in intake) unseal(ctx context.Context, from io.Reader, identities []age.Identity) (Contents, string, error) {
	stream := bufio.NewReader(from)
	start, _ := stream.Peek(len(armor.Header)) // a short object is judged by receive
	armored := bytes.HasPrefix(start, []byte(armor.Header))
	if !armored && !bytes.HasPrefix(start, []byte(ageHeader)) {
		contents, err := in.unpack(ctx, stream)
		return contents, contents.SHA256, err
	}
	stored := newMeter(stream)
	var sealed io.Reader = stored
	if armored {
		sealed = armor.NewReader(stored)
	}
	plain, err := Decrypt(sealed, identities)
	if err != nil {
		return Contents{}, "", err
	}
	contents, err := in.unpack(ctx, plain)
	return contents, stored.sum(), err
}

// Decrypt reads only the header, which is enough to try the keys.
func Decrypt(sealed io.Reader, identities []age.Identity) (io.Reader, error) {
	if len(identities) == 0 {
		return nil, fmt.Errorf("%w: it is encrypted. Give the age identity of one of its recipients", ErrWrongKey)
	}
	plain, err := age.Decrypt(sealed, identities...)
	if _, noMatch := errors.AsType[*age.NoIdentityMatchError](err); noMatch {
		return nil, fmt.Errorf("%w: it was encrypted to other recipients. Give the age identity of one of them",
			ErrWrongKey)
	}
	if err != nil {
		return nil, decryptionError(err)
	}
	return decrypted{plain}, nil
}

// decryptionError is of both kinds, since age cannot tell them apart.
func decryptionError(cause error) error {
	return fmt.Errorf("%w, or %w: decryption says %q. Copy it again, or use another snapshot", ErrTruncated, ErrAltered,
		cause.Error())
}

type decrypted struct{ r io.Reader }

func (d decrypted) Read(p []byte) (int, error) {
	n, err := d.r.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is an early one.
		err = decryptionError(err)
	}
	return n, err
}

// download remembers a failure to read, so that it is not blamed on the snapshot.
type download struct {
	r       io.Reader
	failure error
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.r.Read(p)
	if err != nil && err != io.EOF {
		d.failure = err
	}
	return n, err
}
