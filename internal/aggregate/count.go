package aggregate

import (
	"cmp"

	"streamcube/internal/vector"
)

var countFunction = functionSpec{
	getResultType: returnFixedType(intType), isZeroWhenEmpty: true,
	newColumn: func(_ Measure, eventCount int, arguments []*vector.Vector) Column {
		return newCountColumn(eventCount, cmp.Or(arguments...))
	},
}

// countColumn stores the number of events, or of non-NULL values.
type countColumn struct{ scalarColumn }

// newCountColumn returns a 1 for each event, or a 0 where values, if given, has NULL.
func newCountColumn(eventCount int, values *vector.Vector) StoredColumn {
	ones := make([]int64, eventCount)
	fillSlice(ones, 1)
	if values != nil {
		for i, null := range values.Nulls {
			if null {
				ones[i] = 0
			}
		}
	}
	return &countColumn{scalarColumn{values: vector.Vector{Type: intType, Words: ones}}}
}

func (c *countColumn) NewEmpty(cellCapacity int) Column {
	return &countColumn{c.newEmpty(cellCapacity)}
}

func (c *countColumn) CombineGroups(from Column, groups *Groups) {
	cells := getScalarVector(from)
	totals := c.resetForGroups(cells, groups)
	clear(totals)
	for cell, group := range groups.GroupByCell {
		totals[group] += cells.Words[cell]
	}
}
