package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"
)

const (
	manifestFormat  = 1
	manifestSuffix  = ".manifest.json"
	maxManifestSize = 64 << 10
)

// Kind says why a snapshot was taken.
type Kind string

const (
	// Manual snapshots were asked for one by one.
	Manual Kind = "manual"
	// Scheduled snapshots are the only ones that retention removes.
	Scheduled Kind = "scheduled"
	// Safety snapshots hold what a restore or an upgrade was about to replace.
	Safety Kind = "safety"
)

// Origin is what a snapshot's file cannot say about itself.
type Origin struct {
	ClusterName string `json:"cluster_name"`
	// ClusterUID tells clusters of one name apart.
	ClusterUID string `json:"cluster_uid"`
	// ClusterID is etcd's own, in hexadecimal. A restore changes it.
	ClusterID string `json:"cluster_id"`
	// EtcdVersion is the version of the member that served the snapshot.
	EtcdVersion string    `json:"etcd_version"`
	Kind        Kind      `json:"kind"`
	Time        time.Time `json:"time"`
	// Lineage is nil in a manifest that records none.
	Lineage *Lineage `json:"lineage,omitempty"`
}

// Manifest is stored as NAME.manifest.json once the snapshot NAME has been
// verified and stored in full.
type Manifest struct {
	Format int `json:"format"`
	// File is the name that Save chose. A copy under another name is never pruned.
	File string `json:"file"`
	Origin
	// Chain names the continuous backup that goes on from this snapshot, if there is one.
	Chain     string `json:"chain,omitempty"`
	Encrypted bool   `json:"encrypted"`
	// SHA256 and Size describe the stored object, after any encryption.
	SHA256 string   `json:"sha256"`
	Size   int64    `json:"size"`
	Plain  Contents `json:"plain"`
}

func (o Origin) validate() error {
	switch {
	case o.ClusterName == "" || o.ClusterUID == "":
		return errors.New("the cluster's name or UID is missing")
	case parseMinor(o.EtcdVersion) == nil:
		return fmt.Errorf("%.40q is not an etcd version", o.EtcdVersion)
	case o.Kind == "":
		return errors.New("the snapshot's kind is missing")
	case o.Time.IsZero():
		return errors.New("the snapshot's time is missing")
	}
	return nil
}

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// parseManifest passes over unknown fields and kinds, so that adding one needs
// no new format.
func parseManifest(data []byte) (*Manifest, error) {
	if len(data) > maxManifestSize {
		return nil, fmt.Errorf("it is larger than %d bytes", maxManifestSize)
	}
	var m Manifest
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &m)
	switch {
	case m.Format > manifestFormat:
		return nil, fmt.Errorf("it has format %d, which needs a newer release of this program", m.Format)
	case err != nil:
		return nil, err
	case m.Format != manifestFormat:
		return nil, errors.New("it states no format")
	case !sha256Pattern.MatchString(m.SHA256) || !sha256Pattern.MatchString(m.Plain.SHA256):
		return nil, errors.New("it lacks a valid SHA-256")
	case min(m.Size, m.Plain.Size, m.Plain.Revision) <= 0 || parseMinor(m.Plain.StorageVersion) == nil:
		return nil, errors.New("it lacks a valid size, revision or storage version")
	}
	if err := m.validate(); err != nil {
		return nil, err
	}
	return &m, nil
}

// ManifestName names the manifest of a snapshot.
func ManifestName(snapshot string) string { return snapshot + manifestSuffix }

// ReadManifestFile gives a snapshot's manifest as it is stored.
func ReadManifestFile(ctx context.Context, store Store, snapshot string) ([]byte, error) {
	name := ManifestName(snapshot)
	body, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(io.LimitReader(body, maxManifestSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", store.URL(name), err)
	}
	return data, nil
}

func readManifest(ctx context.Context, store Store, name string) (*Manifest, error) {
	data, err := ReadManifestFile(ctx, store, name)
	if err != nil {
		return nil, err
	}
	m, err := parseManifest(data)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w. To use the snapshot without it, move the manifest away", ErrManifest,
			store.URL(ManifestName(name)), err)
	}
	return m, nil
}

func writeManifest(ctx context.Context, store Store, m *Manifest) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	if _, err := parseManifest(data); err != nil {
		return fmt.Errorf("%w: %w", ErrManifest, err)
	}
	return store.Put(ctx, m.File+manifestSuffix, bytes.NewReader(append(data, '\n')), int64(len(data)))
}
