package query

import (
	"slices"

	"streamcube/internal/aggregate"
	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
)

// groupingStep aggregates a cube's cells or a subquery's rows into groups.
type groupingStep struct {
	keys, keyColumns []*expr.Expr // input expressions, and their output columns
	sets             [][]int      // each set is a list of indexes into keys
	aggregates       []aggregateCall
	masks            []groupingMask
}

// aggregateCall is an output column of a groupingStep. It either combines a measure's states or reduces row values.
type aggregateCall struct {
	column *expr.Expr
	// input is the condition that selects states for a measure, or the values for a reducer.
	input *expr.Expr
	// stateIndex indexes the batch's states: those of the measure, or for a reducer the event counts that weight each
	// value. It is noState for a subquery's rows.
	stateIndex int

	measure   aggregate.Measure
	reducer   *reducer
	distinct  bool
	stepCount int // for intersect_count, whose input is the step index of each row
}

const noState = -1

func (g *groupingStep) executeStep(exec *execContext, in recordBatch) (recordBatch, error) {
	keys, err := newProjectStep(g.keys)(exec, in)
	if err != nil {
		return recordBatch{}, err
	}
	inputs, err := expr.MapSlice(g.aggregates, func(a aggregateCall) (*vector.Vector, error) { return exec.evaluateExpr(a.input, in) })
	if err != nil {
		return recordBatch{}, err
	}
	batches, err := expr.MapSlice(g.sets, func(set []int) (recordBatch, error) {
		groups, err := g.findGroups(exec, in, keys, set)
		if err != nil {
			return recordBatch{}, err
		}
		out, err := g.buildKeyColumns(exec, keys, set, groups)
		for i := 0; i < len(inputs) && err == nil; i++ {
			var column *vector.Vector
			column, err = g.aggregates[i].computeColumn(exec, inputs[i], in.states, groups)
			out.setColumn(g.aggregates[i].column.Slot, column)
		}
		return out, err
	})
	if err != nil {
		return recordBatch{}, err
	}
	return exec.concatenateBatches(batches)
}

// findGroups skips the sort if each cell is already one group, as in a plain GROUP BY of dimensions.
func (g *groupingStep) findGroups(exec *execContext, in, keys recordBatch, set []int) (rowGroups, error) {
	isMerged := func(dimension *expr.Expr) bool {
		return !slices.ContainsFunc(set, func(key int) bool { return g.keys[key].Equal(dimension) })
	}
	if len(in.dimensions) == 0 || slices.ContainsFunc(in.dimensions, isMerged) {
		return exec.groupRows(keys, set)
	}
	return rowGroups{makeSequence[uint32](in.rowCount), makeSequence[int](in.rowCount + 1)}, exec.trackAllocation(12 * in.rowCount)
}

// buildKeyColumns returns a row for each group of a grouping set, with its keys and masks.
func (g *groupingStep) buildKeyColumns(exec *execContext, keys recordBatch, set []int, groups rowGroups) (recordBatch, error) {
	out, firstRows := recordBatch{rowCount: groups.countGroups()}, []uint32(nil)
	if len(set) > 0 {
		firstRows = groups.listFirstRows()
	}
	for key, column := range g.keyColumns {
		var values *vector.Vector
		var err error
		if slices.Contains(set, key) {
			values, err = exec.gatherColumn(keys.columns[key], firstRows)
		} else {
			values, err = exec.buildColumn(column.Type, out.rowCount, func(int) expr.Datum { return expr.Null })
		}
		if err != nil {
			return recordBatch{}, err
		}
		out.setColumn(column.Slot, values)
	}
	for _, m := range g.masks {
		out.setColumn(m.column.Slot, &vector.Vector{Type: expr.Int, Words: slices.Repeat([]int64{m.computeBits(set)}, out.rowCount)})
	}
	return out, exec.trackAllocation(8 * len(g.masks) * out.rowCount)
}

// concatenateBatches returns the rows of frames that use the same slots.
func (exec *execContext) concatenateBatches(batches []recordBatch) (all recordBatch, err error) {
	if len(batches) == 1 {
		return batches[0], nil
	}
	for _, batch := range batches {
		all.rowCount += batch.rowCount
	}
	for slot, column := range batches[0].columns {
		if column == nil {
			continue
		}
		remaining, firstRow := batches, 0
		column, err = exec.buildColumn(column.Type, all.rowCount, func(row int) expr.Datum {
			for row-firstRow >= remaining[0].rowCount {
				remaining, firstRow = remaining[1:], firstRow+remaining[0].rowCount
			}
			return expr.ReadDatum(remaining[0].columns[slot], row-firstRow)
		})
		if err != nil {
			return recordBatch{}, err
		}
		all.setColumn(slot, column)
	}
	return all, nil
}

func (a aggregateCall) computeColumn(exec *execContext, input *vector.Vector, states []aggregate.Column, groups rowGroups) (*vector.Vector, error) {
	if a.stepCount > 0 {
		return a.countIntersections(exec, states[a.stateIndex].(*aggregate.SetColumn), input, groups)
	}
	if a.reducer == nil {
		return a.combineStates(exec, states[a.stateIndex], input, groups)
	}
	getWeight := func(uint32) int64 { return 1 }
	if a.stateIndex != noState {
		events, err := states[a.stateIndex].ComputeResults()
		if err != nil {
			return nil, err
		}
		getWeight = func(row uint32) int64 { return events.Words[row] }
	}
	return exec.buildColumn(a.column.Type, groups.countGroups(), func(group int) expr.Datum {
		rows := groups.getRows(group)
		if a.distinct {
			rows = deduplicateRows(input, rows)
		}
		t := accumulator{reducer: a.reducer, input: input}
		for _, row := range rows {
			t.addRow(row, getWeight(row))
		}
		return t.getResult()
	})
}

func deduplicateRows(column *vector.Vector, rows []uint32) []uint32 {
	compare := func(a, b uint32) int { return compareValues(column, int(a), int(b)) }
	return slices.CompactFunc(slices.SortedFunc(slices.Values(rows), compare), func(a, b uint32) bool { return compare(a, b) == 0 })
}
