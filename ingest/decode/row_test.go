package decode

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/ingest/scalar"
)

// rowFunc is a row of one cell.
type rowFunc func(*scalar.Cell)

func (f rowFunc) FillCells(cells []scalar.Cell) error { f(&cells[0]); return nil }
func (f rowFunc) EncodeOriginal() (string, []byte)    { return FormatJSON, nil }

func TestTypedValuesConvertLikeText(t *testing.T) {
	const noon = 1772366400 // on 2026-03-01, in UTC
	minusFive, huge := append(bytes.Repeat([]byte{0xff}, 15), 0xfb), append([]byte{0xff}, make([]byte, 8)...)
	for _, c := range []struct {
		typeName, expected string
		set                func(*Setter, *scalar.Cell)
	}{
		{"decimal(4,2)", "1.24", func(s *Setter, c *scalar.Cell) { s.SetDecimal(c, 1235, 3) }},
		{"decimal(4,2)", "!out of range", func(s *Setter, c *scalar.Cell) { s.SetDecimal(c, 10000, 2) }},
		{"decimal(4,2)", "-0.05", func(s *Setter, c *scalar.Cell) { s.SetWideDecimal(c, minusFive, 2) }},
		{"string", "-1844674407370955161.6", func(s *Setter, c *scalar.Cell) { s.SetWideDecimal(c, huge, 1) }},
		{"decimal(4,2)", "1.01", func(s *Setter, c *scalar.Cell) { s.SetFloat(c, 1.005, 64) }},
		{"decimal(4,2)", "94.85", func(s *Setter, c *scalar.Cell) { s.SetFloat(c, 94.85, 64) }},
		{"float", "0.1", func(s *Setter, c *scalar.Cell) { s.SetFloat(c, float64(float32(0.1)), 32) }},
		{"float", "!not a number", func(s *Setter, c *scalar.Cell) { s.SetFloat(c, math.NaN(), 64) }},
		{"int", "!whole", func(s *Setter, c *scalar.Cell) { s.SetFloat(c, 1.5, 64) }},
		{"int", "!out of range", func(_ *Setter, c *scalar.Cell) { c.SetUnsigned(1 << 63) }},
		{"timestamp", "2026-03-01T13:00:00+01:00", func(s *Setter, c *scalar.Cell) { s.SetDecimal(c, noon, 0) }},
		{"timestamp", "2026-03-01T13:00:00+01:00", func(s *Setter, c *scalar.Cell) { s.SetTimestamp(c, noon*1e9, time.Nanosecond, false) }},
		{"timestamp", "2026-03-01T12:00:00+01:00", func(s *Setter, c *scalar.Cell) { s.SetTimestamp(c, noon, time.Second, true) }},
		{"timestamp", "!years 1 to 9999", func(s *Setter, c *scalar.Cell) { s.SetTimestamp(c, 1<<58, time.Second, false) }},
		{"{type: timestamp, format: '%Y%j'}", "1970-01-02T00:00:00+01:00", func(s *Setter, c *scalar.Cell) { s.SetDate(c, 1) }},
		{"date", "2026-03-02", func(s *Setter, c *scalar.Cell) { s.SetTimestamp(c, noon+41400, time.Second, false) }},
	} {
		cube := newCube(t, "time: {zone: Europe/Paris}\ndimensions: [x]\ncolumns:\n  x: "+c.typeName)
		d := New(cube)
		_, err := d.DecodeRow(rowFunc(func(cell *scalar.Cell) { c.set(NewSetter(cube, 0), cell) }))
		requireOutcome(t, c.expected, d, err)
	}
}

// requireOutcome expects a single row or, if expected starts with "!", an error that contains the rest.
func requireOutcome(t *testing.T, expected string, d *Decoder, err error) {
	t.Helper()
	if cause, isError := strings.CutPrefix(expected, "!"); isError {
		require.ErrorContains(t, err, cause)
	} else {
		require.NoError(t, err)
		require.Equal(t, []string{expected}, flushAsText(d))
	}
}

func TestCSVMessages(t *testing.T) {
	d := New(newCube(t, "format: csv\ncolumns: {d: string, v: int}\ndimensions: [d, v]"))
	for message, expected := range map[string]string{
		"a,1\r\n": "a|1", `"a,""b""` + "\n" + `c" , 2`: "a,\"b\"\nc|2", `,`: "∅|∅", `"",NA`: "|∅", `5" disk,"1,200",`: `5" disk|1200`,
		"a": "!1 of 2 fields", "a,1,2": "!more than 2", `"a,1`: "!no closing quote", `"a"b,1`: "!closing quote", "a,1\nb,2": "!several rows",
	} {
		_, err := d.DecodeRecord([]byte(message), time.Now())
		requireOutcome(t, expected, d, err)
	}
}

func TestSpreadsheetNumbers(t *testing.T) {
	c := newCube(t, "columns: {x: decimal(12,3)}\ndimensions: [x]")
	for text, byMark := range map[string][3]string{ // unknown, point, comma
		"1,5":         {"1.500", "1.500", "1.500"},
		"1.234":       {"!thousands or decimals", "1.234", "1234.000"},
		"1,234":       {"!thousands or decimals", "1234.000", "1.234"},
		"0,234":       {"0.234", "0.234", "0.234"},
		"−1.234,5":    {"-1234.500", "-1234.500", "-1234.500"},
		"1\u00a0234":  {"1234.000", "1234.000", "1234.000"},
		"12,34,567.8": {"1234567.800", "1234567.800", "1234567.800"},
		"1,5E+3":      {"1500.000", "1500.000", "1500.000"},
		"1.2.3":       {"!not a number", "!not a number", "!not a number"},
		"1,2345.6":    {"!not a number", "!not a number", "!not a number"},
	} {
		for i, mark := range []byte{0, '.', ','} {
			d, layout := New(c), NewCSVLayout(c, ';')
			layout.DecimalMark = mark
			_, err := d.DecodeRow(&CSVRow{layout, []byte(text)})
			requireOutcome(t, byMark[i], d, err)
		}
	}
}

func TestAvroItemAndDepthLimits(t *testing.T) {
	c := newCube(t, "columns: {v: int}\ndimensions: [v]")
	for fieldType, data := range map[string][]byte{
		`{"type": "array", "items": "null"}`: append(bytes.Repeat([]byte{0xfe}, 8), 1, 0),
		`["null", "R"]`:                      bytes.Repeat([]byte{2}, 1<<20),
	} {
		schema, err := NewAvroDecoder(c, `{"type": "record", "name": "R", "fields": [{"name": "x", "type": `+fieldType+`}, {"name": "v", "type": "int"}]}`)
		require.NoError(t, err)
		_, err = schema.ReadRecord(data, make([]scalar.Cell, 1))
		require.ErrorIs(t, err, errAvroLimitExceeded)
	}
}
