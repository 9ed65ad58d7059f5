package file

import (
	"bytes"
	"fmt"

	"streamcube/ingest"
	"streamcube/ingest/decode"
)

// csvFramer yields a record for each CSV row that is neither blank nor a repeated header.
type csvFramer struct {
	*decode.CSVLayout
	headers *headerMatcher
	tracker *chunkTracker
	// findTotals, if not nil, is called with the text at the end of the file.
	findTotals func(unframedBuffer) (map[int64]error, error)
	totals     map[int64]error // the cause of rejection, by line
}

// newCSVReader returns the reader of the rows that start at offset in the file's first block.
func newCSVReader(o *openedFile, dialect *decode.CSVLayout, offset int) *framedReader {
	framer := &csvFramer{CSVLayout: dialect, headers: newHeaderMatcher(dialect, o.titleRowCount), tracker: o.deferredTracker}
	reader := newTextReader(o, framer, offset)
	framer.findTotals = totalsFinder{file: o, framer: *framer, initialReader: *reader}.findTotals
	return reader
}

func (c *csvFramer) frameRecords(pending unframedBuffer, maxRecordCount int) (_ framedChunk, err error) {
	if !pending.isFinal {
		pending.text = pending.text[:max(len(pending.text)-footerBytes, 0)] // so that the footer is not split between two calls
	} else if c.findTotals != nil {
		if c.totals, err = c.findTotals(pending); err != nil {
			return framedChunk{}, err
		}
		c.findTotals = nil
	}
	text, lineCount := pending.getCompleteLines(maxRecordCount)
	rowCount, hasMultilineRows := lineCount, false
	if bytes.IndexByte(text, '"') >= 0 {
		text, rowCount = c.findCompleteRows(pending, maxRecordCount)
		lineCount = bytes.Count(text, []byte{pending.newline})
		hasMultilineRows = lineCount != rowCount || !bytes.HasSuffix(text, []byte{pending.newline})
	}
	if rowCount == 0 && len(pending.text) > decode.MaxRecordBytes {
		return framedChunk{}, &lineError{pending.firstRecord.Offset, decode.ErrRecordTooLong}
	}
	result := framedChunk{length: len(text), lineCount: lineCount}
	if pending.text = text; !isBlankRow(text, c.Separator) {
		totals := c.totals
		result.Chunk = c.tracker.newChunk(rowCount, func(yield func(*ingest.Record) bool) error {
			return c.yieldRows(pending, hasMultilineRows, totals, yield)
		})
	}
	return result, nil
}

// findCompleteRows returns up to maxRecordCount complete rows.
func (c *csvFramer) findCompleteRows(pending unframedBuffer, maxRecordCount int) (text []byte, rowCount int) {
	end := 0
	for ; rowCount < maxRecordCount && end < len(pending.text); rowCount++ {
		rest := pending.text[end:]
		// A quote that is still open after MaxRecordBytes is a stray one.
		isComplete := pending.isFinal || len(rest) > decode.MaxRecordBytes && bytes.IndexByte(rest, pending.newline) >= 0
		length := c.FindRowLength(rest, pending.newline, isComplete)
		if length == 0 || !pending.isFinal && rest[length-1] != pending.newline {
			break
		}
		end += length
	}
	return pending.text[:end], rowCount
}

// yieldRows fails at a header that differs from the first, since the rows below it would be misread.
func (c *csvFramer) yieldRows(pending unframedBuffer, hasMultilineRows bool, totals map[int64]error, yield func(*ingest.Record) bool) error {
	row, record, text := &decode.CSVRow{CSVLayout: c.CSVLayout}, pending.firstRecord, pending.text
	for lineCount := 1; len(text) > 0; record.Offset += int64(lineCount) {
		if hasMultilineRows {
			length := c.FindRowLength(text, pending.newline, true)
			row.Text, text = text[:length], text[length:]
			lineCount = bytes.Count(row.Text, []byte{pending.newline})
		} else {
			row.Text, text = cutLine(text, pending.newline)
		}
		if row.Text = bytes.TrimPrefix(row.Text, byteOrderMark); isBlankRow(row.Text, c.Separator) {
			continue
		}
		if record.Row = row; totals != nil && totals[record.Offset] != nil {
			record.Row = decode.NonDataRow{Text: row.Text, Cause: totals[record.Offset]}
		} else if c.headers.mayMatch(row.Text) {
			switch c.headers.classifyRow(row.Text) {
			case dataRow:
			case repeatedHeader:
				continue
			case ambiguousHeader:
				record.Row = decode.NonDataRow{Text: row.Text, Cause: c.headers.ambiguityError}
			case differentHeader:
				yield(copyWithRow(record, decode.NonDataRow{Text: row.Text, Cause: errDifferentHeader}))
				return fmt.Errorf("%s, %w", record.Origin, &lineError{record.Offset, errDifferentHeader})
			}
		}
		if !yield(&record) {
			break
		}
	}
	return nil
}

func copyWithRow(record ingest.Record, row decode.Row) *ingest.Record {
	record.Row = row
	return &record
}

// isBlankRow reports whether text has only what a spreadsheet saves for empty rows, or DOS's end-of-file mark.
func isBlankRow(text []byte, separator byte) bool {
	for _, c := range text {
		if c != separator && c != ' ' && c != '\r' && c != '\n' && c != '\t' && c != '\x1a' {
			return false
		}
	}
	return true
}
