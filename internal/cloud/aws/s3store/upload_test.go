package s3store

import (
	"crypto/md5"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestUploadsCarryContentMD5AndNoNewerChecksum(t *testing.T) {
	isolateAWS(t)
	store := openS3(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sum := md5.Sum(body)
		if got := r.Header.Get("Content-MD5"); r.Method == http.MethodPut && got != base64.StdEncoding.EncodeToString(sum[:]) {
			t.Errorf("%s has the Content-MD5 %q", r.URL, got)
		}
		for name := range r.Header {
			if strings.Contains(name, "Checksum") || name == "X-Amz-Trailer" || name == "X-Amz-Mp-Object-Size" {
				t.Errorf("%s has the header %s", r.URL, name)
			}
		}
		if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, "<Result><UploadId>x</UploadId></Result>")
		}
	}), "s3://bucket")
	for _, size := range []int{10, minPartSize + 10} {
		must(t, store.Put(t.Context(), "x", strings.NewReader(strings.Repeat("x", size)), int64(size)))
	}
}

func TestAFailedAbortIsReportedWithItsCause(t *testing.T) {
	isolateAWS(t)
	store := openS3(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, "<Result><UploadId>left</UploadId></Result>")
			return
		}
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
	}), "s3://bucket")
	err := store.Put(t.Context(), "x", io.LimitReader(zeros{}, minPartSize), 0)
	for _, text := range []string{"writing s3://bucket/x: part 1: ", "the unfinished upload left", "Allow these credentials"} {
		wantError(t, err, text)
	}
}
