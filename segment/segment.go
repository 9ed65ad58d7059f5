// Package segment writes and reads the immutable file that stores all cuboids of a set of events. docs/format.md
// specifies the bytes.
package segment

import (
	"time"

	"streamcube/cube"
	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
	"streamcube/segment/format"
)

var fileFormat = format.Format{Magic: [4]byte{'S', 'C', 'S', 'G'}, MinVersion: 1, Version: 1}

// footer is the file's last section. Its stored form is storedFooter.
type footer struct {
	Dimensions   []Dimension
	Measures     []aggregate.Measure
	Dictionaries []vectorSection // by dimension
	// LocalIDValues has the values, indexed by ID, of each column whose IDs are local to the segment.
	LocalIDValues map[string]vectorSection
	Statistics    []format.Section // of the sketches
	CuboidCount   int
	Directory     format.Section
	Report        BuildReport
}

// vectorSection locates an encoded vector of Count values.
type vectorSection struct {
	Count int
	format.Section
}

// Dimension is a dimension that a segment stores.
type Dimension struct {
	Name string
	Type vector.Type
}

// Cuboid describes a stored cuboid. ID and Parent are bit masks over the segment's dimensions.
type Cuboid struct {
	ID        cube.CuboidID
	Parent    cube.CuboidID // the source of the roll-up; the base cuboid is its own parent
	RowCount  int64
	ByteCount int64

	blockCount int64
	blockIndex format.Section
}

// cuboidFieldCount is the number of integers that encode a Cuboid in the directory.
const cuboidFieldCount = 5 + format.SectionFieldCount

func (c *Cuboid) appendTo(directory []int64) []int64 {
	return c.blockIndex.AppendTo(append(directory, int64(c.ID), int64(c.Parent), c.RowCount, c.ByteCount, c.blockCount))
}

func parseCuboid(fields []int64) Cuboid {
	return Cuboid{cube.CuboidID(fields[0]), cube.CuboidID(fields[1]), fields[2], fields[3], fields[4], format.ParseSection(fields[5:])}
}

// Summary is the segment metadata that the catalog stores, so that planning opens no file.
type Summary struct {
	EventCount, CellCount, ByteCount int64
	CuboidCount                      int
	// BaseCellCount and BaseMemory (in bytes) are the size of the base cuboid, which is what a merge reads.
	BaseCellCount, BaseMemory int64
	// HasLocalIDs is set if the segment's distinct sets contain segment-local IDs instead of global IDs.
	HasLocalIDs bool
	Ranges      []DimensionRange // by dimension
	Steps       []BuildStep
}

// BuildReport records how a segment was built.
type BuildReport struct {
	Algorithm, Reason string
	// SamplingPercent of the rows were sketched before planning, in SplitCount splits. SplitCount is 0 if a merge
	// reused the sketches of its inputs.
	SamplingPercent float64
	SplitCount      int
	// Overlap is the sum of the base cuboid row counts of the splits or inputs, divided by that of the segment.
	Overlap float64
	// EstimatedMemory is the planned memory size of all cuboids, in bytes.
	EstimatedMemory int64
	Shards          ShardScheme
	Steps           []BuildStep
}

// BuildStep records the duration of one step of a build.
type BuildStep struct {
	Name     string
	Duration time.Duration
}

// DimensionRange describes a dimension's values in a segment.
type DimensionRange struct {
	Name        string
	Cardinality int // excluding NULL
	HasNull     bool
	// The minimum and maximum value, if Cardinality > 0. Text types use MinText and MaxText.
	Min, Max         int64
	MinText, MaxText string
}

func computeRange(name string, dictionary *vector.Vector) DimensionRange {
	r := DimensionRange{Name: name, Cardinality: dictionary.Len()}
	if r.Cardinality > 0 && dictionary.IsNull(r.Cardinality-1) {
		r.Cardinality, r.HasNull = r.Cardinality-1, true
	}
	switch last := r.Cardinality - 1; {
	case last < 0:
	case dictionary.Type.IsText():
		r.MinText, r.MaxText = string(dictionary.GetText(0)), string(dictionary.GetText(last))
	default:
		r.Min, r.Max = dictionary.Words[0], dictionary.Words[last]
	}
	return r
}

// FindRange returns the range of the named dimension, if the segment has it.
func (s Summary) FindRange(dimension string) (DimensionRange, bool) {
	for _, r := range s.Ranges {
		if r.Name == dimension {
			return r, true
		}
	}
	return DimensionRange{}, false
}
