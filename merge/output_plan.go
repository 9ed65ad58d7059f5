package merge

import (
	"cmp"
	"maps"
	"slices"

	"streamcube/build"
	"streamcube/internal/vector"
)

// inputSlice is the events of one input of a merge that lie in one window.
type inputSlice struct {
	inputIndex  int
	window      window
	eventCount  int64
	memoryBytes int64 // an estimate, unless the slice is the entire input
}

// outputPlan is the input slices of one output segment.
type outputPlan struct {
	window                  window // unboundedWindow for the output that several windows share
	inputSlices             []inputSlice
	eventCount, memoryBytes int64
}

func (p *outputPlan) addSlices(inputSlices ...inputSlice) {
	for _, slice := range inputSlices {
		p.inputSlices, p.eventCount, p.memoryBytes = append(p.inputSlices, slice), p.eventCount+slice.eventCount, p.memoryBytes+slice.memoryBytes
	}
}

// planWindowOutputs plans one output for each window with enough rows, and one shared output for the other windows.
func (p policy) planWindowOutputs(inputSlices []inputSlice) []outputPlan {
	groups := make([]int, len(inputSlices))
	if windows := p.cube.Merge.Windows; len(windows) > 0 && len(inputSlices) > 0 {
		// Every window starts at a boundary of the finest grain, so that grain identifies it.
		starts, rowCounts := &vector.Vector{Type: vector.Type{Kind: vector.Timestamp}}, []int{}
		for _, slice := range inputSlices {
			starts.AppendWord(slice.window.start)
			rowCounts = append(rowCounts, int(slice.eventCount))
		}
		groups = build.AssignSegments(p.cube, windows[0], starts, rowCounts)
	}
	outputs := map[int]outputPlan{}
	for i, slice := range inputSlices {
		group, exists := outputs[groups[i]]
		if !exists {
			group.window = slice.window
		} else if group.window != slice.window {
			group.window = unboundedWindow
		}
		group.addSlices(slice)
		outputs[groups[i]] = group
	}
	return slices.SortedFunc(maps.Values(outputs), func(a, b outputPlan) int {
		return cmp.Or(cmp.Compare(b.eventCount, a.eventCount), cmp.Compare(a.window.start, b.window.start))
	})
}

// planAutomaticOutputs is planWindowOutputs for an automatic merge. A window's events go to the shared output
// if they are few relative to the window's largest segment in others.
func (p policy) planAutomaticOutputs(inputSlices []inputSlice, others []candidate) (outputs []outputPlan) {
	maxEventCounts := map[window]int64{}
	for _, group := range p.groupByWindow(others) {
		maxEventCounts[group.window] = group.segments[len(group.segments)-1].eventCount
	}
	shared := outputPlan{window: unboundedWindow}
	for _, output := range p.planWindowOutputs(inputSlices) {
		if p.needsWindowSegment(output.window, output.eventCount, output.memoryBytes, maxEventCounts[output.window]) {
			outputs = append(outputs, output)
		} else {
			shared.addSlices(output.inputSlices...)
		}
	}
	if len(shared.inputSlices) > 0 {
		outputs = append(outputs, shared)
	}
	return outputs
}

// splitOversizedOutputs splits the outputs that exceed maxMergeBytes, at input boundaries.
func (p policy) splitOversizedOutputs(outputs []outputPlan) (result []outputPlan) {
	for _, output := range outputs {
		slices.SortStableFunc(output.inputSlices, func(a, b inputSlice) int { return cmp.Compare(a.inputIndex, b.inputIndex) })
		part := outputPlan{window: output.window}
		for i, slice := range output.inputSlices {
			if i > 0 && slice.inputIndex != output.inputSlices[i-1].inputIndex && part.memoryBytes+slice.memoryBytes > p.maxMergeBytes {
				result, part = append(result, part), outputPlan{window: output.window}
			}
			part.addSlices(slice)
		}
		result = append(result, part)
	}
	return result
}
