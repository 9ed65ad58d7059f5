package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/minio/minio-go/v7"

	"streamcube/internal/netpolicy"
)

const (
	// requestTimeout limits a request including its retries, so that an unresponsive server causes an error.
	requestTimeout = 30 * time.Second
	// minUploadBytesPerSecond extends the timeout of an upload in proportion to its size.
	minUploadBytesPerSecond = 1 << 20
	// maxDownloadAttempts applies to a truncated response body. The client itself retries earlier failures.
	maxDownloadAttempts = 3
)

// S3 is a store in a bucket. Reads are cached on the local disk.
type S3 struct {
	address S3Address
	client  *minio.Core
	local   diskStore
	cache   *blockCache
}

// NewS3 returns the store at address, without sending a request. Its scratch files, and a cache of at most
// cacheBytes, are in the local directory.
func NewS3(address S3Address, directory string, cacheBytes int64, network netpolicy.Policy) (*S3, error) {
	client, err := address.newClient(network)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address.FormatLocation(), err)
	}
	local := diskStore{directory}
	return &S3{address, client, local, newBlockCache(local, cacheBytes)}, nil
}

// Ping returns an error if the bucket cannot be listed.
func (s *S3) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for object := range s.client.ListObjectsIter(ctx, s.address.bucket, minio.ListObjectsOptions{Prefix: s.address.prefix, MaxKeys: 1}) {
		return s.wrapError("list", "", object.Err)
	}
	return s.wrapError("list", "", ctx.Err())
}

// wrapError adds the operation and the object's URL to err. It replaces context.DeadlineExceeded, so that callers
// do not interpret a request timeout as their own deadline.
func (s *S3) wrapError(operation, name string, err error) error {
	code := minio.ToErrorResponse(err).Code
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("the request timed out")
	case code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case code == minio.NoSuchBucket:
		err = errors.New("the bucket does not exist: create it, or correct --store")
	case code == minio.AccessDenied, code == minio.InvalidAccessKeyID, code == minio.SignatureDoesNotMatch:
		err = fmt.Errorf("%w (check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the bucket's policy)", err)
	}
	return &fs.PathError{Op: operation, Path: s.address.FormatLocation() + name, Err: err}
}

// Create buffers the content in a scratch file, so that any part of the upload can be retried.
func (s *S3) Create(ctx context.Context, name string) (Writer, error) {
	if !fs.ValidPath(name) {
		return nil, fmt.Errorf("%q is not a valid file name in the store", name)
	}
	spool, err := s.CreateScratch(ctx)
	if err != nil {
		return nil, err
	}
	return s3Writer{spool, func() error { return s.uploadFile(ctx, name, spool) }}, nil
}

type s3Writer struct {
	ScratchFile
	upload func() error
}

func (w s3Writer) Sync() error { return w.upload() }

// uploadFile sends up to 16 MiB in one request, and a larger file in parts, four at a time.
func (s *S3) uploadFile(ctx context.Context, name string, file File) error {
	size := file.Size()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(size/minUploadBytesPerSecond)*time.Second)
	defer cancel()
	_, err := s.client.Client.PutObject(ctx, s.address.bucket, s.address.prefix+name, io.NewSectionReader(file, 0, size), size, minio.PutObjectOptions{})
	return s.wrapError("write", name, err)
}

// Open returns a file whose reads, unlike those of a local file, fail after it is deleted.
func (s *S3) Open(ctx context.Context, name string) (File, error) {
	statCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	object, err := s.client.StatObject(statCtx, s.address.bucket, s.address.prefix+name, minio.StatObjectOptions{})
	if err != nil {
		return nil, s.wrapError("open", name, err)
	}
	ctx = context.WithoutCancel(ctx) // the file may outlive it, and readers share downloads
	return &cachedFile{s.cache, name, object.Size, func(data []byte, offset int64) error {
		return s.wrapError("read", name, s.downloadRange(ctx, name, data, offset))
	}}, nil
}

func (s *S3) downloadRange(ctx context.Context, name string, data []byte, offset int64) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+int64(len(data))-1); err != nil {
		return err
	}
	var requestErr error
	_, err := backoff.Retry(ctx, func() (int, error) {
		var body io.ReadCloser
		if body, _, _, requestErr = s.client.GetObject(ctx, s.address.bucket, s.address.prefix+name, options); requestErr != nil {
			return 0, nil //nolint:nilerr // The client has already retried.
		}
		defer body.Close()
		return io.ReadFull(body, data)
	}, backoff.WithMaxTries(maxDownloadAttempts))
	return cmp.Or(requestErr, err)
}

// List returns the files whose names start with prefix. It requests them one page at a time.
func (s *S3) List(ctx context.Context, prefix string) (entries []Entry, err error) {
	options := minio.ListObjectsOptions{Prefix: s.address.prefix + prefix, Recursive: true}
	for object := range s.client.ListObjectsIter(ctx, s.address.bucket, options) {
		if object.Err != nil {
			return nil, s.wrapError("list", prefix, object.Err)
		}
		if !strings.HasSuffix(object.Key, "/") { // some tools create such keys as directory markers
			entries = append(entries, Entry{strings.TrimPrefix(object.Key, s.address.prefix), object.Size, object.LastModified})
		}
	}
	return entries, ctx.Err()
}

// Delete removes a file, if it exists.
func (s *S3) Delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := s.client.RemoveObject(ctx, s.address.bucket, s.address.prefix+name, minio.RemoveObjectOptions{})
	return ignoreNotExist(s.wrapError("delete", name, err))
}

// CreateScratch returns a local file.
func (s *S3) CreateScratch(ctx context.Context) (ScratchFile, error) {
	return s.local.CreateScratch(ctx)
}
