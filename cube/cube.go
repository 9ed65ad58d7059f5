// Package cube defines a cube: the columns of its events, its dimensions and measures, and the
// lattice of cuboids that its groups specify.
package cube

import (
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for machines without a zone database

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
)

// Cube is a validated cube file, with names resolved and defaults applied.
// It is immutable. Its stored form is storedCube.
type Cube struct {
	Name   string
	Topics []string
	// Format is the message format of the topics: csv, tsv, avro, protobuf, or "" for JSON.
	Format string
	// Schema is the path of the schema file, or "" if a registry provides the schema.
	// Message is the message type, if Schema is a .proto file.
	Schema, Message string
	Start           Start
	// Encoding is the WHATWG name of the encoding of text files with no byte-order mark; "" is UTF-8.
	Encoding string
	// Columns are read from the event. ListAllColumns also includes lookup and computed columns.
	Columns  []Column
	Lookups  []Lookup
	Computed []Computed
	Filter   Expression
	Zone     *time.Location
	// TimeColumn names the event time column. If it is empty, the Kafka record timestamp is the event time.
	TimeColumn string
	Dimensions []Dimension         // in row-key order
	Derived    []string            // lookup columns that are joined to the dimensions at query time
	Measures   []aggregate.Measure // the first is count(*)
	Groups     []Group
	Batch      Batch
	Build      Build
	Merge      Merge
	Retention  time.Duration // 0 keeps everything

	latticeOnce sync.Once
	lattice     *Lattice
}

// Column is a typed value of every event.
type Column struct {
	Name string
	Type vector.Type
	Path []string // the keys of the nested field, outermost first
	// Field is the 1-based position in a CSV row that has no header, or 0.
	Field int
	// Unit and Format specify the notation of a date or timestamp: see vector.Parser.
	Unit   string
	Format string
	// From is the part of the Kafka record to read, or "" for the record's value. For files, Path is used.
	From string
	// Optional is set if the column may be absent from every record, and from a file's header or schema.
	Optional bool
}

// Dimension is a column, or a grain of the event time, that queries filter and group by.
type Dimension struct {
	Name  string
	Type  vector.Type
	Grain Grain // 0 for a column
}

// Batch has the limits of a batch, which ends when it reaches either one.
type Batch struct {
	Interval  time.Duration
	MaxEvents int
}

// Merge configures how segments are merged.
type Merge struct {
	Auto    bool
	Windows []Grain // finest first, each nesting in the next
}

// FindDimensionIndex finds a dimension by its name, case-insensitively.
func (c *Cube) FindDimensionIndex(name string) (index int, ok bool) {
	index = slices.IndexFunc(c.Dimensions, func(d Dimension) bool { return strings.EqualFold(d.Name, name) })
	return index, index >= 0
}

// ListDimensionNames returns the names of a cuboid's dimensions, in row-key order.
func (c *Cube) ListDimensionNames(id CuboidID) []string {
	names := []string{}
	for _, i := range id.ListDimensions(len(c.Dimensions)) {
		names = append(names, c.Dimensions[i].Name)
	}
	return names
}

// ListMeasureInputs returns the columns that measures read, each once, in order of first use.
func (c *Cube) ListMeasureInputs() []Column {
	var inputs []Column
	for _, m := range c.Measures {
		for _, name := range m.ListColumns() {
			if !slices.ContainsFunc(inputs, func(input Column) bool { return input.Name == name }) {
				column, _ := c.FindColumn(name)
				inputs = append(inputs, column)
			}
		}
	}
	return inputs
}

// WithOptionalColumns returns the cube with the Columns at indexes made optional. It returns a copy if any column changes.
func (c *Cube) WithOptionalColumns(indexes []int) *Cube {
	if !slices.ContainsFunc(indexes, func(i int) bool { return !c.Columns[i].Optional }) {
		return c
	}
	clone := c.toStored().toCube(c.Zone)
	for _, i := range indexes {
		clone.Columns[i].Optional = true
	}
	return clone
}

// NewParser returns the parser for the text values of column.
func (c *Cube) NewParser(column Column) vector.Parser {
	return vector.Parser{Type: column.Type, Zone: c.Zone, Unit: column.Unit, Format: column.Format}
}

// HasFieldNumbers reports whether columns are identified by CSV field number instead of by a header.
func (c *Cube) HasFieldNumbers() bool {
	return slices.ContainsFunc(c.Columns, func(column Column) bool { return column.Field > 0 })
}

// GetSeparator returns the field separator of csv or tsv messages, or 0 for other formats.
func (c *Cube) GetSeparator() byte { return map[string]byte{"csv": ',', "tsv": '\t'}[c.Format] }

// GetTextEncoding returns the encoding that Encoding names, or nil for UTF-8.
func (c *Cube) GetTextEncoding() encoding.Encoding {
	named, _ := htmlindex.Get(c.Encoding) // nil for ""
	return named
}

// FindTimeDimension returns the finest grain among the dimensions, if there is one.
func (c *Cube) FindTimeDimension() (index int, ok bool) {
	return c.findFinestGrain(func(Grain) bool { return true })
}

// ComputeCutoff returns the event time before which retention drops events, truncated to the finest
// stored grain. ok is false if the cube has no retention.
func (c *Cube) ComputeCutoff(now time.Time) (micros int64, ok bool) {
	i, ok := c.FindTimeDimension()
	if !ok || c.Retention == 0 {
		return 0, false
	}
	return c.Dimensions[i].Grain.GetBucketStart(now.Add(-c.Retention).UnixMicro(), c.Zone), true
}

// FindWindowDimension returns the finest grain among the dimensions that nests in the
// merge windows. It reports false if the cube has no windows.
func (c *Cube) FindWindowDimension() (index int, ok bool) {
	return c.findFinestGrain(func(g Grain) bool { return len(c.Merge.Windows) > 0 && g.NestsIn(c.Merge.Windows[0]) })
}

// HasGrainNestedIn reports whether some dimension is a grain that nests in window.
func (c *Cube) HasGrainNestedIn(window Grain) bool {
	_, ok := c.findFinestGrain(func(g Grain) bool { return g.NestsIn(window) })
	return ok
}

func (c *Cube) findFinestGrain(matches func(Grain) bool) (index int, ok bool) {
	for i, d := range c.Dimensions {
		if d.Grain != 0 && matches(d.Grain) && (!ok || d.Grain < c.Dimensions[index].Grain) {
			index, ok = i, true
		}
	}
	return index, ok
}
