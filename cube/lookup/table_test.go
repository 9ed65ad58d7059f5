package lookup_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/cube/lookup"
	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
)

func TestCompositeKeysAreFoundAfterDecoding(t *testing.T) {
	const rowCount = 100_000
	types, keys := []vector.Type{expr.Int, expr.Text, expr.Int}, []int{1, 0}
	columns := []*vector.Vector{{Type: expr.Int}, {Type: expr.Text}, {Type: expr.Int}}
	for row := range rowCount {
		columns[0].AppendWord(int64(row % 300))
		columns[1].AppendText(fmt.Append(nil, row/300))
		columns[2].AppendWord(7)
	}
	for range 2 { // keys with a NULL are not duplicates
		columns[0].AppendNull()
		columns[1].AppendText([]byte("none"))
		columns[2].AppendNull()
	}
	written, err := lookup.New(columns, keys)
	require.NoError(t, err)
	table, err := lookup.Decode(written.Encode(), types, keys)
	require.NoError(t, err)

	for expected := range 2 * rowCount {
		if row, found := table.FindRow([]expr.Datum{{Text: fmt.Sprint(expected / 300)}, {Word: int64(expected % 300)}}); found != (expected < rowCount) || found && row != expected {
			require.Failf(t, "wrong row", "%d for %d", row, expected)
		}
	}
	for _, number := range []expr.Datum{expr.Null, {Word: 0}} {
		_, found := table.FindRow([]expr.Datum{{Text: "none"}, number})
		require.False(t, found)
	}
	_, err = lookup.New(columns, []int{0})
	require.Equal(t, &lookup.DuplicateKeyError{First: 0, Second: 300}, err)
}
