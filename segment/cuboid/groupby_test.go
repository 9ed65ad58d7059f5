package cuboid_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
	"streamcube/segment/cuboid"
)

const seedCount = 150

var (
	intType  = vector.Type{Kind: vector.Int}
	measures = []aggregate.Measure{{Function: "count"}, {Function: "sum", Column: "v", Type: intType}, {Function: "max", Column: "v", Type: intType}}
)

// naiveRow is an input row, or a cell of the naive GROUP BY.
type naiveRow struct {
	key             []int64
	count, sum, max int64
}

// groupNaively sorts rows by some dimensions, and combines the equal ones.
func groupNaively(rows []naiveRow, dimensions []int) (cells []naiveRow) {
	var projected []naiveRow
	for _, row := range rows {
		key := []int64{}
		for _, d := range dimensions {
			key = append(key, row.key[d])
		}
		projected = append(projected, naiveRow{key, row.count, row.sum, row.max})
	}
	slices.SortFunc(projected, func(a, b naiveRow) int { return slices.Compare(a.key, b.key) })
	for _, row := range projected {
		if last := len(cells) - 1; last >= 0 && slices.Equal(cells[last].key, row.key) {
			cells[last] = naiveRow{row.key, cells[last].count + row.count, cells[last].sum + row.sum, max(cells[last].max, row.max)}
		} else {
			cells = append(cells, row)
		}
	}
	return cells
}

// drawRows returns rows whose keys take from 0 bits to several words, and repeat in whole or in part.
func drawRows(random *rand.Rand) []naiveRow {
	cardinalities := make([]int64, random.IntN(2<<random.IntN(6)))
	for d := range cardinalities {
		cardinalities[d] = 1 << random.IntN(11)
	}
	rows := make([]naiveRow, 1+random.IntN(1<<random.IntN(12)))
	for i := range rows {
		key := make([]int64, len(cardinalities))
		for d, cardinality := range cardinalities {
			key[d] = random.Int64N(cardinality)*7 - 100
		}
		if i > 0 && random.IntN(2) == 0 {
			copy(key[:random.IntN(len(key)+1)], rows[random.IntN(i)].key)
		}
		value := random.Int64N(2001) - 1000
		rows[i] = naiveRow{key, 1, value, value}
	}
	return rows
}

// newPart gives each row a dictionary entry of its own, so its dictionaries are unsorted and repeat values.
func newPart(rows []naiveRow) (part cuboid.Part) {
	values := &vector.Vector{Type: intType}
	for range rows[0].key {
		part.Dimensions = append(part.Dimensions, vector.DictionaryColumn{Values: &vector.Vector{Type: intType}})
	}
	for i, row := range rows {
		values.AppendWord(row.sum)
		for d, word := range row.key {
			part.Dimensions[d].Values.AppendWord(word)
			part.Dimensions[d].Codes = append(part.Dimensions[d].Codes, uint32(i))
		}
	}
	for _, m := range measures {
		part.Measures = append(part.Measures, m.NewEventColumn(len(rows), values))
	}
	return part
}

func splitRandomly(random *rand.Rand, rows []naiveRow) (parts []cuboid.Part) {
	for chunk := range slices.Chunk(rows, cmp.Or(len(rows)/(1+random.IntN(5)), 1)) {
		parts = append(parts, newPart(chunk))
	}
	return parts
}

func readCells(t *testing.T, table *cuboid.Table) (cells []naiveRow) {
	part := table.ToPart()
	var results [3][]int64
	for m, column := range part.Measures {
		result, err := column.ComputeResults()
		require.NoError(t, err)
		results[m] = result.Words
	}
	for row := range table.Len() {
		cell := naiveRow{[]int64{}, results[0][row], results[1][row], results[2][row]}
		for _, column := range part.Dimensions {
			cell.key = append(cell.key, column.Values.Words[column.Codes[row]])
		}
		cells = append(cells, cell)
	}
	return cells
}

func listIndexes(count int) (indexes []int) {
	for i := range count {
		indexes = append(indexes, i)
	}
	return indexes
}

func drawSubset(random *rand.Rand, count int) []int {
	return slices.DeleteFunc(listIndexes(count), func(int) bool { return random.IntN(3) == 0 })
}

func forEachSeed(t *testing.T, check func(t *testing.T, random *rand.Rand, rows []naiveRow)) {
	for seed := range uint64(seedCount) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			check(t, random, drawRows(random))
		})
	}
}

func TestCombineEqualsNaiveGroupBy(t *testing.T) {
	maxWordCount := 0
	forEachSeed(t, func(t *testing.T, random *rand.Rand, rows []naiveRow) {
		table := cuboid.CombineParts(splitRandomly(random, rows))
		require.Equal(t, groupNaively(rows, listIndexes(len(rows[0].key))), readCells(t, table))
		maxWordCount = max(maxWordCount, len(table.Keys))
	})
	require.GreaterOrEqual(t, maxWordCount, 3, "the seeds must reach keys of several words")
}

func TestRollUpEqualsNaiveGroupBy(t *testing.T) {
	var child cuboid.Table // reused, as builds reuse theirs
	forEachSeed(t, func(t *testing.T, random *rand.Rand, rows []naiveRow) {
		parent := cuboid.CombineParts(splitRandomly(random, rows))
		for len(parent.Dictionaries) > 0 {
			dimensions := drawSubset(random, len(parent.Dictionaries))
			rows = groupNaively(rows, dimensions)
			child.RollUp(parent, dimensions)
			require.Equal(t, rows, readCells(t, &child), "dimensions %v", dimensions)
			parent = cuboid.GroupParts(child.ToPart())
		}
	})
}

func TestMergeEqualsNaiveGroupBy(t *testing.T) {
	forEachSeed(t, func(t *testing.T, random *rand.Rand, rows []naiveRow) {
		parts := splitRandomly(random, rows)
		cuboid.CombineParts(parts) // which gives the parts their shared dictionaries
		var tables []*cuboid.Table
		for _, part := range parts {
			tables = append(tables, cuboid.GroupParts(part))
		}
		require.Equal(t, groupNaively(rows, listIndexes(len(rows[0].key))), readCells(t, cuboid.MergeTables(tables)))
	})
}

func TestRollUpCombinesNoRowsAcrossAFloor(t *testing.T) {
	forEachSeed(t, func(t *testing.T, random *rand.Rand, rows []naiveRow) {
		table := cuboid.CombineParts(splitRandomly(random, rows))
		cells, dimensions := readCells(t, table), drawSubset(random, len(table.Dictionaries))
		floor := table.Layout.TruncateKey(table.Keys.GetKey(random.IntN(table.Len())), dimensions)
		boundary := 0
		for slices.Compare(table.Keys.GetKey(boundary), floor) < 0 {
			boundary++
		}
		require.Equal(t, groupNaively(cells, dimensions), append(groupNaively(cells[:boundary], dimensions), groupNaively(cells[boundary:], dimensions)...))
	})
}
