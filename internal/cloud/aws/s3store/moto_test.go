package s3store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"filippo.io/age"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/snapshottest"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func TestAgainstMoto(t *testing.T) {
	isolateAWS(t)
	endpoint := testbed.Moto(t)
	t.Run("round trip", func(t *testing.T) { testRoundTrip(t, endpoint) })
	t.Run("part boundaries", func(t *testing.T) { testPartBoundaries(t, endpoint) })
	t.Run("paging and pruning", func(t *testing.T) { testPagingAndPruning(t, endpoint) })
	t.Run("failed uploads", func(t *testing.T) { testFailedUploads(t, endpoint) })
	t.Run("missing bucket", func(t *testing.T) {
		_, err := snapshot.List(t.Context(), openS3(t, Config{Endpoint: endpoint}, "s3://missing"), snapshot.Filter{})
		wantError(t, err, "Create the bucket")
	})
}

// resolve gives the snapshot that a text names, or the newest under it.
func resolve(t *testing.T, config Config, text string) (snapshot.Snapshot, error) {
	store, named, err := snapshot.Locate(t.Context(), config.Open, text)
	must(t, err)
	if named != nil {
		return *named, nil
	}
	listed, err := snapshot.List(t.Context(), store, snapshot.Filter{})
	must(t, err)
	return snapshot.Choose(t.Context(), store, listed, snapshot.Limit{})
}

func testRoundTrip(t *testing.T, endpoint string) {
	client, bucket := newBucket(t, endpoint)
	config := Config{Endpoint: endpoint, PathStyle: true, KMSKeyID: "alias/backups"}
	prefix := "s3://" + bucket + "/a b+é/%20"
	data := snapshottest.New(t, 42, minPartSize)
	key, err := age.GenerateX25519Identity()
	must(t, err)
	for _, recipients := range [][]age.Recipient{nil, {key.Recipient()}} {
		saved, err := snapshot.Save(t.Context(), openS3(t, config, prefix), bytes.NewReader(data), snapshot.SaveOptions{Origin: origin, Recipients: recipients})
		must(t, err)
		for _, text := range []string{prefix, prefix + "/", saved.URL} {
			if found, err := resolve(t, config, text); err != nil || found.URL != saved.URL || !found.Verified() {
				t.Fatalf("%s: got %+v, %v", text, found, err)
			}
		}
		path := filepath.Join(t.TempDir(), "x.db")
		_, err = snapshot.Fetch(t.Context(), openS3(t, config, prefix), saved.Name, path, key)
		if got, _ := os.ReadFile(path); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("fetched %d bytes, %v", len(got), err)
		}
	}
	objects, err := client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &bucket})
	if err != nil || len(objects.Contents) != 4 {
		t.Fatalf("got %+v, %v", objects, err)
	}
	for _, o := range objects.Contents {
		if head, err := client.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &bucket, Key: o.Key}); err != nil || aws.ToString(head.SSEKMSKeyId) != config.KMSKeyID {
			t.Errorf("%s lacks the KMS key: %v", *o.Key, err)
		}
	}
}

func testPartBoundaries(t *testing.T, endpoint string) {
	_, bucket := newBucket(t, endpoint)
	store := openS3(t, Config{Endpoint: endpoint}, "s3://"+bucket)
	data := snapshottest.New(t, 1, (partBuffers+1)*minPartSize)
	for _, size := range []int{0, minPartSize, len(data)} {
		must(t, store.Put(t.Context(), "x", bytes.NewReader(data[:size]), 0))
		body, err := store.Open(t.Context(), "x")
		must(t, err)
		got, err := io.ReadAll(body)
		if errors.Join(err, body.Close()) != nil || !bytes.Equal(got, data[:size]) {
			t.Errorf("got %d of %d bytes, %v", len(got), size, err)
		}
	}
}

