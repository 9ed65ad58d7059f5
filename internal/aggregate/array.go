package aggregate

import (
	"fmt"

	"streamcube/internal/vector"
)

// maxArrayValues and maxArrayBytes limit the total result of one aggregate. Storage has no limit, so that no event
// is lost: a value that repeats in a cell is stored once, with its count.
const maxArrayValues, maxArrayBytes = 10_000_000, 256 << 20

var errArraysTooLarge = fmt.Errorf("array_agg exceeds the limit of %d values or %d MiB per result: add a filter", maxArrayValues, maxArrayBytes>>20)

var arrayFunction = functionSpec{
	parseRequest: parseEmptyRequest,
	newColumn:    newArrayColumn, getResultType: returnFixedType(jsonType), bytesPerValue: 20,
}

// arrayColumn stores every value of each cell.
type arrayColumn struct {
	multisetColumn
	request Request
}

func newArrayColumn(m Measure, eventCount int, arguments []*vector.Vector) Column {
	rows := listNonNullRows(arguments[0])
	return &arrayColumn{newMultisetColumn(eventCount, rows, arguments[0].GatherRows(rows), newCountColumn(len(rows), nil)), m.Request}
}

func (a *arrayColumn) NewEmpty(cellCapacity int) Column {
	return &arrayColumn{a.newEmpty(cellCapacity), a.request}
}

// ComputeResults returns JSON arrays, in ascending order.
func (a *arrayColumn) ComputeResults() (*vector.Vector, error) {
	counts, values := getScalarVector(a.weights).Words, int64(0)
	var text, item []byte
	return a.computeEachResult(jsonType, func(results, items *vector.Vector, _, first int) error {
		text = append(text[:0], '[')
		for i, count := range counts[first:][:items.Len()] {
			item = append(appendJSON(item[:0], items, i, a.request.Zone), ',')
			if values += count; uint64(count) > maxArrayValues || values > maxArrayValues || len(results.Text)+len(text)+int(count)*len(item) > maxArrayBytes {
				return errArraysTooLarge
			}
			for range count {
				text = append(text, item...)
			}
		}
		results.AppendText(append(text[:len(text)-1], ']'))
		return nil
	})
}
