package file

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

const typedCube = `
columns: {ts: timestamp, city: string, price: decimal(9,2), paid: bool, id: {type: int, path: user.id}}
dimensions: [ts, city, price, paid, id]`

var typedArrowSchema = arrow.NewSchema([]arrow.Field{
	{Name: "ts", Type: arrow.FixedWidthTypes.Timestamp_ms},
	{Name: "City", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "price", Type: &arrow.Decimal128Type{Precision: 20, Scale: 2}},
	{Name: "paid", Type: arrow.FixedWidthTypes.Boolean},
	{Name: "user", Type: arrow.StructOf(arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int32}), Nullable: true},
	{Name: "tags", Type: arrow.ListOf(arrow.PrimitiveTypes.Int32), Nullable: true},
}, nil)

const typedAvroSchema = `{"type": "record", "name": "Event", "namespace": "shop", "fields": [
	{"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}},
	{"name": "tags", "type": {"type": "map", "values": {"type": "array", "items":
		{"type": "record", "name": "User", "fields": [{"name": "id", "type": "int"}]}}}},
	{"name": "City", "type": ["null", "string"]},
	{"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 2}},
	{"name": "paid", "type": "boolean"},
	{"name": "user", "type": ["null", "User"]}]}`

// generateTypedFiles returns the same events in every format, by file name.
func generateTypedFiles(t *testing.T, eventCount int) map[string][]byte {
	var lines []string
	var rows []typedRow
	var events []map[string]any
	for i := range eventCount {
		timestamp, price := time.UnixMilli(1772366400000+int64(i)).UTC(), big.NewRat(int64(i-eventCount/2), 4)
		event := map[string]any{"ts": timestamp, "price": price, "paid": i%2 == 0, "City": nil, "user": nil}
		event["tags"] = map[string]any{"seen": []any{map[string]any{"id": 7}}}
		line := fmt.Sprintf(`{"ts":%q,"price":%q,"paid":%t`, timestamp.Format(time.RFC3339Nano), price.FloatString(2), i%2 == 0)
		row := typedRow{Time: timestamp.UnixMilli(), Price: int64(i-eventCount/2) * 25, Paid: i%2 == 0, Tags: []int32{7, 8}}
		if i%3 > 0 {
			row.City, row.User = new(fmt.Sprint("Malmö ", i)), &typedUser{int32(i)}
			event["City"], event["user"] = fmt.Sprint("Malmö ", i), map[string]any{"id": i}
			line += fmt.Sprintf(`,"City":"Malmö %d","user":{"id":%[1]d}`, i)
		}
		lines, events, rows = append(lines, line+"}"), append(events, event), append(rows, row)
	}
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, typedArrowSchema, strings.NewReader("["+strings.Join(lines, ",")+"]"))
	require.NoError(t, err)
	return map[string][]byte{
		"a.jsonl": []byte(strings.Join(lines, "\n")), "a.parquet": encodeParquet(t, rows), "-": compressGzip(encodeParquet(t, rows)),
		"a.arrows": encodeArrowBatches(t, record), "a.avro": encodeAvroEvents(t, events), "snappy.avro": encodeAvroEvents(t, events, ocf.WithCodec(ocf.SnappyCodec())),
		"deflate.avro": encodeAvroEvents(t, events, ocf.WithCodec(ocf.DeflateCodec(1))), "zstd.avro": encodeAvroEvents(t, events, ocf.WithCodec(ocf.MustZstdCodec(nil, nil))),
	}
}

type typedUser struct {
	ID int32 `parquet:"id"`
}

type typedRow struct {
	Time  int64      `parquet:"ts,timestamp(millisecond)"`
	City  *string    `parquet:"City,dict"`
	Price int64      `parquet:"price,decimal(2:18)"`
	Paid  bool       `parquet:"paid"`
	User  *typedUser `parquet:"user"`
	Tags  []int32    `parquet:"tags,list"`
}

func encodeParquet[T any](t *testing.T, rows []T, options ...parquet.WriterOption) []byte {
	var file bytes.Buffer
	defaults := []parquet.WriterOption{parquet.Compression(&parquet.Snappy), parquet.PageBufferSize(4000), parquet.MaxRowsPerRowGroup(maxColumnarChunkRows + 100)}
	require.NoError(t, parquet.Write(&file, rows, append(defaults, options...)...))
	return file.Bytes()
}

