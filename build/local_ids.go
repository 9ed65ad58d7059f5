package build

import (
	"runtime"

	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
	"streamcube/segment/dict"
)

// maxValuePartitions limits the workers for one column, because each hashes the entire column.
const maxValuePartitions = 8

// assignLocalIDs assigns segment-local IDs to a column's values, so that no build waits for the global dictionary.
// A merge replaces them with global IDs. Each worker interns one hash partition of the values.
func (j *job) assignLocalIDs(measureIndex int, m aggregate.Measure, splits []split) {
	partitions := make([]valuePartition, min(runtime.GOMAXPROCS(0), maxValuePartitions, 1+j.rowCount/minSplitRows))
	input := findInputIndex(j.Cube, m.Column)
	runParallel(len(partitions), func(i int) {
		partition := valuePartition{values: dict.NewInterner(m.Type)}
		for _, s := range splits {
			rowCodes := make([]rowCode, 0, s.rowCount/len(partitions)+s.rowCount/16)
			partition.values.InternPartition(s.inputs[input], i, len(partitions), func(row int, code uint32) { rowCodes = append(rowCodes, rowCode{uint32(row), code}) })
			partition.rowCodes = append(partition.rowCodes, rowCodes)
		}
		partitions[i] = partition
	})
	j.writer.AddLocalIDValues(m.Column, interleavePartitions(partitions))
	runParallel(len(splits), func(i int) {
		words := make([]int64, splits[i].rowCount)
		for _, partition := range partitions {
			for _, c := range partition.rowCodes[i] {
				words[c.row] = int64(partition.ids[c.code])
			}
		}
		splits[i].localIDs[measureIndex] = &vector.Vector{Type: vector.Type{Kind: vector.Int}, Words: words, Nulls: splits[i].inputs[input].Nulls}
	})
}

// valuePartition is one hash partition of a column's distinct values, with the rows that have them.
type valuePartition struct {
	values   *dict.Interner
	rowCodes [][]rowCode // by split
	ids      []uint32    // by code
}

type rowCode struct{ row, code uint32 }

// interleavePartitions assigns IDs round-robin across partitions, and returns the values by ID. This approximates
// insertion order, so frequent values get small IDs, which compress best in sets.
func interleavePartitions(partitions []valuePartition) *vector.Vector {
	values, valueCount, textBytes := &vector.Vector{Type: partitions[0].values.GetValues().Type}, 0, 0
	for i, s := range partitions {
		partitions[i].ids, valueCount, textBytes = make([]uint32, s.values.Len()), valueCount+s.values.Len(), textBytes+len(s.values.GetValues().Text)
	}
	values.ReserveCapacity(valueCount, textBytes)
	for code := 0; values.Len() < valueCount; code++ {
		for _, s := range partitions {
			if code < len(s.ids) {
				s.ids[code] = uint32(values.Len())
				values.AppendFrom(s.values.GetValues(), code)
			}
		}
	}
	return values
}
