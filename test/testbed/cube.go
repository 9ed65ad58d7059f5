package testbed

import (
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/stretchr/testify/require"

	"streamcube/build"
	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/cube/lookup"
	"streamcube/ingest/decode"
	"streamcube/ingest/file"
	"streamcube/segment"
	"streamcube/segment/cuboid"
	"streamcube/segment/reject"
	"streamcube/test/servers"
)

// FormatCubeFile returns the file of the test cube, which reads the events of GenerateEvents from topic.
func FormatCubeFile(name, topic string) string {
	return fmt.Sprintf(`name: %s
topics: [%s]
columns: {d: string, u: string, v: int}
dimensions: [d, v]
measures: [count(distinct u)]
batch: {interval: 50ms, max_events: 5000}
`, name, topic)
}

// GenerateEvents returns an event of the test cube for each number v in [from, to).
func GenerateEvents(from, to int) (events [][]byte) {
	for v := from; v < to; v++ {
		events = append(events, fmt.Appendf(nil, `{"d": "d%d", "u": "u%d", "v": %d}`, v%5, v%101, v))
	}
	return events
}

// OpenCatalog opens the data directory dir, and closes it when the test ends.
func OpenCatalog(t testing.TB, dir string) *catalog.Catalog {
	return OpenCatalogWithOptions(t, catalog.Options{}, dir)
}

// NewCatalog returns an empty catalog with the options of NewCatalogOptions.
func NewCatalog(t testing.TB) *catalog.Catalog {
	return OpenCatalogWithOptions(t, NewCatalogOptions(t), t.TempDir())
}

// NewCatalogOptions selects PostgreSQL if STREAMCUBE_TEST_CATALOG is set. The catalog uses the test's clock.
func NewCatalogOptions(t testing.TB) catalog.Options {
	database := servers.NewDatabaseURL(t)
	return catalog.Options{DatabaseURL: database, StoreURL: servers.GetStoreURL(t, database), Clock: time.Now}
}

// OpenCatalogWithOptions opens a catalog, and closes it when the test ends.
func OpenCatalogWithOptions(t testing.TB, options catalog.Options, dir string) *catalog.Catalog {
	t.Helper()
	c, err := options.Open(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return c
}

// ParseCube parses a cube file.
func ParseCube(t testing.TB, file string) *cube.Cube {
	t.Helper()
	c, err := cubefile.Parse("cube.yaml", []byte(file))
	require.NoError(t, err)
	return c
}

// DefineCubeFile adds a cube file to a catalog, with its lookups.
func DefineCubeFile(t testing.TB, c *catalog.Catalog, text string) catalog.Definition {
	t.Helper()
	parsed := ParseCube(t, text)
	tables, err := file.ReadLookups(t.Context(), parsed)
	require.NoError(t, err)
	return DefineCube(t, c, parsed, tables...)
}

// DefineCube commits a definition, and allows data loss.
func DefineCube(t testing.TB, c *catalog.Catalog, parsed *cube.Cube, tables ...*lookup.Table) catalog.Definition {
	t.Helper()
	proposal, err := c.Definitions.ProposeCube(t.Context(), parsed, tables, true)
	require.NoError(t, err)
	require.NoError(t, c.Commit(t.Context(), catalog.Edit{Proposal: proposal}))
	definition, err := c.Definitions.GetCurrent(t.Context(), parsed.Name)
	require.NoError(t, err)
	return definition
}

// ListRejects returns a cube's stored rejects, oldest first.
func ListRejects(t testing.TB, c *catalog.Catalog, name string) (rejects []reject.Reject) {
	t.Helper()
	files, err := c.Rejects.ListFiles(t.Context(), name)
	require.NoError(t, err)
	for _, f := range files {
		fileRejects, err := c.Files.ReadRejects(t.Context(), f)
		require.NoError(t, err)
		rejects = append(rejects, fileRejects...)
	}
	return rejects
}

// CommitEvents commits a segment of events to the cube name, and advances its partitions from their start to the
// positions in to.
func CommitEvents(t testing.TB, c *catalog.Catalog, name string, events [][]byte, to catalog.Positions) {
	t.Helper()
	snapshot, err := c.Manifest.GetSnapshot(t.Context(), name)
	require.NoError(t, err)
	state, err := c.Definitions.GetIngestState(t.Context(), snapshot.Definition)
	require.NoError(t, err)
	decoder := decode.New(snapshot.Cube)
	decoder.SetLookupTables(state.Tables)
	for _, event := range events {
		_, err := decoder.DecodeRecord(event, time.Time{})
		require.NoError(t, err)
	}
	built, err := c.Files.WriteSegment(t.Context(), snapshot.Definition, func(w io.Writer) (segment.Summary, error) {
		return build.Builder{Cube: snapshot.Cube, MemoryLimit: 1 << 30, Store: c.Files.Store}.BuildSegment(t.Context(), []arrow.Record{decoder.Flush()}, w)
	})
	require.NoError(t, err)
	require.NoError(t, c.Commit(t.Context(), catalog.Edit{
		Definition: snapshot.Definition, Add: []catalog.Segment{built}, To: to,
		Counters: catalog.Counters{Read: built.EventCount, Kept: built.EventCount},
	}))
}

// GetStatus returns the status of one cube.
func GetStatus(t testing.TB, c *catalog.Catalog, name string) catalog.Status {
	t.Helper()
	statuses, err := c.Statuses.ListAll(t.Context())
	require.NoError(t, err)
	return statuses[slices.IndexFunc(statuses, func(s catalog.Status) bool { return s.Cube == name })]
}

// RequireEvents requires that the segments of a test cube contain each of GenerateEvents(0, eventCount) exactly
// once.
func RequireEvents(t testing.TB, c *catalog.Catalog, name string, eventCount int) {
	t.Helper()
	snapshot, err := c.Manifest.GetSnapshot(t.Context(), name)
	require.NoError(t, err)
	var numbers []int64
	for _, s := range snapshot.Segments {
		numbers = append(numbers, readEventNumbers(t, c, s)...)
	}
	slices.Sort(numbers)
	for i, v := range numbers {
		if v != int64(i) {
			require.Failf(t, "an event is lost or duplicated", "found event %d, expected %d", v, i)
		}
	}
	require.Equal(t, []int64{int64(eventCount), int64(eventCount)}, []int64{int64(len(numbers)), catalog.CountEvents(snapshot.Segments)})
}

func readEventNumbers(t testing.TB, c *catalog.Catalog, s catalog.Segment) (numbers []int64) {
	t.Helper()
	reader, err := segment.Open(t.Context(), c.Files.Store, s.File)
	require.NoError(t, err)
	defer reader.Close()
	v := []string{"v"}
	scan := segment.ScanRequest{Cuboid: reader.FindCoveringCuboid(v), Dimensions: v, Measures: s.Definition.Measures[:1]}
	_, err = reader.ScanCuboid(t.Context(), scan, func(part cuboid.Part) error {
		for _, code := range part.Dimensions[0].Codes {
			numbers = append(numbers, part.Dimensions[0].Values.Words[code])
		}
		return nil
	})
	require.NoError(t, err)
	return numbers
}
