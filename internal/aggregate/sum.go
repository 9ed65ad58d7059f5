package aggregate

import (
	"errors"
	"math"
	"math/bits"

	"streamcube/internal/vector"
)

var sumFunction = functionSpec{
	isNumeric: true, getResultType: func(m Measure) vector.Type { return getSumType(m.Type) },
	newColumn: func(_ Measure, _ int, arguments []*vector.Vector) Column { return newSumColumn(arguments[0]) },
}

func getSumType(t vector.Type) vector.Type {
	if t.Kind == vector.Float {
		return t
	}
	return vector.Type{Kind: vector.Decimal, Precision: vector.WidePrecision, Scale: t.Scale}
}

func newSumColumn(values *vector.Vector) StoredColumn {
	cells := scalarColumn{values: vector.Vector{Type: getSumType(values.Type), Words: values.Words, Nulls: values.Nulls}}
	if values.Type.Kind == vector.Float {
		return &floatSumColumn{scalarColumn: cells}
	}
	return &exactSumColumn{cells}
}

func newZeroFloatColumn(cellCount int) StoredColumn {
	return newSumColumn(&vector.Vector{Type: floatType, Words: make([]int64, cellCount)})
}

// exactSumColumn stores 128-bit totals, which 2^63 events cannot overflow. The upper 64 bits are allocated only
// after a total exceeds 64 bits.
type exactSumColumn struct{ scalarColumn }

func (s *exactSumColumn) NewEmpty(cellCapacity int) Column {
	return &exactSumColumn{s.newEmpty(cellCapacity)}
}

func (s *exactSumColumn) CombineGroups(from Column, groups *Groups) {
	cells := getScalarVector(from)
	totals := s.resetForGroups(cells, groups)
	if len(cells.High) == 0 && tryAdd64(totals, cells.Words, groups.GroupByCell) {
		return
	}
	clear(totals)
	s.values.High = vector.ResizeZeroed(s.values.High, groups.Count)
	for cell, upper := range cells.GetHighWords() {
		group := groups.GroupByCell[cell]
		lower, carry := bits.Add64(uint64(totals[group]), uint64(cells.Words[cell]), 0)
		totals[group] = int64(lower)
		s.values.High[group] += upper + int64(carry)
	}
}

// tryAdd64 sums words by group in 64 bits, and returns false on overflow.
func tryAdd64(totals, words []int64, groups []uint32) bool {
	clear(totals)
	words = words[:len(groups)]
	var overflow int64
	for cell, group := range groups {
		before, word := totals[group], words[cell]
		after := before + word
		overflow |= (before ^ after) & (word ^ after)
		totals[group] = after
	}
	return overflow >= 0
}

type floatSumColumn struct {
	scalarColumn
	totals []float64 // working memory
}

func (s *floatSumColumn) NewEmpty(cellCapacity int) Column {
	return &floatSumColumn{scalarColumn: s.newEmpty(cellCapacity)}
}

func (s *floatSumColumn) CombineGroups(from Column, groups *Groups) {
	cells := getScalarVector(from)
	s.totals = vector.ResizeZeroed(s.totals, groups.Count)
	for cell, group := range groups.GroupByCell {
		s.totals[group] += vector.DecodeFloat(cells.Words[cell])
	}
	words := s.resetForGroups(cells, groups)
	for group, total := range s.totals {
		words[group] = vector.EncodeFloat(total)
	}
}

func (s *floatSumColumn) ComputeResults() (*vector.Vector, error) {
	return &s.values, checkFinite(&s.values)
}

func checkFinite(results *vector.Vector) error {
	for _, word := range results.Words {
		if result := vector.DecodeFloat(word); math.IsInf(result, 0) || math.IsNaN(result) {
			return errors.New("a sum is out of range for a float")
		}
	}
	return nil
}
