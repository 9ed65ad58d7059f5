package query_test

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/internal/memory"
	"streamcube/internal/vector"
	"streamcube/merge"
	"streamcube/query"
	"streamcube/segment/dict"
	"streamcube/test/testbed"
)

const salesCube = `
name: t
columns: {ts: timestamp, country: string, status: string, size: int, u: string, v: int, price: "decimal(12,2)", f: float}
time: {column: ts, zone: Europe/Paris}
dimensions: [day_start, hour_start, country, status, size]
measures: [sum(v), count(v), sum(price), min(price), max(price), sum(f), count(distinct u)]
`

// fixture is a data directory with a cube named t.
type fixture struct {
	*query.Engine
	t          *testing.T
	catalog    *catalog.Catalog
	definition catalog.Definition
}

func newFixture(t *testing.T, yaml string) *fixture {
	t.Helper()
	f := &fixture{t: t, catalog: testbed.OpenCatalog(t, t.TempDir())}
	f.limitMemory(256 << 20)
	f.defineCube(yaml)
	return f
}

// newSalesFixture returns a fixture with testdata/events.jsonl in three segments.
func newSalesFixture(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t, salesCube)
	events, err := os.ReadFile("testdata/events.jsonl")
	require.NoError(t, err)
	for lines := range slices.Chunk(slices.Collect(strings.Lines(string(events))), 30) {
		f.addEvents(lines...)
	}
	return f
}

func (f *fixture) limitMemory(bytes int64) {
	f.Engine = query.NewEngine(f.catalog, memory.NewPool(bytes))
	f.t.Cleanup(f.Close)
}

func (f *fixture) defineCube(yaml string) {
	f.definition = testbed.DefineCubeFile(f.t, f.catalog, yaml)
}

// addEvents commits a segment of JSON events.
func (f *fixture) addEvents(events ...string) {
	f.t.Helper()
	var records [][]byte
	for _, event := range events {
		records = append(records, []byte(event))
	}
	testbed.CommitEvents(f.t, f.catalog, "t", records, nil)
}

func (f *fixture) mergeAll() {
	f.t.Helper()
	merger := &merge.Merger{Catalog: f.catalog, Memory: memory.NewPool(256 << 20)}
	require.NoError(f.t, merger.MergeAndWait(f.t.Context(), "t", catalog.MergeRequest{All: true}))
}

// appendGlobalID appends a value to a global dictionary, as an uncommitted merge does.
func (f *fixture) appendGlobalID(column string, word int64) {
	f.t.Helper()
	snapshot, err := f.catalog.Manifest.GetSnapshot(f.t.Context(), "t")
	require.NoError(f.t, err)
	global, err := dict.OpenGlobal(f.t.Context(), f.catalog.Files.Store, snapshot.Dictionaries[column])
	require.NoError(f.t, err)
	defer global.Close()
	values := &vector.Vector{Type: vector.Type{Kind: vector.Int}, Words: []int64{word}}
	require.NoError(f.t, f.catalog.Files.AppendDictionary(f.t.Context(), f.definition, catalog.DictionaryAppend{
		Column: column, FirstID: global.Len(), ValueCount: 1,
		WriteChunk: func(w io.Writer) (int, error) { return global.AppendValues(values, w) },
	}))
}

func (f *fixture) runQuery(sql string) *query.Result {
	f.t.Helper()
	result, err := f.ExecuteSQL(f.t.Context(), sql)
	require.NoError(f.t, err, sql)
	return result
}

// queryText runs sql and formats its result as "a|b ; c|d".
func (f *fixture) queryText(sql string) string {
	f.t.Helper()
	result := f.runQuery(sql)
	rows := make([]string, result.Len())
	for row := range rows {
		cells := slices.Repeat([]string{"NULL"}, len(result.Columns))
		for i, column := range result.Columns {
			if !column.IsNull(row) {
				cells[i] = string(column.FormatValue(nil, row, result.Zone))
			}
		}
		rows[row] = strings.Join(cells, "|")
	}
	return strings.Join(rows, " ; ")
}

func (f *fixture) requireQueryError(sql string) error {
	f.t.Helper()
	_, err := f.ExecuteSQL(f.t.Context(), sql)
	require.Error(f.t, err, sql)
	return err
}
