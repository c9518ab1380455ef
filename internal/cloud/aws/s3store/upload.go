package s3store

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// An upload holds at most partBuffers parts in memory: 40 MiB, up to 70 GiB.
const (
	minPartSize   = 8 << 20
	parallelParts = 3
	partBuffers   = parallelParts + 2 // the first part and the one being read have their own
	plannedParts  = 9_000             // S3 allows 10,000, and the size is only a hint
	abortTimeout  = 30 * time.Second
)

func (s *store) Put(ctx context.Context, name string, body io.Reader, sizeHint int64) error {
	client, key, err := s.locate(ctx, name)
	if err != nil {
		return err
	}
	if whole, inMemory := body.(*bytes.Reader); inMemory && whole.Len() <= minPartSize {
		return s.putSmall(ctx, client, name, whole)
	}
	// Given a body that can seek, the SDK would declare its size in a header that compatible servers may not know.
	input := &transfermanager.UploadObjectInput{Bucket: &s.bucket, Key: key, Body: struct{ io.Reader }{body}}
	if s.config.KMSKeyID != "" {
		input.ServerSideEncryption, input.SSEKMSKeyID = types.ServerSideEncryptionAwsKms, &s.config.KMSKeyID
	}
	requests := &uploadRequests{Client: client}
	_, err = transfermanager.New(requests, func(o *transfermanager.Options) {
		o.PartSizeBytes = max(minPartSize, sizeHint/plannedParts)
		o.MultipartUploadThreshold, o.Concurrency = o.PartSizeBytes, parallelParts
		o.RequestChecksumCalculation = client.Options().RequestChecksumCalculation
		// With this, even a cancelled upload is aborted, since its parts are billed.
		o.FailTimeout = abortTimeout
	}).UploadObject(ctx, input)
	if _, inParts := errors.AsType[transfermanager.MultipartUploadError](err); inParts {
		err = errors.Join(errors.Unwrap(err), requests.abortFailure) // the upload's ID matters only if it is left
	}
	if err != nil {
		return s.explain("writing", name, err)
	}
	return nil
}

// putSmall saves the buffer of a whole part, which the log's two uploads a second would otherwise take each.
func (s *store) putSmall(ctx context.Context, client *s3.Client, name string, body *bytes.Reader) error {
	input := &s3.PutObjectInput{Bucket: &s.bucket, Key: new(s.prefix + name), Body: body}
	if s.config.KMSKeyID != "" {
		input.ServerSideEncryption, input.SSEKMSKeyId = s3types.ServerSideEncryptionAwsKms, &s.config.KMSKeyID
	}
	if _, err := (&uploadRequests{Client: client}).PutObject(ctx, input); err != nil {
		return s.explain("writing", name, err)
	}
	return nil
}

// uploadRequests adds what the transfer manager lacks: Content-MD5, which every server checks,
// and word of a failed abort.
type uploadRequests struct {
	*s3.Client
	abortFailure error
}

func (u *uploadRequests) PutObject(
	ctx context.Context, in *s3.PutObjectInput, options ...func(*s3.Options),
) (_ *s3.PutObjectOutput, err error) {
	if in.ContentMD5, err = contentMD5(in.Body); err != nil {
		return nil, err
	}
	return u.Client.PutObject(ctx, in, options...)
}

func (u *uploadRequests) UploadPart(
	ctx context.Context, in *s3.UploadPartInput, options ...func(*s3.Options),
) (out *s3.UploadPartOutput, err error) {
	if in.ContentMD5, err = contentMD5(in.Body); err == nil {
		// Parts are sent at once, and share the options.
		out, err = u.Client.UploadPart(ctx, in, append(slices.Clip(options), retryDamagedParts)...)
	}
	if err != nil {
		return nil, fmt.Errorf("part %d: %w", *in.PartNumber, err)
	}
	return out, nil
}

func retryDamagedParts(o *s3.Options) { o.Retryer = retry.AddWithErrorCodes(o.Retryer, "BadDigest") }

// AbortMultipartUpload keeps its failure aside. The transfer manager would drop it, or lose the first error to it.
func (u *uploadRequests) AbortMultipartUpload(
	ctx context.Context, in *s3.AbortMultipartUploadInput, options ...func(*s3.Options),
) (*s3.AbortMultipartUploadOutput, error) {
	out, err := u.Client.AbortMultipartUpload(ctx, in, options...)
	if err != nil && errorCode(err) != "NoSuchUpload" {
		u.abortFailure = fmt.Errorf("the unfinished upload %s is invisible but takes up space until it is aborted: %w",
			aws.ToString(in.UploadId), err)
	}
	return out, nil
}

// contentMD5 hashes a part, which the transfer manager holds in memory, and rewinds it.
func contentMD5(body io.Reader) (*string, error) {
	part, rewinds := body.(io.ReadSeeker)
	if !rewinds {
		return nil, fmt.Errorf("a %T cannot be read twice", body)
	}
	hash := md5.New()
	_, readErr := io.Copy(hash, part)
	_, seekErr := part.Seek(0, io.SeekStart)
	return aws.String(base64.StdEncoding.EncodeToString(hash.Sum(nil))), errors.Join(readErr, seekErr)
}
