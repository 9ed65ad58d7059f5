package decode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"streamcube/cube"
	"streamcube/ingest/scalar"
	"streamcube/internal/vector"
)

// CSVLayout describes the dialect of a delimited text, and maps its fields to a cube's columns.
type CSVLayout struct {
	Cube      *cube.Cube
	Separator byte
	// ColumnsByField has, for each field of a row, the columns that it fills.
	ColumnsByField [][]int
	// DecimalMark disambiguates a number such as 1,234. It is 0 if no number in the file determines it.
	DecimalMark byte
	// Header is zero if the rows have none.
	Header CSVHeader
	// AllowsExtraFields is set if a row may have more fields than ColumnsByField.
	AllowsExtraFields bool

	absentColumns []int  // optional columns that the header lacks
	fieldMarks    []byte // the decimal mark of each field, or 0 if it is DecimalMark
}

// NewCSVLayout returns the layout of rows with no header. A column reads the field with its `field` number, or
// else the field at its own position.
func NewCSVLayout(c *cube.Cube, separator byte) *CSVLayout {
	layout := &CSVLayout{Cube: c, Separator: separator, AllowsExtraFields: c.HasFieldNumbers()}
	for i, column := range c.Columns {
		if layout.AllowsExtraFields && column.Field == 0 { // it is optional, or from a message's envelope
			layout.absentColumns = append(layout.absentColumns, i)
			continue
		}
		field := cmp.Or(column.Field, i+1)
		layout.ColumnsByField = append(layout.ColumnsByField, make([][]int, max(field-len(layout.ColumnsByField), 0))...)
		layout.ColumnsByField[field-1] = append(layout.ColumnsByField[field-1], i)
	}
	return layout
}

// SetFieldCount requires every row to have count fields, or as many as the columns need if that is more.
func (c *CSVLayout) SetFieldCount(count int) {
	c.ColumnsByField, c.AllowsExtraFields = append(c.ColumnsByField, make([][]int, max(count-len(c.ColumnsByField), 0))...), false
}

// OmitOptionalColumns removes the optional columns from a layout that has a field for each column in order,
// if that leaves fieldCount fields. Files in partition directories are written without those columns.
func (c *CSVLayout) OmitOptionalColumns(fieldCount int) {
	var fields [][]int
	var absentColumns []int
	for i, column := range c.Cube.Columns {
		if column.Optional {
			absentColumns = append(absentColumns, i)
		} else {
			fields = append(fields, []int{i})
		}
	}
	if len(fields) == fieldCount {
		c.ColumnsByField, c.absentColumns = fields, absentColumns
	}
}

// CSVRow is the text of a row, which has line breaks only inside quotes or at its end.
type CSVRow struct {
	*CSVLayout
	Text []byte
}

// FillCells implements Row.
func (r *CSVRow) FillCells(cells []scalar.Cell) error {
	fields := FieldScanner{rest: trimLineEnd(r.Text), separator: r.Separator}
	for _, column := range r.absentColumns {
		cells[column].Form = scalar.Null
	}
	count := 0
	for ; fields.Next(); count++ {
		if count >= len(r.ColumnsByField) {
			if len(fields.Text) > 0 && !r.AllowsExtraFields {
				return fmt.Errorf("the row has more than %d fields: put quotes around a value that contains %q", len(r.ColumnsByField), r.Separator)
			}
			continue
		}
		for _, column := range r.ColumnsByField[count] {
			if err := r.setCell(&cells[column], &r.Cube.Columns[column], &fields, count); err != nil {
				return fmt.Errorf("column %s: %w", r.Cube.Columns[column].Name, err)
			}
		}
	}
	if fields.Err == nil && count < len(r.ColumnsByField) {
		return fmt.Errorf("the row has %d of %d fields", count, len(r.ColumnsByField))
	}
	return fields.Err
}

// PaddedCSVRow is a row that keeps the spaces around the unquoted strings of some columns.
type PaddedCSVRow struct {
	*CSVRow
	Columns []int
}

// FillCells implements Row.
func (r PaddedCSVRow) FillCells(cells []scalar.Cell) error {
	err := r.CSVRow.FillCells(cells)
	fields := FieldScanner{rest: trimLineEnd(r.Text), separator: r.Separator}
	for i, rest := 0, fields.rest; err == nil && i < len(r.ColumnsByField) && fields.Next(); i, rest = i+1, fields.rest {
		for _, column := range r.ColumnsByField[i] {
			if !fields.Quoted && cells[column].Form == scalar.Text && r.Cube.Columns[column].Type.IsText() && slices.Contains(r.Columns, column) {
				cells[column].Text, _, _ = bytes.Cut(rest, []byte{r.Separator})
			}
		}
	}
	return err
}

func (r *CSVRow) setCell(cell *scalar.Cell, column *cube.Column, field *FieldScanner, index int) error {
	text := field.Text
	switch t := column.Type; {
	case len(text) == 0 && (!field.Quoted || r.Header.QuotesAll || !t.IsText()), !t.IsText() && isNullToken(text),
		string(text) == `\N` && !field.Quoted:
		cell.Form = scalar.Null
	case field.hasEscapedQuotes:
		cell.SetOwnedText(field.AppendText(cell.Buffer[:0]))
	case t.IsNumber() && (field.Quoted || r.Separator != ',' || r.getDecimalMark(index) == ',' || text[0] >= utf8.RuneSelf),
		t.Kind == vector.Int && len(text) > len(".000") && text[len(text)-len(".000")] == '.':
		return r.setNumber(cell, text, t, r.getDecimalMark(index))
	default:
		cell.SetText(text)
	}
	return nil
}

// IsMissing reports whether a delimited text's field is NULL in a column that is not a string.
func IsMissing(text []byte) bool { return len(text) == 0 || isNullToken(text) }

// isNullToken reports whether text is a NULL marker of databases, R, NumPy or spreadsheets.
func isNullToken(text []byte) bool {
	switch string(text) {
	case `\N`, "NULL", "null", "NA", "N/A", "n/a", "#N/A", "NaN", "nan":
		return true
	}
	return false
}

func trimLineEnd(text []byte) []byte {
	for len(text) > 0 && (text[len(text)-1] == '\n' || text[len(text)-1] == '\r') {
		text = text[:len(text)-1]
	}
	return text
}

func (r *CSVRow) fillFromMessage(message []byte, cells []scalar.Cell) error {
	r.Text = bytes.TrimPrefix(message, []byte(byteOrderMark))
	if end, _ := findRowEnd(r.Text, r.Separator, '\n'); end > 0 && len(trimLineEnd(r.Text[end:])) > 0 {
		return errors.New("the message has several rows: send one row in each message, with no header")
	}
	return r.FillCells(cells)
}
