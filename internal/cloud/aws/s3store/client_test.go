package s3store

import (
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/account"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

func TestAWSSettingsAreReadOnFirstUse(t *testing.T) {
	isolateAWS(t)
	config := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "Credential=from-profile/") {
			t.Errorf("signed with %q", r.Header.Get("Authorization"))
		}
	})
	config.Profile = "backups"
	must(t, config.Open(snapshot.Location{Path: t.TempDir()}).Put(t.Context(), "x", strings.NewReader("x"), 1))
	store := openS3(t, config, "s3://bucket")
	_, err := store.Stat(t.Context(), "x")
	wantError(t, err, "reading the AWS configuration")

	must(t, os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte("[backups]\naws_access_key_id=from-profile\naws_secret_access_key=x\n"), 0o600))
	_, err = store.Stat(t.Context(), "x")
	must(t, err)
}

func TestRegionIsAskedOfTheServer(t *testing.T) {
	isolateAWS(t)
	config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			w.WriteHeader(http.StatusMovedPermanently)
		}
	})
	_, err := openS3(t, config, "s3://bucket").Stat(t.Context(), "x")
	wantError(t, err, "own region")
	config.Region = ""
	_, err = openS3(t, config, "s3://bucket").Stat(t.Context(), "x")
	must(t, err)
}

func TestRefusedIsNotMissing(t *testing.T) {
	isolateAWS(t)
	config := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	_, err := snapshot.Stat(t.Context(), openS3(t, config, "s3://bucket"), "x")
	wantError(t, err, "Allow these credentials")
	if errors.Is(err, snapshot.ErrNotFound) {
		t.Error(err)
	}
}

func TestIncompleteListingIsRefused(t *testing.T) {
	isolateAWS(t)
	config := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")
	})
	_, err := openS3(t, config, "s3://bucket").List(t.Context())
	wantError(t, err, "ended the listing early")
}

func TestStalledDownloadIsGivenUp(t *testing.T) {
	isolateAWS(t)
	store := openS3(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}), "s3://bucket")
	store.stall = 50 * time.Millisecond
	body, err := store.Open(t.Context(), "x")
	if err == nil {
		defer func() { _ = body.Close() }()
		_, err = io.ReadAll(body)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestValidate(t *testing.T) {
	must(t, errors.Join(Config{}.Validate(), Config{Endpoint: "http://[::1]:9000/"}.Validate()))
	for _, endpoint := range []string{"localhost:9000", "s3://bucket", "https://key:secret@localhost", "https://"} {
		if err := (Config{Endpoint: endpoint}).Validate(); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", endpoint, err)
		}
	}
}

// BenchmarkPut uploads 2 GiB to a server that discards it. The bytes allocated
// show that part buffers are reused.
func BenchmarkPut(b *testing.B) {
	isolateAWS(b)
	store := openS3(b, serve(b, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("ETag", "x")
		if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, "<Result><UploadId>x</UploadId></Result>")
		}
	}), "s3://bucket")
	const size = 2 << 30
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		must(b, store.Put(b.Context(), "x", io.LimitReader(zeros{}, size), size))
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestAccountFillsInWhatIsLeftOut(t *testing.T) {
	isolateAWS(t)
	must(t, os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte("[own]\naws_access_key_id=own\naws_secret_access_key=x\n"), 0o600))
	signatures := make(chan string, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("Action") == "AssumeRole" {
			_, _ = io.WriteString(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId><SecretAccessKey>x</SecretAccessKey>"+
				"<SessionToken>y</SessionToken><Expiration>2200-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>")
		} else if r.URL.Path == "/bucket/x" {
			signatures <- r.Header.Get("Authorization")
		}
	})
	shared := account.Config{Endpoint: server.Endpoint, Region: "eu-north-1", Role: account.Role{ARN: "arn:aws:iam::123456789012:role/etcd"}}
	for config, want := range map[Config]string{
		{Account: shared}: `Credential=assumed/\d+/eu-north-1/`,
		{Account: shared, Profile: "own", Region: "us-west-2"}: `Credential=own/\d+/us-west-2/`,
	} {
		_, err := openS3(t, config, "s3://bucket").Stat(t.Context(), "x")
		must(t, err)
		if got := <-signatures; !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("signed with %q, want %s", got, want)
		}
	}
}
