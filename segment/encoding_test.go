package segment

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
	"streamcube/segment/format"
	"streamcube/test/structtest"
)

func TestEveryFooterFieldHasGoldenBytes(t *testing.T) {
	const golden = `{"Dimensions":[{"Name":"toll","Type":{"Kind":4,"Precision":4,"Scale":2}}],` +
		`"Measures":[{"Function":"count","Column":"","Type":{"Kind":0}},` +
		`{"Function":"approx_top","Column":"car + 1","Type":{"Kind":1},"IsExpression":true,"Weight":{"Column":"km","Type":{"Kind":2}},"Size":3}],` +
		`"Dictionaries":[{"Count":5,"Offset":6,"Size":7,"Sum":8}],"Numbered":{"rider":{"Count":9,"Offset":10,"Size":11,"Sum":12}},` +
		`"Statistics":[{"Offset":13,"Size":14,"Sum":15}],"Cuboids":16,"Directory":{"Offset":17,"Size":18,"Sum":19},` +
		`"Report":{"Algorithm":"layered","Reason":"size","SamplingPercent":12.5,"Splits":20,"Overlap":1.5,"EstimatedMemory":21,` +
		`"Shards":{"Count":22,"By":1},"Steps":[{"Name":"base","Duration":23000}]}}`
	expected := footer{
		Dimensions: []Dimension{{"toll", vector.Type{Kind: vector.Decimal, Precision: 4, Scale: 2}}},
		Measures: []aggregate.Measure{{Function: "count"}, {
			Function: "approx_top",
			Column:   "car + 1", Type: vector.Type{Kind: vector.Int}, IsExpression: true,
			Weight: aggregate.Argument{Column: "km", Type: vector.Type{Kind: vector.Float}},
			Size:   3,
		}},
		Dictionaries:  []vectorSection{{5, format.Section{Offset: 6, Size: 7, Checksum: 8}}},
		LocalIDValues: map[string]vectorSection{"rider": {9, format.Section{Offset: 10, Size: 11, Checksum: 12}}},
		Statistics:    []format.Section{{Offset: 13, Size: 14, Checksum: 15}},
		CuboidCount:   16,
		Directory:     format.Section{Offset: 17, Size: 18, Checksum: 19},
		Report: BuildReport{
			Algorithm: "layered", Reason: "size", SamplingPercent: 12.5, SplitCount: 20, Overlap: 1.5, EstimatedMemory: 21,
			Shards: ShardScheme{Count: 22, By: 1}, Steps: []BuildStep{{"base", 23 * time.Microsecond}},
		},
	}
	queryOnlyFields := []string{"aggregate.Measure.Request"}
	require.Equal(t, queryOnlyFields, structtest.ListUnsetFields(expected), "store each new field in encoding.go, and set it here")
	encoded, err := encodeFooter(expected)
	require.NoError(t, err)
	require.Equal(t, golden, string(encoded))
	decoded, err := decodeFooter([]byte(golden))
	require.NoError(t, err)
	require.Equal(t, expected, decoded)
}

func TestEachInvalidFooterHasItsOwnError(t *testing.T) {
	for expected, corrupt := range map[string]func(*footer){
		"dimensions, expected at most":    func(f *footer) { f.Dimensions = make([]Dimension, cube.MaxDimensions+1) },
		"1 dictionaries for 0 dimensions": func(f *footer) { f.Dictionaries = make([]vectorSection, 1) },
		"0 measures, expected at least 1": func(f *footer) { f.Measures = nil },
		"0 cuboids, expected at least 1":  func(f *footer) { f.CuboidCount = 0 },
		"cuboids, expected at most":       func(f *footer) { f.CuboidCount = cube.MaxCuboids + 1 },
		"0 shards, expected at least 1":   func(f *footer) { f.Report.Shards.Count = 0 },
		"65 shards, expected at most 64":  func(f *footer) { f.Report.Shards.Count = MaxShards + 1 },
	} {
		f := footer{Measures: []aggregate.Measure{{Function: "count"}}, CuboidCount: 1, Report: BuildReport{Shards: ShardScheme{Count: 1}}}
		corrupt(&f)
		encoded, err := encodeFooter(f)
		require.NoError(t, err)
		require.ErrorContains(t, new(footer).decodeAndValidate(encoded), expected)
	}
}

func TestEverySummaryFieldHasGoldenBytes(t *testing.T) {
	const golden = `{"Events":1,"Cells":2,"Bytes":3,"Cuboids":4,"BaseCells":5,"BaseMemory":6,"Fresh":true,` +
		`"Ranges":[{"Name":"depot","Cardinality":7,"HasNull":true,"Min":-8,"Max":9},{"Name":"city","Cardinality":2,"MinText":"A\u0026B","MaxText":"Évora"}],` +
		`"Steps":[{"Name":"base","Duration":10000}]}`
	expected := Summary{
		EventCount: 1, CellCount: 2, ByteCount: 3, CuboidCount: 4, BaseCellCount: 5, BaseMemory: 6, HasLocalIDs: true,
		Ranges: []DimensionRange{{Name: "depot", Cardinality: 7, HasNull: true, Min: -8, Max: 9}, {Name: "city", Cardinality: 2, MinText: "A&B", MaxText: "Évora"}},
		Steps:  []BuildStep{{"base", 10 * time.Microsecond}},
	}
	require.Empty(t, structtest.ListUnsetFields(expected), "store each new field in encoding.go, and set it here")
	require.Equal(t, golden, EncodeSummary(expected))
	decoded, err := DecodeSummary(golden)
	require.NoError(t, err)
	require.Equal(t, expected, decoded)
}

func TestReleasedFootersEncodeToTheSameBytes(t *testing.T) {
	paths, _ := filepath.Glob("../cmd/streamcube/testdata/format-1*/streamcube-data/store/*/*.segment")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		footerEnd := len(file) - 16
		expected := file[footerEnd-int(binary.LittleEndian.Uint32(file[footerEnd:])) : footerEnd]
		decoded, err := decodeFooter(expected)
		require.NoError(t, err, path)
		encoded, err := encodeFooter(decoded)
		require.NoError(t, err, path)
		require.Equal(t, string(expected), string(encoded), path)
	}
}
