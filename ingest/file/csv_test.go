package file

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/cube/cubefile"
	"streamcube/ingest/decode"
	"streamcube/internal/sql/expr"
)

const (
	intCube     = "columns: {d: string, v: int}\ndimensions: [d, v]"
	stringsCube = "columns: {d: string, e: string}\ndimensions: [d, e]"
)

// requireRows checks the rows of each content at two chunk sizes. An expected reject or error is a prefix of its cause.
func requireRows(t *testing.T, cubeText, name string, expectedByContent map[string]string) {
	t.Helper()
	l := newLoader(t, cubeText)
	for content, expected := range expectedByContent {
		for _, l.maxChunkRecords = range []int{1, 1000} {
			rows, err := l.loadNewFile(name, []byte(content))
			if cause, isError := strings.CutPrefix(expected, "error: "); isError {
				require.ErrorContains(t, err, cause, content)
				continue
			}
			require.NoError(t, err, content)
			expectedRows := strings.Split(expected, "; ")
			for i, row := range rows[:min(len(rows), len(expectedRows))] {
				if strings.Contains(expectedRows[i], " !") && strings.HasPrefix(row, expectedRows[i]) {
					rows[i] = expectedRows[i]
				}
			}
			require.Equal(t, expectedRows, rows, content)
		}
	}
}

func TestStrayQuoteRejectsOnlyItsLine(t *testing.T) {
	requireRows(t, intCube, "a.csv", map[string]string{
		"d\tv\n\"a\t1\nb\t2\nc 27\"\t4\n":   `2: !a field starts with a quote; 3: b 2; 4: c 27" 4`,
		"d,v\n\"a,1\nb,2\nc 27\",4\n":       `2: !a field starts with a quote; 3: b 2; 4: c 27" 4`,
		"d,v\n\"a,1\nb,2\n\"c, d\",4\ne,8":  "2: !a field starts with a quote; 3: b 2; 4: c, d 4; 5: e 8",
		"d,v\na,1\n\"b,2\nc,4":              "2: a 1; 3: !a field starts with a quote; 4: c 4",
		"d,v\n\"12, Main St\nLund\",1\nb,2": "2: 12, Main St\nLund 1; 4: b 2",
		"d\tv\n\"a\nb\"\t1\n":               "2: a\nb 1",
	})
	requireRows(t, "columns: {k: int, d: string, v: int}\ndimensions: [k, d, v]", "a.csv", map[string]string{
		"k,d,v\n1,\"a,\n,b\",2\n":  "2: 1 a,\n,b 2",
		"k,d,v\n1,\"a,\n3,b\",2\n": `2: !a field starts with a quote; 3: 3 b" 2`,
	})
	requireRows(t, stringsCube, "a.csv", map[string]string{"d,e\na,\"b\nc, d\"\n": "2: a b\nc, d"})
}

func TestStrayQuoteInALargeFile(t *testing.T) {
	row := "b," + strings.Repeat(" ", 64<<10) + "2\n"
	rowCount := (decode.MaxRecordBytes + 2*blockSize) / len(row)
	rows, err := newLoader(t, intCube).loadNewFile("a.csv", []byte("d,v\n\"a,1\n"+strings.Repeat(row, rowCount)))
	require.NoError(t, err)
	require.Len(t, rows, 1+rowCount)
	require.Contains(t, rows[0], "2: !a field starts with a quote")
	require.Equal(t, fmt.Sprint(2+rowCount, ": b 2"), rows[rowCount])
}

func TestCSVNulls(t *testing.T) {
	requireRows(t, intCube, "a.csv", map[string]string{"d,v\n\\N,\\N\n\"\\N\",NaN\nNA,NA\n": `2: ∅ ∅; 3: \N ∅; 4: NA ∅`})
	requireRows(t, "columns: {d: string, v: {type: int, optional: true}}\ndimensions: [d, v]", "a.txt", map[string]string{
		"d,x\na,1\n": "2: a ∅", "v,d\n1,a\n": "2: a 1",
	})
}

