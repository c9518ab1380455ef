package s3store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// An upload holds at most partBuffers parts in memory: 32 MiB, up to 70 GiB.
const (
	minPartSize  = 8 << 20
	partBuffers  = 4
	plannedParts = 9_000 // S3 allows 10,000, and the size is only a hint
	abortTimeout = 30 * time.Second
)

func (s *store) Put(ctx context.Context, name string, body io.Reader, sizeHint int64) error {
	client, key, err := s.locate(ctx, name)
	if err != nil {
		return err
	}
	u := upload{client: client, bucket: &s.bucket, key: key}
	if s.config.KMSKeyID != "" {
		u.encryption, u.kmsKeyID = types.ServerSideEncryptionAwsKms, &s.config.KMSKeyID
	}
	first, last, err := readPart(body, make([]byte, max(minPartSize, sizeHint/plannedParts)))
	switch {
	case err != nil:
	case last:
		err = u.whole(ctx, first)
	default:
		err = u.inParts(ctx, first, body)
	}
	if err != nil {
		return s.explain("writing", name, err)
	}
	return nil
}

func readPart(body io.Reader, buffer []byte) (part []byte, last bool, err error) {
	n, err := snapshot.ReadChunk(body, buffer)
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is an early one.
		return buffer[:n], true, nil
	}
	return buffer[:n], false, err
}

type upload struct {
	client      *s3.Client
	bucket, key *string
	encryption  types.ServerSideEncryption
	kmsKeyID    *string
	id          *string
}

func (u *upload) whole(ctx context.Context, data []byte) error {
	_, err := u.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: u.bucket, Key: u.key, Body: bytes.NewReader(data), ContentMD5: contentMD5(data),
		ServerSideEncryption: u.encryption, SSEKMSKeyId: u.kmsKeyID,
	})
	return err
}

func (u *upload) inParts(ctx context.Context, first []byte, rest io.Reader) error {
	created, err := u.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: u.bucket, Key: u.key, ServerSideEncryption: u.encryption, SSEKMSKeyId: u.kmsKeyID,
	})
	if err != nil {
		return err
	}
	u.id = created.UploadId
	parts, err := u.sendParts(ctx, first, rest)
	if err == nil {
		_, err = u.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: u.bucket, Key: u.key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		})
	}
	if err != nil {
		return errors.Join(err, u.abort(ctx))
	}
	return nil
}

func (u *upload) sendParts(ctx context.Context, data []byte, rest io.Reader) ([]types.CompletedPart, error) {
	free := make(chan []byte, partBuffers)
	for range partBuffers - 1 {
		free <- make([]byte, len(data))
	}
	group, ctx := errgroup.WithContext(ctx)
	var sent []*types.CompletedPart
	var readErr error
	for number, last := int32(1), false; len(data) > 0 && readErr == nil; number++ {
		part, body := &types.CompletedPart{PartNumber: aws.Int32(number)}, data
		sent = append(sent, part)
		group.Go(func() error {
			defer func() { free <- body }()
			return u.sendPart(ctx, part, body)
		})
		if last {
			break
		}
		data, last, readErr = readPart(rest, <-free)
		readErr = cmp.Or(readErr, ctx.Err())
	}
	// Parts still in flight could outlive an abort, so wait even after an error.
	if err := cmp.Or(group.Wait(), readErr); err != nil {
		return nil, err
	}
	parts := make([]types.CompletedPart, len(sent))
	for i, part := range sent {
		parts[i] = *part
	}
	return parts, nil
}

func (u *upload) sendPart(ctx context.Context, part *types.CompletedPart, data []byte) error {
	result, err := u.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: u.bucket, Key: u.key, UploadId: u.id, PartNumber: part.PartNumber,
		Body: bytes.NewReader(data), ContentMD5: contentMD5(data),
	}, retryDamagedParts)
	if err != nil {
		return fmt.Errorf("part %d: %w", *part.PartNumber, err)
	}
	part.ETag = result.ETag
	return nil
}

func retryDamagedParts(o *s3.Options) { o.Retryer = retry.AddWithErrorCodes(o.Retryer, "BadDigest") }

// abort runs even when the upload was cancelled, since its parts are billed.
func (u *upload) abort(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	_, err := u.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: u.bucket, Key: u.key, UploadId: u.id})
	if err != nil && errorCode(err) != "NoSuchUpload" {
		return fmt.Errorf("the unfinished upload %s is invisible but takes up space until it is aborted: %w", aws.ToString(u.id), err)
	}
	return nil
}

func contentMD5(data []byte) *string {
	sum := md5.Sum(data)
	return aws.String(base64.StdEncoding.EncodeToString(sum[:]))
}
