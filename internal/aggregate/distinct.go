package aggregate

import (
	"math/bits"
	"slices"

	"streamcube/internal/vector"
)

var distinctFunction = functionSpec{
	getResultType: returnFixedType(intType), isZeroWhenEmpty: true, bytesPerValue: 4,
	parseRequest: parseEmptyRequest,
	newColumn: func(m Measure, _ int, ids []*vector.Vector) Column {
		if m != m.WithoutRequest() {
			return new(lazyUnionColumn)
		}
		return newSingletonSets(ids[0], func(event int) uint32 { return uint32(ids[0].Words[event]) })
	},
}

// IDColumn is the column of a measure that UsesIDs.
type IDColumn interface {
	// RemapIDs applies idMap to the cells that DecodeCells appended.
	RemapIDs(to IDMap)
}

// IDMap maps segment-local IDs to global IDs.
type IDMap struct {
	ids  []uint32
	mask uint32
}

// NewIDMap returns the map of each i to ids[i].
func NewIDMap(ids []uint32) IDMap { return IDMap{ids, computeIDMask(ids)} }

// SetColumn is the column of an exact distinct count: one set of IDs per cell, concatenated in one slice.
type SetColumn struct {
	ids  []uint32
	ends endOffsets
	mask uint32 // see computeIDMask
	// isUnsorted is set if the IDs in a set may be unsorted. Only sorted sets encode compactly.
	isUnsorted bool
	deltas     []uint32 // working memory
}

func newSetColumn(cellCapacity int) *SetColumn {
	return &SetColumn{ids: make([]uint32, 0, cellCapacity), ends: make([]int64, 0, cellCapacity)}
}

// newSingletonSets returns a set per event: of its id, or empty if its value is NULL.
func newSingletonSets(values *vector.Vector, getID func(event int) uint32) *SetColumn {
	s := newSetColumn(values.Len())
	for event := range values.Len() {
		if !values.IsNull(event) {
			s.ids = append(s.ids, getID(event))
		}
		s.endSet()
	}
	s.mask = computeIDMask(s.ids)
	return s
}

// computeIDMask returns the smallest mask of low bits that covers every ID.
func computeIDMask(ids []uint32) (mask uint32) {
	for _, id := range ids {
		mask |= id
	}
	return 1<<bits.Len32(mask) - 1
}

// listSets returns the sets of cells. It reuses buffer if the capacity suffices.
func (s *SetColumn) listSets(buffer [][]uint32, cells []uint32) [][]uint32 {
	sets := buffer[:0]
	for _, cell := range cells {
		sets = append(sets, s.ids[s.ends.getStart(int(cell)):s.ends[cell]])
	}
	return sets
}

func (s *SetColumn) endSet() { s.ends = append(s.ends, int64(len(s.ids))) }

// RemapIDs implements IDColumn.
func (s *SetColumn) RemapIDs(idMap IDMap) {
	for i, id := range s.ids {
		if int(id) < len(idMap.ids) { // false only for a corrupt file
			s.ids[i] = idMap.ids[id]
		}
	}
	s.mask, s.isUnsorted = idMap.mask, true
}

// Len implements Column.
func (s *SetColumn) Len() int { return len(s.ends) }

// NewEmpty implements Column.
func (s *SetColumn) NewEmpty(cellCapacity int) Column { return newSetColumn(cellCapacity) }

// GetMemorySize implements Column.
func (s *SetColumn) GetMemorySize(from, to int) int {
	return 8*(to-from) + 4*(s.ends.getStart(to)-s.ends.getStart(from))
}

// AppendCells implements Column.
func (s *SetColumn) AppendCells(from Column) {
	other := from.(*SetColumn)
	s.ids, s.ends = append(s.ids, other.ids...), s.ends.appendShifted(other.ends)
	s.mask, s.isUnsorted = s.mask|other.mask, s.isUnsorted || other.isUnsorted
}

// CombineGroups implements Column.
func (s *SetColumn) CombineGroups(from Column, groups *Groups) {
	cells := from.(*SetColumn)
	s.ids, s.ends = slices.Grow(s.ids[:0], len(cells.ids)), slices.Grow(s.ends[:0], groups.Count)
	s.mask, s.isUnsorted = cells.mask, false
	var sets [][]uint32
	for group := range groups.Count {
		sets = cells.listSets(sets, groups.GetMembers(group))
		if len(sets) == 1 && !cells.isUnsorted {
			s.ids = append(s.ids, sets[0]...)
		} else {
			s.ids = groups.Ranker.AppendUnion(s.ids, sets, bits.Len32(s.mask))
		}
		s.endSet()
	}
}

// ComputeResults implements Column.
func (s *SetColumn) ComputeResults() (*vector.Vector, error) {
	return &vector.Vector{Type: intType, Words: s.ends.getSizes(0, s.Len())}, nil
}