func TestConcatenatedCSVFiles(t *testing.T) {
	requireRows(t, stringsCube, "a.csv", map[string]string{
		"d,e\na,b\nd,e\r\nd,x\n\ufeff\"D\", \"E\"\ne,f": "2: a b; 4: d x; 6: e f",
		",d,e\n0,a,b\n,d,e\n0,c,f\n":                    "2: a b; 4: c f",
		"d,e\na,b\ne,d\nb,a\n":                          "error: a.csv, line 3: the row is a header whose fields differ",
		"March\nd,e\na,b\nApril,\nd,e\n":                "3: a b; 4: April ∅; 5: !the header is repeated",
	})
	requireRows(t, intCube, "a.csv", map[string]string{"\ufeffa,1\n\ufeffa,2\n\ufeff\"a\nb\",4\n\ufeff\r\n\x1a": "1: a 1; 2: a 2; 3: a\nb 4"})
	requireRows(t, "columns: {d: string}\ndimensions: [d]", "a.csv", map[string]string{"d\nD\n\"d\"\nd\n": "2: D; 3: d; 4: !the row equals the header"})
	requireRows(t, "columns: {d: {type: string, field: 2}}\ndimensions: [d]", "a.csv", map[string]string{"x,d\n1,a\n": "2: a", "1,a\n": "1: a"})
}

func TestTotalsRows(t *testing.T) {
	const totals = "!the row holds the totals"
	requireRows(t, intCube, "a.csv", map[string]string{
		"d,v\na,10\nb,20\nTotal,30\n,\nSource: ledger,\n":                 "2: a 10; 3: b 20; 4: " + totals + "; 6: !the row is a note",
		"d,v\na,10\nb,-10\nGrand total:,0\nAverage,0":                     "2: a 10; 3: b -10; 4: " + totals + "; 5: Average 0",
		"d;v\na;1.200\nb;300\nSumme;1.500":                                "2: a 1200; 3: b 300; 4: " + totals,
		"d,v\na,10\nb,20\nTotal,\n":                                       "2: a 10; 3: b 20; 4: " + totals,
		"d,v\na,1\nb,2\nNorth total,3\nc,4\nSouth total,4\nGrand total,7": "2: a 1; 3: b 2; 4: " + totals + "; 5: c 4; 6: " + totals + "; 7: " + totals,
		"d,v\nBP,120\nShell,200\nTotal,90\n":                              "2: BP 120; 3: Shell 200; 4: Total 90",
		"d,v\nBP,1\nTotal,1\nBP,2\nShell,4\nTotal,9\n":                    "2: BP 1; 3: Total 1; 4: BP 2; 5: Shell 4; 6: Total 9",
	})
	requireRows(t, stringsCube, "a.csv", map[string]string{
		"d,e,unread\na,b,1.33\nc,f,1.33\n,Total,2.67": "2: a b; 3: c f; 4: " + totals,
		"d,e\nBP,London\nTotal,Paris\n":               "2: BP London; 3: Total Paris",
	})
}

func TestTotalsRowInALargeFile(t *testing.T) {
	l := newLoader(t, intCube)
	row := fmt.Sprintf("a,%-1000d\n", 3)
	rowCount := 2 * blockSize / len(row)
	start := "d,v\n" + strings.Repeat(row, rowCount)
	footnote := strings.Repeat("x", 2*blockSize-len(start)) + ",\n" // it crosses a block boundary
	for _, c := range []struct {
		name     string
		total    int
		expected string
	}{{"a.csv", 3 * rowCount, "!the row holds"}, {"a.csv.gz", 3 * rowCount, "!the row holds"}, {"a.csv", 90, "Total 90"}, {"-", 90, "pipe"}} {
		content := []byte(start + fmt.Sprintf("Total,%d\n", c.total) + footnote)
		if strings.HasSuffix(c.name, ".gz") {
			content = compressGzip(content)
		}
		rows, err := l.loadNewFile(c.name, content)
		require.NoError(t, err)
		require.Len(t, rows, rowCount+2)
		require.Contains(t, rows[rowCount], c.expected)
	}
}

func TestRowsAboveTheHeader(t *testing.T) {
	requireRows(t, intCube, "a.csv", map[string]string{
		"Sales\nSE,1\nd,v\nDK,3\n":          "error: a.csv, line 2: the row parses as data, but is above the header on line 3",
		"Sales,\n\nBy,finance\nd,v\nDK,3\n": "5: DK 3",
	})
	requireRows(t, stringsCube, "a.csv", map[string]string{"SE,Lund\nd,e\n": "error: parses as data", "Sales,\nd,e\na,b": "3: a b"})

	l := newLoader(t, intCube)
	source := NewSource(t.Context(), Options{Cube: l.Cube, Paths: []string{l.writeFile("a.csv", []byte("Sales\n,\nMarch\nd,v\na,1\n"))}})
	defer source.Close()
	_, err := source.Next(t.Context(), 1)
	require.NoError(t, err)
	require.Equal(t, []SkippedTitle{{"a.csv", 2}}, source.SkippedTitles)
}

