// Package sample collects the first events of a file or topic as text columns, without a cube.
package sample

import (
	"time"

	"github.com/go-faster/jx"

	"streamcube/cube"
	"streamcube/ingest/decode"
	"streamcube/ingest/file"
	"streamcube/ingest/scalar"
	"streamcube/internal/vector"
	"streamcube/segment/dict"
)

const (
	// MaxEvents limits the number of records in a sample. A sample of large events reaches maxBytes first.
	MaxEvents = 100_000
	// MaxFields limits the number of columns in a sample.
	MaxFields = file.MaxSampleFields
	maxBytes  = 64 << 20
)

// Table is a sample of events.
type Table struct {
	Columns    []*Column
	EventCount int
	IsComplete bool // the sample has every event of the source

	// IsText is set for JSON and CSV, whose encoding a cube file can name.
	IsText bool
	// CSV is the dialect of delimited text, or nil for another format.
	CSV *decode.CSVLayout

	// Partitions are those of the file whose events are being added.
	Partitions []decode.Partition

	// SkippedCount is the number of records that could not be decoded, and FirstSkipError is the cause for the first.
	SkippedCount   int
	FirstSkipError error

	root      keyNode
	keyCount  int
	parser    jx.Decoder
	byteCount int
}

// Column is the values of a field.
type Column struct {
	decode.Field
	// UnsupportedReason, if not empty, is why no cube column can store the field.
	UnsupportedReason string

	values *dict.Interner
	codes  []uint32 // up to the last event that had a value
}

// IsFull reports whether the table has reached MaxEvents or its memory limit.
func (t *Table) IsFull() bool {
	return t.EventCount+t.SkippedCount >= MaxEvents || t.byteCount+t.EventCount*len(t.Columns)*4 >= maxBytes
}

// SkipRecord counts a record that could not be decoded.
func (t *Table) SkipRecord(cause error) {
	if t.SkippedCount++; t.FirstSkipError == nil {
		t.FirstSkipError = cause
	}
}

// Layout maps the cells of decoded rows to the columns of a Table.
type Layout struct {
	// Cube has a string column for each scalar field.
	Cube    *cube.Cube
	columns []*Column
	cells   []scalar.Cell
}

// DeclareFields adds any missing columns for fields, and returns the layout of rows that have them.
func (t *Table) DeclareFields(fields []decode.Field) *Layout {
	l := &Layout{Cube: &cube.Cube{Zone: time.UTC}}
	for _, f := range fields {
		column := t.getOrAddColumnByPath(f.Path)
		if column == nil {
			continue
		}
		if column.Field = f; f.IsList {
			column.UnsupportedReason = reasonNested
			continue
		}
		l.Cube.Columns = append(l.Cube.Columns, cube.Column{Name: f.Path[len(f.Path)-1], Path: f.Path})
		l.columns = append(l.columns, column)
	}
	l.cells = make([]scalar.Cell, len(l.columns))
	return l
}

// AddRow adds the event of a row that was read for the layout's cube.
func (t *Table) AddRow(l *Layout, row decode.Row) error {
	if err := row.FillCells(l.cells); err != nil {
		return err
	}
	for i, cell := range l.cells {
		switch cell.Form {
		case scalar.Text:
			t.setValue(l.columns[i], cell.Text)
		case scalar.Nested:
			l.columns[i].UnsupportedReason = reasonNested
		}
	}
	t.finishEvent()
	return nil
}

// finishEvent gives the current event the values of Partitions that it lacks, and counts it.
func (t *Table) finishEvent() {
	for _, p := range t.Partitions {
		if c := t.getOrAddColumnByPath([]string{p.Key}); c != nil && len(c.codes) <= t.EventCount && !p.IsNull() {
			t.setValue(c, []byte(p.Value))
		}
	}
	t.EventCount++
}

const (
	reasonNested  = "holds lists or objects"
	reasonTooLong = "has values over the length limit of a column"
)

// setValue sets the value of c in the current event.
func (t *Table) setValue(c *Column, text []byte) {
	if t.byteCount += len(text); len(text) > scalar.MaxValueBytes {
		c.UnsupportedReason = reasonTooLong
		return
	}
	c.padWithNulls(t.EventCount)
	c.codes = append(c.codes[:t.EventCount], c.values.InternText(text))
}

func (c *Column) padWithNulls(eventCount int) {
	for len(c.codes) < eventCount {
		c.codes = append(c.codes, c.values.InternNull())
	}
}

// GetValues returns a column's text in each event.
func (t *Table) GetValues(c *Column) vector.DictionaryColumn {
	c.padWithNulls(t.EventCount)
	return vector.DictionaryColumn{Values: c.values.GetValues(), Codes: c.codes}
}