func testPagingAndPruning(t *testing.T, endpoint string) {
	client, bucket := newBucket(t, endpoint)
	var pages atomic.Int32
	config := intercept(t, endpoint, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("list-type") {
			r.URL.RawQuery += "&max-keys=3"
			pages.Add(1)
		}
		return false
	})
	store, data := openS3(t, config, "s3://"+bucket+"/main"), snapshottest.New(t, 1, 10)
	for _, key := range []string{"main/", "main-2/x.db", "main/deeper/x.db"} {
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(data)})
		must(t, err)
	}
	if listed, err := snapshot.List(t.Context(), store, snapshot.Filter{Foreign: true}); err != nil || len(listed) > 0 {
		t.Fatalf("got %v, %v", listed, err)
	}
	must(t, store.Put(t.Context(), "foreign.db", bytes.NewReader(data), 0))
	var saved []snapshot.Snapshot
	for range 4 {
		s, err := snapshot.Save(t.Context(), store, bytes.NewReader(data), snapshot.SaveOptions{Origin: origin})
		must(t, err)
		saved = append(saved, s)
	}
	pages.Store(0)
	deleted, err := snapshot.Prune(t.Context(), store, snapshot.Present{Origin: saved[3].Origin(), Revision: saved[3].Contents().Revision}, snapshot.Retention{Count: 1})
	if err != nil || len(deleted) != 3 || pages.Load() < 3 {
		t.Fatalf("deleted %d from %d pages, %v", len(deleted), pages.Load(), err)
	}
	if left, err := store.List(t.Context()); err != nil || len(left) != 3 || left[0].Name != "foreign.db" || left[1].Name != saved[3].Name {
		t.Errorf("left %v, %v", left, err)
	}
	if _, err := snapshot.Stat(t.Context(), store, saved[0].Name); !errors.Is(err, snapshot.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	must(t, snapshot.Delete(t.Context(), store, saved[0].Name))
}

func testFailedUploads(t *testing.T, endpoint string) {
	client, bucket := newBucket(t, endpoint)
	wantNothingStored := func(t *testing.T) {
		objects, listErr := client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &bucket})
		uploads, err := client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &bucket})
		must(t, errors.Join(listErr, err))
		if len(objects.Contents) > 0 || len(uploads.Uploads) > 0 {
			t.Errorf("left %d objects and %d uploads", len(objects.Contents), len(uploads.Uploads))
		}
	}
	data := snapshottest.New(t, 1, minPartSize)
	secondPart := func(r *http.Request) bool { return r.URL.Query().Get("partNumber") == "2" }
	completion := func(r *http.Request) bool { return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") }
	manifest := func(r *http.Request) bool {
		return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".json")
	}
	for name, c := range map[string]struct {
		at     func(*http.Request) bool
		cancel bool
		want   string
	}{
		"part":       {at: secondPart, want: "part 2"},
		"completion": {at: completion, want: "CompleteMultipartUpload"},
		"manifest":   {at: manifest, want: "manifest.json"},
		"interrupt":  {at: secondPart, cancel: true, want: "context canceled"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			config := intercept(t, endpoint, func(w http.ResponseWriter, r *http.Request) bool {
				if !c.at(r) {
					return false
				}
				_, _ = io.Copy(io.Discard, r.Body)
				if c.cancel {
					cancel()
					<-r.Context().Done()
				}
				http.Error(w, "<Error><Code>InternalError</Code></Error>", http.StatusInternalServerError)
				return true
			})
			_, err := snapshot.Save(ctx, openS3(t, config, "s3://"+bucket), bytes.NewReader(data), snapshot.SaveOptions{Origin: origin})
			wantError(t, err, c.want)
			wantNothingStored(t)
		})
	}
	for _, size := range []int{100, len(data)} {
		t.Run(fmt.Sprintf("source breaks after %d bytes", size), func(t *testing.T) {
			broken := io.MultiReader(bytes.NewReader(data[:size]), iotest.ErrReader(io.ErrUnexpectedEOF))
			wantError(t, openS3(t, Config{Endpoint: endpoint}, "s3://"+bucket).Put(t.Context(), "x", broken, 0), "unexpected EOF")
			wantNothingStored(t)
		})
	}
}
