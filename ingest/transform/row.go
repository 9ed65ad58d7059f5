package transform

import (
	"unsafe"

	"streamcube/cube"
	"streamcube/ingest/scalar"
	"streamcube/internal/sql/expr"
)

// cellRow exposes the cells of the current event to expressions. A slot is an index in it.
type cellRow []scalar.Cell

// NewWordReader implements expr.VariableSource.
func (r cellRow) NewWordReader(slot int) expr.FastPath[int64] {
	cell := &r[slot]
	return func() (int64, bool) { return cell.Word, cell.Form != scalar.Null }
}

// NewTextReader implements expr.VariableSource.
func (r cellRow) NewTextReader(slot int) expr.FastPath[string] {
	cell := &r[slot]
	return func() (string, bool) { return borrowString(cell), cell.Form != scalar.Null }
}

func (p *planner) bindColumn(column cube.Column) *expr.Expr {
	slot := p.cube.FindColumnIndex(column.Name)
	cell, isText := &p.row[slot], column.Type.IsText()
	return expr.NewVariable(slot, column.Name, column.Type, func() (d expr.Datum) {
		loadDatum(&d, cell, isText)
		return d
	})
}

// borrowString returns the cell's text without a copy. It is valid until the next record.
func borrowString(c *scalar.Cell) string { return unsafe.String(unsafe.SliceData(c.Text), len(c.Text)) }

// loadDatum sets d from c. It does not clear the other fields, so d must be used for one column only.
func loadDatum(d *expr.Datum, c *scalar.Cell, isText bool) {
	switch d.Null = c.Form == scalar.Null; {
	case d.Null:
	case isText:
		d.Text = borrowString(c)
	default:
		d.Word = c.Word
	}
}
