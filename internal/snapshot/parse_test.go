package snapshot

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/snapshottest"
)

func TestParseLocation(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(home)
	local := Location{Path: filepath.Join(home, "a b")}
	for text, want := range map[string]Location{
		"a b": local, "./a b/": local, " ~/a b\n": local, "file://" + home + "/a%20b": local, "file:" + home + "/a b": local,
		"s3://bucket":             {"bucket", ""},
		"s3://bucket/":            {"bucket", ""},
		"S3://bucket/a/b/":        {"bucket", "a/b"},
		"s3://bucket/a b%20+?#é/": {"bucket", "a b%20+?#é"},
	} {
		if got, err := ParseLocation(text); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "a\x00b", "s3://", "s3:/bucket", "s3:///a", "s3://key:secret@bucket", "s3://localhost:9000/bucket", "s3://bucket/../a",
		"arn:aws:s3:::bucket", "https://key:secret@localhost/bucket", "gs://bucket", "file://relative", "~other/a",
	} {
		if got, err := ParseLocation(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func FuzzParseLocation(f *testing.F) {
	for _, text := range []string{"s3://bucket/a/b/", "file:///a%20b", "~/a", "a/../b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l, err := ParseLocation(text)
		if err != nil {
			return
		}
		if l.IsS3() && l.Path != strings.Trim(l.Path, "/") || !l.IsS3() && !filepath.IsAbs(l.Path) {
			t.Fatalf("got %+v", l)
		}
	})
}

func TestManifestFormat1(t *testing.T) {
	stored := string(read(t, "testdata/manifest-v1.json"))
	want := Manifest{
		Format: 1, File: "main-20260301T120000Z-scheduled-k3xq7mzd.db.age", Origin: origin("main", "uid-1", Scheduled, 0),
		Encrypted: true, SHA256: strings.Repeat("a", 64), Size: 20712,
		Plain: Contents{Revision: 42, StorageVersion: "3.6", SHA256: strings.Repeat("b", 64), Size: 20512},
	}
	for _, text := range []string{stored, "\uFEFF" + stored, strings.Replace(stored, "{", `{"added_later": 1,`, 1)} {
		if got, err := parseManifest([]byte(text)); err != nil || *got != want {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	for text, want := range map[string]string{
		`{"format": 2, "size": "changed"}`:            "newer release",
		"null":                                        "no format",
		stored[:100]:                                  "unexpected end",
		strings.Replace(stored, "aaaa", "", 1):        "SHA-256",
		strings.Replace(stored, "20712", "-1", 1):     "valid size",
		strings.Replace(stored, "uid-1", "", 1):       "UID is missing",
		stored + strings.Repeat(" ", maxManifestSize): "larger than",
	} {
		if _, err := parseManifest([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParseManifest(f *testing.F) {
	f.Add(read(f, "testdata/manifest-v1.json"))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := parseManifest(data)
		if err != nil {
			return
		}
		if m.Format != manifestFormat || m.ClusterUID == "" || m.Size <= 0 || len(m.SHA256) != 64 {
			t.Fatalf("accepted %+v", m)
		}
		if written, err := json.Marshal(m); err == nil && len(written) <= maxManifestSize {
			again, err := parseManifest(written)
			if err != nil || again.Plain != m.Plain || !again.Time.Equal(m.Time) {
				t.Fatalf("%+v came back as %+v, %v", m, again, err)
			}
		}
	})
}

func FuzzTrailer(f *testing.F) {
	for _, chunk := range []uint8{0, 30, 31, 32, 255} {
		f.Add([]byte("database"), chunk, uint16(chunk)*3)
	}
	f.Fuzz(func(t *testing.T, database []byte, chunk uint8, damageAt uint16) {
		good := snapshottest.WithTrailer(append(database, make([]byte, sectorSize-len(database)%sectorSize)...))
		verify := func(data []byte) (string, error) {
			digest := trailerDigest{hash: sha256.New()}
			for part := range slices.Chunk(data, int(chunk)+1) {
				digest.add(part)
			}
			return digest.verify(uint64(len(good) - trailerSize))
		}
		if sum, err := verify(good); err != nil || sum != fmt.Sprintf("%x", sha256.Sum256(good)) {
			t.Fatalf("got %s, %v", sum, err)
		}
		_, err := verify(flipped(good, int(damageAt)%len(good)))
		wantIs(t, err, ErrAltered)
		cut, want := good[:int(damageAt)%len(good)], ErrTruncated
		if len(cut) == len(good)-trailerSize {
			want = ErrNoChecksum
		}
		_, err = verify(cut)
		wantIs(t, err, want)
	})
}

func TestCheckRestorableBy(t *testing.T) {
	for versions, want := range map[[2]string]error{
		{"3.6", "3.6.18"}: nil, {"3.5", "v3.7"}: nil, {"", "3.5.37"}: nil, {"3.9", "3.10.0"}: nil,
		{"3.6", "3.5.37"}: ErrNewerVersion, {"3.10", "3.7"}: ErrNewerVersion, {"4.0", "3.7"}: ErrNewerVersion,
	} {
		wantIs(t, Contents{StorageVersion: versions[0]}.CheckRestorableBy(versions[1]), want)
	}
	if (Contents{}).CheckRestorableBy("latest") == nil {
		t.Error("accepted a version that is none")
	}
}

func TestSaveFallsBackOnTheServersVersion(t *testing.T) {
	data, store, o := snapshottest.FromBuckets(t, map[string]map[string][]byte{"key": nil, "meta": nil}), Folder(t.TempDir()), anyOrigin
	o.EtcdVersion = "3.5.37"
	got, err := Fetch(t.Context(), store, mustSave(t, store, data, o).Name, filepath.Join(t.TempDir(), "x.db"))
	if err != nil || got.StorageVersion != "3.5" || got.Revision != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestKeysAsPeoplePasteThem(t *testing.T) {
	key := newIdentity(t)
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	sshPublic, err := ssh.NewPublicKey(public)
	sshPrivate, privateErr := ssh.MarshalPrivateKey(private, "")
	must(t, errors.Join(err, privateErr))

	recipients, err := ParseRecipients(" "+key.Recipient().String()+"\r\n", "# on call\n"+string(ssh.MarshalAuthorizedKey(sshPublic)))
	must(t, err)
	store := Folder(t.TempDir())
	s := mustSave(t, store, snapshottest.New(t, 7, 10), anyOrigin, recipients...)
	for _, text := range []string{"\uFEFF# created: today\r\n  " + key.String() + "\r\n", "\n" + string(bytes.ReplaceAll(pem.EncodeToMemory(sshPrivate), []byte("\n"), []byte("\r\n")))} {
		identities, err := ParseIdentities(text)
		must(t, err)
		_, err = Fetch(t.Context(), store, s.Name, filepath.Join(t.TempDir(), "x.db"), identities...)
		must(t, err)
	}

	_, swapped := ParseRecipients(key.String())
	_, blank := ParseRecipients(" ")
	_, cut := ParseIdentities(key.String()[:60])
	for _, err := range []error{swapped, blank, cut} {
		if err == nil || strings.Contains(err.Error(), key.String()[20:40]) {
			t.Errorf("got %v", err)
		}
	}
}
