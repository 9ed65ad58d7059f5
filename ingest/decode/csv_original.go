package decode

import (
	"bytes"
	"mime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"streamcube/ingest/scalar"
)

// markNames has the stored names of separators and decimal marks.
var markNames = map[byte]string{',': "comma", ';': "semicolon", '\t': "tab", '|': "bar", '.': "point"}

// findMark is the inverse of markNames. It returns 0 for any other name.
func findMark(name string) byte {
	for mark, markName := range markNames {
		if markName == name {
			return mark
		}
	}
	return 0
}

// EncodeOriginal implements Row, with FormatCSV.
func (r *CSVRow) EncodeOriginal() (format string, record []byte) {
	parameters := map[string]string{"separator": markNames[r.Separator]}
	if r.DecimalMark != 0 {
		parameters["decimal"] = markNames[r.DecimalMark]
	}
	if len(r.fieldMarks) > 0 {
		parameters["marks"] = strings.ReplaceAll(string(r.fieldMarks), "\x00", "-")
	}
	if len(r.Header.Text) > 0 {
		record = slices.Concat(r.Header.Text, []byte("\n"))
	} else {
		parameters["fields"] = strconv.Itoa(len(r.ColumnsByField))
	}
	return mime.FormatMediaType(FormatCSV, parameters), append(record, trimLineEnd(r.Text)...)
}

// parseOriginalCSV is the inverse of CSVRow.EncodeOriginal, for the decoder's cube.
func (d *Decoder) parseOriginalCSV(parameters map[string]string, record []byte) (_ *CSVRow, err error) {
	if encoding := d.cube.GetTextEncoding(); encoding != nil && !utf8.Valid(record) { // the cube had no encoding when the row was rejected
		record, _ = encoding.NewDecoder().Bytes(record) // it replaces invalid bytes, and does not fail
	}
	separator, header := findMark(parameters["separator"]), CSVHeader{}
	fieldCount, _ := strconv.Atoi(parameters["fields"]) // 0 if the record has a header
	if fieldCount == 0 {
		length := (&CSVLayout{Separator: separator}).FindRowLength(record, '\n', true)
		header, record = ParseCSVHeader(record[:length], separator), record[length:]
		fieldCount = len(header.Names)
	}
	row := &CSVRow{Text: record}
	if header.Text == nil || d.cube.HasFieldNumbers() {
		row.CSVLayout = NewCSVLayout(d.getFileCube(), separator)
		row.Header = header
		if row.AllowsExtraFields {
			row.SetFieldCount(fieldCount)
		} else {
			row.OmitOptionalColumns(fieldCount)
		}
	} else if row.CSVLayout, err = header.NewLayout(d.getFileCube()); err != nil {
		return nil, err
	}
	row.DecimalMark = findMark(parameters["decimal"])
	row.fieldMarks = []byte(strings.ReplaceAll(parameters["marks"], "-", "\x00"))
	return row, nil
}

// NonDataRow is a row of a file that is not an event under any cube, such as its totals.
type NonDataRow struct {
	Text  []byte
	Cause error
}

// FillCells implements Row.
func (n NonDataRow) FillCells([]scalar.Cell) error { return n.Cause }

// EncodeOriginal implements Row, with FormatNonData.
func (n NonDataRow) EncodeOriginal() (format string, record []byte) {
	return mime.FormatMediaType(FormatNonData, map[string]string{"cause": n.Cause.Error()}), bytes.Clone(trimLineEnd(n.Text))
}
