package build

import (
	"maps"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"streamcube/cube"
	"streamcube/cube/flattable"
	"streamcube/internal/vector"
)

// MinWindowRows is the row count at which a time window gets its own segment. It prevents outlier timestamps from
// creating thousands of segments.
const MinWindowRows = 10_000

// AssignSegments returns the segment index of each of times, where times[i] has rowCounts[i] rows. Each window of
// grain with at least MinWindowRows gets its own segment, and all other windows share one. The indexes of the
// times that have rows are consecutive from 0.
func AssignSegments(c *cube.Cube, grain cube.Grain, times *vector.Vector, rowCounts []int) []int {
	windows, sizes := make([]int64, len(rowCounts)), map[int64]int{}
	for i, n := range rowCounts {
		if n > 0 {
			windows[i] = grain.GetBucketStart(times.Words[i], c.Zone)
			sizes[windows[i]] += n
		}
	}
	maps.DeleteFunc(sizes, func(_ int64, size int) bool { return size < MinWindowRows })
	largeWindows, segments := slices.Sorted(maps.Keys(sizes)), make([]int, len(rowCounts))
	for i, window := range windows {
		if segment, isLarge := slices.BinarySearch(largeWindows, window); isLarge {
			segments[i] = segment
		} else if rowCounts[i] > 0 {
			segments[i] = len(largeWindows)
		}
	}
	return segments
}

// PartitionByWindow partitions flatTable by the cube's finest merge window, into one flat table per segment.
func PartitionByWindow(c *cube.Cube, flatTable []arrow.Record) [][]arrow.Record {
	splits := readSplits(c, flatTable)
	if len(splits) == 0 {
		return nil
	}
	d, isWindowed := c.FindWindowDimension()
	if !isWindowed {
		return [][]arrow.Record{flatTable}
	}
	times, rowCounts := &vector.Vector{Type: c.Dimensions[d].Type}, []int{}
	for _, s := range splits {
		counts := make([]int, s.dimensions[d].Values.Len())
		for _, code := range s.dimensions[d].Codes {
			counts[code]++
		}
		times.Append(s.dimensions[d].Values)
		rowCounts = append(rowCounts, counts...)
	}
	segments := AssignSegments(c, c.Merge.Windows[0], times, rowCounts)
	tables := make([][]arrow.Record, slices.Max(segments)+1)
	if len(tables) == 1 {
		return [][]arrow.Record{flatTable}
	}
	for _, s := range splits {
		for segment, partition := range s.partitionRows(d, segments, len(tables)) {
			if partition.rowCount > 0 {
				tables[segment] = append(tables[segment], flattable.NewSplit(c, partition.dimensions, partition.inputs))
			}
		}
		segments = segments[s.dimensions[d].Values.Len():]
	}
	return tables
}
