package build

import (
	"runtime"

	"streamcube/internal/vector"
	"streamcube/segment"
)

// minSplitRows is the smallest split that justifies one more worker.
const minSplitRows = 32 << 10

// balanceSplits subdivides each split that has at least 1.5 times the rows per worker.
func balanceSplits(splits []split) (balanced []split) {
	targetRowCount := max(countRows(splits)/runtime.GOMAXPROCS(0), minSplitRows)
	for _, s := range splits {
		sliceCount := (s.rowCount + targetRowCount/2) / targetRowCount
		if sliceCount < 2 {
			balanced = append(balanced, s)
			continue
		}
		rows := vector.NewIndexSequence(s.rowCount)
		for i := range sliceCount {
			balanced = append(balanced, s.copyRows(rows[i*s.rowCount/sliceCount:(i+1)*s.rowCount/sliceCount]))
		}
	}
	return balanced
}

// prependShardColumn returns the key columns: the shard number, then dimensions.
func (j *job) prependShardColumn(dimensions []vector.DictionaryColumn) []vector.DictionaryColumn {
	shards := vector.DictionaryColumn{Values: j.report.Shards.NewShardDictionary()} // nil Codes means shard 0 for every row
	if d, ok := j.Cube.FindDimensionIndex(j.Cube.Build.ShardBy); ok {
		shards.Codes = make([]uint32, len(dimensions[d].Codes))
		for row, code := range dimensions[d].Codes {
			shards.Codes[row] = j.report.Shards.GetShard(code, j.dictionaries[d].Len())
		}
	}
	return append([]vector.DictionaryColumn{shards}, dimensions...)
}

// partitionByShard groups rows by their shard column, so that no two partitions share a cell.
func partitionByShard(splits []split, shardCount int) [][]split {
	partitions, shardByCode := make([][]split, shardCount), make([]int, shardCount)
	for shard := range shardByCode {
		shardByCode[shard] = shard
	}
	for _, s := range splits {
		for shard, partition := range s.partitionRows(segment.ShardColumn, shardByCode, shardCount) {
			if partition.rowCount > 0 {
				partitions[shard] = append(partitions[shard], partition)
			}
		}
	}
	return partitions
}
