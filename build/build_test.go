package build_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/stretchr/testify/require"

	"streamcube/build"
	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/ingest/decode"
	"streamcube/internal/aggregate"
	"streamcube/internal/storage"
	"streamcube/internal/vector"
	"streamcube/segment"
	"streamcube/segment/cuboid"
	"streamcube/test/model"
	"streamcube/test/storagetest"
)

func parseCube(t testing.TB, yaml []byte) *cube.Cube {
	t.Helper()
	c, err := cubefile.Parse("t.yaml", yaml)
	require.NoError(t, err, "%s", yaml)
	return c
}

func decodeFlatTable(t testing.TB, c *cube.Cube, lines []byte, splitRows int) (flatTable []arrow.Record) {
	t.Helper()
	decoder := decode.New(c)
	for line := range bytes.Lines(lines) {
		if _, err := decoder.DecodeRecord(line, time.Time{}); err != nil {
			require.NoError(t, err, "%s", line)
		}
		if decoder.Len() == splitRows {
			flatTable = append(flatTable, decoder.Flush())
		}
	}
	return append(flatTable, decoder.Flush())
}

func buildSegment(t *testing.T, c *cube.Cube, flatTable []arrow.Record) (*segment.Reader, segment.Summary) {
	t.Helper()
	return buildSegmentWithMemory(t, 1<<30, c, flatTable)
}

func buildSegmentWithMemory(t *testing.T, memory int64, c *cube.Cube, flatTable []arrow.Record) (*segment.Reader, segment.Summary) {
	t.Helper()
	var summary segment.Summary
	store := new(storagetest.Memory)
	require.NoError(t, storage.WriteFile(t.Context(), store, "s", func(w io.Writer) (err error) {
		summary, err = build.Builder{Cube: c, MemoryLimit: memory, Store: store}.BuildSegment(t.Context(), flatTable, w)
		return err
	}))
	r, err := segment.Open(t.Context(), store, "s")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Close()) })
	return r, summary
}

func scanRows(t *testing.T, c *cube.Cube, r *segment.Reader, stored *segment.Cuboid) (rows []model.Row) {
	t.Helper()
	scan := segment.ScanRequest{Cuboid: stored, Dimensions: r.GetDimensionNames(stored), Measures: slices.Clone(r.Measures)}
	for i, m := range scan.Measures {
		scan.Measures[i].Request = aggregate.Request{Parameter: model.QueryParameters[m.Function], Zone: c.Zone}
	}
	_, err := r.ScanCuboid(t.Context(), scan, func(part cuboid.Part) error {
		var columns []*vector.Vector
		for _, column := range part.Dimensions {
			columns = append(columns, column.Values.GatherRows(column.Codes))
		}
		for _, column := range part.Measures {
			results, err := column.ComputeResults()
			require.NoError(t, err)
			columns = append(columns, results)
		}
		for i := range part.Len() {
			var row model.Row
			for _, column := range columns {
				text := new(string(column.FormatValue(nil, i, c.Zone)))
				if column.IsNull(i) {
					text = nil
				}
				row = row.AppendText(text)
			}
			rows = append(rows, row)
		}
		return nil
	})
	require.NoError(t, err)
	slices.Sort(rows)
	return rows
}

func TestEveryCuboidIsAGroupBy(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := model.NewCube(random)
		c, events := parseCube(t, m.FormatYAML()), m.DrawEvents(1+random.IntN(1<<random.IntN(13)))
		r, summary := buildSegment(t, c, decodeFlatTable(t, c, model.EncodeJSONLines(events), 1+random.IntN(len(events))))

		require.NoError(t, r.VerifyFile(t.Context()))
		require.EqualValues(t, len(events), summary.EventCount)
		require.True(t, c.Build.Planner || len(r.Cuboids) == len(c.GetLattice().Cuboids))
		for i := range r.Cuboids {
			query := model.Query{Dimensions: r.GetDimensionNames(&r.Cuboids[i]), Measures: m.Measures}
			require.Equal(t, query.ComputeRows(events), scanRows(t, c, r, &r.Cuboids[i]), "seed %d: %s", seed, query.FormatSQL())
		}
	}
}

