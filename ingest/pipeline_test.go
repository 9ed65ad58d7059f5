package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/ingest"
	"streamcube/internal/memory"
	"streamcube/test/testbed"
)

var partition = catalog.Partition{Topic: "list"}

// sliceSource returns values in chunks of random sizes. Its offsets start at 0.
type sliceSource struct {
	values                       [][]byte
	nextOffset, checkpointOffset int64
	random                       *rand.Rand
	// onEnd supplies the error of Next after the last record. By default it returns io.EOF.
	onEnd func(context.Context) error
}

func newSliceSource(values [][]byte) *sliceSource {
	return &sliceSource{values: values, random: rand.New(rand.NewPCG(1, 2)), onEnd: func(context.Context) error { return io.EOF }}
}

func (l *sliceSource) Next(ctx context.Context, limit int) (ingest.Chunk, error) {
	first, remaining := l.nextOffset, l.values[l.nextOffset:]
	if len(remaining) == 0 {
		return ingest.Chunk{}, l.onEnd(ctx)
	}
	values := remaining[:min(len(remaining), limit, 1+l.random.IntN(900))]
	l.nextOffset += int64(len(values))
	return ingest.Chunk{RecordCount: len(values), Records: func(yield func(*ingest.Record) bool) {
		for i, value := range values {
			yield(&ingest.Record{Value: value, Origin: "list", Offset: first + int64(i)})
		}
	}}, nil
}

func (l *sliceSource) WriteCheckpoint(b *catalog.Edit) {
	b.From, b.To = catalog.Positions{partition: {Offset: l.checkpointOffset}}, catalog.Positions{partition: {Offset: l.nextOffset}}
	l.checkpointOffset = l.nextOffset
}

// longIntervalCube is the test cube with a batch interval that never elapses in a test.
var longIntervalCube = strings.Replace(testbed.FormatCubeFile("t", "list"), "50ms", "1h", 1)

func newPipeline(t *testing.T, cubeFile string) *ingest.Pipeline {
	t.Helper()
	c := testbed.NewCatalog(t)
	return &ingest.Pipeline{Catalog: c, Definition: testbed.DefineCubeFile(t, c, cubeFile), Memory: memory.NewPool(256 << 20)}
}

func recordBatchSizes(p *ingest.Pipeline) *[]int64 {
	var sizes []int64
	p.OnCommit = func(b catalog.Edit) { sizes = append(sizes, b.Counters.Read) }
	return &sizes
}

func requireNoUnreferencedFiles(t *testing.T, c *catalog.Catalog) {
	t.Helper()
	files, err := c.Files.Store.List(t.Context(), "")
	require.NoError(t, err)
	require.Len(t, files, testbed.GetStatus(t, c, "t").SegmentCount)
}

func TestBatchEndsAtMaxEvents(t *testing.T) {
	p := newPipeline(t, longIntervalCube)
	sizes := recordBatchSizes(p)
	require.NoError(t, p.StreamSource(t.Context(), newSliceSource(testbed.GenerateEvents(0, 12_000))))
	require.Equal(t, []int64{5000, 5000, 2000}, *sizes)
	testbed.RequireEvents(t, p.Catalog, "t", 12_000)
}

func TestBatchEndsAtMemoryLimit(t *testing.T) {
	p := newPipeline(t, strings.Replace(longIntervalCube, "5000", "1000000", 1))
	p.Memory = memory.NewPool(1 << 20)
	sizes := recordBatchSizes(p)
	require.NoError(t, p.StreamSource(t.Context(), newSliceSource(testbed.GenerateEvents(0, 200_000))))
	require.Greater(t, len(*sizes), 3)
	testbed.RequireEvents(t, p.Catalog, "t", 200_000)
}

func TestBatchEndsAfterInterval(t *testing.T) {
	for _, delay := range []time.Duration{0, time.Second} {
		synctest.Test(t, func(t *testing.T) {
			p, startTime := newPipeline(t, testbed.FormatCubeFile("t", "list")), time.Now()
			p.GetBackpressureDelay = func() time.Duration { return delay }
			ctx, cancel := context.WithCancel(t.Context())
			p.OnCommit = func(catalog.Edit) { cancel() }
			idleSource := newSliceSource(testbed.GenerateEvents(0, 10))
			idleSource.onEnd = func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
			require.NoError(t, p.StreamSource(ctx, idleSource))
			require.Equal(t, 50*time.Millisecond+delay, time.Since(startTime), "on synctest's fake clock")
			testbed.RequireEvents(t, p.Catalog, "t", 10)
		})
	}
}

