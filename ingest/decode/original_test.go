package decode

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestCellReportsRounding(t *testing.T) {
	d := New(newCube(t, "columns: {v: 'decimal(9,2)'}\ndimensions: [v]"))
	for _, c := range []struct {
		number   string
		expected bool
	}{{"0.004", true}, {"null", false}, {"-1.005", true}, {"1.25", false}, {"1e-9", true}, {"1.250000", false}, {"125e-2", false}} {
		_, err := d.DecodeRecord([]byte(`{"v":`+c.number+`}`), time.Time{})
		require.NoError(t, err)
		require.Equal(t, c.expected, d.event.cells[0].Rounded, c.number)
	}
}

func TestDecodeOriginalUsesTheFormat(t *testing.T) {
	d, record := New(newCube(t, plainCube)), []byte(`{"v":1}`)
	events, err := d.DecodeOriginal(FormatJSON, record)
	require.NoError(t, err)
	require.Equal(t, EventCounts{Kept: 1}, events)
	_, err = d.DecodeOriginal(OversizedRecord(record).EncodeOriginal())
	require.ErrorIs(t, err, ErrRecordTooLong)
	_, err = d.DecodeOriginal("xml", record)
	require.ErrorContains(t, err, `unknown format "xml"`)
}

func TestListJSONPaths(t *testing.T) {
	paths := ListJSONPaths([]byte(`[{"a":1,"u":{"id":null,"tags":[{"x":1}]}},{"a":2,"b.c":""}]`))
	require.Equal(t, [][]string{{"a"}, {"u", "id"}, {"u", "tags"}, {"b.c"}}, paths)
	require.Nil(t, ListJSONPaths([]byte(`{"a":`)))
}
