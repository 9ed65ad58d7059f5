package decode

import (
	"bytes"
	"slices"

	"streamcube/ingest/scalar"
)

// FindRowLength returns the length of the first row of text, with its line end. It returns 0 if
// that depends on what follows text, unless isComplete reports that nothing does.
//
// A quoted field may span lines. If its opening quote is a stray one, the row is only the first
// line, which FillCells rejects, so that the lines after it remain rows of their own.
func (c *CSVLayout) FindRowLength(text []byte, newline byte, isComplete bool) int {
	start := len(text) - len(bytes.TrimPrefix(text, []byte(byteOrderMark)))
	end, firstLineEnd := findRowEnd(text[start:], c.Separator, newline)
	switch {
	case end <= 0 && !isComplete:
		return 0
	case end == 0:
		end = len(text) - start
	}
	if end < 0 || end > firstLineEnd && c.hasStrayQuote(text[start:start+end], newline) {
		end = firstLineEnd
	}
	return start + end
}

// findRowEnd returns the offset after the first line break outside quotes: 0 if there is none,
// or -1 if a quote is still open. firstLineEnd is the offset after the first line.
func findRowEnd(text []byte, separator, newline byte) (end, firstLineEnd int) {
	for offset, lineEnd := 0, -1; ; {
		if offset > lineEnd {
			if lineEnd = offset + bytes.IndexByte(text[offset:], newline); lineEnd < offset {
				lineEnd = len(text)
			}
			if offset == 0 {
				firstLineEnd = min(lineEnd+1, len(text))
			}
		}
		quote := bytes.IndexByte(text[offset:lineEnd], '"')
		if quote < 0 && lineEnd == len(text) {
			return 0, firstLineEnd
		} else if quote < 0 {
			return lineEnd + 1, firstLineEnd
		}
		if before := trimTrailingSpaces(text[:offset+quote]); len(before) > 0 && before[len(before)-1] != separator {
			offset += quote + 1
		} else if offset, _ = findQuoteEnd(text, offset+quote); offset < 0 {
			return -1, firstLineEnd
		}
	}
}

// hasStrayQuote reports whether a row of several lines is malformed, or its first and last lines
// are each a row when their unmatched quote is an ordinary character.
func (c *CSVLayout) hasStrayQuote(row []byte, newline byte) bool {
	row = trimLineEnd(row)
	fields := FieldScanner{rest: row, separator: c.Separator}
	for fields.Next() {
	}
	if fields.Err != nil {
		return true
	}
	if len(c.ColumnsByField) < 2 || c.Header.QuotesAll {
		return false
	}
	first, last := row[:bytes.IndexByte(row, newline)], row[bytes.LastIndexByte(row, newline)+1:]
	if separator := []byte{c.Separator}; min(bytes.Count(first, separator), bytes.Count(last, separator))+1 < len(c.ColumnsByField) {
		return false
	}
	if c.Separator == '\t' {
		return true
	}
	// Free text contains commas and semicolons, so the quotes must also enclose a value of a typed column.
	firstParsed, firstFailed := c.CountTypedValues(removeUnmatchedQuote(first, c.Separator))
	lastParsed, lastFailed := c.CountTypedValues(last)
	joinedParsed, _ := c.CountTypedValues(row)
	return firstFailed+lastFailed == 0 && firstParsed+lastParsed > joinedParsed
}

// removeUnmatchedQuote returns a line without its last quote, if it is malformed with it.
func removeUnmatchedQuote(line []byte, separator byte) []byte {
	if CountFields(line, separator) >= 0 {
		return line
	}
	quote := bytes.LastIndexByte(line, '"')
	return slices.Concat(line[:quote], line[quote+1:])
}

// CountFields returns the number of fields in a row, or -1 if its quotes are malformed.
func CountFields(row []byte, separator byte) (count int) {
	fields := NewFieldScanner(row, separator)
	for fields.Next() {
		count++
	}
	if fields.Err != nil {
		return -1
	}
	return count
}

// CountTypedValues returns how many of a row's non-NULL values in columns other than strings
// convert, and how many do not. A row that cannot be split into the fields counts as one failure.
func (c *CSVLayout) CountTypedValues(row []byte) (parsed, failed int) {
	cells := make([]scalar.Cell, len(c.Cube.Columns))
	if (&CSVRow{CSVLayout: c, Text: row}).FillCells(cells) != nil {
		return 0, 1
	}
	for i, column := range c.Cube.Columns {
		if cells[i].Form != scalar.Text || column.Type.IsText() {
			continue
		}
		if _, err := c.Cube.NewParser(column).ParseWord(cells[i].Text); err == nil {
			parsed++
		} else {
			failed++
		}
	}
	return parsed, failed
}
