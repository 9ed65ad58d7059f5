package query

import (
	"slices"

	"streamcube/internal/aggregate"
	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
)

// combineStates computes a measure's result for each group, from the states of its selected rows.
func (a aggregateCall) combineStates(exec *execContext, states aggregate.Column, selection *vector.Vector, groups rowGroups) (*vector.Vector, error) {
	regrouped, stateIndexes := regroupSelectedRows(selection, groups)
	if regrouped.Count < states.Len() {
		if err := exec.checkLimits(int64(states.GetMemorySize(0, states.Len()))); err != nil {
			return nil, err
		}
		cells := states
		states = cells.NewEmpty(0)
		states.CombineGroups(cells, regrouped)
	} else { // no group has several rows, so the states need no copy
		for group, stateIndex := range stateIndexes {
			if stateIndex != noIndex {
				stateIndexes[group] = findFirstSelectedRow(selection, groups.getRows(group))
			}
		}
	}
	results, err := finishStates(states, stateIndexes)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(stateIndexes, noIndex) {
		return exec.gatherColumn(results, stateIndexes)
	}
	empty := expr.ReadDatum(a.measure.GetEmptyResult(), 0)
	return exec.buildColumn(results.Type, len(stateIndexes), func(group int) expr.Datum {
		if stateIndexes[group] == noIndex {
			return empty
		}
		return expr.ReadDatum(results, int(stateIndexes[group]))
	})
}

const noIndex = ^uint32(0)

// finishStates computes the results of the states at stateIndexes, which it may renumber. It finishes all states, to
// avoid a copy. If that fails, it retries with only the selected states, because another may have overflowed a float
// or the array size limit.
func finishStates(states aggregate.Column, stateIndexes []uint32) (*vector.Vector, error) {
	results, err := states.ComputeResults()
	if err == nil {
		return results, nil
	}
	selected := slices.DeleteFunc(append([]uint32{}, stateIndexes...), func(stateIndex uint32) bool { return stateIndex == noIndex })
	stored, isStored := states.(aggregate.StoredColumn)
	if !isStored || len(selected) == states.Len() {
		return nil, err
	}
	slices.Sort(selected)
	for group, stateIndex := range stateIndexes {
		if i, found := slices.BinarySearch(selected, stateIndex); found {
			stateIndexes[group] = uint32(i)
		}
	}
	selectedStates := states.NewEmpty(0)
	if _, err := selectedStates.DecodeCells(stored.EncodeRange(nil, 0, states.Len()), states.Len(), selected); err != nil {
		return nil, err
	}
	return selectedStates.ComputeResults()
}

// regroupSelectedRows assigns an ID to each group that has a selected row, and returns the ID of each group, or
// noIndex. The unselected rows form one extra group.
func regroupSelectedRows(selection *vector.Vector, groups rowGroups) (*aggregate.Groups, []uint32) {
	regrouped, groupIDs := &aggregate.Groups{}, make([]uint32, groups.countGroups())
	regrouped.Reset(selection.Len())
	assignGroupID := func(groupID *uint32) uint32 {
		if *groupID == noIndex {
			*groupID = uint32(regrouped.Count)
			regrouped.Count++
		}
		return *groupID
	}
	unselectedGroupID := noIndex
	for group := range groupIDs {
		groupIDs[group] = noIndex
		for _, row := range groups.getRows(group) {
			if isTrue(selection, int(row)) {
				regrouped.GroupByCell[row] = assignGroupID(&groupIDs[group])
			} else {
				regrouped.GroupByCell[row] = assignGroupID(&unselectedGroupID)
			}
		}
	}
	return regrouped, groupIDs
}

func findFirstSelectedRow(selection *vector.Vector, rows []uint32) uint32 {
	return rows[slices.IndexFunc(rows, func(row uint32) bool { return isTrue(selection, int(row)) })]
}
