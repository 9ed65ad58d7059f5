package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"streamcube/catalog"
	"streamcube/cube/cubefile"
	"streamcube/ingest"
	"streamcube/ingest/decode"
	"streamcube/internal/vector"
)

// loader reads files from a temporary directory as a load would, and records them as loaded.
type loader struct {
	*testing.T
	Options
	maxChunkRecords int
	skipped         []SkippedFile
}

// newLoader takes a cube whose columns are all dimensions.
func newLoader(t *testing.T, cubeText string) *loader {
	t.Chdir(t.TempDir())
	c, err := cubefile.Parse("t.yaml", []byte("name: t\n"+cubeText))
	require.NoError(t, err)
	return &loader{T: t, Options: Options{Cube: c}, maxChunkRecords: 1 << 20}
}

const plainCube = "columns: {d: string, v: decimal(9,1)}\ndimensions: [d, v]"

func (l *loader) writeFile(name string, content []byte) string {
	if name == StandardInput {
		l.Stdin = bytes.NewReader(content)
	} else {
		require.NoError(l, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(l, os.WriteFile(name, content, 0o600))
	}
	return name
}

// loadFiles returns "line: values" for each event, and "line: !cause" for each bad record.
func (l *loader) loadFiles(paths ...string) (rows []string, err error) {
	l.Paths = paths
	source, decoder := NewSource(l.Context(), l.Options), decode.New(l.Cube)
	defer source.Close()
	for {
		chunk, err := source.Next(l.Context(), l.maxChunkRecords)
		if errors.Is(err, io.EOF) {
			var batch catalog.Edit
			source.WriteCheckpoint(&batch)
			l.LoadedFiles, l.skipped = append(l.LoadedFiles, batch.Files...), source.SkippedFiles
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, l.decodeChunk(decoder, chunk)...)
	}
}

func (l *loader) decodeChunk(decoder *decode.Decoder, chunk ingest.Chunk) (rows []string) {
	var acceptedIndexes []int
	for record := range chunk.Records {
		var err error
		if record.Row != nil {
			_, err = decoder.DecodeRow(record.Row)
		} else {
			_, err = decoder.DecodeRecord(record.Value, time.Time{})
		}
		if rows = append(rows, fmt.Sprint(record.Offset, ":")); err != nil {
			rows[len(rows)-1] += " !" + err.Error()
		} else {
			acceptedIndexes = append(acceptedIndexes, len(rows)-1)
		}
	}
	flat := decoder.Flush()
	for d, dimension := range l.Cube.Dimensions {
		column := vector.NewDictionaryColumnFromArrow(flat.Column(d), dimension.Type)
		for i, row := range acceptedIndexes {
			if code := int(column.Codes[i]); column.Values.IsNull(code) {
				rows[row] += " ∅"
			} else {
				rows[row] += " " + string(column.Values.FormatValue(nil, code, l.Cube.Zone))
			}
		}
	}
	return rows
}

// loadNewFile reads content as if nothing had been loaded.
func (l *loader) loadNewFile(name string, content []byte) ([]string, error) {
	l.LoadedFiles = nil
	return l.loadFiles(l.writeFile(name, content))
}

func compressGzip(content []byte) []byte {
	var compressed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed)
	_, _ = w.Write(content)
	_ = w.Close()
	return compressed.Bytes()
}

func TestTextFormatVariants(t *testing.T) {
	l := newLoader(t, plainCube)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("d\tv\r\né\t1\r\n")
	for _, c := range []struct{ name, content, expected string }{
		{"a.jsonl", "\ufeff{\"d\":\"é\"}\r\n \r\n{\"v\":2}", "1: é ∅; 3: ∅ 2.0"},
		{"a.jsonl", "{\"v\":1}\r{\"v\":2}\r", "1: ∅ 1.0; 2: ∅ 2.0"},
		{"a.jsonl", "{\"v\":\n{\"v\":2}\n{\"v\":3}\n", `1: !not valid JSON: "{\"v\":" ends too soon; 2: ∅ 2.0; 3: ∅ 3.0`},
		{"a.json", "[\n {\"d\": \"]\",\n  \"v\": 1},\n {\"v\": 2}\n]\n[]", "2: ] 1.0; 4: ∅ 2.0"},
		{"a.json", "{\n \"v\": 1\n}\n{\n \"v\": 2\n}", "1: ∅ 1.0; 4: ∅ 2.0"},
		{"a.json", "", ""},
		{"a.CSV", "Sales;\r\n\r\nV ;x;D\r\n1,5;;\"a;\r\nb\"\r\n;;\r\n1.234;; c \r\n", "4: a;\r\nb 1.5; 7: c 1234.0"},
		{"a.csv", "\"d\",\"v\"\r\"\",\"\"\r", "2: ∅ ∅"},
		{"a.csv", "d,v\n\"\",1\nb\n,\n", "2:  1.0; 3: !the row has 1 of 2 fields"},
		{"a.csv", "d,v\na,1.200\nb,\"1,5\"", "2: a 1200.0; 3: b 1.5"},
		{"a.csv", "a|1\nb|2", "1: a 1.0; 2: b 2.0"},
		{"a.txt", utf16, "2: é 1.0"},
		{"-", "v,d\n1,a\n", "2: a 1.0"},
	} {
		for _, l.maxChunkRecords = range []int{1, 1000} {
			rows, err := l.loadNewFile(c.name, []byte(c.content))
			require.NoError(t, err, c.content)
			require.Equal(t, c.expected, strings.Join(rows, "; "))
		}
	}
}

