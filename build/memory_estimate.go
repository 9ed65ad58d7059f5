package build

import (
	"runtime"

	"streamcube/cube"
)

// sketchMemory is the bytes per cuboid for its sketch registers, its plan node and its directory entry.
const sketchMemory = 4096 + 512

// EstimateMemory returns the approximate peak memory of an in-memory build, without statistics. It counts the
// input, one copy, the base cuboid, and for each worker its buffers and one tree path of shrinking cuboids.
func EstimateMemory(c *cube.Cube, inputMemory int64) int64 {
	cuboidCount := len(c.GetLattice().Cuboids)
	branchCuboidCount := min(runtime.GOMAXPROCS(0), cuboidCount) * (1 + len(c.Dimensions)/3)
	return inputMemory*int64(3+min(branchCuboidCount, cuboidCount)) + int64(cuboidCount)*sketchMemory
}

// inputSize is the memory size of a build's input rows.
type inputSize struct {
	residentBytes int64 // in memory for either algorithm
	// collectionBytes is the size of the measures that store an entry per value, such as distinct sets. It is
	// assumed not to shrink when cells are combined.
	collectionBytes int64
}

// estimateCellMemory returns the bytes per cell, excluding collections.
func estimateCellMemory(c *cube.Cube) int64 { return int64(8 * (1 + len(c.Measures))) }

func (j *job) estimateFlatInput(splits []split) (in inputSize) {
	for _, s := range splits {
		in.residentBytes += s.getMemorySize()
	}
	for _, m := range j.Cube.Measures {
		in.collectionBytes += int64(j.rowCount * m.GetBytesPerValue())
	}
	return in
}

func (j *job) estimateMergeInput(inputs MergeInputs) inputSize {
	return inputSize{collectionBytes: max(inputs.MemorySize-inputs.RowCount*estimateCellMemory(j.Cube), 0)}
}

// estimateRowCounts returns the cardinality of each cuboid's sketch, in lattice order.
func (j *job) estimateRowCounts() []float64 {
	ids := j.Cube.GetLattice().Cuboids
	rowCounts := make([]float64, len(ids))
	runParallel(len(ids), func(i int) { rowCounts[i] = max(float64(j.sketches[ids[i]].Estimate()), 1) })
	return rowCounts
}

// estimateMemory sets memorySize in the subtree of n. For a sampled build it is an upper estimate.
func (j *job) estimateMemory(n *cuboidNode, in inputSize) {
	combinations := 1.0
	for _, d := range n.id.ListDimensions(len(j.dictionaries)) {
		combinations *= float64(j.dictionaries[d].Len())
	}
	n.memorySize = int64(min(n.sketchedRowCount*j.sampleStride, combinations))*estimateCellMemory(j.Cube) + in.collectionBytes
	for _, child := range n.children {
		j.estimateMemory(child, in)
	}
}

// computeOverlap returns the average number of splits that contain a cell of the base cuboid.
func (j *job) computeOverlap(root *cuboidNode) float64 {
	if j.splitCount == 0 { // the sketches are a union of stored ones
		return max(float64(j.rowCount)/root.sketchedRowCount, 1)
	}
	return max(float64(j.splitCellCount)/root.sketchedRowCount, 1)
}

// estimatePeakMemory returns the approximate peak memory of an in-memory build. In addition to the base cuboid,
// the first phase needs the splits' tables and one copy of them, and the second one tree path and one kernel per
// worker.
func estimatePeakMemory(tree *cuboidNode, in inputSize, overlap float64) int64 {
	splitBytes := int64(float64(tree.memorySize-in.collectionBytes)*overlap) + in.collectionBytes
	workerCount := int64(min(runtime.GOMAXPROCS(0), tree.countNodes()))
	return in.residentBytes + tree.memorySize + max(2*splitBytes, workerCount*(tree.findMaxPathMemory()-tree.memorySize/2))
}
