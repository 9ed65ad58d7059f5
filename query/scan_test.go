package query_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"streamcube/internal/storage"
	"streamcube/query"
)

const daysCube = `
name: t
columns: {ts: timestamp, a: string, n: int, u: int}
time: {column: ts}
`

func formatEvent(ts, a string, n int) string {
	return fmt.Sprintf(`{"ts": %q, "a": %q, "n": %d, "u": %[3]d}`, ts, a, n)
}

// generateEvents returns events of one day, one for each n in [from, to).
func generateEvents(from, to int) (events []string) {
	for n := from; n < to; n++ {
		events = append(events, formatEvent("2026-03-01", fmt.Sprint("a", n%3), n))
	}
	return events
}

// getExplainColumn returns a column of EXPLAIN.
func (f *fixture) getExplainColumn(sql string, column int) (cells []string) {
	for row := range strings.SplitSeq(f.queryText("explain "+sql), " ; ") {
		cells = append(cells, strings.Split(row, "|")[column])
	}
	return cells
}

const planColumn, rowsReadColumn = 2, 6

func TestEachSegmentUsesItsSmallestCuboid(t *testing.T) {
	f := newFixture(t, daysCube+"dimensions: [day_start, hour_start, a]")
	f.addEvents(formatEvent("2026-03-01 05:00", "x", 1), formatEvent("2026-03-01 06:00", "z", 1))
	f.addEvents(formatEvent("2026-03-01 07:00", "x", 1), formatEvent("2026-03-02 07:00", "y", 1), formatEvent("2026-03-02 08:00", "y", 1))
	f.addEvents(formatEvent("2026-03-02 09:00", "x", 1), formatEvent("2026-03-03 09:00", "x", 1))
	for where, expected := range map[string][]string{
		"true":                       {"cuboid ()", "cuboid ()", "cuboid ()"},
		"ts >= '2026-03-02'":         {"pruned by min/max", "cuboid (day_start)", "cuboid ()"},
		"hour_start >= '2026-03-02'": {"pruned by min/max", "cuboid (day_start)", "cuboid ()"},
		"ts < '2026-03-02 08:00'":    {"cuboid ()", "cuboid (day_start, hour_start)", "pruned by min/max"},
		"a = 'y'":                    {"pruned by dictionary", "cuboid (a)", "pruned by min/max"},
		"a is null or a in ('z')":    {"cuboid (a)", "pruned by min/max", "pruned by min/max"},
	} {
		assert.Equal(t, expected, f.getExplainColumn("select count(*) from t where "+where, planColumn), where)
	}
}

func TestBlocksArePruned(t *testing.T) {
	f := newFixture(t, daysCube+"dimensions: [n]")
	f.addEvents(generateEvents(0, 50_000)...)
	const sql = "select count(*) from t where n in (7, 8)"
	require.Equal(t, "2", f.queryText(sql))
	var rowsRead int
	_, err := fmt.Sscan(f.getExplainColumn(sql, rowsReadColumn)[0], &rowsRead)
	require.NoError(t, err)
	require.Less(t, rowsRead, 25_000)
}

func TestUnionOfLargeDistinctSets(t *testing.T) {
	f := newFixture(t, daysCube+"dimensions: [a]\nmeasures: [count(distinct u)]")
	f.addEvents(generateEvents(0, 300_000)...)
	require.Equal(t, "300000", f.queryText("select count(distinct u) from t group by length(a)"))
}

func TestDistinctCountAcrossMergesAndUnusedIDs(t *testing.T) {
	f := newFixture(t, daysCube+"dimensions: [a]\nmeasures: [count(distinct u)]")
	for step := range 12 {
		f.addEvents(generateEvents(step*50, step*50+120)...)
		switch step % 4 {
		case 1:
			f.appendGlobalID("u", int64(step*50+119))
		case 3:
			f.mergeAll()
		}
		require.Equal(t, fmt.Sprint(step*50+120), f.queryText("select count(distinct u) from t"))
	}
}

func TestFilterExceedingResultCache(t *testing.T) {
	f := newFixture(t, daysCube+"dimensions: [n, u]")
	f.addEvents(generateEvents(0, 2000)...)
	require.Equal(t, "15", f.queryText("select count(*) from t where n < 5 or u >= 1990"))
}

func TestQueryFailsOnFieldMissingFromOlderSegments(t *testing.T) {
	f := newFixture(t, daysCube+"dimensions: [day_start]")
	f.addEvents(formatEvent("2026-03-01", "x", 1))
	f.defineCube(daysCube + "dimensions: [a, month_start, day_start]\nmeasures: [sum(n)]")
	f.addEvents(formatEvent("2026-03-02", "y", 2))
	since := "only since " + f.definition.DefinedAt.UTC().Format(time.RFC3339)
	for _, sql := range []string{"select sum(n) from t", "select a from t group by a", "select count(*) from t where a is null"} {
		err := f.requireQueryError(sql)
		require.ErrorContains(t, err, since)
		require.ErrorContains(t, err, "filter by ts >= '2026-03-02T00:00:00Z'")
	}
	require.Equal(t, "y|2", f.queryText("select a, sum(n) from t where ts >= '2026-03-02T00:00:00Z' group by a"))
	require.Equal(t, "2026-03-01T00:00:00Z|2", f.queryText("select date_trunc('month', ts), count(*) from t group by 1"))
}

