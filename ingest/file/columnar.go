package file

import (
	"streamcube/ingest"
	"streamcube/ingest/decode"
	"streamcube/ingest/scalar"
)

// maxColumnarChunkRows limits a chunk of a Parquet or Arrow file, so that it fits in the CPU cache.
const maxColumnarChunkRows = 2 << 10

// A cellGetter sets a cell from one row of a column.
type cellGetter func(cell *scalar.Cell, row int)

func setNull(cell *scalar.Cell, _ int) { cell.Form = scalar.Null }

func setNested(cell *scalar.Cell, _ int) { cell.Form = scalar.Nested }

// columnarRow is a decode.Row over in-memory columns, one for each column of the cube.
type columnarRow struct {
	columns []cellGetter
	index   int
	err     error

	encoder *decode.RowEncoder
	// fillUnreadFields sets the cells of encoder.UnreadFields. Its row never decreases from one call to the next.
	fillUnreadFields func(cells []scalar.Cell, row int) error
}

func (r *columnarRow) FillCells(cells []scalar.Cell) error {
	r.err = fillCells(cells, r.columns, r.index)
	return r.err
}

func (r *columnarRow) EncodeOriginal() (format string, record []byte) {
	return r.encoder.EncodeRow(r.FillCells, func(cells []scalar.Cell) error { return r.fillUnreadFields(cells, r.index) })
}

func fillCells(cells []scalar.Cell, columns []cellGetter, row int) (err error) {
	defer recoverCorruption(&err)
	for i, getValue := range columns {
		getValue(&cells[i], row)
	}
	return nil
}

// yieldRows yields the rows from the current one up to end. The record's Offset numbers them.
func (r *columnarRow) yieldRows(end int, record ingest.Record, yield func(*ingest.Record) bool) error {
	for record.Row = r; r.index < end && yield(&record) && r.err == nil; r.index++ {
		record.Offset, record.Columns = record.Offset+1, nil
	}
	return r.err
}
