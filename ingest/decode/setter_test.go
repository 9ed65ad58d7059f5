package decode

import (
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/ingest/scalar"
)

// A word skips conversion, so only an exact value may become one.
func TestTypedNumbersReportRounding(t *testing.T) {
	c := newCube(t, "dimensions: [x]\ncolumns: {x: 'decimal(6,2)'}")
	d, setter := New(c), NewSetter(c, 0)
	for i, test := range []struct {
		set       rowFunc
		isRounded bool
	}{
		{func(cell *scalar.Cell) { setter.SetDecimal(cell, 1235, 3) }, true},
		{func(cell *scalar.Cell) { setter.SetDecimal(cell, 123, 2) }, false},
		{func(cell *scalar.Cell) { setter.SetDecimal(cell, 1230, 3) }, false},
		{func(cell *scalar.Cell) { setter.SetWideDecimal(cell, []byte{4}, 3) }, true},
		{func(cell *scalar.Cell) { setter.SetFloat(cell, 0.004, 64) }, true},
		{func(cell *scalar.Cell) { setter.SetFloat(cell, 0.1, 64) }, false},
		{func(cell *scalar.Cell) { setter.SetFloat(cell, float64(float32(0.1)), 32) }, false},
		{func(cell *scalar.Cell) { setter.SetFloat16(cell, 1) }, true},
	} {
		_, err := d.DecodeRow(test.set)
		require.NoError(t, err)
		require.Equal(t, test.isRounded, d.event.cells[0].Rounded, i)
	}
}
