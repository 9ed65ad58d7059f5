package file

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"streamcube/cube"
	"streamcube/ingest"
	"streamcube/ingest/decode"
	"streamcube/ingest/scalar"
)

type storedReject struct {
	format string
	record []byte
}

// readOriginals returns, by row number, the rejects that the rows selected by isRejected would have.
func readOriginals(l *loader, name string, content []byte, isRejected func(rowNumber int64) bool) map[int64]storedReject {
	l.Paths = []string{l.writeFile(name, content)}
	source, rejects := NewSource(l.Context(), l.Options), map[int64]storedReject{}
	defer source.Close()
	for {
		chunk, err := source.Next(l.Context(), 500)
		if err == io.EOF { //nolint:errorlint // Next does not wrap it
			return rejects
		}
		require.NoError(l, err)
		for record := range chunk.Records {
			require.NoError(l, record.Row.FillCells(make([]scalar.Cell, len(l.Cube.Columns))))
			if isRejected(record.Offset) {
				format, data := record.Row.EncodeOriginal()
				rejects[record.Offset] = storedReject{format, data}
			}
		}
	}
}

// replayedRow passes a stored reject to loader.decodeChunk.
type replayedRow struct {
	storedReject
	cube *cube.Cube
}

func (r replayedRow) EncodeOriginal() (string, []byte) { return r.format, r.record }

func (r replayedRow) FillCells(cells []scalar.Cell) error {
	decoder, vectors := decode.NewVectorDecoder(&cube.Cube{Columns: r.cube.Columns, Zone: r.cube.Zone})
	if _, err := decoder.DecodeOriginal(r.format, r.record); err != nil {
		return err
	}
	for i, vector := range vectors {
		if cells[i].Form = scalar.Null; !vector.IsNull(0) {
			cells[i].SetText(vector.FormatValue(nil, 0, r.cube.Zone))
		}
	}
	return nil
}

// replayReject returns the reject's row as loader.loadFiles formats it.
func replayReject(l *loader, rowNumber int64, reject storedReject) string {
	record := &ingest.Record{Row: replayedRow{reject, l.Cube}, Offset: rowNumber}
	return l.decodeChunk(decode.New(l.Cube), ingest.Chunk{RecordCount: 1, Records: slices.Values([]*ingest.Record{record})})[0]
}

func TestReplayWithOtherPathsEqualsALoad(t *testing.T) {
	files := generateTypedFiles(t, 2*maxColumnarChunkRows)
	corrected := newLoader(t, typedCube)
	expected, err := corrected.loadNewFile("a.jsonl", files["a.jsonl"])
	require.NoError(t, err)
	for _, name := range []string{"a.parquet", "a.arrows", "a.avro"} {
		l := newLoader(t, "columns: {id: {type: int, path: paid}}\ndimensions: [id]")
		rejects := readOriginals(l, name, files[name], func(rowNumber int64) bool { return rowNumber%701 <= 2 })
		require.Len(t, rejects, 17)
		for rowNumber, reject := range rejects {
			require.Equal(t, expected[rowNumber-1], replayReject(corrected, rowNumber, reject), name)
		}
		for column, expected := range map[string]string{
			"{type: int, path: absent}":                 `has no "absent"`,
			"{type: int, path: absent, optional: true}": "2: ∅",
			"{type: int, path: tags.a, optional: true}": `field "tags" is a list`,
			"{type: int, path: user, optional: true}":   "ends at a struct",
		} {
			require.Contains(t, replayReject(newLoader(t, "columns: {x: "+column+"}\ndimensions: [x]"), 2, rejects[2]), expected, name)
		}
	}
}

func TestReplayRejectsAFieldThatWasNotStored(t *testing.T) {
	type row struct {
		ID    int64  `parquet:"id"`
		Large string `parquet:"large"`
		Day   int32  `parquet:"day,date"`
		Bytes []byte `parquet:"bytes"`
	}
	content := encodeParquet(t, []row{{1, strings.Repeat("x", 70_000), 1 << 30, []byte("\xff\x00")}}, parquet.Compression(&parquet.Uncompressed))
	reject := readOriginals(newLoader(t, "columns: {id: int}\ndimensions: [id]"), "a", content, func(int64) bool { return true })[1]
	for path, expected := range map[string]string{
		"id": "1: 1", "large": `did not store the field "large"`, "day": timeRangeReject, "bytes": "is not UTF-8",
	} {
		l := newLoader(t, fmt.Sprintf("columns: {x: {type: string, path: %s, optional: true}}\ndimensions: [x]", path))
		require.Contains(t, replayReject(l, 1, reject), expected)
	}
}

func TestOptionalColumnMayBeAbsentFromTheSchema(t *testing.T) {
	files := generateTypedFiles(t, 10)
	delete(files, "a.jsonl")
	for name, content := range files {
		l := newLoader(t, "columns: {paid: bool, s: {type: string, optional: true}, n: {type: int, path: user.n, optional: true}}\ndimensions: [paid, s, n]")
		rows, err := l.loadNewFile(name, content)
		require.NoError(t, err, name)
		require.Len(t, rows, 10)
		require.Equal(t, "2: false ∅ ∅", rows[1], name)

		_, err = newLoader(t, "columns: {x: {type: int, path: tags.seen, optional: true}}\ndimensions: [x]").loadNewFile(name, content)
		require.ErrorContains(t, err, `field "tags" is a list`, name)
	}
}