const flightsCube = `
name: t
columns: {origin: int, destination: int, class: int, region: int}
dimensions: [origin, destination, class, region]
`

// generateFlights returns n events. origin and destination have the same domain, and origin determines region.
func generateFlights(n int) (lines []byte) {
	random := rand.New(rand.NewPCG(1, 0))
	for range n {
		origin := random.IntN(150)
		lines = fmt.Appendf(lines, `{"origin":%d,"destination":%d,"class":%d,"region":%d}`+"\n", origin, random.IntN(150), random.IntN(3), origin%9)
	}
	return lines
}

func TestSampledSketchesEqualFullPassAndAreAccurate(t *testing.T) {
	c, lines := parseCube(t, []byte(flightsCube)), generateFlights(40_000)
	r, _ := buildSegment(t, c, decodeFlatTable(t, c, lines, 9000))
	sampled, err := r.ReadSketches()
	require.NoError(t, err)

	merged := segment.Sketches{} // of segments so small that every row is sketched
	for _, small := range decodeFlatTable(t, c, lines, 1999) {
		part, _ := buildSegment(t, c, []arrow.Record{small})
		require.NoError(t, part.MergeSketchesInto(merged))
	}
	require.Equal(t, merged, sampled)
	for _, stored := range r.Cuboids {
		require.InEpsilon(t, stored.RowCount, sampled[stored.ID].Estimate(), 0.05, "cuboid %d", stored.ID)
	}
}

func TestEveryCuboidOfALargeLatticeKeepsItsSketch(t *testing.T) {
	c := parseCube(t, []byte("name: t\ncolumns: {a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int, i: int, j: int}\ndimensions: [a, b, c, d, e, f, g, h, i, j]"))
	r, _ := buildSegment(t, c, decodeFlatTable(t, c, []byte(`{"a":1}`+"\n"+`{"a":2}`+"\n"), 2))
	sketches, err := r.ReadSketches()
	require.NoError(t, err)
	require.Len(t, sketches, 1024)
	for _, stored := range r.Cuboids {
		require.InDelta(t, stored.RowCount, sketches[stored.ID].Estimate(), 0.5, "cuboid %d", stored.ID)
	}
}

func TestParentIsTheSmallest(t *testing.T) {
	c := parseCube(t, []byte(flightsCube))
	r, _ := buildSegment(t, c, decodeFlatTable(t, c, generateFlights(40_000), 9000))
	parents := map[cube.CuboidID]cube.CuboidID{}
	for _, stored := range r.Cuboids {
		parents[stored.ID] = stored.Parent
	}
	require.EqualValues(t, 0b1001, parents[0b1000], "origin from origin and region")
	require.EqualValues(t, 0b0110, parents[0b0100], "destination from destination and class")
	require.EqualValues(t, 0b0010, parents[0], "the total from class")
}

func TestBothAlgorithmsProduceEqualCells(t *testing.T) {
	for i, settings := range []string{"", "build: {shard_by: destination}"} {
		c := parseCube(t, []byte(flightsCube+"measures: [sum(class), count(distinct origin), array_agg(class)]\n"+settings))
		lines := generateFlights(40_000)
		inMemory, _ := buildSegment(t, c, decodeFlatTable(t, c, lines, 40_000))
		layered, _ := buildSegmentWithMemory(t, 1, c, decodeFlatTable(t, c, lines, 300+i*9000)) // more runs than one pass merges
		require.Equal(t, cube.InMemory, inMemory.Report.Algorithm)
		require.Equal(t, cube.Layered, layered.Report.Algorithm)
		require.NoError(t, layered.VerifyFile(t.Context()))
		for i := range inMemory.Cuboids {
			require.True(t, slices.Equal(scanRows(t, c, inMemory, &inMemory.Cuboids[i]), scanRows(t, c, layered, &layered.Cuboids[i])))
		}
	}
}

