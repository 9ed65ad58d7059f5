package aggregate

import "streamcube/internal/vector"

// scalarColumn is the common base of measures whose state is one value per cell.
type scalarColumn struct {
	values  vector.Vector
	decoded vector.Vector // working memory
}

func getScalarVector(c Column) *vector.Vector {
	return c.(interface{ getVector() *vector.Vector }).getVector()
}

func (s *scalarColumn) getVector() *vector.Vector { return &s.values }

func (s *scalarColumn) newEmpty(cellCapacity int) scalarColumn {
	return scalarColumn{values: vector.Vector{Type: s.values.Type, Words: make([]int64, 0, cellCapacity)}}
}

func (s *scalarColumn) Len() int { return s.values.Len() }

func (s *scalarColumn) GetMemorySize(from, to int) int {
	return 8*(to-from) + s.values.GetTextSize(from, to)
}

func (s *scalarColumn) AppendCells(from Column) { s.values.Append(getScalarVector(from)) }

func (s *scalarColumn) EncodeRange(dst []byte, from, to int) []byte {
	return s.values.EncodeRange(dst, from, to)
}

func (s *scalarColumn) DecodeCells(src []byte, cellCount int, selection []uint32) ([]byte, error) {
	s.decoded.Type = s.values.Type
	rest, err := s.decoded.Decode(src, cellCount)
	if err == nil && selection == nil {
		s.values.Append(&s.decoded)
	} else if err == nil {
		s.values.Append(s.decoded.GatherRows(selection))
	}
	return rest, err
}

func (s *scalarColumn) ComputeResults() (*vector.Vector, error) { return &s.values, nil }

// resetForGroups resizes the column to one word per group, with unspecified content. It marks a group as NULL if
// all its cells in from are NULL.
func (s *scalarColumn) resetForGroups(from *vector.Vector, groups *Groups) []int64 {
	v := &s.values
	v.TruncateRows(0)
	v.Words = vector.ResizeSlice(v.Words, groups.Count)
	if len(from.Nulls) > 0 {
		v.Nulls = vector.ResizeSlice(v.Nulls, groups.Count)
		fillSlice(v.Nulls, true)
		for cell, group := range groups.GroupByCell {
			if !from.IsNull(cell) {
				v.Nulls[group] = false
			}
		}
	}
	return v.Words
}

func fillSlice[T any](items []T, value T) {
	for i := range items {
		items[i] = value
	}
}
