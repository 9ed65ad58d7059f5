package file

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquetformat "github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"
)

// encodeParquetColumn returns a file whose only column is the optional field x.
func encodeParquetColumn(t *testing.T, node parquet.Node, values []any, options ...parquet.WriterOption) []byte {
	var file bytes.Buffer
	writer := parquet.NewWriter(&file, append(options, parquet.NewSchema("t", parquet.Group{"x": parquet.Optional(node)}))...)
	for _, v := range values {
		level := 1
		if v == nil {
			level = 0
		}
		_, err := writer.WriteRows([]parquet.Row{{parquet.ValueOf(v).Level(0, level, 0)}})
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return file.Bytes()
}

// editParquetFooter returns content with its metadata changed by edit.
func editParquetFooter(t *testing.T, content []byte, edit func(*parquetformat.FileMetaData)) []byte {
	start := len(content) - 8 - int(binary.LittleEndian.Uint32(content[len(content)-8:]))
	var metadata parquetformat.FileMetaData
	require.NoError(t, thrift.Unmarshal(new(thrift.CompactProtocol), content[start:len(content)-8], &metadata))
	edit(&metadata)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &metadata)
	require.NoError(t, err)
	return slices.Concat(content[:start], footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
}

// readColumn returns the values of field x in a column of columnType, or "!cause" for a rejected row.
func readColumn(t *testing.T, columnType string, content []byte) ([]string, error) {
	rows, err := newLoader(t, fmt.Sprintf("columns: {x: %q}\ndimensions: [x]", columnType)).loadNewFile("a", content)
	for i := range rows {
		rows[i] = rows[i][len(fmt.Sprint(i+1, ": ")):]
	}
	return rows, err
}

func requireColumn(t *testing.T, columnType string, content []byte, expected ...string) {
	t.Helper()
	actual, err := readColumn(t, columnType, content)
	require.NoError(t, err)
	require.Equal(t, expected, actual)
}

const timeRangeReject = "!column x: the date or timestamp is outside the years 1 to 9999"

func TestParquetLogicalTypes(t *testing.T) {
	for _, test := range []struct {
		node       parquet.Node
		value      any
		columnType string
		expected   string
	}{
		{parquet.Uint(32), uint32(math.MaxUint32), "int", "4294967295"},
		{parquet.Uint(64), uint64(math.MaxUint64), "string", "18446744073709551615"},
		{parquet.Uint(64), uint64(math.MaxInt64), "int", "9223372036854775807"},
		{parquet.UUID(), [16]byte{15: 1}, "string", "00000000-0000-0000-0000-000000000001"},
		{parquet.Time(parquet.Millisecond), int32(3_723_500), "string", "01:02:03.5"},
		{parquet.Time(parquet.Nanosecond), int64(1), "int", "1"},
		{parquet.Time(parquet.Microsecond), int64(-1), "int", "!column x: the time of day is outside 00:00:00 to 24:00:00"},
		{parquet.IntervalNode(), [12]byte{0: 1, 4: 2, 8: 250}, "string", "P1M2DT0.25S"},
		{parquet.Date(), int32(math.MaxInt32), "string", timeRangeReject},
		{parquet.Timestamp(parquet.Millisecond), int64(math.MinInt64), "string", timeRangeReject},
		{parquet.Timestamp(parquet.Microsecond), int64(math.MaxInt64), "timestamp", timeRangeReject},
		{parquet.Timestamp(parquet.Nanosecond), int64(-1), "timestamp", "1969-12-31T23:59:59.999999Z"},
		{parquet.Leaf(parquet.Int96Type), deprecated.Int96{1000, 0, 2440589}, "timestamp", "1970-01-02T00:00:00.000001Z"},
		{parquet.Leaf(parquet.Int96Type), deprecated.Int96{0, 0, 108_000_000}, "string", timeRangeReject},
	} {
		requireColumn(t, test.columnType, encodeParquetColumn(t, test.node, []any{nil, test.value}), "∅", test.expected)
	}
}

func TestParquetFixedLengthLogicalTypes(t *testing.T) {
	encode := func(logical parquetformat.LogicalTypeValue, size int, values ...any) []byte {
		content := encodeParquetColumn(t, parquet.Leaf(parquet.FixedLenByteArrayType(size)), values)
		return editParquetFooter(t, content, func(m *parquetformat.FileMetaData) { m.Schema[1].LogicalType.Value = logical })
	}
	requireColumn(t, "float", encode(&parquetformat.Float16Type{}, 2, [2]byte{0x00, 0xbe}, [2]byte{1, 0}), "-1.5", "5.960464477539063e-08")
	millis := &parquetformat.TimestampType{IsAdjustedToUTC: true, Unit: parquet.Millisecond.TimeUnit()}
	minusOne := [12]byte(bytes.Repeat([]byte{0xff}, 12))
	requireColumn(t, "timestamp", encode(millis, 12, minusOne, [12]byte{8: 1}), "1969-12-31T23:59:59.999Z", timeRangeReject)
}

func TestParquetCodecsAndEncodings(t *testing.T) {
	decimal := parquet.Decimal(2, 6, parquet.FixedLenByteArrayType(3))
	for _, codec := range []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw} {
		for version := 1; version <= 2; version++ {
			for _, e := range []encoding.Encoding{&parquet.Plain, &parquet.RLEDictionary, &parquet.DeltaByteArray, &parquet.ByteStreamSplit} {
				values := []any{[3]byte{0, 1, 0}, nil, [3]byte{0xff, 0xff, 0xfb}}
				content := encodeParquetColumn(t, parquet.Encoded(decimal, e), values, parquet.Compression(codec), parquet.DataPageVersion(version))
				requireColumn(t, "decimal(6,2)", content, "2.56", "∅", "-0.05")
			}
		}
	}
}

