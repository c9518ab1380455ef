// Package s3store keeps snapshots in Amazon S3 or a compatible server.
//
// It needs s3:ListBucket on the bucket, and s3:GetObject, s3:PutObject,
// s3:AbortMultipartUpload and s3:DeleteObject under the prefix. A process that is
// killed cannot abort its upload. The parts stay invisible, and a lifecycle rule
// for incomplete multipart uploads frees them.
package s3store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

type store struct {
	config Config
	bucket string
	prefix string // empty, or ends in a slash
	stall  time.Duration

	connecting sync.Mutex
	client     *s3.Client
}

func (s *store) URL(name string) string { return "s3://" + s.bucket + "/" + s.prefix + name }

func (s *store) Beneath(folder string) snapshot.Store {
	s.connecting.Lock()
	defer s.connecting.Unlock()
	return &store{config: s.config, bucket: s.bucket, prefix: s.prefix + folder + "/", stall: s.stall, client: s.client}
}

// locate returns the client and an object's key.
func (s *store) locate(ctx context.Context, name string) (*s3.Client, *string, error) {
	if err := snapshot.CheckName(name); err != nil {
		return nil, nil, err
	}
	client, err := s.connect(ctx)
	return client, aws.String(s.prefix + name), err
}

func (s *store) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	client, key, err := s.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: key})
	if err != nil {
		return nil, s.explain("reading", name, err)
	}
	return object.Body, nil
}

func (s *store) Stat(ctx context.Context, name string) (snapshot.Object, error) {
	client, key, err := s.locate(ctx, name)
	if err != nil {
		return snapshot.Object{}, err
	}
	head, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.bucket, Key: key})
	if err != nil {
		return snapshot.Object{}, s.explain("reading", name, err)
	}
	return snapshot.Object{Name: name, Size: aws.ToInt64(head.ContentLength), Modified: aws.ToTime(head.LastModified)}, nil
}

func (s *store) Delete(ctx context.Context, name string) error {
	client, key, err := s.locate(ctx, name)
	if err != nil {
		return err
	}
	_, err = client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: key})
	if code := errorCode(err); err == nil || code == "NoSuchKey" || code == "NoSuchBucket" {
		return nil
	}
	return s.explain("deleting", name, err)
}

func (s *store) List(ctx context.Context) ([]snapshot.Object, error) {
	client, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	pages := s3.NewListObjectsV2Paginator(client,
		&s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &s.prefix, Delimiter: aws.String("/")},
		func(o *s3.ListObjectsV2PaginatorOptions) { o.StopOnDuplicateToken = true })
	var objects []snapshot.Object
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.explain("listing", "", err)
		}
		// Half a listing would make an old snapshot pass for the latest.
		if aws.ToBool(page.IsTruncated) && !pages.HasMorePages() {
			return nil, fmt.Errorf("listing %s: the server ended the listing early; it must support ListObjectsV2", s.URL(""))
		}
		for _, o := range page.Contents {
			if name := strings.TrimPrefix(aws.ToString(o.Key), s.prefix); snapshot.CheckName(name) == nil {
				objects = append(objects, snapshot.Object{
					Name: name, Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified),
				})
			}
		}
	}
	return objects, nil
}

func errorCode(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// explain names the object and, for the usual mistakes, the way out.
func (s *store) explain(doing, name string, err error) error {
	var advice string
	switch errorCode(err) {
	case "NoSuchKey", "NotFound":
		if name != "" {
			return fmt.Errorf("%s: %w", s.URL(name), snapshot.ErrNotFound)
		}
	case "NoSuchBucket":
		advice = ". Create the bucket, or check its name and the endpoint"
	case "AccessDenied", "Forbidden":
		advice = ". Allow these credentials to list the bucket, to get, put and delete objects under the prefix, " +
			"and to use any KMS key"
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken":
		advice = ". Check or renew the AWS credentials"
	case "PermanentRedirect", "MovedPermanently", "AuthorizationHeaderMalformed":
		advice = ". Set the bucket's own region, or leave the region out"
	case "InvalidObjectState":
		advice = ". Bring the object back from its archive storage class first"
	}
	// The SDK has no type for this, and blames the last place that it looked in.
	if advice == "" && strings.Contains(err.Error(), "no EC2 IMDS role found") {
		advice = ". No AWS credentials were found in the environment, in ~/.aws or as an instance role. " +
			"A host's go in /etc/default/etcd-agent"
	}
	return fmt.Errorf("%s %s: %w%s", doing, s.URL(name), err, advice)
}
