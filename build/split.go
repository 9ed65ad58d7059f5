package build

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"streamcube/cube"
	"streamcube/cube/flattable"
	"streamcube/internal/vector"
)

// split is a subset of a flat table's rows that one worker processes.
type split struct {
	rowCount   int
	dimensions []vector.DictionaryColumn
	inputs     []*vector.Vector
	localIDs   []*vector.Vector // by measure; nil unless the measure UsesIDs
}

// readSplits converts the non-empty records to splits that share their memory.
func readSplits(c *cube.Cube, flatTable []arrow.Record) []split {
	var splits []split
	for _, record := range flatTable {
		s := split{rowCount: int(record.NumRows())}
		if s.rowCount == 0 {
			continue
		}
		s.dimensions, s.inputs = flattable.ReadSplit(c, record)
		splits = append(splits, s)
	}
	return splits
}

func countRows(splits []split) (rows int) {
	for _, s := range splits {
		rows += s.rowCount
	}
	return rows
}

func (s split) getMemorySize() int64 {
	size := 4 * s.rowCount * len(s.dimensions)
	for _, input := range s.inputs {
		size += input.GetByteSize()
	}
	return int64(size)
}

// copyRows returns a copy of the rows at the given indexes.
func (s split) copyRows(rows []uint32) split {
	copied := split{len(rows), slices.Clone(s.dimensions), slices.Clone(s.inputs), slices.Clone(s.localIDs)}
	for d, column := range copied.dimensions {
		copied.dimensions[d].Codes = vector.GatherItems(column.Codes, rows)
	}
	for _, vectors := range [][]*vector.Vector{copied.inputs, copied.localIDs} {
		for i, vector := range vectors {
			if vector != nil {
				vectors[i] = vector.GatherRows(rows)
			}
		}
	}
	return copied
}

// partitionRows copies each row to the partition that partitionByCode has for its code in dimension.
func (s split) partitionRows(dimension int, partitionByCode []int, partitionCount int) []split {
	rows, partitions := make([][]uint32, partitionCount), make([]split, partitionCount)
	for row, code := range s.dimensions[dimension].Codes {
		rows[partitionByCode[code]] = append(rows[partitionByCode[code]], uint32(row))
	}
	for partition := range partitions {
		if len(rows[partition]) > 0 {
			partitions[partition] = s.copyRows(rows[partition])
		}
	}
	return partitions
}

// findInputIndex returns the index of the named column in the cube's inputs.
func findInputIndex(c *cube.Cube, name string) int {
	return slices.IndexFunc(c.ListMeasureInputs(), func(input cube.Column) bool { return input.Name == name })
}
