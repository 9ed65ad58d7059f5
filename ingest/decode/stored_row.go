package decode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"streamcube/cube"
	"streamcube/ingest/scalar"
)

// Limits on the fields that the reject of a Parquet, Avro or Arrow row stores beside the cube's columns.
const (
	maxStoredFields = 1000
	maxStoredBytes  = 64 << 10
)

// RowEncoder encodes rejected rows of one schema as JSON objects, with the fields that the cube does not
// read, so that a replay can use another path. A scalar is a string or null, a list or a map is [], and
// an Invalid cell is [cause]. It is safe for concurrent use.
type RowEncoder struct {
	// UnreadFields has a string column for each stored field that the cube does not read.
	UnreadFields *cube.Cube
	// UnreadIndexes holds the index of each of those in the schema's fields.
	UnreadIndexes []int

	cube       *cube.Cube
	root       *pathNode // of the columns of cube, followed by those of UnreadFields
	isComplete bool
}

// NewRowEncoder returns the encoder for a schema. isComplete reports whether fields lists all of its fields.
func NewRowEncoder(c *cube.Cube, fields []Field, isComplete bool) *RowEncoder {
	e := &RowEncoder{UnreadFields: &cube.Cube{Zone: c.Zone}, cube: c, isComplete: isComplete}
	names, isRead := joinPaths(fields), map[int]bool{}
	for _, column := range c.Columns {
		isRead[FindName(names, strings.Join(column.Path, "."))] = true
	}
	for i, f := range fields {
		if isRead[i] {
			continue
		} else if len(e.UnreadIndexes) == maxStoredFields {
			e.isComplete = false
			break
		}
		e.UnreadFields.Columns, e.UnreadIndexes = append(e.UnreadFields.Columns, cube.Column{Name: names[i], Path: f.Path}), append(e.UnreadIndexes, i)
	}
	e.root = newPathTree(slices.Concat(c.Columns, e.UnreadFields.Columns))
	return e
}

// Omitted is the form of a cell of RowEncoder.UnreadFields whose field was not read.
const Omitted scalar.Form = 255

// EncodeRow implements Row.EncodeOriginal. fillColumns sets the cells of the cube's columns, and fillUnread
// those of e.UnreadFields.
func (e *RowEncoder) EncodeRow(fillColumns, fillUnread func([]scalar.Cell) error) (format string, record []byte) {
	columnCount := len(e.cube.Columns)
	w := rowWriter{cube: e.cube, cells: make([]scalar.Cell, columnCount+len(e.UnreadFields.Columns)), isComplete: e.isComplete}
	if fillColumns(w.cells[:columnCount]) != nil {
		return FormatPartialRow, []byte("{}")
	}
	unreadCells := w.cells[columnCount:]
	err, remainingBytes := fillUnread(unreadCells), maxStoredBytes
	for i := range unreadCells {
		switch cell := &unreadCells[i]; {
		case err != nil, cell.Form == scalar.Text && len(cell.Text) > remainingBytes:
			cell.Form = Omitted
		case cell.Form == scalar.Text:
			remainingBytes -= len(cell.Text)
		}
	}
	if w.writeObject(e.root); !w.isComplete {
		return FormatPartialRow, w.json.Bytes()
	}
	return FormatRow, w.json.Bytes()
}

type rowWriter struct {
	cube       *cube.Cube
	cells      []scalar.Cell
	json       jx.Encoder
	isComplete bool
}

func (w *rowWriter) writeObject(parent *pathNode) {
	w.json.ObjStart()
	for _, f := range parent.children {
		// An Avro union can make one field both a scalar and a record. Only the current branch is stored.
		if len(f.columns) > 0 && len(f.children) > 0 {
			w.isComplete = false
		}
		switch {
		case len(f.columns) == 0, len(f.children) > 0 && w.cells[f.columns[0]].Form == scalar.Nested:
			w.json.FieldStart(string(f.key))
			w.writeObject(f)
		case w.cells[f.columns[0]].Form == Omitted:
			w.isComplete = false
		default:
			w.json.FieldStart(string(f.key))
			w.writeCell(f.columns[0])
		}
	}
	w.json.ObjEnd()
}

func (w *rowWriter) writeCell(column int) {
	switch cell := w.cells[column]; cell.Form {
	case scalar.Null:
		w.json.Null()
	case scalar.Nested:
		w.json.ArrEmpty()
	case scalar.Invalid:
		w.json.Arr(func(e *jx.Encoder) { e.ByteStr(cell.Text) })
	case scalar.Word:
		w.json.ByteStr(w.cube.Columns[column].Type.FormatWord(nil, cell.Word, w.cube.Zone))
	case scalar.Text: // a truncated value is still over the limit, so a replay rejects it
		w.json.ByteStr(cell.Text[:min(len(cell.Text), scalar.MaxValueBytes+1)])
	}
}

// storedRow is a record from RowEncoder.EncodeRow, as a Row.
type storedRow struct {
	cube   *cube.Cube
	format string
	record []byte
}

func (r storedRow) EncodeOriginal() (format string, record []byte) {
	return r.format, slices.Clone(r.record)
}

func (r storedRow) FillCells(cells []scalar.Cell) error {
	var parser rowParser
	if err := parser.parseValue(jx.DecodeBytes(r.record), nil); err != nil {
		return NewSyntaxError(err, r.record)
	}
	indexes, err := FindFields(r.cube, parser.fields)
	if r.format == FormatPartialRow {
		names := joinPaths(parser.fields)
		for _, column := range r.cube.Columns {
			if path := strings.Join(column.Path, "."); FindName(names, path) < 0 {
				return fmt.Errorf("column %s: the reject did not store the field %q: load the row from its file", column.Name, path)
			}
		}
	}
	for i, index := range indexes {
		if cells[i].Form = scalar.Null; index >= 0 {
			cells[i].Form, cells[i].Text = parser.cells[index].Form, parser.cells[index].Text
		}
	}
	return err
}

// rowParser flattens a stored row into its fields and their values.
type rowParser struct {
	fields []Field
	cells  []scalar.Cell
}

func (p *rowParser) parseValue(d *jx.Decoder, path []string) (err error) {
	var cell scalar.Cell
	switch d.Next() {
	case jx.Object:
		return d.Obj(func(d *jx.Decoder, key string) error { return p.parseValue(d, append(slices.Clip(path), key)) })
	case jx.Array:
		cell.Form = scalar.Nested
		err = d.Arr(func(d *jx.Decoder) (err error) {
			cell.Form = scalar.Invalid
			cell.Text, err = d.StrAppend(nil)
			return err
		})
	case jx.Null:
		err = d.Null()
	default:
		cell.Form = scalar.Text
		cell.Text, err = d.StrAppend(nil)
	}
	p.fields, p.cells = append(p.fields, Field{Path: path, IsList: cell.Form == scalar.Nested}), append(p.cells, cell)
	return err
}
