package lookup

import (
	"bytes"
	"slices"

	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
)

// unpaddedIndex finds rows by their keys with surrounding spaces trimmed. The CSV decoder trims an event's
// fields, so without it an event would not match a lookup row that was written with the same bytes.
type unpaddedIndex struct {
	table     Table
	ambiguous map[int]bool // rows whose trimmed key is not unique
}

// newUnpaddedIndex returns nil if no key has spaces around it.
func newUnpaddedIndex(t *Table) *unpaddedIndex {
	keys := make([]*vector.Vector, len(t.keys))
	for i, column := range t.keys {
		keys[i] = trimSpaces(column)
	}
	if slices.Equal(keys, t.keys) {
		return nil
	}
	index := &unpaddedIndex{Table{Columns: t.Columns, keys: keys, slots: make([]uint32, len(t.slots))}, map[int]bool{}}
	for first := range index.table.indexRows {
		index.ambiguous[first] = true
	}
	return index
}

// trimSpaces returns column itself if no value changes.
func trimSpaces(column *vector.Vector) *vector.Vector {
	isPadded := false
	for row := 0; row < column.Len() && column.Type.IsText() && !isPadded; row++ {
		isPadded = len(bytes.Trim(column.GetText(row), " ")) < len(column.GetText(row))
	}
	if !isPadded {
		return column
	}
	trimmed := &vector.Vector{Type: column.Type, Nulls: column.Nulls}
	for row := range column.Len() {
		trimmed.AppendText(bytes.Trim(column.GetText(row), " "))
	}
	return trimmed
}

func (u *unpaddedIndex) findRow(key []expr.Datum) (row int, found bool) {
	row, found = u.table.FindRow(key)
	return row, found && !u.ambiguous[row]
}
