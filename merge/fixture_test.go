package merge_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/stretchr/testify/require"

	"streamcube/admin"
	"streamcube/build"
	"streamcube/catalog"
	"streamcube/cube/cubefile"
	"streamcube/ingest/decode"
	"streamcube/internal/memory"
	"streamcube/merge"
	"streamcube/segment"
	"streamcube/test/model"
	"streamcube/test/testbed"
)

const visitsCubeFile = `
name: t
columns: {ts: timestamp, page: int, user: int}
time: {column: ts}
dimensions: [day_start, page]
measures: [count(distinct user)]
`

// generateVisits returns one event on day for each user in [first, end).
func generateVisits(day string, first, end int) (lines []byte) {
	for user := first; user < end; user++ {
		lines = fmt.Appendf(lines, `{"ts":"%sT10:00:00Z","page":%d,"user":%d}`+"\n", day, user%7, user)
	}
	return lines
}

// fixture is a data directory with the cube t.
type fixture struct {
	*testing.T
	merge.Merger
	options    catalog.Options
	dir        string
	definition catalog.Definition
}

func newFixture(t *testing.T, yaml string) *fixture {
	f := &fixture{T: t, options: testbed.NewCatalogOptions(t), dir: t.TempDir()}
	f.Merger = f.openMerger()
	f.defineCube(yaml)
	return f
}

// openMerger opens another connection to the catalog, to simulate a second process.
func (f *fixture) openMerger() merge.Merger {
	c, err := f.options.Open(f.Context(), f.dir)
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, c.Close()) })
	return merge.Merger{Catalog: c, Memory: memory.NewPool(1 << 30)}
}

func (f *fixture) defineCube(yaml string) {
	c, err := cubefile.Parse("t.yaml", []byte(yaml))
	require.NoError(f, err)
	f.definition = testbed.DefineCube(f.T, f.Catalog, c)
}

// commitSegment commits lines as one segment, regardless of their windows.
func (f *fixture) commitSegment(lines ...[]byte) catalog.Segment {
	decoder := decode.New(f.definition.Cube)
	for line := range bytes.Lines(slices.Concat(lines...)) {
		if _, err := decoder.DecodeRecord(line, time.Time{}); err != nil {
			require.NoError(f, err)
		}
	}
	s, err := f.Catalog.Files.WriteSegment(f.Context(), f.definition, func(w io.Writer) (segment.Summary, error) {
		return build.Builder{Cube: f.definition.Cube, MemoryLimit: 1 << 30, Store: f.Catalog.Files.Store}.BuildSegment(f.Context(), []arrow.Record{decoder.Flush()}, w)
	})
	require.NoError(f, err)
	batch := catalog.Edit{Definition: f.definition, Add: []catalog.Segment{s}, Counters: catalog.Counters{Read: s.EventCount, Kept: s.EventCount}}
	require.NoError(f, f.Catalog.Commit(f.Context(), batch))
	return s
}

func (f *fixture) mergeAll() {
	require.NoError(f, f.MergeAndWait(f.Context(), "t", catalog.MergeRequest{All: true}))
}

func (f *fixture) getSnapshot() catalog.Snapshot {
	s, err := f.Catalog.Manifest.GetSnapshot(f.Context(), "t")
	require.NoError(f, err)
	return s
}

// listEventCounts returns the event count of each segment, in ascending order.
func (f *fixture) listEventCounts() (eventCounts []int64) {
	for _, s := range f.getSnapshot().Segments {
		eventCounts = append(eventCounts, s.EventCount)
	}
	slices.Sort(eventCounts)
	return eventCounts
}

// countOutboxEvents counts the events of a kind in the outbox.
func (f *fixture) countOutboxEvents(kind string) int {
	events, err := f.Catalog.Outbox.ListUnsent(f.Context(), 10_000)
	require.NoError(f, err)
	return len(slices.DeleteFunc(events, func(e catalog.Event) bool { return e.Kind != kind }))
}

func (f *fixture) requireVerified() {
	report, err := admin.VerifyCatalog(f.Context(), f.Catalog)
	require.NoError(f, err)
	require.Empty(f, report.Problems)
}

func (f *fixture) runQuery(sql string) []model.Row { return testbed.QueryRows(f, f.Catalog, sql) }

func (f *fixture) requireScalarResult(sql string, expected int) {
	f.Helper()
	require.Equal(f, []model.Row{model.Row("").AppendText(new(fmt.Sprint(expected)))}, f.runQuery(sql), sql)
}
