package merge

import (
	"context"
	"fmt"
	"slices"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/internal/vector"
	"streamcube/segment"
	"streamcube/segment/cuboid"
)

// listInputSlices returns one slice per input and window, without expired events.
func (r mergeOperation) listInputSlices(ctx context.Context) (inputSlices []inputSlice, err error) {
	for i, s := range r.segments {
		eventCounts, err := r.countEventsByWindow(ctx, s)
		if err != nil {
			return nil, err
		}
		for w, n := range eventCounts {
			inputSlices = append(inputSlices, inputSlice{i, w, n, int64(float64(s.BaseMemory) * float64(n) / float64(s.EventCount))})
		}
	}
	return inputSlices, nil
}

func (r mergeOperation) countEventsByWindow(ctx context.Context, s catalog.Segment) (map[window]int64, error) {
	d, hasWindows := r.definition.FindWindowDimension()
	if enclosing := r.policy.findEnclosingWindow(getTimeRange(s)); (enclosing != unboundedWindow || !hasWindows) && !s.HasExpiredEvents() {
		return map[window]int64{enclosing: s.EventCount}, nil
	}
	if !hasWindows {
		d, _ = r.definition.FindTimeDimension()
	}
	reader, err := segment.Open(ctx, r.Catalog.Files.Store, s.File)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	scan := segment.ScanRequest{Dimensions: []string{r.definition.Dimensions[d].Name}, Measures: r.definition.Measures[:1]}
	if scan.AllowedCodes, err = r.buildRetentionFilter(reader, s); err != nil {
		return nil, err
	}
	needed := slices.Clone(scan.Dimensions)
	for name := range scan.AllowedCodes {
		needed = append(needed, name)
	}
	scan.Cuboid = reader.FindCoveringCuboid(needed)
	eventCounts := map[window]int64{}
	_, err = reader.ScanCuboid(ctx, scan, func(part cuboid.Part) error {
		times := cuboid.CombineParts([]cuboid.Part{part})
		counts, err := times.Measures[0].ComputeResults()
		for code := 0; err == nil && code < times.Len(); code++ {
			eventCounts[r.policy.getWindowAt(times.Dictionaries[0].Words[code])] += counts.Words[code]
		}
		return err
	})
	return eventCounts, err
}

// codeFilter maps each filtered dimension to a mask of its selected codes.
type codeFilter = map[string][]bool

// buildRetentionFilter returns the filter for the events that retention keeps.
func (r mergeOperation) buildRetentionFilter(reader *segment.Reader, s catalog.Segment) (codeFilter, error) {
	filter := codeFilter{}
	if !s.HasExpiredEvents() {
		return filter, nil
	}
	dimensions := r.definition.Dimensions
	d := slices.IndexFunc(dimensions, func(d cube.Dimension) bool {
		return d.Grain != 0 && d.Grain.GetBucketStart(s.Cutoff, r.definition.Zone) == s.Cutoff
	})
	if d < 0 {
		return nil, fmt.Errorf("segment %s stores no grain fine enough for the retention cutoff: it can be merged after the cutoff advances", s.ID)
	}
	return filter, addTimeCondition(filter, reader, dimensions[d].Name, func(start int64) bool { return start >= s.Cutoff })
}

// addTimeCondition restricts filter to the values of a time dimension that satisfy predicate.
func addTimeCondition(filter codeFilter, reader *segment.Reader, dimension string, predicate func(start int64) bool) error {
	starts, err := reader.ReadDictionary(dimension)
	if err != nil {
		return err
	}
	filter[dimension] = buildCodeMask(starts, filter[dimension], predicate)
	return nil
}

func buildCodeMask(starts *vector.Vector, previousMask []bool, predicate func(start int64) bool) []bool {
	mask := make([]bool, starts.Len())
	for code, start := range starts.Words {
		mask[code] = (previousMask == nil || previousMask[code]) && predicate(start)
	}
	return mask
}

// inputSelection is the windows of one input that go to one output.
type inputSelection struct {
	catalog.Segment
	windows    map[window]bool
	eventCount int64
}

func (s inputSelection) isComplete() bool { return s.eventCount == s.EventCount }

func (r mergeOperation) listSelections(p outputPlan) (selections []inputSelection) {
	for i, slice := range p.inputSlices {
		if i == 0 || slice.inputIndex != p.inputSlices[i-1].inputIndex {
			selections = append(selections, inputSelection{Segment: r.segments[slice.inputIndex], windows: map[window]bool{}})
		}
		last := &selections[len(selections)-1]
		last.windows[slice.window], last.eventCount = true, last.eventCount+slice.eventCount
	}
	return selections
}

func (r mergeOperation) addSketches(ctx context.Context, s inputSelection, union segment.Sketches) error {
	reader, err := segment.Open(ctx, r.Catalog.Files.Store, s.File)
	if err != nil {
		return err
	}
	defer reader.Close()
	return reader.MergeSketchesInto(union)
}

// scanSelection scans a selection's rows of the base cuboid. It sets the cuboid, dimensions and filter of scan.
func (r mergeOperation) scanSelection(ctx context.Context, s inputSelection, scan segment.ScanRequest, yield func(cuboid.Part) error) error {
	reader, err := segment.Open(ctx, r.Catalog.Files.Store, s.File)
	if err != nil {
		return err
	}
	defer reader.Close()
	scan.Cuboid, scan.Dimensions = &reader.Cuboids[0], r.definition.ListDimensionNames(r.definition.GetBaseCuboid())
	if !s.isComplete() {
		if scan.AllowedCodes, err = r.buildSelectionFilter(reader, s); err != nil {
			return err
		}
	}
	_, err = reader.ScanCuboid(ctx, scan, yield)
	return err
}

func (r mergeOperation) buildSelectionFilter(reader *segment.Reader, s inputSelection) (codeFilter, error) {
	filter, err := r.buildRetentionFilter(reader, s.Segment)
	if d, hasWindows := r.definition.FindWindowDimension(); err == nil && hasWindows {
		err = addTimeCondition(filter, reader, r.definition.Dimensions[d].Name, func(start int64) bool { return s.windows[r.policy.getWindowAt(start)] })
	}
	return filter, err
}
