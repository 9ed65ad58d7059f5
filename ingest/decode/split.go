package decode

import (
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"streamcube/cube"
	"streamcube/cube/flattable"
	"streamcube/ingest/scalar"
	"streamcube/internal/vector"
	"streamcube/segment/dict"
)

// split is the part of a flat table that one decoder has filled.
type split struct {
	cube             *cube.Cube
	rowCount         int
	rowCapacity      int
	expectedRowCount int // estimated from the previous splits
	dimensions       []dimensionColumn
	inputs           []inputColumn
	lookupColumns    []lookupColumn
}

// lookupColumn is a used column that comes from a lookup. If it never has a value, the join key is probably wrong.
type lookupColumn struct {
	column       int
	missingCount int64
}

type dimensionColumn struct {
	column    int
	codes     []uint32
	values    *dict.Interner
	codeCache *codeCache // nil unless it is a string

	grain       cube.Grain
	lastBucket  timeBucket // of the last event, since the next is likely to share it
	bucketCache map[int64]timeBucket
}

type timeBucket struct {
	start, end int64
	code       uint32
}

type inputColumn struct {
	column            int
	values            *vector.Vector
	expectedTextBytes int // the size in the previous split
}

func newSplit(c *cube.Cube) split {
	s := split{cube: c}
	for _, d := range c.Dimensions {
		added := dimensionColumn{column: c.FindColumnIndex(d.Name), values: dict.NewInterner(d.Type), grain: d.Grain, bucketCache: map[int64]timeBucket{}}
		if d.Type.IsText() {
			added.codeCache = new(codeCache)
		}
		s.dimensions = append(s.dimensions, added)
	}
	for _, column := range c.ListMeasureInputs() {
		s.inputs = append(s.inputs, inputColumn{column: c.FindColumnIndex(column.Name), values: &vector.Vector{Type: column.Type}})
	}
	used := c.ListUsedColumns()
	for i, column := range c.ListAllColumns() {
		if l, _ := c.FindLookup(column.Name); l != nil && slices.Contains(used, column.Name) {
			s.lookupColumns = append(s.lookupColumns, lookupColumn{column: i})
		}
	}
	return s
}

// initialRowCapacity is chosen so that repeated doubling ends just above the row count of a full split.
const initialRowCapacity = 68

// reserveRows makes capacity for rowCount more rows. A split of the expected size is allocated once, and never copied.
func (s *split) reserveRows(rowCount int) {
	if s.rowCount+rowCount <= s.rowCapacity {
		return
	}
	for s.rowCapacity = max(s.rowCapacity, initialRowCapacity, addMargin(s.expectedRowCount)); s.rowCapacity < s.rowCount+rowCount; {
		s.rowCapacity *= 2
	}
	for i, d := range s.dimensions {
		s.dimensions[i].codes = vector.ReserveSlice(d.codes, s.rowCapacity)
	}
	for _, in := range s.inputs {
		in.values.ReserveCapacity(s.rowCapacity, max(2*len(in.values.Text), addMargin(in.expectedTextBytes)))
	}
}

func addMargin(size int) int { return size + size/16 }

func (s *split) appendEvent(e *event) {
	if s.rowCount == s.rowCapacity {
		s.reserveRows(1)
	}
	for i := range s.dimensions {
		d := &s.dimensions[i]
		var code uint32
		switch {
		case d.grain != 0:
			code = d.getBucketCode(e.time, s.cube.Zone)
		case e.row[d.column].Form == scalar.Null:
			code = d.values.InternNull()
		case d.codeCache != nil:
			code = d.codeCache.getCode(e.row[d.column].Text, e.row[d.column].Short, d.values)
		default:
			code = d.values.InternWord(e.row[d.column].Word)
		}
		d.codes = append(d.codes, code)
	}
	for _, in := range s.inputs {
		switch cell := &e.row[in.column]; {
		case cell.Form == scalar.Null:
			in.values.AppendNull()
		case in.values.Type.IsText():
			in.values.AppendText(cell.Text)
		default:
			in.values.AppendWord(cell.Word)
		}
	}
	for i, c := range s.lookupColumns {
		if e.row[c.column].Form == scalar.Null {
			s.lookupColumns[i].missingCount++
		}
	}
	s.rowCount++
}

// getBucketCode returns the code of the bucket that contains micros.
func (d *dimensionColumn) getBucketCode(micros int64, zone *time.Location) uint32 {
	if micros < d.lastBucket.start || micros >= d.lastBucket.end {
		d.findBucket(micros, zone)
	}
	return d.lastBucket.code
}

// findBucket caches a bucket for each hour or minute, so that unordered events need no calendar arithmetic.
func (d *dimensionColumn) findBucket(micros int64, zone *time.Location) {
	key := micros / vector.Hour
	if d.grain == cube.Minute {
		key = micros / vector.Minute
	}
	if d.lastBucket = d.bucketCache[key]; micros < d.lastBucket.start || micros >= d.lastBucket.end {
		start := d.grain.GetBucketStart(micros, zone)
		d.lastBucket = timeBucket{start, d.grain.GetNextBucketStart(start, zone), d.values.InternWord(start)}
		d.bucketCache[key] = d.lastBucket
	}
}

// Len returns the number of events since the last Flush.
func (s *split) Len() int { return s.rowCount }

// GetMemorySize returns the approximate memory use of the events since the last Flush.
func (s *split) GetMemorySize() int64 {
	const bytesPerValue = 32 // in an interner's table
	size := 0
	for _, d := range s.dimensions {
		size += 4*len(d.codes) + d.values.GetValues().GetByteSize() + bytesPerValue*(d.values.Len()+len(d.bucketCache))
	}
	for _, in := range s.inputs {
		size += in.values.GetByteSize()
	}
	return int64(size)
}

// CountMissingLookupValues returns, for each used column of a lookup, how many events of the split have no value.
func (s *split) CountMissingLookupValues() map[string]int64 {
	counts, columns := map[string]int64{}, s.cube.ListAllColumns()
	for _, c := range s.lookupColumns {
		counts[columns[c.column].Name] = c.missingCount
	}
	return counts
}

// Flush returns the current split, and starts the next.
func (s *split) Flush() arrow.Record {
	var dimensions []vector.DictionaryColumn
	var inputs []*vector.Vector
	for _, d := range s.dimensions {
		dimensions = append(dimensions, vector.DictionaryColumn{Codes: d.codes, Values: d.values.GetValues()})
	}
	for _, in := range s.inputs {
		inputs = append(inputs, in.values)
	}
	expectedRowCount := max(s.rowCount, s.expectedRowCount-s.expectedRowCount/16)
	*s = newSplit(s.cube)
	s.expectedRowCount = expectedRowCount
	for i, in := range inputs {
		s.inputs[i].expectedTextBytes = len(in.Text)
	}
	return flattable.NewSplit(s.cube, dimensions, inputs)
}