// framedCodec writes pages that the library's own codecs do not.
type framedCodec struct {
	compress.Codec
	id    parquetformat.CompressionCodec
	frame func(uncompressed, compressed []byte) []byte
}

func (c framedCodec) CompressionCodec() parquetformat.CompressionCodec { return c.id }

func (c framedCodec) Encode(dst, src []byte) ([]byte, error) {
	compressed, err := c.Codec.Encode(dst, src)
	return c.frame(src, compressed), err
}

func TestParquetDeprecatedLZ4(t *testing.T) {
	for _, frame := range []func(uncompressed, compressed []byte) []byte{
		func(_, compressed []byte) []byte { return compressed },
		func(uncompressed, compressed []byte) []byte { // Hadoop's framing
			return append(binary.BigEndian.AppendUint64(nil, uint64(len(uncompressed))<<32|uint64(len(compressed))), compressed...)
		},
	} {
		codec := parquet.Compression(framedCodec{&parquet.Lz4Raw, parquetformat.Lz4, frame})
		requireColumn(t, "int", encodeParquetColumn(t, parquet.Int(64), []any{int64(7), nil}, codec), "7", "∅")
	}
}

// encodeParquetPages returns a file with one row group, whose column chunk is pages.
func encodeParquetPages(t *testing.T, codec parquetformat.CompressionCodec, rowCount int64, pages ...[]byte) []byte {
	chunk := slices.Concat(pages...)
	content := slices.Insert(encodeParquetColumn(t, parquet.Int(32), []any{nil}), len("PAR1"), chunk...)
	return editParquetFooter(t, content, func(m *parquetformat.FileMetaData) {
		column := &m.RowGroups[0].Columns[0].MetaData
		m.RowGroups[0].NumRows, column.NumValues, column.Codec, column.TotalCompressedSize = rowCount, rowCount, codec, int64(len(chunk))
	})
}

// encodePageV2 returns a page of count equal rows. They are NULL if values is empty.
func encodePageV2(t *testing.T, count, uncompressedSize int32, values []byte) []byte {
	levels, nullCount := append(binary.AppendUvarint(nil, uint64(count)<<1), 1), int32(0)
	if len(values) == 0 {
		levels[len(levels)-1], nullCount = 0, count
	}
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &parquetformat.PageHeader{
		Type: parquetformat.DataPageV2, UncompressedPageSize: int32(len(levels)) + uncompressedSize, CompressedPageSize: int32(len(levels) + len(values)),
		DataPageHeaderV2: thrift.New(parquetformat.DataPageHeaderV2{
			NumValues: count, NumRows: count, NumNulls: nullCount, DefinitionLevelsByteLength: int32(len(levels)),
		}),
	})
	require.NoError(t, err)
	return slices.Concat(header, levels, values)
}

