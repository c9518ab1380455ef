package snapshot

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"

	"filippo.io/age"
)

const cleanupTimeout = 30 * time.Second

// SaveOptions describes a snapshot and how to store it.
type SaveOptions struct {
	// Origin needs every field but ClusterID, Lineage and Time, which defaults to now.
	Origin Origin
	// Chain is as in Manifest.
	Chain string
	// Recipients, if any, are who can decrypt the stored object.
	Recipients []age.Recipient
	// ScratchDir holds the plain snapshot while it is verified, and must have room
	// for it. It defaults to the system's temporary folder. An unencrypted snapshot
	// for a Folder is verified in that folder instead, and so written only once.
	ScratchDir string
}

// Save verifies etcd's snapshot stream and stores it under a new name, then its
// manifest. On failure it leaves nothing behind.
func Save(ctx context.Context, store Store, stream io.Reader, opts SaveOptions) (Snapshot, error) {
	m := &Manifest{Format: manifestFormat, Origin: opts.Origin, Chain: opts.Chain, Encrypted: len(opts.Recipients) > 0}
	if m.Time.IsZero() {
		m.Time = time.Now()
	}
	m.Time = m.Time.UTC()
	if err := m.validate(); err != nil {
		return Snapshot{}, fmt.Errorf("cannot save a snapshot: %w", err)
	}
	if !slices.Contains([]Kind{Manual, Scheduled, Safety}, m.Kind) {
		return Snapshot{}, fmt.Errorf("cannot save a snapshot of the unknown kind %q", m.Kind)
	}
	m.File = newName(m.Origin, m.Encrypted)
	stream = progress.Copy(ctx, "reading the snapshot", 0, stream)
	if err := save(ctx, store, stream, opts, m); err != nil {
		return Snapshot{}, fmt.Errorf("saving a snapshot to %s: %w", store.URL(""), err)
	}
	return describe(store, Object{Name: m.File, Size: m.Size}, m, nil), nil
}

func save(ctx context.Context, store Store, stream io.Reader, opts SaveOptions, m *Manifest) error {
	dir := cmp.Or(opts.ScratchDir, os.TempDir())
	folder, isFolder := store.(Folder)
	inPlace := isFolder && !m.Encrypted
	if inPlace {
		dir = string(folder)
	}
	spool, err := newScratch(dir)
	if err != nil {
		return err
	}
	defer spool.discard()
	m.Plain, err = receive(ctx, spool, stream)
	if errors.Is(err, ErrNoChecksum) { // etcd always sends one
		err = fmt.Errorf("%w: it ended before its SHA-256 trailer", ErrTruncated)
	}
	if err != nil {
		return err
	}
	m.Plain.StorageVersion = cmp.Or(m.Plain.StorageVersion, minorOf(m.EtcdVersion))
	m.SHA256, m.Size = m.Plain.SHA256, m.Plain.Size

	plain := io.NewSectionReader(spool.file, 0, m.Plain.Size)
	switch {
	case inPlace:
		err = spool.keepAs(filepath.Join(dir, m.File))
	case m.Encrypted:
		err = putEncrypted(ctx, store, plain, opts.Recipients, m)
	default:
		err = store.Put(ctx, m.File, plain, m.Size)
	}
	if err != nil {
		// A request that failed may still have happened. If this fails too, what is
		// left is at worst a whole snapshot, and the first error says why.
		_ = undo(ctx, store, m.File)
		return err
	}
	if err := writeManifest(ctx, store, m); err != nil {
		return errors.Join(err, undo(ctx, store, m.File))
	}
	return nil
}

func undo(ctx context.Context, store Store, name string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return Delete(ctx, store, name)
}

func putEncrypted(ctx context.Context, store Store, plain io.Reader, recipients []age.Recipient, m *Manifest) error {
	sealed, pipe := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		pipe.CloseWithError(encrypt(pipe, plain, recipients))
	}()
	stored := newMeter(sealed)
	err := store.Put(ctx, m.File, stored, m.Plain.Size)
	_ = sealed.Close() // stops the encryption if Put gave up
	<-done
	m.SHA256, m.Size = stored.sum(), stored.size
	return err
}

func encrypt(to io.Writer, plain io.Reader, recipients []age.Recipient) error {
	buffered := bufio.NewWriterSize(to, chunkSize)
	sealer, err := age.Encrypt(buffered, recipients...)
	if err != nil {
		return fmt.Errorf("encrypting: %w", err)
	}
	if _, err := io.CopyBuffer(sealer, plain, make([]byte, chunkSize)); err != nil {
		return err
	}
	return errors.Join(sealer.Close(), buffered.Flush())
}

// meter hashes and counts what is read through it.
type meter struct {
	r    io.Reader
	hash hash.Hash
	size int64
}

func newMeter(r io.Reader) *meter { return &meter{r: r, hash: sha256.New()} }

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.hash.Write(p[:n])
	m.size += int64(n)
	return n, err
}

func (m *meter) sum() string { return hex.EncodeToString(m.hash.Sum(nil)) }
