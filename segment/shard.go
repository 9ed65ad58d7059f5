package segment

import (
	"streamcube/cube"
	"streamcube/internal/vector"
)

// MaxShards is the maximum number of shards in a segment.
const MaxShards = 64

// ShardScheme describes how a segment's rows are partitioned, so that a scan can read a subset.
//
// If By is set, each shard has an equal range of that dimension's codes, and the shard number is the first key
// column of every cuboid that has the dimension. A filter on the dimension then reads one contiguous range of
// blocks, whatever its position in the row key. Other cuboids are partitioned evenly by blocks. No cell is stored
// twice.
type ShardScheme struct {
	Count int
	By    cube.CuboidID // the mask of one dimension, or 0
}

// NewShardDictionary returns the dictionary of the shard column.
func (s ShardScheme) NewShardDictionary() *vector.Vector {
	numbers := &vector.Vector{Type: vector.Type{Kind: vector.Int}}
	for number := range s.getKeyCardinality() {
		numbers.AppendWord(int64(number))
	}
	return numbers
}

func (s ShardScheme) getKeyCardinality() int {
	if s.By == 0 {
		return 1
	}
	return s.Count
}

// GetShard returns the shard of code, for a dictionary of cardinality values.
func (s ShardScheme) GetShard(code uint32, cardinality int) uint32 {
	return uint32(uint64(code) * uint64(s.Count) / uint64(cardinality))
}

// ShardColumn is the index of the shard number among the base cuboid's key columns. Dimension d has index 1+d.
const ShardColumn = 0

// GetKeyColumns returns the indexes of the base cuboid's key columns that cuboid id has.
func (s ShardScheme) GetKeyColumns(id cube.CuboidID, dimensionCount int) []int {
	var columns []int
	if id.ContainsAll(s.By) {
		columns = append(columns, ShardColumn)
	}
	for _, d := range id.ListDimensions(dimensionCount) {
		columns = append(columns, 1+d)
	}
	return columns
}

// findAllowedShards returns a mask of the shards that contain an allowed code.
func (s ShardScheme) findAllowedShards(allowedCodes []bool, cardinality int) []bool {
	shards := make([]bool, s.Count)
	for code, ok := range allowedCodes[:min(len(allowedCodes), cardinality)] {
		if ok {
			shards[s.GetShard(uint32(code), cardinality)] = true
		}
	}
	return shards
}
