package build

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"streamcube/cube"
	"streamcube/segment"
)

// shardMemory is the estimated cuboid bytes per shard, up to segment.MaxShards shards.
const shardMemory = 4 << 20

// cuboidNode is a cuboid in the spanning tree. Its children are rolled up from it.
type cuboidNode struct {
	id               cube.CuboidID
	children         []*cuboidNode
	sketchedRowCount float64
	memorySize       int64 // bytes
}

func (n *cuboidNode) countNodes() int {
	count := 1
	for _, child := range n.children {
		count += child.countNodes()
	}
	return count
}

func (n *cuboidNode) sumMemory() int64 {
	total := n.memorySize
	for _, child := range n.children {
		total += child.sumMemory()
	}
	return total
}

func (n *cuboidNode) findMaxPathMemory() (memory int64) {
	for _, child := range n.children {
		memory = max(memory, child.findMaxPathMemory())
	}
	return n.memorySize + memory
}

// planBuild selects the cuboids, their parents, the shards and the algorithm from the statistics.
func (j *job) planBuild(in inputSize) *cuboidNode {
	lattice, rowCounts := j.Cube.GetLattice(), j.estimateRowCounts()
	selected := slices.Repeat([]bool{true}, len(rowCounts))
	if j.Cube.Build.Planner {
		selected = selectCuboids(lattice.Cuboids, rowCounts)
	}
	tree := buildSpanningTree(lattice, rowCounts, selected)
	j.estimateMemory(tree, in)

	r := &j.report
	r.SamplingPercent, r.SplitCount, r.Overlap = 100/j.sampleStride, j.splitCount, j.computeOverlap(tree)
	r.EstimatedMemory = tree.sumMemory()
	j.planShards()
	j.planAlgorithm(estimatePeakMemory(tree, in, r.Overlap) + int64(len(rowCounts))*sketchMemory)
	if j.isSampled() {
		j.hashTerms = [][]uint64{make([]uint64, r.Shards.NewShardDictionary().Len())}
		for d, dimension := range j.Cube.Dimensions {
			j.hashTerms = append(j.hashTerms, segment.HashValues(dimension.Name, j.dictionaries[d]))
		}
	}
	return tree
}

// buildSpanningTree makes the smallest selected ancestor the parent of each selected cuboid. Ties go to the lowest
// ID.
func buildSpanningTree(lattice *cube.Lattice, rowCounts []float64, selected []bool) *cuboidNode {
	nodes := make([]cuboidNode, len(rowCounts))
	nearest := make([]int, len(rowCounts)) // the cuboid itself if it is selected, else its parent
	for i, id := range lattice.Cuboids {
		nodes[i] = cuboidNode{id: id, sketchedRowCount: rowCounts[i]}
		parent := 0
		for k, ancestor := range lattice.Parents[i] {
			if p := nearest[ancestor]; k == 0 || rowCounts[p] < rowCounts[parent] || rowCounts[p] == rowCounts[parent] && p > parent {
				parent = p
			}
		}
		if nearest[i] = parent; selected[i] && i > 0 {
			nearest[i], nodes[parent].children = i, append(nodes[parent].children, &nodes[i])
		}
	}
	return &nodes[0]
}

func (j *job) planShards() {
	shards := segment.ShardScheme{Count: int(min(1+j.report.EstimatedMemory/shardMemory, segment.MaxShards))}
	if d, ok := j.Cube.FindDimensionIndex(j.Cube.Build.ShardBy); ok {
		shards = segment.ShardScheme{Count: min(shards.Count, j.dictionaries[d].Len()), By: cube.GetDimensionBit(d, len(j.dictionaries))}
	}
	j.report.Shards = shards
}

func (j *job) planAlgorithm(peakMemory int64) {
	r := &j.report
	if r.Algorithm = j.Cube.Build.Algorithm; r.Algorithm != "" {
		r.Reason = "the cube file says so"
		return
	}
	if r.Algorithm = cube.InMemory; peakMemory > j.MemoryLimit {
		r.Algorithm = cube.Layered
	}
	r.Reason = fmt.Sprintf("in memory it takes up to %s, of the %s allowed", humanize.IBytes(uint64(peakMemory)), humanize.IBytes(uint64(j.MemoryLimit)))
}