func TestEncoding(t *testing.T) {
	rows, err := newLoader(t, "encoding: latin1\n"+plainCube).loadNewFile("a.csv", []byte("d,v\nMalm\xf6,1"))
	require.NoError(t, err)
	require.Equal(t, []string{"2: Malmö 1.0"}, rows)
}

func TestUnreadableFiles(t *testing.T) {
	l := newLoader(t, plainCube)
	compressed := compressGzip([]byte(strings.Repeat("{\"v\":1}\n", 100)))
	for _, c := range []struct{ name, content, expected string }{
		{"a.csv", "d,w\na,1\n", `a.csv: its header has no "v", only "d", "w"`},
		{"a.csv", "x,y\na,1\n", "no header"},
		{"a.csv", "d,v,v\na,1,2\n", `"v" twice`},
		{"a.json", "[{},\n{}\n{}]", "line 3: not valid JSON: a comma"},
		{"a.json", "[{},\n{}", "ends inside an array"},
		{"a.json", `[{"d":"` + strings.Repeat("x", decode.MaxRecordBytes+2*blockSize), "16 MiB"},
		{"a.gz", string(compressed[:len(compressed)-5]), "damaged or truncated"},
		{"a.xlsx", "PK\x03\x04", "save the sheet as CSV"},
		{"a.avro", "", "magic bytes of the .avro format are missing"},
	} {
		_, err := l.loadNewFile(c.name, []byte(c.content))
		require.ErrorContains(t, err, c.expected)
	}
}

func TestRecordsAcrossBlocks(t *testing.T) {
	l := newLoader(t, plainCube)
	var expected, objects, rows []string
	for i := range 20_000 {
		padding := strings.Repeat("x", i%97)
		if i == 7000 {
			padding = strings.Repeat("x", blockSize+carryOverCapacity)
		}
		expected = append(expected, fmt.Sprintf("%d: d%d %d.0", i+1, i, i))
		objects = append(objects, fmt.Sprintf(`{"d":"d%d","x":[true,"%s"],"v":%d}`, i, padding, i))
		rows = append(rows, fmt.Sprintf(`d%d,%d%s`, i, i, []string{",", `,""`}[i%2])+strings.Repeat(" ", len(padding)))
	}
	lines := []byte(strings.Join(objects, "\n"))
	zstdWriter, _ := zstd.NewWriter(nil)
	for name, content := range map[string][]byte{
		"a.jsonl": lines, "-": compressGzip(lines), "a.jsonl.zst": zstdWriter.EncodeAll(lines, nil),
		"exact.jsonl": append(slices.Clone(lines), bytes.Repeat([]byte(" "), blockSize-len(lines)%blockSize)...),
		"a.json":      []byte("[" + strings.Join(objects, ",\n") + "]"),
		"a.csv":       []byte(strings.Join(rows, "\r\n")),
	} {
		for _, l.maxChunkRecords = range []int{3001, 1 << 20} {
			actual, err := l.loadNewFile(name, content)
			require.NoError(t, err, name)
			require.True(t, slices.Equal(expected, actual), name)
		}
	}
}

func TestOversizedLineIsOneReject(t *testing.T) {
	content := "{\"v\":1}\n" + strings.Repeat("x", decode.MaxRecordBytes+3*blockSize) + "\n{\"v\":2}"
	rows, err := newLoader(t, plainCube).loadNewFile("a.jsonl", []byte(content))
	require.NoError(t, err)
	require.Equal(t, []string{"1: ∅ 1.0", "2: !" + decode.ErrRecordTooLong.Error(), "3: ∅ 2.0"}, rows)
}

func TestDuplicateContentIsLoadedOnce(t *testing.T) {
	for _, lineCount := range []int{1, 2 * blockSize / 128} {
		l := newLoader(t, plainCube)
		content := bytes.Repeat(fmt.Appendf(nil, "%-127s\n", `{"v":1}`), lineCount)
		rows, err := l.loadFiles(l.writeFile("blank", []byte("\n")), l.writeFile("a", content), "a")
		require.NoError(t, err)
		require.Len(t, rows, lineCount)

		rows, err = l.loadFiles(l.writeFile("b.gz", compressGzip(content)), l.writeFile("-", content))
		require.NoError(t, err)
		require.Empty(t, rows)
		require.Equal(t, []SkippedFile{{"b.gz", "a"}, {"standard input", "a"}}, l.skipped)

		_, err = l.loadFiles(l.writeFile("a", append(slices.Clone(content), `{"v":2}`...)))
		require.ErrorContains(t, err, "a: the file has grown")

		changed := append(slices.Clone(content[:len(content)-2]), "\n\n"...)
		rows, err = l.loadFiles(l.writeFile("-", changed), l.writeFile("c", append([]byte("\n"), content...)))
		require.NoError(t, err)
		require.Len(t, rows, 2*lineCount)
	}
}

func TestPrefixCheckUsesLoadedContentNotCurrentFile(t *testing.T) {
	l := newLoader(t, plainCube)
	_, err := l.loadFiles(l.writeFile("a", []byte("{\"v\":1}\n{\"v\":2}\n")), l.writeFile("gone", []byte("{\"v\":5}\n{\"v\":6}\n")))
	require.NoError(t, err)
	l.writeFile("a", []byte("{\"v\":3}\n{\"v\":4}\n"))
	require.NoError(t, os.Remove("gone"))
	rows, err := l.loadFiles(l.writeFile("b", []byte("{\"v\":3}\n")))
	require.NoError(t, err)
	require.Equal(t, []string{"1: ∅ 3.0"}, rows)
}
