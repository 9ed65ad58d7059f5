package output

import (
	"bufio"
	"bytes"
	"io"

	"github.com/go-faster/jx"

	"streamcube/internal/terminal"
	"streamcube/internal/vector"
	"streamcube/query"
)

func writeTable(w io.Writer, result *query.Result) error {
	columns := make([]terminal.Column, len(result.Columns))
	rows := make([][]string, result.Len())
	for row := range rows {
		rows[row] = make([]string, len(columns))
	}
	var text []byte
	for i, column := range result.Columns {
		columns[i] = terminal.Column{Name: result.Names[i], AlignRight: column.Type.IsNumber()}
		for row := range rows {
			if rows[row][i] = "NULL"; !column.IsNull(row) {
				text = column.FormatValue(text[:0], row, result.Zone)
				rows[row][i] = string(text)
			}
		}
	}
	return terminal.WriteTable(w, columns, rows)
}

// flushBytes is the amount of JSON buffered before each write.
const flushBytes = 32 << 10

func writeJSON(w io.Writer, result *query.Result) error {
	var out jx.Writer
	out.RawStr(`{"columns":[`)
	for i, column := range result.Columns {
		writeJSONSeparator(&out, i)
		out.RawStr(`{"name":`)
		out.Str(result.Names[i])
		out.RawStr(`,"type":"` + column.Type.String() + `"}`)
	}
	out.RawStr(`],"rows":[`)
	for row := range result.Len() {
		writeJSONSeparator(&out, row)
		appendJSONRow(&out, result, row)
		if len(out.Buf) >= flushBytes {
			if _, err := w.Write(out.Buf); err != nil {
				return err
			}
			out.Buf = out.Buf[:0]
		}
	}
	_, err := w.Write(append(out.Buf, "]}\n"...))
	return err
}

func writeJSONSeparator(out *jx.Writer, index int) {
	if index > 0 {
		out.Comma()
	}
}

func appendJSONRow(out *jx.Writer, result *query.Result, row int) {
	out.RawStr("\n[")
	for i, column := range result.Columns {
		writeJSONSeparator(out, i)
		switch kind := column.Type.Kind; {
		case column.IsNull(row):
			out.Null()
		case kind == vector.String:
			out.ByteStr(column.GetText(row))
		case kind == vector.Date || kind == vector.Timestamp:
			out.Buf = append(column.FormatValue(append(out.Buf, '"'), row, result.Zone), '"')
		default:
			out.Buf = column.FormatValue(out.Buf, row, result.Zone)
		}
	}
	out.ArrEnd()
}

// writeCSV writes NULL as an empty field and the empty string as "". encoding/csv cannot distinguish them.
func writeCSV(w io.Writer, result *query.Result) error {
	out := bufio.NewWriter(w)
	var line []byte
	for row := -1; row < result.Len(); row++ {
		line = line[:0]
		for i, column := range result.Columns {
			switch {
			case row < 0:
				line = appendCSVField(line, []byte(result.Names[i]))
			case column.Type.IsText() && !column.IsNull(row):
				line = appendCSVField(line, column.GetText(row))
			default:
				line = column.FormatValue(line, row, result.Zone)
			}
			line = append(line, ',')
		}
		line[len(line)-1] = '\n'
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// appendCSVField quotes text as needed, and prefixes an apostrophe if a spreadsheet would evaluate it as a formula.
func appendCSVField(line, text []byte) []byte {
	if bytes.IndexAny(bytes.TrimLeft(text, " "), "=+-@\t\r\n＝＋－＠") == 0 {
		text = append([]byte{'\''}, text...)
	}
	if len(text) > 0 && !bytes.ContainsAny(text, "\",;\t\r\n") { // some spreadsheets split at semicolons and tabs too
		return append(line, text...)
	}
	return append(append(append(line, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}
