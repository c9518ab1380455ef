// Package seaweed runs conda-forge's SeaweedFS, as a second S3 server beside the emulator.
package seaweed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cache"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/daemon"
)

// identities makes the server check signatures, which the emulator does not.
const identities = `{"identities": [{"name": "test", "actions": ["Admin", "Read", "List", "Tagging", "Write"],
  "credentials": [{"accessKey": "test", "secretKey": "test"}]}]}`

// Start serves one bucket until the test ends, at an address that test hosts reach. Both keys are "test".
func Start(t testing.TB, bucket string) (endpoint string) {
	t.Helper()
	tools, err := cache.Dir("tools")
	fetched, _ := filepath.Glob(filepath.Join(tools, "seaweedfs-*", "bin", "weed"))
	if err != nil || len(fetched) == 0 {
		testbed.Skip(t, "SeaweedFS is not in .cache/tools: run make tools, with micromamba on PATH")
	}
	address, _, err := testbed.AddAddress()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	server := daemon.Start(t, "SeaweedFS", os.Kill, fetched[len(fetched)-1], "server", "-dir="+dir, "-ip="+address,
		"-ip.bind="+address, "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=32",
		"-s3", "-s3.config="+daemon.WriteFile(t, t.TempDir(), "s3.json", identities))
	endpoint = "http://" + address + ":8333"
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	})
	testbed.Eventually(t, func() error {
		server.RequireRunning(t)
		// The bucket may exist by now, and the server takes objects only once it has a volume.
		_, _ = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket})
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: new("ready"), Body: strings.NewReader("yes")})
		return err
	})
	return endpoint
}
