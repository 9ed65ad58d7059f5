package build

import (
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"

	"streamcube/cube"
	"streamcube/internal/vector"
	"streamcube/segment"
	"streamcube/segment/cuboid"
	"streamcube/segment/dict"
)

const (
	// Sketching every row for every cuboid would be a large part of the build time. A sample of one row in
	// maxSampleStride, and at least minSampleRows, suffices to find the smallest parent.
	maxSampleStride, minSampleRows = 64, 1024
	// The hash terms of one batch of rows and the registers of one batch of cuboids fit in a core's cache
	// together.
	sketchBatchRows, sketchBatchCuboids = 2048, 128
)

// statistics is the output of the fact-distinct step.
type statistics struct {
	rowCount           int
	sampleStride       float64 // input rows per sketched row
	sketches           segment.Sketches
	dictionaryBuilders []*dict.SortedBuilder // by dimension

	splitCount     int
	splitCellCount uint64 // the sum of the per-split row estimates of the base cuboid
}

// newStatistics uses complete, the sketches of all rows, or creates empty sketches if it is nil.
func newStatistics(c *cube.Cube, rowCount int, complete segment.Sketches) statistics {
	s := statistics{rowCount: rowCount, sampleStride: float64(min(max(rowCount/minSampleRows, 1), maxSampleStride)), sketches: complete}
	if c.Build.Planner || complete != nil {
		s.sampleStride = 1
	} else if percent := c.Build.SamplingPercent; percent > 0 {
		s.sampleStride = 100 / float64(percent)
	}
	if complete == nil {
		s.sketches = segment.Sketches{}
		for _, id := range c.GetLattice().Cuboids {
			s.sketches[id] = segment.NewSketch()
		}
	}
	for _, dimension := range c.Dimensions {
		s.dictionaryBuilders = append(s.dictionaryBuilders, dict.NewSortedBuilder(dimension.Type))
	}
	return s
}

func (s *statistics) isSampled() bool { return s.sampleStride > 1 }

// collectDistinctValues adds the dimension values of splits to the dictionary builders.
func (j *job) collectDistinctValues(splits []split) {
	runParallel(len(j.dictionaryBuilders), func(d int) {
		for _, s := range splits {
			j.dictionaryBuilders[d].AddColumn(s.dimensions[d])
		}
	})
}

// sketchSplits adds a sample of each split's rows to every cuboid's sketch. The work is partitioned by cuboid, not
// by split, because registers that one split has populated need few updates for the next. The base cuboid is also
// sketched per split, to compute the overlap.
func (j *job) sketchSplits(splits []split) {
	samples, splitCellCounts := make([]rowSample, len(splits)), make([]uint64, len(splits))
	runParallel(len(splits), func(i int) {
		samples[i] = j.sampleSplit(splits[i], uint64(j.splitCount+i))
		registers := make([]segment.Registers, 1)
		samples[i].addToRegisters([]cube.CuboidID{j.Cube.GetBaseCuboid()}, registers)
		splitCellCounts[i] = registers[0].EstimateCardinality()
	})
	for _, cellCount := range splitCellCounts {
		j.splitCount, j.splitCellCount = j.splitCount+1, j.splitCellCount+cellCount
	}

	ids := slices.SortedFunc(slices.Values(j.Cube.GetLattice().Cuboids), compareGrayOrder)
	batches := slices.Collect(slices.Chunk(ids, min(sketchBatchCuboids, (len(ids)-1)/runtime.GOMAXPROCS(0)+1)))
	runParallel(len(batches), func(b int) {
		registers := make([]segment.Registers, len(batches[b]))
		for _, s := range samples {
			s.addToRegisters(batches[b], registers)
		}
		for i, id := range batches[b] {
			registers[i].AddToSketch(j.sketches[id])
		}
	})
}

// compareGrayOrder orders cuboids by Gray code, so that consecutive ones usually differ in one dimension.
func compareGrayOrder(a, b cube.CuboidID) int {
	if a == b {
		return 0
	}
	return 2*(bits.OnesCount64(uint64(a)>>(bits.Len64(uint64(a^b))-1))%2) - 1
}

// rowSample is the sampled rows of a split.
type rowSample struct {
	codes     [][]uint32 // by dimension and row
	hashTerms [][]uint64 // by dimension and code
}

func (j *job) sampleSplit(s split, seed uint64) (sample rowSample) {
	var rows []uint32
	if j.isSampled() {
		random := rand.New(rand.NewPCG(seed, 0)) // a fixed stride could alias with periodic data
		for first := 0.0; first < float64(s.rowCount); first += j.sampleStride {
			rows = append(rows, uint32(min(int(first+random.Float64()*j.sampleStride), s.rowCount-1)))
		}
	}
	for d, column := range s.dimensions {
		if rows != nil {
			column.Codes = vector.GatherItems(column.Codes, rows)
		}
		if column.Values.Len() > len(column.Codes) {
			column = vector.DictionaryColumn{Values: column.Values.GatherRows(column.Codes), Codes: vector.NewIndexSequence(len(column.Codes))}
		}
		sample.codes = append(sample.codes, column.Codes)
		sample.hashTerms = append(sample.hashTerms, segment.HashValues(j.Cube.Dimensions[d].Name, column.Values))
	}
	return sample
}

// addToRegisters adds the rows' keys to each cuboid's registers. Between consecutive cuboids it adds or subtracts
// only the terms of the dimensions in which they differ.
func (s rowSample) addToRegisters(ids []cube.CuboidID, registers []segment.Registers) {
	dimensionCount, rowCount := len(s.codes), len(s.codes[0])
	terms := make([][]uint64, dimensionCount)
	var sums []uint64
	for first := 0; first < rowCount; first += sketchBatchRows {
		sums = vector.ResizeZeroed(sums, min(sketchBatchRows, rowCount-first))
		for d := range terms {
			terms[d] = vector.ResizeSlice(terms[d], len(sums))
			for row, code := range s.codes[d][first:][:len(sums)] {
				terms[d][row] = s.hashTerms[d][code]
			}
		}
		var summed cube.CuboidID
		for i, id := range ids {
			for ; summed != id; summed ^= (summed ^ id) & -(summed ^ id) {
				bit := bits.TrailingZeros64(uint64(summed ^ id))
				addSignedTerms(sums, terms[dimensionCount-1-bit], uint64(id)>>bit&1*2-1)
			}
			registers[i].AddKeys(sums)
		}
	}
}

func addSignedTerms(sums, terms []uint64, sign uint64) {
	for row, term := range terms[:len(sums)] {
		sums[row] += sign * term
	}
}

// completeSketch adds rows of a built cuboid to its sketch. After all rows are added, the registers equal those of
// an unsampled pass over the events.
func (j *job) completeSketch(id cube.CuboidID, t *cuboid.Table) {
	var terms [][]uint64
	for _, column := range j.getKeyColumns(id) {
		terms = append(terms, j.hashTerms[column])
	}
	var registers segment.Registers
	var sums []uint64
	termTables := t.Layout.BuildTermTables(terms, t.Len())
	for first := 0; first < t.Len(); first += sketchBatchRows {
		sums = vector.ResizeZeroed(sums, min(sketchBatchRows, t.Len()-first))
		for _, termTable := range termTables {
			termTable.AddTerms(sums, t.Keys, first)
		}
		registers.AddKeys(sums)
	}
	registers.AddToSketch(j.sketches[id])
}
