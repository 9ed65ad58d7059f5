package query

import (
	"sync"

	"golang.org/x/sync/errgroup"

	"streamcube/internal/aggregate"
	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
	"streamcube/segment/cuboid"
)

const (
	// maxRoundBytes is the size of pending cells that triggers a combine round, unless the memory limit is lower.
	maxRoundBytes = 32 << 20
	// minPrecombineBytes is the size from which a part is first combined separately, on an idle worker if there is one.
	minPrecombineBytes = 1 << 20
	// combineMemoryFactor is the peak memory of a combine round, as a multiple of its input size.
	combineMemoryFactor = 3
)

// combiner accepts cells from concurrent scans and combines them in rounds, so that its memory stays close to the
// size of the result.
type combiner struct {
	exec    *execContext
	workers *errgroup.Group

	mu            sync.Mutex
	parts         []cuboid.Part
	pendingBytes  int64 // total size of parts
	combinedBytes int64 // size of the last round's output, included in pendingBytes
}

func (c *combiner) addPart(part cuboid.Part) error {
	if part.GetMemorySize() < minPrecombineBytes {
		return c.appendPart(part)
	}
	combineAndAppend := func() error { return c.appendPart(cuboid.CombineParts([]cuboid.Part{part}).ToPart()) }
	if c.workers.TryGo(combineAndAppend) {
		return nil
	}
	return combineAndAppend()
}

// appendPart runs a combine round once the pending size has doubled, which keeps the total work linear. It blocks
// other scans during the round, so that peak memory does not depend on their speed.
func (c *combiner) appendPart(part cuboid.Part) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.parts, c.pendingBytes = append(c.parts, part), c.pendingBytes+part.GetMemorySize()
	if c.pendingBytes < max(min(maxRoundBytes, c.exec.memoryLimit/(2*combineMemoryFactor)), 2*c.combinedBytes) {
		return c.exec.checkLimits(c.pendingBytes)
	}
	if err := c.exec.checkLimits(combineMemoryFactor * c.pendingBytes); err != nil {
		return err
	}
	c.parts = []cuboid.Part{cuboid.CombineParts(c.parts).ToPart()}
	c.combinedBytes = computePartSize(c.parts[0])
	c.pendingBytes = c.combinedBytes
	return nil
}

// computePartSize returns the size of combined cells in bytes, including the dictionaries that they own.
func computePartSize(part cuboid.Part) int64 {
	size := part.GetMemorySize()
	for _, dimension := range part.Dimensions {
		size += int64(dimension.Values.GetByteSize())
	}
	return size
}

// buildBatch returns one row per cell, sorted by dimensions.
func (c *combiner) buildBatch(dimensions []*expr.Expr, measures []aggregate.Measure) (recordBatch, error) {
	if err := c.exec.checkLimits(combineMemoryFactor * c.pendingBytes); err != nil {
		return recordBatch{}, err
	}
	cells := c.combineCells(dimensions, measures)
	batch := recordBatch{rowCount: cells.Len(), states: cells.Measures, dimensions: dimensions}
	for i, dimension := range cells.Dimensions {
		column, err := c.exec.gatherColumn(dimension.Values, dimension.Codes)
		if err != nil {
			return recordBatch{}, err
		}
		batch.setColumn(dimensions[i].Slot, column)
	}
	return batch, c.exec.trackAllocation(int(cells.GetMemorySize()))
}

func (c *combiner) combineCells(dimensions []*expr.Expr, measures []aggregate.Measure) (cells cuboid.Part) {
	if len(c.parts) > 0 {
		return cuboid.CombineParts(c.parts).ToPart()
	}
	for _, dimension := range dimensions {
		cells.Dimensions = append(cells.Dimensions, vector.DictionaryColumn{Values: &vector.Vector{Type: dimension.Type}})
	}
	for _, m := range measures {
		cells.Measures = append(cells.Measures, m.NewColumn())
	}
	return cells
}
