package snapshot

import (
	"context"
	"fmt"

	"filippo.io/age"
)

// Examine makes sure that a snapshot can be opened, and that its Contents are known.
// With a manifest that takes the encryption's header at most. A foreign snapshot is read in full.
func Examine(ctx context.Context, store Store, s Snapshot, identities ...age.Identity) (Snapshot, error) {
	switch {
	case s.Problem != nil:
		return s, fmt.Errorf("%s: %w", s.URL, s.Problem)
	case s.Manifest != nil && s.Manifest.Encrypted:
		return s, checkKey(ctx, store, s, identities)
	case s.Contents().SHA256 != "":
		return s, nil
	}
	local, err := Localize(ctx, store, s, identities...)
	if err != nil {
		return s, err
	}
	local.Close()
	s.examined = local.Contents
	return s, nil
}

// ExamineForeign examines the foreign snapshots in place. It goes on past those that fail, and reports the first.
func ExamineForeign(
	ctx context.Context, store Store, snapshots []Snapshot, identities ...age.Identity,
) (failed Snapshot, failure error) {
	for i, s := range snapshots {
		if !s.Foreign() {
			continue
		}
		var err error
		if snapshots[i], err = Examine(ctx, store, s, identities...); err != nil && failure == nil {
			failed, failure = s, err
		}
	}
	return failed, failure
}

func checkKey(ctx context.Context, store Store, s Snapshot, identities []age.Identity) error {
	body, err := store.Open(ctx, s.Name)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	download := &download{r: body}
	_, err = Decrypt(download, identities)
	if download.failure != nil {
		err = fmt.Errorf("the download broke off: %w", download.failure)
	}
	if err != nil {
		return fmt.Errorf("opening %s: %w", s.URL, err)
	}
	return nil
}
