// Package cuboid represents a cuboid's cells as sorted rows, and implements the group-by kernel that builds,
// merges and queries share.
package cuboid

import (
	"slices"

	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
)

// Table is a cuboid's cells: one row per key, sorted by key.
type Table struct {
	// Dictionaries has each dimension's values by code: sorted, with NULL last.
	Dictionaries []*vector.Vector
	Layout       Layout
	Keys         Keys
	Measures     []aggregate.Column
}

// Part is a batch of unsorted rows to combine. Keys may repeat, and so may the entries of a dimension's Values.
type Part struct {
	Dimensions []vector.DictionaryColumn
	// Measures is never empty: it determines the row count.
	Measures []aggregate.Column
}

// Len returns the number of rows.
func (p Part) Len() int { return p.Measures[0].Len() }

// GetMemorySize returns the bytes used by the rows, excluding dictionaries.
func (p Part) GetMemorySize() int64 { return p.GetMemorySizeFrom(0) }

// GetMemorySizeFrom is GetMemorySize for the rows in [row, Len()).
func (p Part) GetMemorySizeFrom(row int) int64 {
	return computeMemorySize(p.Measures, row, p.Len(), 4*len(p.Dimensions))
}

// Len returns the number of rows.
func (t *Table) Len() int { return t.Keys.Len() }

// GetMemorySize returns the bytes used by the rows in [from, to), excluding dictionaries.
func (t *Table) GetMemorySize(from, to int) int64 {
	return computeMemorySize(t.Measures, from, to, 8*len(t.Keys))
}

func computeMemorySize(measures []aggregate.Column, from, to, keyBytes int) int64 {
	total := keyBytes * (to - from)
	for _, column := range measures {
		total += column.GetMemorySize(from, to)
	}
	return int64(total)
}

// ToPart returns the rows with their keys unpacked. It shares the table's measures.
func (t *Table) ToPart() Part {
	p := Part{Dimensions: make([]vector.DictionaryColumn, len(t.Dictionaries)), Measures: t.Measures}
	for d, dictionary := range t.Dictionaries {
		p.Dimensions[d] = vector.DictionaryColumn{Codes: t.Layout.UnpackCodes(nil, t.Keys, d), Values: dictionary}
	}
	return p
}

// NewEmpty returns an empty table with the same dictionaries and measures, and capacity for rowCapacity rows.
func (t *Table) NewEmpty(rowCapacity int) *Table {
	empty := &Table{Dictionaries: slices.Clone(t.Dictionaries), Layout: t.Layout}
	for range t.Keys {
		empty.Keys = append(empty.Keys, make([]uint64, 0, rowCapacity))
	}
	for _, column := range t.Measures {
		empty.Measures = append(empty.Measures, column.NewEmpty(rowCapacity))
	}
	return empty
}

// CountEvents returns the number of events in the rows. The first measure must be count(*).
func (p Part) CountEvents() (eventCount int64) {
	counts, _ := p.Measures[0].ComputeResults() // a count cannot fail
	for _, n := range counts.Words {
		eventCount += n
	}
	return eventCount
}
