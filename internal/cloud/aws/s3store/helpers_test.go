package s3store

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

var origin = snapshot.Origin{ClusterName: "main", ClusterUID: "uid", EtcdVersion: "3.6.18", Kind: snapshot.Scheduled}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// isolateAWS hides the developer's own AWS settings, and turns retries off.
func isolateAWS(t testing.TB) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	dir := t.TempDir()
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(dir, "credentials"))
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
}

func openS3(t testing.TB, config Config, location string) *store {
	parsed, err := snapshot.ParseLocation(location)
	must(t, err)
	return config.Open(parsed).(*store)
}

// newBucket returns a client for a new bucket, and the bucket's name.
func newBucket(t *testing.T, endpoint string) (*s3.Client, string) {
	bucket := strings.ToLower(rand.Text())
	client, err := openS3(t, Config{Endpoint: endpoint, Region: "us-east-1"}, "s3://"+bucket).connect(t.Context())
	must(t, err)
	_, err = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket})
	must(t, err)
	return client, bucket
}

func serve(t testing.TB, handler http.HandlerFunc) Config {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Config{Endpoint: server.URL, PathStyle: true, Region: "us-east-1"}
}

// intercept passes requests on to endpoint, unless answer deals with them.
func intercept(t *testing.T, endpoint string, answer func(http.ResponseWriter, *http.Request) bool) Config {
	target, err := url.Parse(endpoint)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !answer(w, r) {
			proxy.ServeHTTP(w, r)
		}
	})
}