func TestExpiredEventsAreExcluded(t *testing.T) {
	f := newFixture(t, daysCube+"dimensions: [day_start, a]\nretention: 10d")
	daysAgo := func(days int) string { return time.Now().AddDate(0, 0, -days).Format(time.RFC3339) }
	f.addEvents(formatEvent(daysAgo(20), "old", 1), formatEvent(daysAgo(5), "new", 1))
	require.Equal(t, "new", f.queryText("select a from t group by a"))
}

// instrumentedStore counts open files, and calls beforeOpen before each open.
type instrumentedStore struct {
	storage.Store
	beforeOpen                       func(name string)
	totalOpenCount, currentOpenCount atomic.Int64
}

func (f *fixture) instrumentStore() *instrumentedStore {
	store := &instrumentedStore{Store: f.catalog.Files.Store, beforeOpen: func(string) {}}
	f.catalog.Files.Store = store
	return store
}

func (s *instrumentedStore) Open(ctx context.Context, name string) (storage.File, error) {
	s.beforeOpen(name)
	file, err := s.Store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	s.totalOpenCount.Add(1)
	s.currentOpenCount.Add(1)
	return instrumentedFile{file, s}, nil
}

type instrumentedFile struct {
	storage.File
	store *instrumentedStore
}

func (f instrumentedFile) Close() error {
	f.store.currentOpenCount.Add(-1)
	return f.File.Close()
}

func TestQueryRetriesAfterFileDeletion(t *testing.T) {
	f := newFixture(t, daysCube+"dimensions: [a]")
	f.addEvents(generateEvents(0, 3)...)
	store := f.instrumentStore()
	store.beforeOpen = func(name string) {
		store.beforeOpen = func(string) {}
		f.addEvents(generateEvents(3, 5)...)
		f.mergeAll()
		require.NoError(t, store.Delete(t.Context(), name))
	}
	require.Equal(t, "5", f.queryText("select count(*) from t"))

	f.addEvents(generateEvents(5, 6)...)
	store.beforeOpen = func(name string) { _ = store.Delete(t.Context(), name) }
	err := f.requireQueryError("select count(*) from t")
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorIs(t, err, query.ErrStorage)
}

func TestQueryAtIgnoresLaterCommits(t *testing.T) {
	f := newSalesFixture(t)
	snapshot, err := f.catalog.Manifest.GetSnapshot(t.Context(), "t")
	require.NoError(t, err)
	f.addEvents(`{"ts": "2024-10-27"}`)
	f.mergeAll()
	result, err := f.ExecuteSQLAt(t.Context(), snapshot, "select count(*) from t")
	require.NoError(t, err)
	require.Equal(t, []int64{90}, result.Columns[0].Words)
	_, err = f.ExecuteSQLAt(t.Context(), snapshot, "select count(*) from other")
	require.ErrorContains(t, err, "the snapshot is of t")
}

func TestCachedFilesCloseAfterIdleTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newSalesFixture(t)
		store := f.instrumentStore()
		f.queryText("select count(*) from t")
		f.queryText("select country from t group by 1")
		require.EqualValues(t, 3, store.totalOpenCount.Load())
		require.EqualValues(t, 3, store.currentOpenCount.Load())
		time.Sleep(3 * time.Minute)
		require.Zero(t, store.currentOpenCount.Load())
	})
}

func TestMemoryIsBounded(t *testing.T) {
	f := newFixture(t, daysCube+"dimensions: [a, n]\nmeasures: [count(distinct u)]")
	for segment := range 40 {
		f.addEvents(generateEvents(segment*100, segment*100+3000)...)
	}
	f.limitMemory(2 << 20)
	store := f.instrumentStore()
	// The cells of all segments together exceed the memory limit, but the result does not.
	require.Equal(t, "6900|120000", f.queryText("select count(*), sum(events) from (select n, count(*) events from t group by n) x"))
	require.Less(t, store.currentOpenCount.Load(), int64(30))
	require.Equal(t, "2300 ; 2300 ; 2300", f.queryText("select count(distinct u) from t group by a"))
	require.ErrorContains(t, f.requireQueryError("select lpad('', 1000) || n from t group by n"), "memory limit of")
}

func TestQueryStopsOnCancellationOrTimeout(t *testing.T) {
	f := newSalesFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	f.instrumentStore().beforeOpen = func(string) { cancel() }
	_, err := f.ExecuteSQL(ctx, "select count(*) from t")
	require.ErrorIs(t, err, context.Canceled)

	f.Timeout = time.Nanosecond
	err = f.requireQueryError("select count(*) from t")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorContains(t, err, "time limit of 1ns")
}

func TestQueriesRunConcurrentlyWithMerge(t *testing.T) {
	f := newSalesFixture(t)
	var queries sync.WaitGroup
	for range 8 {
		queries.Go(func() {
			for range 20 {
				result, err := f.ExecuteSQL(t.Context(), "select count(distinct u), count(*) from t where country <> 'x' or size > 9 or true")
				if assert.NoError(t, err) {
					assert.Equal(t, []int64{90}, result.Columns[1].Words)
				}
			}
		})
	}
	f.mergeAll()
	queries.Wait()
}
