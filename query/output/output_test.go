package output_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
	"streamcube/query"
	"streamcube/query/output"
)

// newResultWithAllTypes returns a row of values, and one of NULLs.
func newResultWithAllTypes(t *testing.T) *query.Result {
	t.Helper()
	zone, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	result := &query.Result{Zone: zone}
	add := func(kind vector.Type, d expr.Datum) {
		column := &vector.Vector{Type: kind}
		require.NoError(t, errors.Join(expr.AppendDatum(column, d), expr.AppendDatum(column, expr.Null)))
		result.Names, result.Columns = append(result.Names, kind.Kind.String()), append(result.Columns, column)
	}
	add(expr.Text, expr.Datum{Text: "a\"\x1b"})
	add(expr.Int, expr.Datum{Word: -7})
	add(expr.Float, expr.NewFloatDatum(0.5))
	add(expr.Bool, expr.Datum{Word: 1})
	add(expr.NewDecimalType(2), expr.Datum{Big: new(big.Int).Lsh(big.NewInt(-1), 70)})
	add(expr.Date, expr.Datum{Word: 1})
	add(expr.Timestamp, expr.Datum{Word: vector.Second})
	return result
}

func formatResult(t *testing.T, format string, result *query.Result) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, output.Formats[format].Write(&out, result))
	return out.String()
}

func TestTextFormats(t *testing.T) {
	result := newResultWithAllTypes(t)
	require.Equal(t, "string,int,float,bool,decimal,date,timestamp\n"+
		"\"a\"\"\x1b\",-7,0.5,true,-11805916207174113034.24,1970-01-02,1970-01-01T01:00:01+01:00\n,,,,,,\n", formatResult(t, "csv", result))

	var actual struct {
		Columns []struct{ Name, Type string }
		Rows    []json.RawMessage
	}
	require.NoError(t, json.Unmarshal([]byte(formatResult(t, "json", result)), &actual))
	require.Equal(t, "decimal(38,2)", actual.Columns[4].Type)
	require.Equal(t, `["a\"\u001b",-7,0.5,true,-11805916207174113034.24,"1970-01-02","1970-01-01T01:00:01+01:00"]`, string(actual.Rows[0]))
	require.Equal(t, `[null,null,null,null,null,null,null]`, string(actual.Rows[1]))

	table := formatResult(t, "table", result)
	require.Contains(t, table, `a"\x1b    -7    0.5  true`)
	require.Contains(t, table, "NULL    NULL")
}

func TestCSVEscapesFormulas(t *testing.T) {
	column := &vector.Vector{}
	for _, text := range []string{"=1+1", " @a", "-1", "\t+1", "a;=1", "a=1", ""} {
		column.AppendText([]byte(text))
	}
	actual := formatResult(t, "csv", &query.Result{Names: []string{"+name"}, Columns: []*vector.Vector{column}})
	require.Equal(t, "'+name\n'=1+1\n' @a\n'-1\n\"'\t+1\"\n\"a;=1\"\na=1\n\"\"\n", actual)
}

func TestArrowAndParquetRoundTrip(t *testing.T) {
	result := newResultWithAllTypes(t)
	stream, err := ipc.NewReader(strings.NewReader(formatResult(t, "arrow", result)))
	require.NoError(t, err)
	require.True(t, stream.Next())
	record := stream.Record()
	require.Equal(t, "Europe/Paris", record.Schema().Field(6).Type.(*arrow.TimestampType).TimeZone)
	require.Equal(t, "-1180591620717411303424", record.Column(4).(*array.Decimal128).Value(0).BigInt().String())
	require.Equal(t, "[0.5 (null)]", record.Column(2).String())

	content := bytes.NewReader([]byte(formatResult(t, "parquet", result)))
	file, err := parquet.OpenFile(content, content.Size())
	require.NoError(t, err)
	require.Equal(t, `message schema {
	optional binary string (STRING);
	optional int64 int (INT(64,true));
	optional double float;
	optional boolean bool;
	optional fixed_len_byte_array(16) decimal (DECIMAL(38,2));
	optional int32 date (DATE);
	optional int64 timestamp (TIMESTAMP(isAdjustedToUTC=true,unit=MICROS));
}`, file.Schema().String())
	rows := make([]parquet.Row, 2)
	rowCount, _ := file.RowGroups()[0].Rows().ReadRows(rows) // the error may be io.EOF
	require.Equal(t, 2, rowCount)
	decimal := append(bytes.Repeat([]byte{0xff}, 7), 0xc0, 0, 0, 0, 0, 0, 0, 0, 0)
	for i, expected := range []any{"a\"\x1b", int64(-7), 0.5, true, [16]byte(decimal), int32(1), vector.Second} {
		require.Equal(t, parquet.ValueOf(expected).Bytes(), rows[0][i].Bytes(), result.Names[i])
		require.True(t, rows[1][i].IsNull())
	}
}

func TestParquetHasEveryRowAcrossRowGroups(t *testing.T) {
	for _, rowCount := range []int{0, 150_000} {
		type row struct {
			N int64 `parquet:"n,optional"`
		}
		column, expected := &vector.Vector{Type: expr.Int}, make([]row, rowCount)
		for i := range expected {
			expected[i].N = int64(i)
			column.AppendWord(int64(i))
		}
		content := strings.NewReader(formatResult(t, "parquet", &query.Result{Names: []string{"n"}, Columns: []*vector.Vector{column}}))
		actual, err := parquet.Read[row](content, content.Size())
		require.NoError(t, err)
		require.True(t, slices.Equal(expected, actual))
	}
}

type failingWriter struct{}

var errDiskFull = errors.New("no space left")

func (failingWriter) Write([]byte) (int, error) { return 0, errDiskFull }

func TestWriteErrorIsReturned(t *testing.T) {
	for name, format := range output.Formats {
		require.ErrorContains(t, format.Write(failingWriter{}, newResultWithAllTypes(t)), errDiskFull.Error(), name)
	}
}
