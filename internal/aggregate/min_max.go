package aggregate

import (
	"math"

	"streamcube/internal/vector"
)

// direction is the result of Compare when its first value replaces the second.
type direction int

const (
	minDirection direction = -1
	maxDirection direction = 1
)

func newMinMaxFunction(d direction) functionSpec {
	return functionSpec{
		getResultType: func(m Measure) vector.Type { return m.Type },
		newColumn: func(_ Measure, _ int, arguments []*vector.Vector) Column {
			return &minMaxColumn{scalarColumn{values: *arguments[0]}, d}
		},
	}
}

// minMaxColumn stores minima or maxima, of any type.
type minMaxColumn struct {
	scalarColumn
	direction direction
}

func (e *minMaxColumn) NewEmpty(cellCapacity int) Column {
	return &minMaxColumn{e.newEmpty(cellCapacity), e.direction}
}

func (e *minMaxColumn) CombineGroups(from Column, groups *Groups) {
	cells := getScalarVector(from)
	if cells.Type.IsText() {
		e.combineText(cells, groups)
		return
	}
	best, words := e.resetForGroups(cells, groups), cells.Words[:len(groups.GroupByCell)]
	// Inverting the bits reverses the order, so one loop serves both directions.
	var invert int64
	if e.direction == maxDirection {
		invert = -1
	}
	fillSlice(best, math.MaxInt64^invert)
	nulls := cells.Nulls
	for cell, group := range groups.GroupByCell {
		if cell >= len(nulls) || !nulls[cell] {
			best[group] = min(best[group]^invert, words[cell]^invert) ^ invert
		}
	}
	for group, null := range e.values.Nulls {
		if null {
			best[group] = 0
		}
	}
}

func (e *minMaxColumn) combineText(cells *vector.Vector, groups *Groups) {
	e.values.TruncateRows(0)
	for group := range groups.Count {
		members := groups.GetMembers(group)
		best := int(members[0])
		for _, member := range members[1:] {
			cell := int(member)
			if !cells.IsNull(cell) && (cells.IsNull(best) || cells.Compare(cell, cells, best) == int(e.direction)) {
				best = cell
			}
		}
		e.values.AppendFrom(cells, best)
	}
}