func TestParquetPageWithNoCompressedBytes(t *testing.T) {
	for _, codec := range []compress.Codec{&parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw} {
		seven, err := codec.Encode(nil, []byte{7, 0, 0, 0})
		require.NoError(t, err)
		content := encodeParquetPages(t, codec.CompressionCodec(), 4, encodePageV2(t, 2, 0, nil), encodePageV2(t, 1, 4, seven), encodePageV2(t, 1, 0, nil))
		requireColumn(t, "int", content, "∅", "∅", "7", "∅")
	}
}

func TestParquetLimitsAndInconsistentMetadata(t *testing.T) {
	valid := encodeParquetColumn(t, parquet.Int(32), []any{int32(1), int32(2)})
	setRowCount := func(rowCount int64) []byte {
		return editParquetFooter(t, valid, func(m *parquetformat.FileMetaData) { m.RowGroups[0].NumRows = rowCount })
	}
	for _, test := range []struct {
		content  []byte
		expected string
	}{
		{encodeParquetPages(t, parquetformat.Snappy, 1, encodePageV2(t, 1, maxBlockBytes, []byte{0})), "limit of 256 MiB"},
		{encodeParquetPages(t, parquetformat.Snappy, 1<<30, encodePageV2(t, 1<<30, 0, nil)), "limit of 256 MiB"},
		{setRowCount(0), "has 0 rows, but a column with 2 values"},
		{setRowCount(1), "2 values in a row group of 1 rows"},
		{setRowCount(3), "has 3 rows, but a column with 2 values"},
		{editParquetFooter(t, valid, func(m *parquetformat.FileMetaData) {
			m.Schema[1] = parquetformat.SchemaElement{Name: "x", Type: thrift.New(parquetformat.Type(99))}
		}), "invalid physical type"},
		{slices.Concat(valid, encodeParquetColumn(t, parquet.Int(32), []any{int32(3), int32(4)})), "several files concatenated"},
		{[]byte("PARE\x10\x00\x00\x00"), "encrypted"},
	} {
		_, err := readColumn(t, "int", test.content)
		require.ErrorContains(t, err, test.expected)
	}
}

func TestParquetChecksumDetectsEveryFlippedValueBit(t *testing.T) {
	for _, e := range []encoding.Encoding{&parquet.Plain, &parquet.RLEDictionary} {
		content := encodeParquetColumn(t, parquet.Encoded(parquet.Int(64), e), []any{int64(0x0102030405060708)})
		file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
		require.NoError(t, err)
		chunk := file.Metadata().RowGroups[0].Columns[0].MetaData
		// A page header's statistics have the value too: the dictionary comes before them, and a plain page after.
		pages, valueBytes := content[:4+chunk.TotalCompressedSize], []byte{8, 7, 6, 5, 4, 3, 2, 1}
		offset := bytes.LastIndex(pages, valueBytes)
		if chunk.DictionaryPageOffset > 0 {
			offset = bytes.Index(pages, valueBytes)
		}
		for bit := range 64 {
			corrupt := slices.Clone(content)
			corrupt[offset+bit/8] ^= 1 << (bit % 8)
			_, err := readColumn(t, "int", corrupt)
			require.ErrorContains(t, err, "checksum mismatch")
		}
	}
}

func TestParquetIgnoresUnreadColumnsOfOtherTypes(t *testing.T) {
	schema := parquet.NewSchema("t", parquet.Group{"x": parquet.Int(64), "v": parquet.Optional(parquet.Variant()), "g": parquet.Optional(parquet.Geometry(""))})
	content := encodeParquet(t, []any{map[string]any{"x": int64(5)}}, schema)
	requireColumn(t, "int", content, "5")
	_, err := newLoader(t, "columns: {x: {type: int, path: v.a, optional: true}}\ndimensions: [x]").loadNewFile("a", content)
	require.ErrorContains(t, err, `field "v" is a list, a map or a variant`)
}
