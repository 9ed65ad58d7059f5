package decode

import (
	"slices"

	"streamcube/ingest/scalar"
	"streamcube/internal/vector"
)

// Column is consecutive values of one of a cube's columns that need no conversion.
type Column struct {
	Words []int64  // of the column's own type, 0 for NULL
	Texts [][]byte // replaces Words for a string
	Nulls []bool   // empty if there is no NULL
}

func (c Column) isNull(row int) bool { return len(c.Nulls) > 0 && c.Nulls[row] }

// ReadCell sets cell to the value at row.
func (c Column) ReadCell(cell *scalar.Cell, row int) {
	switch {
	case c.isNull(row):
		cell.Form = scalar.Null
	case c.Texts != nil:
		cell.SetText(c.Texts[row])
	default:
		cell.SetWord(c.Words[row])
	}
}

// DecodeColumns adds rows a column at a time, which is about twice as fast as DecodeRow. It adds none, and
// reports false, if any row might be rejected, filtered or transformed.
func (d *Decoder) DecodeColumns(columns []Column, rowCount int) bool {
	columns, isFilled := d.partitions.fillColumns(columns, d.event)
	if !isFilled || len(d.event.plan.Stages) > 0 || !d.areEventTimesValid(columns) {
		return false
	}
	d.shortTexts = vector.ResizeSlice(d.shortTexts, rowCount*len(columns))
	for i, column := range columns {
		if !validateTexts(column.Texts, d.shortTexts[i*rowCount:]) {
			return false
		}
	}
	d.reserveRows(rowCount)
	for i := range d.dimensions {
		dimension := &d.dimensions[i]
		dimension.codes = dimension.codes[:d.rowCount+rowCount]
		if codes := dimension.codes[d.rowCount:]; dimension.grain != 0 {
			for row, time := range columns[d.event.timeColumn].Words {
				codes[row] = dimension.getBucketCode(time, d.cube.Zone)
			}
		} else {
			dimension.encodeColumn(codes, columns[dimension.column], d.shortTexts[dimension.column*rowCount:])
		}
	}
	for _, in := range d.inputs {
		columns[in.column].appendToVector(in.values)
	}
	d.statistics.addColumns(columns, rowCount, d.event)
	d.rowCount += rowCount
	return true
}

// areEventTimesValid reports whether every row has the event time that the cube needs, and none has expired.
func (d *Decoder) areEventTimesValid(columns []Column) bool {
	if d.event.timeColumn < 0 {
		return !d.event.hasGrains
	}
	times := columns[d.event.timeColumn]
	return len(times.Nulls) == 0 && slices.Min(times.Words) >= d.Cutoff
}

// validateTexts checks the length and encoding of texts, and stores their packed forms in shortTexts.
func validateTexts(texts [][]byte, shortTexts []scalar.ShortText) bool {
	for row, text := range texts {
		if shortTexts[row] = scalar.NewShortText(text); len(text) > scalar.MaxValueBytes || !shortTexts[row].IsUTF8(text) {
			return false
		}
	}
	return true
}

func (d *dimensionColumn) encodeColumn(codes []uint32, column Column, shortTexts []scalar.ShortText) {
	for row := range codes {
		switch {
		case column.isNull(row):
			codes[row] = d.values.InternNull()
		case d.codeCache != nil:
			codes[row] = d.codeCache.getCode(column.Texts[row], shortTexts[row], d.values)
		default:
			codes[row] = d.values.InternWord(column.Words[row])
		}
	}
}

func (c Column) appendToVector(values *vector.Vector) {
	if c.Texts == nil {
		values.Append(&vector.Vector{Words: c.Words, Nulls: c.Nulls})
	}
	for row, text := range c.Texts {
		if c.isNull(row) {
			values.AppendNull()
		} else {
			values.AppendText(text)
		}
	}
}
