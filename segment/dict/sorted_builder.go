package dict

import (
	"slices"
	"sync"

	"streamcube/internal/vector"
)

// SortedBuilder builds one sorted dictionary for several columns of a type. Call AddColumn for each column, then
// BuildDictionary, then RecodeColumn for each column.
type SortedBuilder struct {
	interner    *Interner
	dictionary  *vector.Vector
	sortedCodes []uint32 // by the interner's code

	mu sync.Mutex
	// internedCodes maps the used codes of each Values vector to the interner's codes. Columns often share that
	// vector.
	internedCodes map[*vector.Vector][]uint32
}

// NewSortedBuilder returns an empty builder for values of type t.
func NewSortedBuilder(t vector.Type) *SortedBuilder {
	return &SortedBuilder{interner: NewInterner(t), internedCodes: map[*vector.Vector][]uint32{}}
}

// AddColumn adds the values that column uses.
func (d *SortedBuilder) AddColumn(column vector.DictionaryColumn) {
	internedCodes := d.getInternedCodes(column.Values)
	for _, code := range column.Codes {
		if internedCodes[code] == NoID {
			internedCodes[code] = d.interner.InternValue(column.Values, int(code))
		}
	}
}

func (d *SortedBuilder) getInternedCodes(values *vector.Vector) []uint32 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.internedCodes[values] == nil {
		d.internedCodes[values] = slices.Repeat([]uint32{NoID}, values.Len())
	}
	return d.internedCodes[values]
}

// BuildDictionary returns the added values: sorted, with NULL last.
func (d *SortedBuilder) BuildDictionary() *vector.Vector {
	values := d.interner.GetValues()
	order := vector.NewIndexSequence(values.Len())
	slices.SortFunc(order, func(a, b uint32) int { return values.Compare(int(a), values, int(b)) })
	d.dictionary, d.sortedCodes = values.GatherRows(order), make([]uint32, len(order))
	for code, internedCode := range order {
		d.sortedCodes[internedCode] = uint32(code)
	}
	return d.dictionary
}

// RecodeColumn rewrites column in place to use the dictionary. column.Values must be a vector that was passed to
// AddColumn, and column must use only values that were added. It is safe for concurrent use.
func (d *SortedBuilder) RecodeColumn(column *vector.DictionaryColumn) {
	internedCodes, codes := d.getInternedCodes(column.Values), d.sortedCodes
	for row, code := range column.Codes {
		column.Codes[row] = codes[internedCodes[code]]
	}
	column.Values = d.dictionary
}