func encodeArrowBatches(t *testing.T, record arrow.RecordBatch) []byte {
	var file bytes.Buffer
	w := ipc.NewWriter(&file, ipc.WithSchema(record.Schema()))
	require.NoError(t, w.Write(record.NewSlice(0, 8)))
	require.NoError(t, w.Write(record.NewSlice(8, record.NumRows())))
	require.NoError(t, w.Close())
	return file.Bytes()
}

func encodeAvroEvents(t *testing.T, events []map[string]any, options ...ocf.WriterOpt) []byte {
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, avro.MustParse(typedAvroSchema), options...)
	require.NoError(t, err)
	for _, event := range events {
		require.NoError(t, w.Encode(event))
	}
	require.NoError(t, w.Close())
	return file.Bytes()
}

func TestTypedFormatsEqualJSON(t *testing.T) {
	l, files := newLoader(t, typedCube), generateTypedFiles(t, 2*maxColumnarChunkRows)
	expected, err := l.loadNewFile("a.jsonl", files["a.jsonl"])
	require.NoError(t, err)
	require.Equal(t, "2: 2026-03-01T12:00:00.001Z Malmö 1 -511.75 false 1", expected[1])
	for name, content := range files {
		actual, err := l.loadNewFile(name, content)
		require.NoError(t, err, name)
		require.True(t, slices.Equal(expected, actual), name)

		_, err = l.loadFiles(l.writeFile(name, content))
		require.NoError(t, err)
		require.Len(t, l.skipped, 1)
	}
}

func TestSchemaLacksAColumn(t *testing.T) {
	l := newLoader(t, "columns: {town: string}\ndimensions: [town]")
	for name, content := range generateTypedFiles(t, 10) {
		if _, err := l.loadNewFile(name, content); name != "a.jsonl" {
			require.ErrorContains(t, err, `its schema has no "town"`)
		}
	}
}

func TestCorruptFileReturnsErrorWithoutPanic(t *testing.T) {
	const rowCount = 50
	l, random, files := newLoader(t, typedCube), rand.New(rand.NewPCG(1, 2)), generateTypedFiles(t, rowCount)
	for _, name := range []string{"a.parquet", "a.avro", "snappy.avro", "a.arrows"} {
		errorCount := 0
		for range 200 {
			content := slices.Clone(files[name])
			content[random.IntN(len(content))] ^= 1 << random.IntN(8)
			if _, err := l.loadNewFile(name, content); err != nil {
				require.ErrorContains(t, err, name)
				errorCount++
			}
		}
		require.Positive(t, errorCount)
		for truncatedLength := 9; truncatedLength < 200; truncatedLength += 7 {
			_, err := l.loadNewFile(name, files[name][:len(files[name])-truncatedLength])
			require.Error(t, err, "%s without its last %d bytes", name, truncatedLength)
		}
	}
}

func TestArrowSchemaAllocationIsBounded(t *testing.T) {
	l, stream := newLoader(t, typedCube), generateTypedFiles(t, 10)["a.arrows"]
	batches, err := ipc.NewReader(bytes.NewReader(stream))
	require.NoError(t, err)
	record, err := batches.Read()
	require.NoError(t, err)
	stored, err := os.Create(filepath.Join(t.TempDir(), "a.arrow"))
	require.NoError(t, err)
	w, err := ipc.NewFileWriter(stored, ipc.WithSchema(record.Schema()))
	require.NoError(t, err)
	require.NoError(t, errors.Join(w.Write(record), w.Close(), stored.Close()))
	file, err := os.ReadFile(stored.Name())
	require.NoError(t, err)

	const schemaBytes = 500 // at the start of a stream, and at the end of a file
	for name, test := range map[string]struct {
		content []byte
		first   int
	}{"a.arrows": {stream, 0}, "a.arrow": {file, len(file) - schemaBytes}} {
		rows, err := l.loadNewFile(name, test.content)
		require.NoError(t, err)
		require.NotEmpty(t, rows)
		schemaErrorCount := 0
		for offset := test.first; offset < test.first+schemaBytes; offset++ {
			content := slices.Clone(test.content)
			content[offset] = 0x7f
			if _, err := l.loadNewFile(name, content); err != nil {
				require.ErrorContains(t, err, name)
				schemaErrorCount += strings.Count(err.Error(), errArrowSchema.Error())
			}
		}
		require.Positive(t, schemaErrorCount, name)
	}
}