func TestAFilterOnShardByReadsOneShard(t *testing.T) {
	c := parseCube(t, []byte(flightsCube+"measures: [array_agg(class)]\nbuild: {shard_by: destination}"))
	r, _ := buildSegment(t, c, decodeFlatTable(t, c, generateFlights(200_000), 50_000))
	allowed := map[string][]bool{"destination": {70: true, 149: false}}
	stats, err := r.ScanCuboid(t.Context(), segment.ScanRequest{Cuboid: &r.Cuboids[0], Measures: r.Measures, AllowedCodes: allowed}, func(cuboid.Part) error { return nil })
	require.NoError(t, err)
	require.Greater(t, r.Report.Shards.Count, 8)
	require.LessOrEqual(t, stats.BlocksRead, 2+stats.BlockCount/r.Report.Shards.Count)
	require.InDelta(t, 150*3, stats.RowsSelected, 40)
}

func TestPlannerLimitsReadAmplification(t *testing.T) {
	lines := generateFlights(40_000)
	c, planned := parseCube(t, []byte(flightsCube)), parseCube(t, []byte(flightsCube+"build: {planner: true}"))
	full, fullSummary := buildSegment(t, c, decodeFlatTable(t, c, lines, 9000))
	pruned, prunedSummary := buildSegment(t, planned, decodeFlatTable(t, planned, lines, 9000))
	require.Less(t, 2*prunedSummary.CellCount, fullSummary.CellCount)
	for i, stored := range full.Cuboids {
		require.LessOrEqual(t, pruned.FindCoveringCuboid(full.GetDimensionNames(&full.Cuboids[i])).RowCount, 3*stored.RowCount)
	}
	expected, err := full.ReadSketches()
	require.NoError(t, err)
	actual, err := pruned.ReadSketches()
	require.NoError(t, err)
	require.Equal(t, expected, actual, "a merge replans from the sketches of all cuboids")
}

func TestOverlapCountsSplitsPerCell(t *testing.T) {
	c, lines := parseCube(t, []byte(flightsCube+"build: {sampling_percent: 100}")), generateFlights(3000)
	r, _ := buildSegment(t, c, decodeFlatTable(t, c, bytes.Repeat(lines, 4), 3000))
	require.Equal(t, 4, r.Report.SplitCount)
	require.InDelta(t, 4, r.Report.Overlap, 0.001)
}

func TestSmallWindowsShareOneSegment(t *testing.T) {
	c := parseCube(t, []byte("name: t\ncolumns: {ts: timestamp}\ntime: {column: ts}\ndimensions: [hour_start]"))
	var lines []byte
	for i := range build.MinWindowRows {
		lines = fmt.Appendf(lines, "{\"ts\":\"2026-03-02T%02d:00:00Z\"}\n{\"ts\":\"2026-03-01T05:00:00Z\"}\n", i%24)
		if i < 500 {
			lines = fmt.Appendf(lines, "{\"ts\":\"%d-01-01T00:00:00Z\"}\n", 2100+i)
		}
	}
	var events, hours []int64
	for _, flatTable := range build.PartitionByWindow(c, decodeFlatTable(t, c, lines, 3000)) {
		_, summary := buildSegment(t, c, flatTable)
		events, hours = append(events, summary.EventCount), append(hours, int64(summary.Ranges[0].Cardinality))
	}
	require.Equal(t, []int64{build.MinWindowRows, build.MinWindowRows, 500}, events)
	require.Equal(t, []int64{1, 24, 500}, hours)
}

func TestBuildStopsWhenCancelled(t *testing.T) {
	c := parseCube(t, []byte(flightsCube))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, memory := range []int64{1, 1 << 30} {
		_, err := build.Builder{Cube: c, MemoryLimit: memory, Store: new(storagetest.Memory)}.BuildSegment(ctx, decodeFlatTable(t, c, generateFlights(10), 10), io.Discard)
		require.ErrorIs(t, err, context.Canceled)
	}
}