func TestStreamCommitsPendingRecordsWhenItStops(t *testing.T) {
	for name, expected := range map[string]error{"context cancelled": nil, "source error": errors.New("broken")} {
		t.Run(name, func(t *testing.T) {
			p, source := newPipeline(t, longIntervalCube), newSliceSource(testbed.GenerateEvents(0, 7000))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			source.onEnd = func(ctx context.Context) error {
				if expected != nil {
					return expected
				}
				cancel()
				return ctx.Err()
			}
			require.Equal(t, expected, p.StreamSource(ctx, source))
			testbed.RequireEvents(t, p.Catalog, "t", 7000)
		})
	}
}

func TestStaleWriterCommitsNothing(t *testing.T) {
	p := newPipeline(t, longIntervalCube)
	require.NoError(t, p.StreamSource(t.Context(), newSliceSource(testbed.GenerateEvents(0, 5000))))
	// The second batch starts at the catalog's offset, but must be discarded because the first one failed.
	require.ErrorIs(t, p.StreamSource(t.Context(), newSliceSource(testbed.GenerateEvents(0, 12_000))), catalog.ErrStale)
	testbed.RequireEvents(t, p.Catalog, "t", 5000)
	requireNoUnreferencedFiles(t, p.Catalog)
}

func TestLoadIsAtomic(t *testing.T) {
	p, values := newPipeline(t, longIntervalCube), testbed.GenerateEvents(0, 12_000)
	for range 2000 {
		values = append(values, []byte("bad"))
	}
	sizes := recordBatchSizes(p)
	_, err := p.LoadSource(t.Context(), newSliceSource(values), false)
	require.ErrorContains(t, err, "list, line 12000: ")
	testbed.RequireEvents(t, p.Catalog, "t", 0)
	requireNoUnreferencedFiles(t, p.Catalog)

	loaded, err := p.LoadSource(t.Context(), newSliceSource(values), true)
	require.NoError(t, err)
	require.Equal(t, []int64{14_000}, *sizes)
	require.Len(t, loaded.Add, 3)
	rejects := testbed.ListRejects(t, p.Catalog, "t")
	require.Len(t, rejects, 2000)
	for i, reject := range rejects {
		require.EqualValues(t, 12_000+i, reject.Offset)
	}
	testbed.RequireEvents(t, p.Catalog, "t", 12_000)
}

func TestCancelledLoadLeavesNoEventsOrFiles(t *testing.T) {
	p, source := newPipeline(t, longIntervalCube), newSliceSource(testbed.GenerateEvents(0, 12_000))
	ctx, cancel := context.WithCancel(t.Context())
	source.onEnd = func(ctx context.Context) error { cancel(); return ctx.Err() }
	_, err := p.LoadSource(ctx, source, false)
	require.ErrorIs(t, err, context.Canceled)
	testbed.RequireEvents(t, p.Catalog, "t", 0)
	requireNoUnreferencedFiles(t, p.Catalog)
}

func TestCountersIncludeEveryRecord(t *testing.T) {
	p := newPipeline(t, "name: t\ncolumns: {ts: timestamp, never: int}\ntime: {column: ts}\ndimensions: [day_start, never]\nretention: 30d")
	recent, old := fmt.Sprintf(`{"ts": %d}`, time.Now().Unix()), `{"ts": "2001-01-01T00:00:00Z"}`
	values := [][]byte{[]byte(recent), []byte(old), []byte("[" + recent + "," + old + "]"), []byte("{}"), nil}
	require.NoError(t, p.StreamSource(t.Context(), newSliceSource(values)))
	status := testbed.GetStatus(t, p.Catalog, "t")
	require.Equal(t, catalog.Counters{Read: 6, Kept: 2, Filtered: 2, Expired: 2, Rejected: 1, Tombstones: 1}, status.Counters)
	require.Equal(t, []string{"never"}, status.UnseenColumns)
}

func TestRejectsAreReplayedOnce(t *testing.T) {
	p := newPipeline(t, strings.Replace(longIntervalCube, "v: int", "v: {type: int, path: d}", 1))
	require.NoError(t, p.StreamSource(t.Context(), newSliceSource(append(testbed.GenerateEvents(0, 12_000), []byte{}))))
	p.Definition = testbed.DefineCubeFile(t, p.Catalog, longIntervalCube)

	for _, expected := range []catalog.Counters{{Read: 12_001, Kept: 12_000, Rejected: 1}, {Read: 1, Rejected: 1}} {
		replayed, err := p.ReplayRejects(t.Context(), nil)
		require.NoError(t, err)
		require.Equal(t, expected, replayed)
		require.Equal(t, catalog.Counters{Read: 12_001, Kept: 12_000, Rejected: 1}, testbed.GetStatus(t, p.Catalog, "t").Counters)
		testbed.RequireEvents(t, p.Catalog, "t", 12_000)
	}
}
