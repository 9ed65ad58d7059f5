package build

import (
	"io"
	"math"

	"github.com/apache/arrow/go/v15/arrow"

	"streamcube/cube"
	"streamcube/internal/vector"
)

// SegmentEstimate is the result of the fact-distinct and plan steps for a flat table.
type SegmentEstimate struct {
	EventCount int
	// Dimensions has each dimension's column for all events. Its dictionary has only the values in use.
	Dimensions []vector.DictionaryColumn
	// Cuboids lists the cuboids that would be built, in preorder from the base.
	Cuboids []CuboidEstimate
}

// CuboidEstimate is the estimated size of a cuboid, and its position in the spanning tree.
type CuboidEstimate struct {
	ID, Parent cube.CuboidID // the base is its own parent
	Depth      int
	RowCount   int64
	MemorySize int64 // an upper estimate, in bytes
}

// SumSizes returns the total row count and memory size of the cuboids.
func (f SegmentEstimate) SumSizes() (rowCount, byteCount int64) {
	for _, c := range f.Cuboids {
		rowCount, byteCount = rowCount+c.RowCount, byteCount+c.MemorySize
	}
	return rowCount, byteCount
}

// EstimateCuboidSizes runs the build steps up to the plan, without sampling, and writes nothing. flatTable must
// not be empty. Its codes are overwritten.
func EstimateCuboidSizes(c *cube.Cube, flatTable []arrow.Record) SegmentEstimate {
	splits := readSplits(c, flatTable)
	j := Builder{Cube: c}.newJob(io.Discard, newStatistics(c, countRows(splits), nil))
	j.sampleStride = 1
	j.sketchSplits(splits)
	j.collectDistinctValues(splits)
	j.sortDictionaries()
	tree := j.planBuild(j.estimateFlatInput(splits))

	f := SegmentEstimate{EventCount: j.rowCount}
	for d, builder := range j.dictionaryBuilders {
		column := vector.DictionaryColumn{Values: j.dictionaries[d]}
		for _, s := range splits {
			builder.RecodeColumn(&s.dimensions[d])
			column.Codes = append(column.Codes, s.dimensions[d].Codes...)
		}
		f.Dimensions = append(f.Dimensions, column)
	}
	f.addSubtree(tree, CuboidEstimate{ID: tree.id, Depth: -1, RowCount: int64(j.rowCount)})
	return f
}

// addSubtree appends the estimates for the subtree of n. It caps each row count at the parent's, which sketch
// error could exceed.
func (f *SegmentEstimate) addSubtree(n *cuboidNode, parent CuboidEstimate) {
	e := CuboidEstimate{n.id, parent.ID, parent.Depth + 1, min(int64(math.Round(n.sketchedRowCount)), parent.RowCount), n.memorySize}
	f.Cuboids = append(f.Cuboids, e)
	for _, child := range n.children {
		f.addSubtree(child, e)
	}
}
