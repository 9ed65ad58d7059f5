package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"

	"streamcube/cube"
	"streamcube/ingest/decode"
)

const (
	separators = ",;\t|"
	// maxHeaderSearchRows limits the search for a header that is below titles and notes.
	maxHeaderSearchRows = 50
	// decimalMarkSampleRows is the number of rows from which the decimal mark is detected.
	decimalMarkSampleRows = 2000
)

var errNoHeader = errors.New("no header names the columns: add one, separated by commas, semicolons, tabs or bars, " +
	"or give each column its `field` number")

// headerCandidate is a row that may be the header, split at one separator.
type headerCandidate struct {
	decode.CSVHeader
	matchCount, missingCount int // of the cube's columns; missingCount excludes optional ones
	start, end               int // offsets in the text
}

// SkippedTitle is the number of non-blank rows above the header of a CSV file, which are not records.
type SkippedTitle struct {
	Name     string
	RowCount int
}

func openCSV(o *openedFile) (chunkReader, error) {
	text, newline := bytes.TrimPrefix(o.firstBlock, byteOrderMark), detectNewline(o.firstBlock)
	dialect, h, err := detectDialect(o.cube, text, newline)
	if err != nil {
		return nil, err
	}
	if h.end > 0 {
		h.end = skipUnderline(text, h.end, newline)
	}
	sample, _ := unframedBuffer{text: text[h.end:], isFinal: len(o.firstBlock) < blockSize, newline: newline}.getCompleteLines(decimalMarkSampleRows)
	dialect.DetectDecimalMark(iterateFirstRows(sample, dialect.Separator, newline, decimalMarkSampleRows))
	if o.titleRowCount, err = countTitleRows(dialect, text[:h.start], newline); err != nil {
		return nil, err
	}
	return newCSVReader(o, dialect, len(o.firstBlock)-len(text)+h.end), nil
}

// skipUnderline returns the offset after the row of hyphens that SQL clients print below a header, or headerEnd if there is none.
func skipUnderline(text []byte, headerEnd int, newline byte) int {
	line, rest := cutLine(text[headerEnd:], newline)
	if bytes.Contains(line, []byte("---")) && len(bytes.Trim(line, "-+:"+separators+whitespace)) == 0 {
		return len(text) - len(rest)
	}
	return headerEnd
}

// detectDialect returns the dialect of text and its header, which is the zero value if there is none.
func detectDialect(c *cube.Cube, text []byte, newline byte) (dialect *decode.CSVLayout, h headerCandidate, err error) {
	if c.HasFieldNumbers() {
		return detectLayoutByFieldNumbers(c, text, newline)
	}
	if h = findHeader(c, text, newline); h.matchCount == 0 {
		dialect, err = detectHeaderlessDialect(c, text, newline)
	} else {
		dialect, err = h.NewLayout(c)
	}
	return dialect, h, err
}

// findHeader returns the first of the rows that name the most columns.
func findHeader(c *cube.Cube, text []byte, newline byte) (best headerCandidate) {
	for _, separator := range []byte(separators) {
		end := 0
		for row := range iterateFirstRows(text, separator, newline, maxHeaderSearchRows) {
			h := headerCandidate{CSVHeader: decode.ParseCSVHeader(bytes.TrimPrefix(row, byteOrderMark), separator), start: end, end: end + len(row)}
			h.matchCount, h.missingCount = h.CountColumns(c)
			if end = h.end; cmp.Or(h.matchCount-best.matchCount, best.end-h.end, len(h.Names)-len(best.Names)) > 0 && h.matchCount > 0 {
				best = h
			}
		}
	}
	return best
}

// hasFullHeader reports whether a text has a header with every column that is not optional.
func hasFullHeader(c *cube.Cube, text []byte) bool {
	h := findHeader(c, text, detectNewline(text))
	return h.matchCount > 0 && h.missingCount == 0
}

func iterateFirstRows(text []byte, separator, newline byte, maxRowCount int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		dialect := &decode.CSVLayout{Separator: separator}
		for ; maxRowCount > 0 && len(text) > 0; maxRowCount-- {
			length := dialect.FindRowLength(text, newline, true)
			if !yield(text[:length]) {
				return
			}
			text = text[length:]
		}
	}
}

// countTitleRows counts the non-blank rows of the text above a header. It fails if one parses
// as data: no value fails to convert, and one does convert or most of the fields have a value.
func countTitleRows(dialect *decode.CSVLayout, text []byte, newline byte) (count int, err error) {
	line := int64(1)
	for row := range iterateFirstRows(text, dialect.Separator, newline, maxHeaderSearchRows) {
		if !isBlankRow(row, dialect.Separator) {
			count++
			parsedCount, failedCount := dialect.CountTypedValues(row)
			if failedCount == 0 && (parsedCount > 0 || 2*countValues(row, dialect.Separator) > len(dialect.ColumnsByField)) {
				return 0, &lineError{line, fmt.Errorf("the row parses as data, but is above the header on line %d: "+
					"move the header above it, or delete the row if it is a title", 1+bytes.Count(text, []byte{newline}))}
			}
		}
		line += int64(bytes.Count(row, []byte{newline}))
	}
	return count, nil
}

// countValues returns the number of non-empty fields in a row.
func countValues(row []byte, separator byte) (count int) {
	for fields := decode.NewFieldScanner(row, separator); fields.Next(); {
		count += min(len(fields.Text), 1)
	}
	return count
}

// detectHeaderlessDialect maps fields to the cube's columns by position, if the first row is data: it has the same
// number of fields, and a number or a time parses in a column of that type.
func detectHeaderlessDialect(c *cube.Cube, text []byte, newline byte) (*decode.CSVLayout, error) {
	if text = bytes.TrimLeft(text, " \r\n"); len(bytes.TrimLeft(text, whitespace)) == 0 {
		return decode.NewCSVLayout(c, ','), nil
	}
	for _, separator := range listSeparatorCandidates(text, newline) {
		dialect := decode.NewCSVLayout(c, separator)
		firstRow := text[:dialect.FindRowLength(text, newline, true)]
		dialect.OmitOptionalColumns(decode.CountFields(firstRow, separator))
		dialect.DetectDecimalMark(iterateFirstRows(text, separator, newline, decimalMarkSampleRows))
		if parsedCount, _ := dialect.CountTypedValues(firstRow); parsedCount > 0 {
			return dialect, nil
		}
	}
	return nil, errNoHeader
}
