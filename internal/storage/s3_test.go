package storage

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"streamcube/internal/netpolicy"
	"streamcube/test/servers"
)

// testBucket is a prefix on a real S3 server, behind a proxy that counts requests and injects faults.
type testBucket struct {
	*S3
	t                        *testing.T
	url                      string
	requestCount             atomic.Int64
	parts                    sync.Map     // keyed by part number, because a part may be retried
	failCount, truncateCount atomic.Int64 // the number of upcoming requests to fail or truncate
}

func newTestBucket(t *testing.T, cacheBlocks int64) *testBucket {
	b, forward := &testBucket{t: t}, httputil.NewSingleHostReverseProxy(servers.RequireS3Endpoint(t))
	forward.ModifyResponse = func(r *http.Response) error {
		if r.StatusCode == http.StatusPartialContent && b.truncateCount.Add(-1) >= 0 {
			defer r.Body.Close()
			r.Body = io.NopCloser(strings.NewReader("a"))
		}
		return nil
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.requestCount.Add(1); r.URL.Query().Has("partNumber") {
			b.parts.Store(r.URL.Query().Get("partNumber"), nil)
		}
		if b.failCount.Add(-1) >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	b.url = servers.NewS3StoreURL(t, proxy.URL)
	b.S3 = openS3(t, b.url, cacheBlocks)
	return b
}

func openS3(t *testing.T, url string, cacheBlocks int64) *S3 {
	address, err := ParseS3(url)
	require.NoError(t, err)
	s, err := NewS3(address, t.TempDir(), cacheBlocks*blockBytes, netpolicy.Policy{})
	require.NoError(t, err)
	return s
}

// putRandomFile writes random bytes, and returns them with the open file.
func (b *testBucket) putRandomFile(name string, size int) ([]byte, File) {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	require.NoError(b.t, WriteFile(b.t.Context(), b, name, func(w io.Writer) error { _, err := w.Write(data); return err }))
	file, err := b.Open(b.t.Context(), name)
	require.NoError(b.t, err)
	require.EqualValues(b.t, size, file.Size())
	return data, file
}

func (b *testBucket) assertRange(expected []byte, file File, from, to int) {
	actual := make([]byte, to-from)
	_, err := file.ReadAt(actual, int64(from))
	assert.NoError(b.t, err)
	assert.True(b.t, string(expected[from:to]) == string(actual), "bytes %d to %d", from, to)
}

func TestS3WritesInPartsAndReadsRangesThroughASmallCache(t *testing.T) {
	b := newTestBucket(t, 3)
	expected, file := b.putRandomFile("é +%/1", 17*blockBytes+5)
	require.ElementsMatch(t, []any{"1", "2"}, slices.Collect(maps.Keys(maps.Collect(b.parts.Range))))
	var readers sync.WaitGroup
	for seed := range uint64(4) {
		readers.Go(func() {
			for random, i := rand.New(rand.NewPCG(seed, 0)), 0; i < 20; i++ {
				from := len(expected) - random.IntN(5*blockBytes)
				b.assertRange(expected, file, from, min(len(expected), from+random.IntN(2*blockBytes)))
			}
		})
	}
	readers.Wait()
	cached, err := b.cache.file.Stat()
	require.NoError(t, err)
	require.LessOrEqual(t, cached.Size(), int64(3*blockBytes))

	b.requestCount.Store(0)
	b.assertRange(expected, file, 10, blockBytes+1)
	b.assertRange(expected, file, 0, 2*blockBytes)
	require.EqualValues(t, 2, b.requestCount.Load())
	n, err := file.ReadAt(make([]byte, 9), int64(len(expected)-4))
	require.Equal(t, []any{4, io.EOF}, []any{n, err})
}

func TestS3RetriesFailedRequests(t *testing.T) {
	b := newTestBucket(t, 1)
	b.failCount.Store(2)
	expected, file := b.putRandomFile("a/1", 1000)
	b.failCount.Store(1)
	b.truncateCount.Store(1)
	b.assertRange(expected, file, 0, 1000)
}

func TestS3ReportsDeletedFilesAsMissing(t *testing.T) {
	b, ctx := newTestBucket(t, 1), t.Context()
	_, file := b.putRandomFile("a/1", 10)
	require.NoError(t, b.Delete(ctx, "a/1"))
	require.NoError(t, b.Delete(ctx, "a/1"))
	_, err := b.Open(ctx, "a/1")
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = file.ReadAt(make([]byte, 1), 0)
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestS3ListsMoreThanAPage(t *testing.T) {
	const fileCount = 1005
	b := newTestBucket(t, 1)
	b.putRandomFile("b/1", 0)
	var writers errgroup.Group
	writers.SetLimit(8)
	for i := range fileCount {
		writers.Go(func() error {
			return WriteFile(t.Context(), b, fmt.Sprintf("a/%04d", i), func(io.Writer) error { return nil })
		})
	}
	require.NoError(t, writers.Wait())
	entries, err := b.List(t.Context(), "a/")
	require.NoError(t, err)
	require.Len(t, entries, fileCount)
	require.Equal(t, "a/1004", entries[fileCount-1].Name)
}

func TestS3PingReportsTheCause(t *testing.T) {
	b := newTestBucket(t, 1)
	require.NoError(t, b.Ping(t.Context()))
	require.ErrorContains(t, openS3(t, strings.Replace(b.url, "streamcube", "absent", 1), 1).Ping(t.Context()), "bucket does not exist")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	err := openS3(t, b.url, 1).Ping(t.Context())
	require.ErrorContains(t, err, "AWS_SECRET_ACCESS_KEY")
	require.NotContains(t, err.Error(), "hunter2")
}

func TestParseS3(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:1")
	for text, expected := range map[string]string{
		"s3://cubes": "s3://cubes/?endpoint=http://127.0.0.1:1",
		"s3://cubes/a%20b/c/?endpoint=https://127.0.0.1:2/": "s3://cubes/a%20b/c/?endpoint=https://127.0.0.1:2",
	} {
		address, err := ParseS3(text)
		require.NoError(t, err)
		require.Equal(t, expected, address.String())
	}
	for _, text := range []string{"cubes", "s3://", "s3://key:hunter2@cubes", "s3://cubes?secret=hunter2", "s3://cubes?endpoint=hunter2"} {
		_, err := ParseS3(text)
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