func TestAmbiguousIntegers(t *testing.T) {
	const ambiguous = `2: !column v: "1.000" is ambiguous`
	requireRows(t, intCube, "a.csv", map[string]string{
		"d,v\na,1.000\n": ambiguous, "d;v\na;1.000\n": ambiguous, "d\tv\na\t1.000\n": ambiguous,
		"d,v\na,\"1,000\"\n":              `2: !column v: "1,000" is ambiguous`,
		"d,v\na,\"1,000\"\nb,\"1,234\"\n": "2: a 1000; 3: b 1234",
		"d;v\na;1.000\nb;1.234\n":         "2: a 1000; 3: b 1234",
		"d,v\na,1.000\nb,2.0\n":           "2: a 1; 3: b 2",
		"d,v\na,1.000\nb,1.000.000\n":     "2: a 1000; 3: b 1000000",
	})
}

func TestCSVRejectIsDecodedWithAnotherCube(t *testing.T) {
	const decimals = "columns: {d: string, v: {type: 'decimal(9,1)', %s}}\ndimensions: [d, v]"
	for _, c := range []struct{ content, before, after, format, record, expected string }{
		{"\"d\";\"v\";\"c\nents\"\r\na;1,5;1.500\r\n", plainCube, fmt.Sprintf(decimals, `path: "c\nents"`),
			"csv; decimal=comma; separator=semicolon", "\"d\";\"v\";\"c\nents\"\na;1,5;1.500", "a 1500.0"},
		{"d\tv\na\n", plainCube, plainCube, "csv; separator=tab", "d\tv\na", "!the row has 1 of 2 fields"},
		{"d,v\na,1\n", plainCube, fmt.Sprintf(decimals, "path: w"), "csv; separator=comma", "d,v\na,1", `!its header has no "w"`},
		{"d,v\nMalm\xf6,1\n", plainCube, "encoding: latin1\n" + plainCube, "csv; separator=comma", "d,v\nMalm\xf6,1", "Malmö 1.0"},
		{"a|x|2\n", "columns: {v: {type: int, field: 2}}\ndimensions: [v]", "columns: {v: {type: int, field: 3}}\ndimensions: [v]",
			"csv; fields=3; separator=bar", "a|x|2", "2"},
		{"d,v\na,1\nTotal,1\n", plainCube, plainCube, `non-data; cause="` + errTotals.Error() + `"`, "Total,1", "!" + errTotals.Error()},
	} {
		l := newLoader(t, c.before)
		source := NewSource(t.Context(), Options{Cube: l.Cube, Paths: []string{l.writeFile("a.csv", []byte(c.content))}})
		chunk, err := source.Next(t.Context(), 10)
		require.NoError(t, err)
		var format string
		var original []byte
		for record := range chunk.Records {
			format, original = record.Row.EncodeOriginal()
		}
		source.Close()
		require.Equal(t, []string{c.format, c.record}, []string{format, string(original)})

		after := newLoader(t, c.after).Cube
		decoder, vectors := decode.NewVectorDecoder(after)
		_, err = decoder.DecodeOriginal(format, original)
		if cause, isRejected := strings.CutPrefix(c.expected, "!"); isRejected {
			require.ErrorContains(t, err, cause)
			continue
		}
		require.NoError(t, err)
		var values []string
		for _, vector := range vectors {
			values = append(values, string(vector.FormatValue(nil, 0, time.UTC)))
		}
		require.Equal(t, c.expected, strings.Join(values, " "))
	}
}

func TestLookupKeysWithSpaces(t *testing.T) {
	l := newLoader(t, intCube)
	for name, content := range map[string]string{
		"l.csv":   "n,id\n0,AB  \n1,CD\n2,CD \n3, EF\n4,EF \n",
		"l.jsonl": `{"id":"AB  "}{"id":"CD"}{"id":"CD "}{"id":" EF"}{"id":"EF "}`,
	} {
		c, err := cubefile.Parse("t.yaml", []byte("name: t\ncolumns: {code: string}\ndimensions: [code]\n"+
			"lookups: [{name: l, file: "+l.writeFile(name, []byte(content))+", keys: {code: id}, columns: {n: int}}]"))
		require.NoError(t, err)
		tables, err := ReadLookups(t.Context(), c)
		require.NoError(t, err)
		for key, expected := range map[string]int{"AB  ": 0, "AB": 0, "AB ": -1, "CD": 1, "CD ": 2, " EF": 3, "EF": -1} {
			row, found := tables[0].FindRow([]expr.Datum{{Text: key}})
			if !found {
				row = -1
			}
			require.Equal(t, expected, row, "%s: %q", name, key)
		}
	}
}
