package file

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

// newArrowBatch returns a batch whose only column is field, named x, with the values of a JSON array.
func newArrowBatch(t *testing.T, field arrow.Field, valuesJSON string) arrow.RecordBatch {
	values, _, err := array.FromJSON(memory.DefaultAllocator, field.Type, strings.NewReader(valuesJSON))
	require.NoError(t, err, field.Type)
	field.Name, field.Nullable = "x", true
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{values}, int64(values.Len()))
}

func encodeArrowStream(t *testing.T, batch arrow.RecordBatch) []byte {
	var stream bytes.Buffer
	writer := ipc.NewWriter(&stream, ipc.WithSchema(batch.Schema()))
	require.NoError(t, writer.Write(batch))
	require.NoError(t, writer.Close())
	return stream.Bytes()
}

func TestArrowTypes(t *testing.T) {
	branches := []arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int8, Nullable: true}, {Name: "s", Type: arrow.BinaryTypes.String, Nullable: true}}
	const long = "longer than an inline view"
	for _, test := range []struct {
		dataType   arrow.DataType
		valuesJSON string
		expected   []string
	}{
		{arrow.Null, `[null]`, []string{"∅"}},
		{arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String), `["a", "a", null, "b"]`, []string{"a", "a", "∅", "b"}},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: arrow.BinaryTypes.String}, `["a", null]`, []string{"a", "∅"}},
		{arrow.DenseUnionOf(branches, []arrow.UnionTypeCode{3, 5}), `[[5, "a"], [3, null], [3, 1]]`, []string{"a", "∅", "1"}},
		{arrow.SparseUnionOf(branches, []arrow.UnionTypeCode{3, 5}), `[[5, "a"], [3, null], [3, 1]]`, []string{"a", "∅", "1"}},
		{arrow.BinaryTypes.StringView, `["a", null, "` + long + `"]`, []string{"a", "∅", long}},
		{arrow.BinaryTypes.LargeString, `["", "é"]`, []string{"", "é"}},
		{arrow.PrimitiveTypes.Uint64, `[18446744073709551615]`, []string{"18446744073709551615"}},
		{arrow.FixedWidthTypes.Float16, `[-1.5, 65504]`, []string{"-1.5", "65504"}},
		{&arrow.Decimal32Type{Precision: 5, Scale: 2}, `["-1.25", null]`, []string{"-1.25", "∅"}},
		{&arrow.Decimal64Type{Precision: 12, Scale: 3}, `["123456789.001"]`, []string{"123456789.001"}},
		{&arrow.Decimal256Type{Precision: 50, Scale: 2}, `["-0.05", "1234567890123456789012345678901234567890.12"]`, []string{"-0.05", "1234567890123456789012345678901234567890.12"}},
		{arrow.FixedWidthTypes.Date32, `[1, 2147483647]`, []string{"1970-01-02", timeRangeReject}},
		{arrow.FixedWidthTypes.Date64, `[-86400000, 864000000000000]`, []string{"1969-12-31", timeRangeReject}},
		{arrow.FixedWidthTypes.Timestamp_s, `[1, 253402300800]`, []string{"1970-01-01T00:00:01Z", timeRangeReject}},
		{arrow.FixedWidthTypes.Time32s, `[3723, 86400]`, []string{"01:02:03", "24:00:00"}},
		{arrow.FixedWidthTypes.Time64ns, `[1]`, []string{"00:00:00.000000001"}},
		{arrow.FixedWidthTypes.Duration_ms, `[-1500, 0, 2000, 1]`, []string{"-1.5", "0", "2", "0.001"}},
		{arrow.FixedWidthTypes.MonthDayNanoInterval, `[{"months": 1, "days": -2, "nanoseconds": 10000000000}]`, []string{"P1M-2DT10S"}},
	} {
		requireColumn(t, "string", encodeArrowStream(t, newArrowBatch(t, arrow.Field{Type: test.dataType}, test.valuesJSON)), test.expected...)
	}
}

func TestArrowDictionaryWithNullEntry(t *testing.T) {
	entries := newArrowBatch(t, arrow.Field{Type: arrow.BinaryTypes.String}, `["a", null]`).Column(0)
	indexes := newArrowBatch(t, arrow.Field{Type: arrow.PrimitiveTypes.Int8}, `[1, 0]`).Column(0)
	field := arrow.Field{Name: "x", Type: &arrow.DictionaryType{IndexType: indexes.DataType(), ValueType: entries.DataType()}}
	batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{array.NewDictionaryArray(field.Type, indexes, entries)}, 2)
	requireColumn(t, "string", encodeArrowStream(t, batch), "∅", "a")
}

func TestArrowExtensionTypes(t *testing.T) {
	encode := func(name string, storage arrow.DataType, valuesJSON string) []byte {
		metadata := arrow.MetadataFrom(map[string]string{ipc.ExtensionTypeKeyName: name})
		return encodeArrowStream(t, newArrowBatch(t, arrow.Field{Type: storage, Metadata: metadata}, valuesJSON))
	}
	uuids := encode(arrowUUID, &arrow.FixedSizeBinaryType{ByteWidth: 16}, `["/wAAAAAAAAAAAAAAAAAAAQ==", null]`)
	requireColumn(t, "string", uuids, "ff000000-0000-0000-0000-000000000001", "∅")
	requireColumn(t, "bool", encode(arrowBool8, arrow.PrimitiveTypes.Int8, `[0, -3]`), "false", "true")
	requireColumn(t, "int", encode("unknown", arrow.PrimitiveTypes.Int8, `[4]`), "4")
}

func TestConcatenatedArrow(t *testing.T) {
	batch := newArrowBatch(t, arrow.Field{Type: arrow.PrimitiveTypes.Int64}, `[1, 2]`)
	first, second := encodeArrowStream(t, batch), encodeArrowStream(t, newArrowBatch(t, arrow.Field{Type: arrow.BinaryTypes.String}, `["3"]`))
	requireColumn(t, "int", slices.Concat(first, second, first), "1", "2", "3", "1", "2")
	for _, trailer := range [][]byte{second[:4], second[:8], second[:20], []byte("x"), []byte("trailing text")} {
		_, err := readColumn(t, "int", slices.Concat(first, trailer))
		require.ErrorContains(t, err, "damaged")
	}

	var file bytes.Buffer
	writer, err := ipc.NewFileWriter(&file, ipc.WithSchema(batch.Schema()))
	require.NoError(t, err)
	require.NoError(t, writer.Write(batch))
	require.NoError(t, writer.Close())
	requireColumn(t, "int", file.Bytes(), "1", "2")
	_, err = readColumn(t, "int", bytes.Repeat(file.Bytes(), 2))
	require.ErrorIs(t, err, errConcatenated)
}
