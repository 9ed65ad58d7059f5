package file

import (
	"fmt"
	"slices"

	"streamcube/cube"
	"streamcube/ingest/decode"
)

// detectLayoutByFieldNumbers returns the layout for a cube whose columns have field numbers. The separator is the most
// frequent candidate, and every row must have as many fields as the first. That row is a header only if it has each
// column's name in that column's field.
func detectLayoutByFieldNumbers(c *cube.Cube, text []byte, newline byte) (layout *decode.CSVLayout, h headerCandidate, err error) {
	maxSeparatorCount, fieldCount := 0, 0
	for _, separator := range listSeparatorCandidates(text, newline) {
		separatorCount, firstCount := 0, 0
		for row := range iterateFirstRows(text, separator, newline, maxHeaderSearchRows) {
			count := decode.CountFields(row, separator)
			if separatorCount += max(count-1, 0); firstCount <= 0 && !isBlankRow(row, separator) {
				firstCount = count
			}
		}
		if layout == nil || separatorCount > 0 && separatorCount >= maxSeparatorCount { // on a tie, prefer the other separator: commas may be in numbers
			layout, maxSeparatorCount, fieldCount = decode.NewCSVLayout(c, separator), separatorCount, firstCount
		}
	}
	if fieldCount > 0 && fieldCount < len(layout.ColumnsByField) {
		return nil, h, fmt.Errorf("the first row ends at field %d, but a column has `field: %d`: correct that number, or remove any title",
			fieldCount, len(layout.ColumnsByField))
	}
	layout.SetFieldCount(fieldCount)
	end := layout.FindRowLength(text, newline, true)
	first := decode.ParseCSVHeader(text[:end], layout.Separator)
	if !slices.ContainsFunc(c.Columns, func(column cube.Column) bool { return first.FindColumn(column) != column.Field-1 }) {
		layout.Header, h = first, headerCandidate{CSVHeader: first, end: end}
	}
	return layout, h, nil
}
