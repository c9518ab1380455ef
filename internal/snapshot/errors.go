package snapshot

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
)

// Errors to test for with errors.Is. They are returned wrapped in a message
// that names the snapshot and the way out.
var (
	ErrNotFound     = errors.New("not found")
	ErrNoSnapshots  = errors.New("no snapshots")
	ErrAmbiguous    = errors.New("cannot tell which snapshot is the newest")
	ErrNotSnapshot  = errors.New("not an etcd snapshot")
	ErrTruncated    = errors.New("the snapshot is truncated")
	ErrAltered      = errors.New("the snapshot is altered")
	ErrNoChecksum   = errors.New("the file has no checksum")
	ErrArchiveLimit = errors.New("the archive is too large to unpack")
	ErrWrongKey     = errors.New("no key decrypts the snapshot")
	ErrNewerVersion = errors.New("the snapshot is from a newer etcd")
	ErrManifest     = errors.New("unusable manifest")
	ErrNoSpace      = errors.New("the disk is full")
)

const windowsDiskFull = syscall.Errno(112)

// diskError marks an error from writing in dir that more space would cure.
func diskError(dir string, err error) error {
	fullOnWindows := runtime.GOOS == "windows" && errors.Is(err, windowsDiskFull)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || fullOnWindows {
		return fmt.Errorf("%w (%w). Free space in %s, or choose another folder", ErrNoSpace, err, dir)
	}
	return err
}
