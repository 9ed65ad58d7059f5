package build

import (
	"context"
	"io"
	"slices"
	"sync"

	"streamcube/cube"
	"streamcube/segment"
	"streamcube/segment/cuboid"
)

// MergeInputs provides the base cuboid rows of the segments to merge.
type MergeInputs struct {
	// RowCount and MemorySize (in bytes) are approximate.
	RowCount, MemorySize int64
	// Sketches is the union of the segments' sketches. If it lacks a cuboid, the rows are sketched again.
	Sketches segment.Sketches
	// ScanKeys yields the rows with all the cube's dimensions, and count(*) as their only measure.
	// It may call yield from several goroutines.
	ScanKeys func(yield func(cuboid.Part) error) error
	// ScanCells is ScanKeys with all the cube's measures. Distinct sets hold global ids.
	ScanCells func(yield func(cuboid.Part) error) error
}

// BuildMergedSegment writes the segment of a merge. It scans the inputs twice, first for the keys only, so that no
// step needs all rows in memory.
func (b Builder) BuildMergedSegment(ctx context.Context, inputs MergeInputs, w io.Writer) (segment.Summary, error) {
	if slices.ContainsFunc(b.Cube.GetLattice().Cuboids, func(id cube.CuboidID) bool { return inputs.Sketches[id] == nil }) {
		inputs.Sketches = nil
	}
	j := b.newJob(w, newStatistics(b.Cube, int(inputs.RowCount), inputs.Sketches))
	var mu sync.Mutex
	err := inputs.ScanKeys(func(part cuboid.Part) error {
		mu.Lock()
		defer mu.Unlock()
		splits := []split{{rowCount: part.Len(), dimensions: part.Dimensions}}
		if j.collectDistinctValues(splits); inputs.Sketches == nil {
			j.sketchSplits(splits)
		}
		return nil
	})
	if err != nil {
		return segment.Summary{}, err
	}
	j.endStep("fact_distinct")
	j.sortDictionaries()
	j.endStep("dictionaries")
	tree := j.planBuild(j.estimateMergeInput(inputs))
	j.endStep("plan")
	return j.buildCuboids(ctx, tree, func(add func(*cuboid.Table) error) error {
		return inputs.ScanCells(func(part cuboid.Part) error {
			mu.Lock()
			j.collectDistinctValues([]split{{dimensions: part.Dimensions}}) // adds no values, but registers this scan's Values vectors
			mu.Unlock()
			for d, builder := range j.dictionaryBuilders {
				builder.RecodeColumn(&part.Dimensions[d])
			}
			part.Dimensions = j.prependShardColumn(part.Dimensions)
			return add(cuboid.GroupParts(part))
		})
	})
}
